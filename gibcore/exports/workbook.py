"""Tables as an Excel workbook. Text is stored as text, so it never becomes a formula, a link or a date."""

from collections.abc import Mapping
from datetime import datetime
from typing import IO, Any

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.figures.text import clipped

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_575, 16_384, 32_767  # Excel's, less a row for the titles
MOST_CELLS = 20_000_000  # these take minutes to write
WIDEST, WIDEST_PROSE = 60, 110  # characters
_CREATED = datetime(2000, 1, 1)  # fixed, so that equal tables make equal files


def write(sheets: Mapping[str, pd.DataFrame], file: IO[bytes], prose: str = "") -> None:
    """A table that is too long for a sheet goes on in the next. The sheet called `prose` wraps its text."""
    import xlsxwriter

    _check_size(sheets)
    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        book.set_properties({"created": _CREATED})
        for title, table in sheets.items():
            for number, start in enumerate(range(0, len(table) or 1, SHEET_ROWS), 1):
                sheet = book.add_worksheet(title if number == 1 else f"{title} {number}")
                _fill(book, sheet, table.iloc[start : start + SHEET_ROWS], wraps=title == prose)


def _check_size(sheets: Mapping[str, pd.DataFrame]) -> None:
    cells, columns = sum(t.size for t in sheets.values()), max(t.shape[1] for t in sheets.values())
    for count, most, what in ((columns, SHEET_COLUMNS, "columns"), (cells, MOST_CELLS, "cells")):
        if count > most:
            raise GibError(
                f"A workbook may have {most:,} {what}, and this one needs {count:,}. Save CSV or Parquet."
            )


def _fill(book: Any, sheet: Any, table: pd.DataFrame, wraps: bool) -> None:
    # With the format @, a gene such as SEPT2 stays text even when its cell is edited.
    text = book.add_format({"text_wrap": True, "valign": "top"} if wraps else {"num_format": "@"})
    bold = book.add_format({"bold": True, "bottom": 1})
    columns = [_values(column) for _, column in table.items()]
    for place, (title, values) in enumerate(zip(map(str, table.columns), columns, strict=True)):
        longest = max(len(str(value)) for value in [title, *values[:200]])
        sheet.set_column(place, place, min(longest + 3, WIDEST_PROSE if wraps else WIDEST))
        _write_text(sheet, 0, place, title, bold)
    for row, values in enumerate(zip(*columns, strict=True), 1):
        for place, value in enumerate(values):
            if isinstance(value, str):
                _write_text(sheet, row, place, value, text)
            else:
                sheet.write(row, place, value)
    sheet.freeze_panes(1, 0)
    if table.size and not wraps:
        sheet.autofilter(0, 0, len(table), table.shape[1] - 1)


def _values(column: pd.Series) -> list[Any]:
    """Text, finite numbers, truth values and None."""
    if column.dtype == np.float32:  # by its shortest digits, or 0.1 would read 0.100000001
        column = pd.Series(column.to_numpy().astype(str).astype(float))
    if not pd.api.types.is_numeric_dtype(column):
        column = column.astype("str")
    values = column.astype(object).where(column.notna(), None)
    return [str(value) if value in (np.inf, -np.inf) else value for value in values]


def _write_text(sheet: Any, row: int, place: int, text: str, style: Any) -> None:
    text = clipped(text, CELL_CHARACTERS)
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup
        sheet.write_rich_string(row, place, text[0], text[1], text[2:], style)
    elif text:
        sheet.write_string(row, place, text, style)
