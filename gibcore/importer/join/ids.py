"""A column of node ids, checked for what spreadsheets and stray quotes do to them."""

import numpy as np
import pandas as pd

from gibcore.importer.read import cells, files
from gibcore.importer.read.table import Table
from gibcore.importer.report import Report

_ROUNDED = r"\d(?:[.,]\d{1,5})?E\+1\d"
_MONTH = r"(?i:jan|feb|m[aä]r|mrz|apr|ma[iy]|jun|jul|aug|sept?|o[ck]t|nov|de[cz])"
_STORED_DATE = r"\d{4}-\d\d-\d\d(?: 00:00:00)?"
_WORDED_DATE = rf"\d\d?[-./ ]+{_MONTH}\.?(?:[-/ ]\d+)?|{_MONTH}-\d\d"
_DATE = rf"{_WORDED_DATE}|\d\d?/\d\d?/\d{{2,4}}|\d\d\.\d\d\.\d{{4}}|{_STORED_DATE}"


def read_ids(table: Table, column: str, report: Report) -> tuple[np.ndarray, pd.Series]:
    """The column's distinct ids, and for each row the position of its own among them."""
    codes, found = pd.factorize(table.text(column))
    ids = pd.Series(found, dtype="str")

    def rows(bad: pd.Series) -> np.ndarray:
        return bad.to_numpy()[codes]

    if (blank := ids == "").any():
        raise table.fault(rows(blank), f"has no id in the column “{column}”. Fill it in or delete the row.")
    if table.unit in ("line", "row") and (broken := ids.str.contains("\n", regex=False)).any():
        raise table.fault(
            rows(broken), "has a line break inside an id. Remove it, or look for a stray quote."
        )
    if cells.all_match(ids, rf"\d+|{_ROUNDED}") and (rounded := ids.str.contains("E")).any():
        raise table.bad_cell(rows(rounded), column, "an id that a spreadsheet rounded. Save the ids as text.")
    if (
        table.name.lower().endswith(files.WORKBOOKS)
        and 0 < (dates := ids.str.fullmatch(_STORED_DATE)).mean() < 0.5
    ):
        raise table.bad_cell(rows(dates), column, "an id turned into a date. Type it again as text.")
    warn_of_dates(ids, f"“{column}” of {table.name}", report)
    return codes, ids


def warn_of_dates(texts: pd.Series, place: str, report: Report) -> None:
    dates = texts[texts.str.fullmatch(_DATE)]
    if len(dates) < 0.8 * len(texts):
        sentence = f"Found {{}} in {place} that a spreadsheet may have turned into a date, as it does SEPT9"
        report.tally("date_ids", len(dates), "name", sentence, dates, warn=True)


def missing(ids: pd.Index) -> np.ndarray:
    """Which ids only mark a gap: a dash anywhere, and a word such as NA among numbers."""
    gaps = np.asarray(ids.str.len() < 8)
    gaps[gaps] = cells.is_gap(ids[gaps])
    if gaps.any() and not (
        len(ids) > 2 * gaps.sum() and cells.all_match(ids[~gaps], rf"{cells.WHOLE}(?:\.0)?")
    ):
        gaps[gaps] = ids[gaps].str.lower().isin(cells.GAP_SIGNS)
    return gaps
