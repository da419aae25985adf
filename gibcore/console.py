"""What the command line prints. Results go to standard output, and progress to standard error."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from gibcore.evaluation.glossary import CLUSTER_SCORES, METRICS


def as_json(content: dict[str, Any]) -> None:
    print(json.dumps(content, allow_nan=False))


def note(text: str) -> None:
    print(text, file=sys.stderr)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in columns:
        shown.add_column(Text(column), overflow="fold")
    for row in rows:
        shown.add_row(*(Text(_cell(value)) for value in row))  # Text, so that names are not read as markup
    Console(width=None if sys.stdout.isatty() else 200).print(shown)


def metrics(scores: dict[str, dict[str, Any]]) -> None:
    titles = {"val": "Validation", "test": "Test", "all": "All labelled"}
    parts = [part for part in titles if part in scores]
    rows = [
        (term.title, *(scores[part].get(key) for part in parts))
        for key, term in (METRICS | CLUSTER_SCORES).items()
        if any(key in scores[part] for part in parts)
    ]
    if rows:
        table(["Metric", *(titles[part] for part in parts)], rows)
    if undefined := scores["test"].get("undefined_labels"):
        print(f"Labels with one class only among the test nodes, left out of the macro averages: {undefined}")


class Bar:
    """One progress bar. Where standard error is not a terminal, a line for each new stage."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._task, self._stage = progress, progress.add_task("", total=None, detail=""), ""

    def show(self, stage: str, done: float = 0, total: float | None = None, detail: str = "") -> None:
        if stage != self._stage:
            self._stage = stage
            self._progress.remove_task(self._task)
            self._task = self._progress.add_task(stage, total=total, detail=detail)
            if self._progress.disable:
                note(stage)
        self._progress.update(self._task, completed=done, total=total, detail=detail)

    def download(self, name: str, done: int, total: int | None) -> None:
        self.show(f"Downloading {name}", done, total, f"{done / 1e6:.1f} MB")


@contextmanager
def bar() -> Iterator[Bar]:
    stage, detail = (
        TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[detail]}")
    )
    console = Console(stderr=True)
    columns = stage, BarColumn(), detail, TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        yield Bar(progress)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "–" if value is None else str(value)
