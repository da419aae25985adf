"""Where an adjacency matrix in a grid has its ids: above it, beside it, in both places or nowhere."""

import re

import numpy as np
import pandas as pd

from gibcore.importer.options import Options
from gibcore.importer.read import cells, network
from gibcore.importer.read.network import Network
from gibcore.importer.read.numbers import is_numeric, read_numbers
from gibcore.importer.read.table import Table
from gibcore.importer.report import Report


def has_ids(rows: pd.DataFrame) -> bool:
    """Whether the cells are a square of numbers with ids along it."""
    count, width = rows.shape
    if _row_of_ids(rows) is not None:
        return True
    if (
        width < 5
        or abs(count - width) != 1
        or not _are_entries(rows.iloc[1:20, 1:20].stack())
        or (rows.iloc[1, 1:] == "").all()
    ):
        return False
    if count > width:
        return bool(rows.iloc[0].is_unique and (rows != "").all(axis=None) and _are_entries(rows.iloc[1:, 0]))
    return not _are_entries(rows.iloc[:, 0]) and _are_entries(rows.iloc[0, 1:])


def is_pivoted(rows: pd.DataFrame) -> bool:
    """Whether a corner that is no entry has numbered columns beside it and distinct ids below it."""
    corner, across, down = rows.iat[0, 0], rows.iloc[0, 1:], rows.iloc[1:, 0]
    if re.fullmatch(r"[-+.,\deE]+", corner) or not (across.is_unique and down.is_unique):
        return False
    numbered = len(across) > 2 and cells.all_match(across, cells.WHOLE)
    return numbered and _are_entries(rows.iloc[1:20, 1:20].stack())


def from_cells(table: Table, options: Options, report: Report) -> Network:
    start = 0 if is_pivoted(table.frame) else _row_of_ids(table.frame)
    rows = table.frame.iloc[start or 0 :]
    top, side, (count, width) = rows.iloc[0], rows.iloc[:, 0], rows.shape
    above = start is not None or (count == width + 1 and top.is_unique) or not _are_entries(top.iloc[1:])
    beside = start is not None or (count == width - 1 and side.is_unique) or not _are_entries(side.iloc[1:])
    table.frame = rows.iloc[int(above) :, int(beside) :]
    across = (top.iloc[:-1] if top.iloc[-1] == "" else top.iloc[1:]) if beside else top  # R leaves no corner
    down = side.iloc[int(above) :]
    table.name_columns(across.tolist() if above else [""] * table.frame.shape[1], False)
    if not (above and beside):
        ids = across if above else down if beside else None
        values = read_numbers(table, table.columns, options.decimal)
        return network.from_array(table.name, values, int(options.first_id or 0), ids)

    spelling = dict(zip(_plain(down), down, strict=True))
    across = across.where(across.isin(down), _plain(across).map(spelling)).fillna(across)
    worded = np.array([not is_numeric(table, c) and (table.text(c) != "").any() for c in table.columns])
    margin_rows, margin_columns = _margins(down, across, False), _margins(across, down, worded)
    skipped = [*down[margin_rows], *across[margin_columns]]
    report.tally(
        "margins", len(skipped), "margin", f"Skipped {{}} of totals or text in {table.name}", skipped
    )
    table.frame = table.frame.loc[~margin_rows, ~margin_columns]
    values = read_numbers(table, table.columns, options.decimal)
    down, across = down[~margin_rows].rename(top.iloc[0]), across[~margin_columns].rename(None)
    return network.from_matrix(table.name, values, down, across)


def _plain(ids: pd.Series) -> pd.Series:
    """Without what a header may have lost. R turns HLA-A into HLA.A and 7SK into X7SK."""
    return (
        ids.str.lower().str.replace(r"[^\pL\pN_]", ".", regex=True).str.replace(r"^x(\d)", r"\1", regex=True)
    )


def _margins(ids: pd.Series, others: pd.Series, worded: np.ndarray | bool) -> np.ndarray:
    return ids.str.fullmatch(f"|{cells.TOTAL}").to_numpy() | (worded & ~ids.isin(others).to_numpy())


def _are_entries(values: pd.Series) -> bool:
    return (
        cells.share(values.astype("str"), rf"(?i:{cells.NUMBER}|true|false)") > 0.9
        or cells.is_gap(values).all()
    )


def _row_of_ids(rows: pd.DataFrame) -> int | None:
    """The position of the row that repeats the first column. Group names may stand above it."""
    for position in range(
        min(3, len(rows) - 2) if 0.7 * rows.shape[1] <= len(rows) <= rows.shape[1] + 5 else 0
    ):
        across, body = rows.iloc[position], rows.iloc[position + 1 :]
        down, corner = body.iloc[:, 0], across.iloc[0]
        # In an adjacency list the corner is a node. R leaves the corner out, and starts with the first id.
        is_corner = not corner.isdecimal() or (across.iloc[-1] == "" and corner == down.iloc[0])
        repeated = down.is_unique and _plain(down).isin(_plain(across)).mean() > 0.7
        if is_corner and repeated and _are_entries(body.iloc[:20, 1:-1].iloc[:, :20].stack()):
            return position
    return None
