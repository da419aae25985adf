"""A table with named columns that can say which line a cell came from."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.importer import limits
from gibcore.importer.read import cells
from gibcore.importer.report import quoted


@dataclass
class Table:
    name: str
    frame: pd.DataFrame  # indexed by line or row number
    unit: str = "row"
    headed: bool = True
    row_numbers: str | None = None  # the unnamed column of integers that pandas and R put first
    overflow: int | None = None  # the first line with cells beyond the last column
    trimmed: bool = False  # every cell is as `cells.text` leaves it
    indexed: bool = False  # it was given as a data frame whose index numbers the rows from 0

    @property
    def columns(self) -> list[str]:
        return [column for column in self.frame if column != self.row_numbers]

    def text(self, column: str) -> pd.Series:
        return self.frame[column] if self.trimmed else cells.text(self.frame[column])

    def head(self, column: str, rows: int = 50_000) -> pd.Series:
        """Enough of a column's text to judge it by."""
        return cells.text(self.frame[column].head(rows))

    def fault(self, rows: Any, problem: str) -> GibError:
        """The error for the first of the rows that the mask `rows` marks."""
        return GibError(f"{self.name}, {self.unit} {self.frame.index[np.argmax(rows)]} {problem}")

    def bad_cell(self, rows: Any, column: str, problem: str) -> GibError:
        value = self.text(column).iloc[np.argmax(rows)]
        return self.fault(rows, f"has {quoted([value])} in the column “{column}”, {problem}")

    def find(self, wanted: str) -> str | None:
        """The column that an option names or numbers."""
        every = list(self.frame)
        alike = [column for column in every if column.casefold() == wanted.strip().casefold()]
        if wanted in every or alike:
            return wanted if wanted in every else alike[0]
        return every[int(wanted) - 1] if wanted.isdecimal() and 1 <= int(wanted) <= len(every) else None

    def column(self, wanted: str) -> str:
        if (found := self.find(wanted)) is None:
            raise GibError(f"{self.name} has no column “{wanted}”. Choose from {quoted(self.frame, 30)}.")
        return found

    def several(self, wanted: str) -> list[str]:
        """The columns in a list joined by commas. A name may hold commas itself."""
        parts, found = wanted.split(","), []
        while parts:
            size = next((n for n in range(min(len(parts), 9), 1, -1) if ",".join(parts[:n]) in self.frame), 1)
            found.append(self.column(",".join(parts[:size])))
            del parts[:size]
        return list(dict.fromkeys(found))

    def check_width(self, remedy: str = "") -> None:
        if self.overflow is not None:
            raise GibError(
                f"{self.name}, {self.unit} {self.overflow} has more cells than the table has columns. "
                f"Quote a cell that holds the separator{remedy}."
            )

    def preview(self) -> pd.DataFrame:
        head = self.frame.iloc[:5, :200]
        return pd.DataFrame({column: cells.text(head[column]) for column in head}).rename_axis(self.unit)

    def name_columns(self, titles: list[str], may_be_numbered: bool) -> None:
        unique: dict[str, None] = {}
        for position, title in enumerate(titles, 1):
            unique[f"{title} ({position})" if title in unique else title or f"column {position}"] = None
        self.frame = self.frame.set_axis(list(unique), axis=1)
        if (
            may_be_numbered
            and len(titles) > 1
            and re.fullmatch("|unnamed0|index", cells.simplified(titles[0]))
        ):
            first = next(iter(unique))
            self.row_numbers = first if cells.all_match(self.text(first), r"\d+") else None


def from_frame(name: str, frame: pd.DataFrame, unit: str = "row") -> Table:
    """The index counts as a column, unless it only numbers the rows."""
    limits.check_shape(name, *frame.shape)
    headed = not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    titles = [str(column).strip() if headed else "" for column in frame]
    index, numbered = frame.index, False
    if any(index.names) or not index.equals(pd.RangeIndex(len(frame))):
        titles = [str(level or "") for level in index.names] + titles
        numbered = index.nlevels == 1 and index.name is None
        frame = pd.concat([index.to_frame(index=False), frame.reset_index(drop=True)], axis=1)
    table = Table(name, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), unit, headed)
    table.name_columns(titles, headed or numbered)
    return table
