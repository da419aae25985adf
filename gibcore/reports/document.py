"""What a report is made of, and its two forms. Only `Picture` holds markup; all else is escaped as text."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import jinja2
import pandas as pd

from gibcore.exports import workbook
from gibcore.figures.text import clipped, xml_safe
from gibcore.reports.charts import Chart

LONGEST_CELL = 260  # characters, on the page


class Heading(NamedTuple):
    text: str


class Note(NamedTuple):
    """Small print."""

    text: str


class Verdict(NamedTuple):
    question: str
    answer: str
    tone: str  # good, mixed, bad or unknown
    evidence: str
    rule: str = ""


class Facts(NamedTuple):
    values: Mapping[str, object]


class Items(NamedTuple):
    texts: Sequence[str]


class Picture(NamedTuple):
    svg: str  # from `figures.svg`, which has escaped its text


class Charts(NamedTuple):
    charts: Sequence[Chart]


class Column(NamedTuple):
    title: str
    form: str = ""  # how its numbers are formatted; text has none
    below: str = ""  # another column, shown in small print in the same cell
    lines: bool = False  # its cells are shown whole, with a paragraph for each line


class Table(NamedTuple):
    """Of `columns`, those are shown in which `frame` has any value."""

    frame: pd.DataFrame
    columns: Mapping[str, Column]

    def shown(self) -> dict[str, Column]:
        return {
            key: column
            for key, column in self.columns.items()
            if key in self.frame and (self.frame[key].notna() & (self.frame[key] != "")).any()
        }


Block = str | Heading | Note | Verdict | Facts | Items | Picture | Charts | Table


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Mapping[str, Sequence[Block]]  # by title; empty ones are left out

    def to_html(self) -> str:
        sections = {title: blocks for title, blocks in self.sections.items() if blocks}
        page = _templates().get_template("report.html")
        return xml_safe(page.render(title=self.title, subtitle=self.subtitle, sections=sections))

    def to_workbook(self, tables: Mapping[str, pd.DataFrame]) -> bytes:
        """The sheet About has the verdicts, sentences and facts. The `tables` that have rows follow it."""
        rows = [("", "", self.title), ("", "", self.subtitle)]
        for title, blocks in self.sections.items():
            rows += [(title, topic, text) for block in blocks for topic, text in _in_words(block)]
        about = pd.DataFrame([map(xml_safe, row) for row in rows], columns=["section", "topic", "text"])
        file = io.BytesIO()
        sheets = {title: table for title, table in tables.items() if len(table)}
        workbook.write({"About": about, **sheets}, file, prose="About")
        return file.getvalue()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def in_a_row(words: Sequence[str]) -> str:
    """As in “a, b and c”."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _in_words(block: Block) -> list[tuple[str, str]]:
    match block:
        case str():
            return [("", block)]
        case Verdict():
            return [(block.question, f"{block.answer}. {block.evidence} {block.rule}".strip())]
        case Facts():
            return [(topic, str(value)) for topic, value in block.values.items()]
        case Items():
            return [("", text) for text in block.texts]
    return []


def _cell(value: Any, form: str = "") -> str:
    if pd.isna(value):
        return "–" if form else ""
    return format(value, form) if form else clipped(str(value), LONGEST_CELL)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gibcore.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Callable[..., str]] = {"cell": _cell, "kind": lambda block: type(block).__name__}
    environment.filters.update(filters)
    return environment
