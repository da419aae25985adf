"""Delimited text and workbooks as grids of cells, before any row is taken for a header."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from clevercsv import Detector
from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from gibcore.errors import GibError
from gibcore.importer import limits
from gibcore.importer.options import SEPARATORS, Options
from gibcore.importer.read import cells, files
from gibcore.importer.report import Report, quoted

# Comments above the table. "#tag" may be an id, so a comment needs a space or a second mark.
_PREAMBLE = re.compile(r"(?:(?:[#%](?:[#% \t].*)?|#Format:.*|```\w*|sep=.|[ \t]*)\n)*+")
_LONG_ROW = 1000  # cells, beyond which a file of a few lines is kept on its side
_WIDE = 32  # cells; in a file of short lines, those beyond share the last column
_NOTES = r"about|readme|notes?|legend|info(?:rmation)?|contents|description|cover|title(?:page)?|metadata"
Recognised = Callable[[list[str]], set[str]]  # picks the nodes out of some cells


@dataclass
class Grid:
    name: str
    cells: pd.DataFrame  # text, without empty rows or columns; indexed by line or row number
    unit: str = "line"
    comments: list[str] = field(default_factory=list)  # the lines above the table
    separator: str = ""
    open_ended: bool = False  # the last line has no line end, so it may have been cut
    turned: bool = False  # its rows were the file's columns

    def __post_init__(self) -> None:
        text = pd.DataFrame({column: cells.text(self.cells[column]) for column in self.cells})
        filled = text != ""
        rows = filled.any(axis=1)
        if not rows.any():
            raise GibError(f"{self.name} is empty. Save or export it again.")
        self.cells = (text if rows.all() else text[rows]).loc[:, filled.any()]


def read_grid(
    path: Path, role: str, options: Options, report: Report, recognised: Recognised | None = None
) -> Grid:
    if files.kind(path) in files.WORKBOOKS:
        return Grid(path.name, _sheet(path, role, report, recognised), "row")
    return _delimited(path, role, options, report)


def without_preamble(path: Path, options: Options, report: Report) -> tuple[str, list[str]]:
    """The file's text, and the comments at its top. Those are left empty, so that line numbers hold."""
    text = files.text(path, options, report)
    preamble = next(_PREAMBLE.finditer(text))[0]
    if len(preamble) == len(text):
        raise GibError(f"{path.name} is empty. Save or export it again.")
    comments = [line for line in preamble.split("\n") if line.strip()]
    _count_comments(len(comments), path, report)
    return "\n" * preamble.count("\n") + text[len(preamble) :], comments


def _count_comments(count: int, path: Path, report: Report) -> None:
    report.tally("comment_lines", count, "comment line", f"Skipped {{}} in {path.name}")


def turned_grid(name: str, rows: list[list[str]]) -> Grid:
    """A grid with these rows as its columns."""
    if len(rows) > 2 and cells.is_counter(pd.Series(rows[0][not rows[0][0] :])):
        # A data frame's column numbers, and its row numbers under the empty corner.
        rows = [row[not rows[0][0] and rows[1][0] == "0" :] for row in rows[1:]]
    frame = pd.DataFrame({i: pd.Series(row, dtype="str") for i, row in enumerate(rows)})
    return Grid(name, frame.set_axis(frame.index + 1), "column", turned=True)


def _delimited(path: Path, role: str, options: Options, report: Report) -> Grid:
    body, comments = without_preamble(path, options, report)
    head = [line for line in body[: 2**22].split("\n", 500)[:500] if line.strip()] or [""]
    with files.parsing(path, "a table"):
        separator = _chosen_separator(head, options) or _separator(head)
        # Further down, "# 1" can be an id, so a comment must not have the cells of a row.
        rest = ".*" if separator == " " else f"[^{separator}\\n]*"
        body, count = re.subn(rf"\n(?:#+ {rest}|```)(?![^\n])", "\n", body)
        _count_comments(count, path, report)
        width = max(len(split_line(line, separator)) for line in head)
        if role == "edges" and len(head) <= 3 and width > _LONG_ROW:
            return turned_grid(path.name, [split_line(line, separator) for line in body.split("\n") if line])
        lines, open_ended = body.count("\n"), not body.endswith("\n")
        if open_ended:
            _check_last_line(path.name, lines + 1, [*head[1:-1], body[body.rfind("\n") + 1 :]], separator)
        content = body.encode()
        del body
        grid = _parse(path.name, content, separator, lines, width, fold=role == "edges")
    grid.index = pd.RangeIndex(1, len(grid) + 1)
    if len(grid) < lines + open_ended:  # quoted cells span lines
        breaks = sum(grid[column].str.count("\n").to_numpy() for column in grid)
        grid.index += np.cumsum(breaks) - breaks
    return Grid(path.name, grid, "line", comments, separator, open_ended)


def split_line(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(None if separator == " " else separator)
    line = line.replace("\t", " ") if separator == " " else line
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _parse(name: str, content: bytes, separator: str, lines: int, width: int, fold: bool) -> pd.DataFrame:
    """Every cell, in as many columns as the longest row needs. `width` is a first guess at that."""
    while True:
        if fold and width > _WIDE and lines * width > 3 * len(content):  # far more cells than it can fill
            return _folded(content.decode(), separator)
        limits.check_shape(name, lines, width)
        try:
            chunks = pd.read_csv(
                io.BytesIO(content),
                sep=r"\s+" if separator == " " else separator,
                names=range(width + 1),  # pandas cuts a long row short, unasked, when it starts a chunk
                dtype="str",
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                chunksize=20_000,
            )
            grid = pd.concat(chunks)
            if (grid.pop(width) == "").all():
                return grid
            width *= 2
        except pd.errors.ParserError as error:
            if opened := re.search(r"string starting at row (\d+)", str(error)):
                line = int(opened[1]) + 1
                raise GibError(f"{name}, line {line} opens a quote. Close or remove it.") from error
            if not (long := re.search(r"in line \d+, saw (\d+)", str(error))):
                raise
            width = max(int(long[1]), 2 * width)


def _folded(text: str, separator: str) -> pd.DataFrame:
    """With the end of a long row in one cell, so that an adjacency list's hub does not widen every row."""
    rows = [split_line(line, separator) for line in text.split("\n")]
    most = max(_WIDE, 2 * int(np.median([len(row) for row in rows if any(row)])))
    folded = [[*row[:most], *[""] * (most - len(row)), "\n".join(row[most:])] for row in rows]
    return pd.DataFrame(folded, dtype="str")


def _check_last_line(name: str, number: int, lines: list[str], separator: str) -> None:
    """`lines` holds some rows and then the last, which has no line end."""
    *widths, last = (len(split_line(line, separator)) for line in lines)
    if len(widths) > 1 and lines[-1].strip() and lines[-1][0] != "#" and last < min(widths) == max(widths):
        raise GibError(
            f"{name}, line {number} is the last, and is cut short: it has {last} of {widths[0]} cells. "
            "Copy or download the file again, or delete that line."
        )


def _chosen_separator(lines: list[str], options: Options) -> str | None:
    """The option holds for all files of an import, and some may lack it or have spaces only within cells."""
    chosen = SEPARATORS.get(options.separator or "")
    enough = all if chosen == " " else any
    return chosen if chosen and enough(chosen in line for line in lines) else None


def _separator(lines: list[str]) -> str:
    """Never "|", which is inside ids like sp|P04637."""
    unquoted = re.sub(r'(?m)(?:^|(?<=[,;\t ]))"(?:[^"]|"")*"', "q", "\n".join(lines))
    lines = [line.strip(" ") for line in unquoted.split("\n")[:60]]

    def usual(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line[:2000])) for line in lines) >= len(lines)

    if usual(r"(?:^|[^,;])\t") and not usual(r"^[\d.]+ (?:\S+\t)?[\d.\s]+$"):
        return "\t"  # unlike the others, a tab is no part of a cell
    marks = [mark for mark in ";," if usual(mark)]
    if usual(r"^[^,;]*[^,;\s]\s+[^,;\s]") and not usual(r"^[^,;\s]*\s*[,;]"):
        marks.append(" ")
    even = [mark for mark in marks if len({line.count(mark) for line in lines}) == 1]
    if len(marks) == 1 or len(even) == 1:
        return (even or marks)[0]
    dialect = Detector().detect("\n".join(line[:2000] for line in lines), delimiters=marks or [*",;\t "])
    return (dialect and dialect.delimiter) or next(iter(marks), ",")


def _sheet(path: Path, role: str, report: Report, recognised: Recognised | None) -> pd.DataFrame:
    """The visible sheet that is named after `role`, or else the first table that is not a page of notes."""

    def rank(sheet: CalamineSheet) -> tuple[bool, ...]:
        title = cells.simplified(sheet.name)
        top = pd.DataFrame(sheet.to_python(nrows=100), dtype=object).iloc[:, :40]
        nodes = recognised(cells.text(top.stack()).tolist()) if recognised else ()
        return title != cells.simplified(role), bool(re.fullmatch(_NOTES, title)), len(nodes) < len(top) / 3

    with files.parsing(path, "a workbook"):
        files.check_archive(path, "bytes of markup")
        with CalamineWorkbook.from_path(path) as book:
            names = [
                sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            ]
            merged = files.kind(path) != "ods"  # calamine knows merged cells only in Excel's formats
            sheets = (book.get_sheet_by_name(name, load_merged_cells=merged) for name in names)
            found = min((sheet for sheet in sheets if sheet.width > 1), key=rank, default=None)
            if found is None:
                raise GibError(f"{path.name} has no sheet with two or more columns. Add the {role} to it.")
            limits.check_shape(path.name, found.total_height, found.total_width)
            rows = found.to_python(skip_empty_area=False)
    if len(names) > 1:
        report.note(
            f"The {role} came from the sheet {quoted([found.name])} of {path.name}. To use another sheet, "
            f"name it “{role}”."
        )
    frame = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object)
    for (first, column), (last, right) in (found.merged_cell_ranges or ()) if merged else ():
        if right == column < frame.shape[1] and first < len(frame):  # merged across, a cell is a title
            frame.iloc[first : last + 1, column] = frame.iat[first, column]
    return frame
