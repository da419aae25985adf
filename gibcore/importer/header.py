"""Where a table starts in a grid of cells, and whether that row names the columns."""

import pandas as pd

from gibcore.errors import GibError
from gibcore.importer import cells, names

_VALUE = rf"(?i:{cells.NUMBER}|true|false)"
_PLACEHOLDERS = ("[a-z]", "[A-Z]", r"[VXvx]\d")  # u and v, or R's V1 and V2
_WORD = r"[\pL_ .()-]*\p{Ll}[\pL_ .()-]*"  # no digits, and not all capitals as gene symbols are


def locate(grid: pd.DataFrame, name: str, role: str, known: pd.Index, forced: str | None) -> tuple[int, bool]:
    """The position of the table's first row, and whether it is a header. `grid` has no blank rows."""
    if forced == "no":
        return 0, False
    rows = grid.head(30).to_numpy().tolist()
    for position, row in enumerate(rows):
        if _names_columns(rows[position:], role, known) and (
            position == 0 or _heads_table(grid, position, known)
        ):
            # Group names, which leave cells empty, may stand above the column names.
            below = position + 1
            grouped = not all(row) and _names_columns(rows[below:], role, known)
            return below if grouped and _heads_table(grid, below, known) else position, True
        if row[0] in known:
            break
    # A title is one cell, and the row that pandas starts with an empty cell is never one.
    titles = next((i for i, row in enumerate(rows) if any(row[1:])), 0)
    if forced == "yes" or _is_header(grid.iloc[titles:], name, role, known):
        return titles, True
    set_apart = rows[0][0].startswith(("#", "%")) or grid.index[titles] > grid.index[titles - 1] + 1
    return titles if set_apart and rows[0][0] not in known else 0, False


def _names_columns(rows: list[list[str]], role: str, known: pd.Index) -> bool:
    """Whether the words in the first of `rows` settle it."""
    row = rows[0] if rows else []
    if role == "edges":
        return names.named_ends(row) is not None
    if sum(map(bool, row)) < 2 and len(row) != 1:
        return False
    # A label may be called "gene" too, so after the first name the word must stand over ids.
    first = next(filter(None, row))
    return any(
        word == first or any(below[row.index(word)] in known for below in rows[1:])
        for word in names.matching(row[:3] + row[-1:], names.NODE)
    )


def _heads_table(grid: pd.DataFrame, position: int, known: pd.Index) -> bool:
    """Whether a row of header words below the first row is the header, and not a node called "source"."""
    if grid.iat[position, 0] in known or _recurs(grid.iloc[position:]):
        return False
    *above, width = (grid.iloc[: position + 1] != "").sum(axis=1)
    set_apart = grid.index[position] > grid.index[position - 1] + 1
    return set_apart or width not in above or (position == 1 and not _recurs(grid))


def _recurs(grid: pd.DataFrame) -> bool:
    """Whether one of the first two cells comes again in those columns, other than in a copy of its row."""
    top, body = grid.iloc[0, :2], grid.iloc[1:, :2]
    return bool((body.isin(top[top != ""].tolist()).any(axis=1) & (body != top).any(axis=1)).any())


def _is_header(grid: pd.DataFrame, name: str, role: str, known: pd.Index) -> bool:
    grid = grid.iloc[:, :40]
    top, body = grid.iloc[0], grid.iloc[1:]
    sample, row = body.head(1000), top.tolist()
    if len(row) > 1 and row == [str(i) for i in range(len(row))] and len(body):
        # These are the column names of a data frame that has none, if no such number is below them.
        unlike = cells.share(sample.iloc[:, 0], r"\d+") == 0 and (role != "edges" or not _recurs(grid))
        numbers = role == "edges" and cells.share(sample.iloc[:, 1], _VALUE) > 0
        return (unlike and not numbers) or (role != "edges" and len(row) > 3)
    if row[0] in known:
        return False
    if not row[0] and len(row) > 1 + (role == "edges") and all(row[1:]):
        return True  # the index column of pandas and R has no name
    is_value = top.str.fullmatch(_VALUE) | cells.is_gap(top)
    over_values = [not is_value[c] and cells.share(sample[c], _VALUE) == 1 for c in grid]
    if any(over_values[2:]) and not is_value.iloc[:2].any():
        return True
    if _recurs(grid) or (role == "edges" and is_value.iloc[:2].any()):
        return False
    titled = (
        names.numbered_ends(row) if role == "edges" else names.matching(row, f"{names.LABEL}|{names.SPLIT}")
    )
    if titled or any(over_values):
        return True
    words = top.iloc[: 2 if role == "edges" else 1]
    if names.matching(words, f"{names.NODE}|{names.SOURCE}|{names.TARGET}"):
        return True
    for shape in _PLACEHOLDERS:
        if cells.all_match(words, shape) and len(body):
            return not any(cells.share(sample[column], shape) for column in words.index)
    if not cells.all_match(words, _WORD) or words.str.len().min() < 3 or body.empty:
        return False
    if role != "edges" or all(cells.share(sample[column], _WORD) < 0.5 for column in words.index):
        return True
    raise GibError(
        f"{name}, line {grid.index[0]}: “{row[0]}” and “{row[1]}” occur nowhere else, so they may be column "
        "names or an edge. Set edges_header to yes or no."
    )
