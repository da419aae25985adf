"""Where a table starts in a grid of cells, and whether that row names the columns."""

import re

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.importer.read import cells
from gibcore.importer.read.grids import Grid, Recognised, split_line
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question, Report
from gibcore.importer.suggest import words

_VALUE = rf"(?i:{cells.NUMBER}|true|false)"
_PLACEHOLDERS = ("[a-z]", "[A-Z]", r"[VXvx]\d")  # u and v, or R's V1 and V2
_WORD = r"#?[\pL_ .()-]*\p{Ll}[\pL_ .()-]*"  # no digits, and not all capitals as gene symbols are
_TITLES = "|".join((words.LABEL, words.SPLIT, words.NAME, "description|alias(?:es)?|synonyms?"))
_TOP = 30  # rows among which the header is looked for


def table_of(grid: Grid, role: str, forced: str | None, report: Report, recognised: Recognised) -> Table:
    """Cut a grid down to its table. `recognised` picks the nodes out of some cells; they are no header."""
    rows = _without_counts(grid, role, report)
    corner = rows.iloc[:_TOP, [*range(rows.shape[1])[:3], -1]]
    known = recognised(corner.to_numpy().ravel().tolist())
    start, headed = (0, False) if forced == "no" else _locate(rows, grid.name, role, known, forced == "yes")
    report.tally("title_rows", start, "row", f"Skipped {{}} above the table in {grid.name}")
    rows = rows.iloc[start:]
    rows = _without_remarks(rows, grid.name, report) if headed else rows
    rows = rows.loc[:, (rows != "").any()] if len(rows) < len(grid.cells) else rows
    top = rows.iloc[0].tolist()
    width = max(position for position, cell in enumerate(top, 1) if cell)
    if headed:
        rows = _without_repeats(rows.iloc[1:], top, grid.name, report)
    else:
        # A gap at the end of the first row does not make the other rows too long.
        usual = np.median((rows.head(1000) != "").sum(axis=1))
        width = max(width, int(np.ceil(usual))) if role == "edges" else len(top)
        commented = None if forced == "no" else _commented_header(grid, len(top))
        top, headed = commented or [""] * len(top), bool(commented)
        if not headed and not grid.turned:
            report.note(f"{grid.name} has no header: {grid.unit} {rows.index[0]} is read as data.")
    table = Table(grid.name, rows, grid.unit, headed, trimmed=True)
    beyond = (rows.iloc[:, width:] != "").any(axis=1)
    if headed and width == len(top) - 1 and beyond.any() and _has_row_names(rows, top, beyond):
        top = ["", *top[:-1]]
    elif beyond.any():
        table.overflow = int(beyond.idxmax())
    table.name_columns(top, headed)
    return table


def _without_counts(grid: Grid, role: str, report: Report) -> pd.DataFrame:
    """word2vec and many edge lists start with a line that gives their size."""
    rows, body = grid.cells, grid.cells.iloc[1:]
    top = [cell for cell in rows.iloc[0, :4] if cell]
    if len(top) not in (2, 3) or len(body) < 3 or not all(re.fullmatch(r"[0-9]{1,9}", cell) for cell in top):
        return rows
    first, *_, last = counts = list(map(int, top))
    if role == "edges":
        nodes = pd.concat([body.iloc[:, 0], body.iloc[:, 1]]).nunique() if last == len(body) else np.inf
        sized = nodes <= first == counts[1] if len(counts) == 3 else nodes == first
    else:
        sized = role == "features" and len(counts) == 2 and last == rows.shape[1] - 1 > 1
        if sized and first != len(body):
            raise GibError(
                f"{grid.name} announces {first:,} rows and has {len(body):,}, so it may be cut short. "
                "Copy it again, or delete its first line."
            )
    if sized:
        report.note(f"Skipped the first line of {grid.name}, which gives its size.")
    return body if sized else rows


def _commented_header(grid: Grid, width: int) -> list[str] | None:
    """NumPy and SNAP write the column names as the last comment."""
    if not grid.comments:
        return None
    line = grid.comments[-1].lstrip("#% \t")
    if announced := re.fullmatch(r"(?i)format: *([^(]+)(?:\(.*)?", line):
        # NCBI parts them by spaces, whatever the separator, and adds a remark in brackets.
        for titles in (split_line(announced[1], grid.separator), announced[1].split()):
            if len(titles) == width:
                return [title.strip() for title in titles]
    titles = [title.strip() for title in split_line(line, grid.separator)]
    known = words.names_ends(titles) or words.names_twins(titles) or words.matching(titles[:1], words.NODE)
    return titles if len(titles) == width and known and not re.search(r"[:=]", "".join(titles)) else None


def _without_remarks(rows: pd.DataFrame, name: str, report: Report) -> pd.DataFrame:
    """Below a header that starts with #, the next lines that do are comments, unless later ids do too."""
    marked = rows.iloc[:_TOP, 0].str.startswith("#").to_numpy()
    count = int(marked.argmin())
    if count < 2 or marked[count:].any() or rows.iloc[1:_TOP, 1:2].stack().str.startswith("#").any():
        return rows
    report.tally("comment_lines", count - 1, "comment line", f"Skipped {{}} in {name}")
    return rows.drop(rows.index[1:count])


def _without_repeats(rows: pd.DataFrame, top: list[str], name: str, report: Report) -> pd.DataFrame:
    """Joined files repeat the header. Where its names are also ids elsewhere, such a row is data."""
    again = rows[rows.iloc[:, 0] == top[0]]
    again = again[(again == top).all(axis=1)]
    if again.empty or rows.drop(again.index).iloc[:, :2].isin(top[:2]).any(axis=None):
        return rows
    report.tally("repeated_headers", len(again), "repeated header", f"Skipped {{}} in {name}")
    return rows.drop(again.index)


def _has_row_names(rows: pd.DataFrame, top: list[str], beyond: pd.Series) -> bool:
    """R's write.table leaves the first column out of the header."""
    first = rows.iloc[:, 0]
    unnamed = first.is_unique and not words.says(top[0], f"{words.NODE}|{words.SOURCE}")
    return bool(beyond.all()) and (cells.is_counter(first.head(100)) or unnamed)


def _locate(grid: pd.DataFrame, name: str, role: str, known: set[str], forced: bool) -> tuple[int, bool]:
    """The position of the table's first row, and whether it is a header."""
    rows = grid.head(_TOP).to_numpy().tolist()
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
    if forced or _is_header(grid.iloc[titles:], name, role, known):
        return titles, True
    set_apart = rows[0][0].startswith(("#", "%")) or grid.index[titles] > grid.index[titles - 1] + 1
    return titles if set_apart and rows[0][0] not in known else 0, False


def _names_columns(rows: list[list[str]], role: str, known: set[str]) -> bool:
    """Whether the words in the first of `rows` settle it."""
    row = rows[0] if rows else []
    if role == "edges":
        return words.names_ends(row)
    if sum(map(bool, row)) < 2 and len(row) != 1:
        return False
    # A label may be called "gene" too, so after the first name the word must stand over ids.
    first = next(filter(None, row))
    return any(
        word == first or any(below[row.index(word)] in known for below in rows[1:])
        for word in words.matching(row[:3] + row[-1:], words.NODE)
    )


def _heads_table(grid: pd.DataFrame, position: int, known: set[str]) -> bool:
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


def _is_header(grid: pd.DataFrame, name: str, role: str, known: set[str]) -> bool:
    grid = grid.iloc[:, :40]
    top, body = grid.iloc[0], grid.iloc[1:]
    sample, row = body.head(1000), top.tolist()
    if len(row) > 1 and row == [str(i) for i in range(len(row))] and len(body):
        # These are the column names of a data frame that has none, if no such number is below them.
        unlike = cells.share(sample.iloc[:, 0], r"\d+") == 0 and (role != "edges" or not _recurs(grid))
        numbers = role == "edges" and cells.share(sample.iloc[:, 1], _VALUE) > 0
        return (unlike and not numbers) or (
            role != "edges" and len(row) > 3 and (sample.iloc[:, -1] != "").mean() > 0.8
        )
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
    titled = words.names_twins(row) if role == "edges" else words.matching(row, _TITLES)
    if titled or any(over_values):
        return True
    ids = top.iloc[: 2 if role == "edges" else 1]
    if words.matching(ids, f"{words.NODE}|{words.SOURCE}|{words.TARGET}"):
        return True
    for shape in _PLACEHOLDERS:
        if cells.all_match(ids, shape) and len(body):
            return not any(cells.share(sample[column], shape) for column in ids.index)
    if not cells.all_match(ids, _WORD) or ids.str.len().min() < 3 or body.empty:
        return False
    if role != "edges" or not _shapes(ids).isin(_shapes(sample.iloc[:, :2].stack())).any():
        return True
    raise Question(
        f"{name}, line {grid.index[0]}: “{row[0]}” and “{row[1]}” occur nowhere else, so they may be column "
        "names or an edge.",
        "Set edges_header to yes or no.",
        {"They are column names": {"edges_header": "yes"}, "They are an edge": {"edges_header": "no"}},
    )


def _shapes(ids: pd.Series) -> pd.Series:
    """How ids are spelt, but for their digits: Actb and Trp53 are both Aa."""
    letters = ids.astype("str").str.replace(r"\d", "", regex=True)
    return letters.str.replace(r"\p{Ll}+", "a", regex=True).str.replace(r"\p{Lu}+", "A", regex=True)
