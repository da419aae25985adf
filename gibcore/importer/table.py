"""A table with named columns that can say which line a cell came from."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.importer import cells, files, header, limits, names
from gibcore.importer.options import Options
from gibcore.importer.report import Report, quoted

_EXCEL_ROUNDED = r"\d(?:[.,]\d{1,5})?E\+1\d"
_EXCEL_DATE = r"\d{4}-\d\d-\d\d(?: 00:00:00)?"


@dataclass
class Table:
    name: str
    frame: pd.DataFrame  # indexed by line or row number
    unit: str = "row"
    headed: bool = True
    row_numbers: str | None = None  # the unnamed column of integers that pandas and R put first
    overflow: int | None = None  # the first line with cells beyond the last column

    @property
    def columns(self) -> list[str]:
        return [column for column in self.frame if column != self.row_numbers]

    def text(self, column: str) -> pd.Series:
        return cells.text(self.frame[column])

    def fault(self, rows: Any, problem: str) -> GibError:
        """The error for the first of the rows that the mask `rows` marks."""
        return GibError(f"{self.name}, {self.unit} {self.frame.index[np.argmax(rows)]} {problem}")

    def bad_cell(self, rows: Any, column: str, problem: str) -> GibError:
        value = self.text(column).iloc[np.argmax(rows)]
        return self.fault(rows, f"has {quoted([value])} in the column “{column}”, {problem}")

    def column(self, wanted: str) -> str:
        """The column that an option names or numbers."""
        every = list(self.frame)
        alike = [column for column in every if column.casefold() == wanted.strip().casefold()]
        if wanted in every or alike:
            return wanted if wanted in every else alike[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(every):
            return every[int(wanted) - 1]
        raise GibError(f"{self.name} has no column “{wanted}”. Choose from {quoted(every, 30)}.")

    def several(self, wanted: str) -> list[str]:
        """The columns in a list joined by commas. A name may hold commas itself."""
        parts, found = wanted.split(","), []
        while parts:
            size = next((n for n in range(min(len(parts), 9), 1, -1) if ",".join(parts[:n]) in self.frame), 1)
            found.append(self.column(",".join(parts[:size])))
            del parts[:size]
        return list(dict.fromkeys(found))

    def ids(self, column: str) -> pd.Series:
        """A column of node ids, none of them missing or mangled."""
        values = self.text(column)
        if (blank := values == "").any():
            raise self.fault(blank, f"has no id in the column “{column}”. Fill it in or delete the row.")
        if self.unit in ("line", "row") and (broken := values.str.contains("\n", regex=False)).any():
            raise self.fault(broken, "has a line break inside an id. Remove it, or look for a stray quote.")
        if cells.all_match(values, rf"\d+|{_EXCEL_ROUNDED}") and (rounded := values.str.contains("E")).any():
            raise self.bad_cell(rounded, column, "an id that a spreadsheet rounded. Save the ids as text.")
        if self.name.lower().endswith(files.WORKBOOKS):
            dates = values.str.fullmatch(_EXCEL_DATE)
            if 0 < dates.mean() < 0.5:
                raise self.bad_cell(dates, column, "an id turned into a date. Type it again as text.")
        return values

    def check_width(self) -> None:
        if self.overflow is not None:
            raise GibError(f"{self.name}, {self.unit} {self.overflow} {files.TOO_MANY_CELLS}")

    def preview(self) -> pd.DataFrame:
        head = self.frame.iloc[:5, :200]
        return pd.DataFrame({column: cells.text(head[column]) for column in head}).rename_axis(self.unit)


def as_path(source: Any) -> Path | None:
    return Path(source).expanduser() if isinstance(source, str | os.PathLike) else None


def read_table(source: Any, role: str, known: pd.Index, options: Options, report: Report) -> Table:
    """The table in a file or data frame. `known` holds the node ids so far, which are never a header."""
    if isinstance(source, pd.DataFrame | pd.Series):
        table = from_frame(f"“{role}” (a data frame)", pd.DataFrame(source))
    elif (path := as_path(source)) is None:
        raise GibError(f"The {role} cannot be a {type(source).__name__}. Give a path or a data frame.")
    elif (ending := files.kind(path)) in files.PARQUET:
        table = from_frame(path.name, files.parquet(path))
    elif ending == "gmt" and role == "labels":
        table = from_frame(path.name, _gene_sets(files.text(path, options, report)))
    elif ending in (*files.ARRAYS, *files.NETWORKS, "sif", "gmt"):
        raise GibError(f"{path.name} cannot give the {role}. Give a table, such as a CSV file.")
    else:
        workbook = ending in files.WORKBOOKS
        grid = files.sheet(path, role, report) if workbook else files.delimited(path, options, report)
        table = Table(path.name, grid, "row" if workbook else "line")
        _find_columns(table, role, known, getattr(options, f"{role}_header", None), report)
    report.previews[role] = table.preview()
    if role != "edges":
        table.check_width()
        if table.frame.empty:
            raise GibError(f"{table.name} has no rows of data. Add some, or leave the {role} out.")
    return table


def _gene_sets(text: str) -> pd.DataFrame:
    """A GMT line holds a label, its description, and then its nodes. A list keeps each label's name whole."""
    lines = (line.split("\t") for line in text.split("\n"))
    rows = [(node, [line[0]]) for line in lines for node in line[2:] if node.strip()]
    return pd.DataFrame(rows, columns=["node", "labels"])


def from_frame(name: str, frame: pd.DataFrame) -> Table:
    limits.check_shape(name, *frame.shape)
    headed = not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    titles = [str(column).strip() if headed else "" for column in frame]
    index = frame.index
    if any(index.names) or not index.equals(pd.RangeIndex(len(frame))):
        titles = [str(level or "") for level in index.names] + titles
        numbered = index.nlevels == 1 and index.name is None
        frame = pd.concat([index.to_frame(index=False), frame.reset_index(drop=True)], axis=1)
    else:
        numbered = False
    table = Table(name, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), headed=headed)
    _name_columns(table, titles, headed or numbered)
    return table


def _find_columns(table: Table, role: str, known: pd.Index, forced: str | None, report: Report) -> None:
    """Cut a grid down to its table: no titles, empty rows, empty columns or repeated headers."""
    grid = pd.DataFrame({column: table.text(column) for column in table.frame})
    filled = grid != ""
    grid = grid.loc[filled.any(axis=1), filled.any()]
    if grid.empty:
        raise GibError(f"{table.name} is empty. Save or export it again.")
    start, table.headed = header.locate(grid, table.name, role, known, forced)
    report.tally("title_rows", start, "row", f"Skipped {{}} above the table in {table.name}")
    grid = grid.iloc[start:]
    grid = grid.loc[:, (grid != "").any()] if start else grid
    top = grid.iloc[0].tolist()
    width = max(position for position, cell in enumerate(top, 1) if cell)
    if table.headed:
        grid = grid.iloc[1:]
        again = grid[grid.iloc[:, 0] == top[0]]
        again = again[(again == top).all(axis=1)]
        # Joined files repeat the header. Where its names are also ids elsewhere, such a row is data.
        if len(again) and not grid.drop(again.index).iloc[:, :2].isin(top[:2]).any(axis=None):
            report.tally("repeated_headers", len(again), "repeated header", f"Skipped {{}} in {table.name}")
            grid = grid.drop(again.index)
    else:
        report.note(f"{table.name} has no header: {table.unit} {grid.index[0]} is read as data.")
        # A gap at the end of the first row does not make the other rows too long.
        usual = np.median((grid.head(1000) != "").sum(axis=1))
        width = max(width, int(np.ceil(usual))) if role == "edges" else len(top)
    beyond = (grid.iloc[:, width:] != "").any(axis=1)
    if table.headed and width == len(top) - 1 and beyond.all() and _has_row_names(grid, top):
        top = ["", *top[:-1]]
    elif beyond.any():
        table.overflow = int(beyond.idxmax())
    table.frame = grid
    _name_columns(table, top if table.headed else [""] * len(top), table.headed)


def _has_row_names(grid: pd.DataFrame, top: list[str]) -> bool:
    """R's write.table leaves the first column out of the header."""
    first = grid.iloc[:, 0]
    counted = first.tolist()[:100] == [str(i + 1) for i in range(min(len(first), 100))]
    return counted or (first.is_unique and not names.matching(top[:1], f"{names.NODE}|{names.SOURCE}"))


def _name_columns(table: Table, titles: list[str], may_be_numbered: bool) -> None:
    unique: dict[str, None] = {}
    for position, title in enumerate(titles, 1):
        unique[f"{title} ({position})" if title in unique else title or f"column {position}"] = None
    table.frame = table.frame.set_axis(list(unique), axis=1)
    if may_be_numbered and len(titles) > 1 and names.matching(titles[:1], names.ROW_NUMBER):
        first = next(iter(unique))
        table.row_numbers = first if cells.all_match(table.text(first), r"\d+") else None
