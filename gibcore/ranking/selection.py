"""The part of a table that is the list: one column, and the rows that pass cut-offs or come first."""

import operator
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pydantic import BaseModel, PositiveInt

from gibcore.errors import GibError, validated
from gibcore.graph.graph import Graph
from gibcore.importer.read import cells, numbers
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question, amount
from gibcore.ranking import columns, typed

MOST_UNCUT = 1000  # nodes that a table may give without a cut-off
_ALWAYS_TAKEN = 50  # however small the graph
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
CUT_OFF = re.compile(r"\s*(.+?)\s*([<>]=?)\s*([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)\s*")


class Selection(BaseModel, frozen=True):
    """A column is given by name, or by number from 1. Bars, as in |log2FC|, take its absolute values."""

    column: str | None = None  # by default it is worked out
    where: tuple[str, ...] = ()  # cut-offs that a row must all pass, such as "padj < 0.05"
    top: PositiveInt | None = None  # so many entries: the first, or those with the `lowest` or `highest`
    lowest: str | None = None
    highest: str | None = None

    @classmethod
    def of(
        cls,
        column: str | int | None,
        where: str | Iterable[str] | None,
        top: int | None,
        lowest: str | None,
        highest: str | None,
    ) -> "Selection":
        """From a user's values, checked as far as can be without the table."""
        cut_offs = (where,) if isinstance(where, str) else tuple(where or ())
        given = {"where": cut_offs, "top": top, "lowest": lowest, "highest": highest}
        chosen = validated(cls, given | {"column": None if column is None else str(column)}, "list setting")
        if lowest and highest:
            raise GibError("Give lowest or highest, not both.")
        if (lowest or highest) and top is None:
            raise GibError("Give top too: how many entries to take.")
        for cut_off in chosen.where:
            if not CUT_OFF.fullmatch(cut_off):
                raise GibError(
                    f'“{cut_off}” is no cut-off. It needs a column, < or >, and a number: "p < 0.01".'
                )
        return chosen

    def take(self, graph: Graph, table: Table) -> tuple[list[str], str]:
        """The list's cells, and a sentence that says which they are."""
        if self.column == columns.ALL and table.find(columns.ALL) is None:
            taken, place = list(table.frame), "every column"
        else:
            taken = [table.column(self.column) if self.column else columns.list_column(graph, table)]
            place = f"the column “{taken[0]}”" if table.headed else taken[0]
        rows = self._rows(table)
        texts = pd.concat([cells.without_point(table.text(c)).iloc[rows] for c in taken]).drop_duplicates()
        gaps = set(texts[cells.is_gap(texts)])
        texts = texts[~texts.isin(gaps - typed.known(graph, gaps))]
        if table.frame.shape[1] > 1 and not (self.where or self.top or len(taken) > 1):
            _check_not_whole(graph, table, texts)
        return texts.iloc[: self.top].tolist(), f"Read {place} of the table: {self._told(table, len(rows))}."

    def _rows(self, table: Table) -> np.ndarray:
        """The positions of the rows that pass, best first. A row without a number does not."""
        passing = np.ones(len(table.frame), bool)
        for column, sign, bound in map(parts_of, self.where):
            passing &= COMPARISONS[sign](_values(table, column), bound)
        if self.where and not passing.any():
            raise GibError(f"No row of the table has {' and '.join(self.where)}. Loosen the cut-off.")
        if not (by := self.lowest or self.highest):
            return np.flatnonzero(passing)
        values = _values(table, by) * (1 if self.lowest else -1)
        rows = np.flatnonzero(passing & ~np.isnan(values))
        return rows[np.argsort(values[rows], kind="stable")]

    def _told(self, table: Table, passing: int) -> str:
        rows = amount(len(table.frame), "row")
        if self.where:
            rows = f"the {passing:,} of {rows} with {' and '.join(self.where)}"
        if not self.top or self.top >= passing:
            return rows
        if by := self.lowest or self.highest:
            return f"the {self.top:,} with the {'lowest' if self.lowest else 'highest'} {by}, out of {rows}"
        return f"the first {self.top:,} entries of {rows}"


def parts_of(cut_off: str) -> tuple[str, str, float]:
    ((column, sign, bound),) = CUT_OFF.findall(cut_off)
    return column, sign, float(bound.replace(",", "."))


def number_columns(table: Table) -> list[str]:
    """Those to cut by, with any p-values first."""
    found = [column for column in table.columns[:200] if numbers.is_numeric(table, column)]
    return sorted(found, key=lambda column: not is_p_value(column))


def is_p_value(column: str) -> bool:
    name = cells.simplified(column)
    return "log" not in name and bool(re.fullmatch(r".*(?:pval|qval|padj|adjp|fdr).*|p|q", name))


def _values(table: Table, wanted: str) -> np.ndarray:
    absolute = table.find(wanted) is None and wanted.startswith("|") and wanted.endswith("|")
    column = table.column(wanted[1:-1].strip() if absolute else wanted)
    texts = table.text(column)
    # The importer refuses infinities, but a fold change over a count of 0 is one.
    infinite = texts.str.fullmatch(r"(?i)[-+]?inf(?:inity)?").to_numpy(bool)
    finite = Table(table.name, texts.mask(infinite, "").to_frame(column), table.unit)
    try:
        values = numbers.read_numbers(finite, [column], None)[:, 0]
    except Question as question:
        raise GibError(f"In {question.doubt} Save the numbers without thousands marks.") from None
    values[infinite] = np.where(texts[infinite].str.startswith("-"), -np.inf, np.inf)
    return np.abs(values) if absolute else values


def _check_not_whole(graph: Graph, table: Table, texts: pd.Series) -> None:
    """A table of results has a row for all that was measured, and only its best rows are a list."""
    count = len(typed.known(graph, texts))
    if count <= min(MOST_UNCUT, max(graph.num_nodes // 3, _ALWAYS_TAKEN)):
        return
    remedy = f"Take its first rows with --top 100, or all with --top {len(texts)}"
    if scores := [c for c in number_columns(table) if is_p_value(c) or _has_fractions(table, c)]:
        by = scores[0]
        sign, order = ("< 0.001", "lowest") if is_p_value(by) else ("> NUMBER", "highest")
        remedy = (
            f'Choose rows, as with --where "{by} {sign}" or --top 100 --{order} "{by}". '
            f"To take them all, give --top {len(texts)}"
        )
    raise Question(
        f"The table names {count:,} of the graph's {graph.num_nodes:,} nodes, so it looks like a whole "
        "result and not a list.",
        f"{remedy}. Python has the same options.",
        {},
    )


def _has_fractions(table: Table, column: str) -> bool:
    return cells.share(table.head(column, 200), cells.FRACTION) > 0


DEFAULT = Selection()
