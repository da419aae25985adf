"""Dates and times as people write them."""

import pandas as pd

from gibcore.importer.read import cells
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d{4}-(?:0[1-9]|1[0-2])",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d",
    rf"(?:[A-Z][a-z]+,? )?(?:\d\d?[- ]{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} (?:\d\d?,? )?\d{{2,4}})",
)
DATE = rf"(?:{'|'.join(_DAYS)})(?:(?:T|,? )\d\d?:\d.*)?"
PACKED_DATE = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d"  # 20240131


def read_dates(table: Table, column: str, order: str | None) -> pd.Series:
    """The column in UTC, without a time zone. `order` says whether the day or the month comes first."""
    if (given := table.frame[column]).dtype.kind == "M":
        return pd.to_datetime(given, utc=True).dt.tz_localize(None)
    texts = table.text(column)
    texts = texts.mask(cells.is_gap(texts) | texts.str.fullmatch("NaT|0000-00-00.*"))
    dates = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    if (rest := dates.isna() & texts.str.fullmatch(DATE)).any():
        dayfirst = _day_first(table, column, texts, order)
        worded = pd.to_datetime(texts[rest], format="mixed", dayfirst=dayfirst, utc=True, errors="coerce")
        dates = pd.concat([dates[~rest], worded]).reindex(texts.index)
    if (bad := dates.isna() & texts.notna()).any():
        raise table.bad_cell(bad, column, "which is not a date. Correct it or leave it empty.")
    return dates.dt.tz_localize(None)


def _day_first(table: Table, column: str, texts: pd.Series, order: str | None) -> bool:
    """13/02/2024 shows the order, and so do the points of 01.02.2024. 01/02/2024 does not."""
    first, second = (own for _, own in texts.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").astype(float).items())
    if first.isna().all():
        return False
    if order is None and (first > 12).any():
        order = "day"
    elif order is None and (second > 12).any():
        order = "month"
    elif order is None and (unclear := texts.str.match(r"\d\d?[-/]") & (abs(first - second) > 0)).any():
        doubt = table.bad_cell(unclear, column, "where the day or the month may come first.")
        answers = {f"The {part} comes first": {"date_order": part} for part in ("day", "month")}
        raise Question(str(doubt), "Set date_order to day or month.", answers)
    if (wrong := (first if order == "month" else second) > 12).any():
        raise table.bad_cell(wrong, column, "with the day and the month the other way round. Correct it.")
    return order != "month"
