"""Whether a text is a table, and which of its columns holds the list."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gibcore.graph.graph import Graph
from gibcore.graph.matching import Way, match_nodes
from gibcore.importer.options import Options
from gibcore.importer.read import cells, grids, numbers
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question, Report, quoted
from gibcore.importer.suggest import header, keys, words
from gibcore.ranking import typed

NAME = "the table"
ALL = "all"  # in place of a column: every cell is an entry
_SAMPLE = 200  # the lines by which a text is judged
_LONG_LINE, _FEW_LINES = 300, 20  # words; so long and so few lines are a list
_WIDE = 6  # so many columns, all of whole numbers and without a header, are a list
_MARKDOWN_RULE = r"(?m)^[ |]*:?-{3}[-:| ]*$"


def table_in(graph: Graph, text: str, expected: bool) -> Table | None:
    """None if the text is a typed list, even one with several entries on each line.

    If a table is `expected`, any text that breaks into columns is one.
    """
    text = _as_delimited(text)
    if re.match(r"\s*(?:[\[{]|c?\()", text) and not expected:  # a list copied from a program
        return None
    lines = [line.strip() for line in text.split("\n") if line.strip() and line[0] != "#"][:_SAMPLE]
    widths = np.array([len(typed.WORD.findall(line)) for line in lines])
    several = [line for line, width in zip(lines, widths, strict=True) if width > 1]
    if len(lines) < 2 or (len(lines) < _FEW_LINES and widths.max() > _LONG_LINE):
        return None
    # A line of several words may also be one name.
    if not expected and (
        len(several) < 0.6 * len(lines) or len(typed.known(graph, several)) > len(lines) / 10
    ):
        return None
    grid = _grid(text)
    table = header.table_of(grid, "nodes", None, Report(), lambda texts: typed.surely_nodes(graph, texts))
    if table.headed and typed.surely_nodes(graph, _with_nodes(graph, table), Way.NAME):
        table = header.table_of(grid, "nodes", "no", Report(), lambda _: set())
    if table.frame.empty or (not expected and _is_typed(graph, table, grid.separator, lines)):
        return None
    if _has_row_names(table, grid.separator):
        table.name_columns(["", *list(table.frame)[:-1]], may_be_numbered=True)
    elif grid.separator != " ":  # with spaces, a description in the last column has any number of cells
        table.check_width()
    return table


def list_column(graph: Graph, table: Table) -> str:
    """By the importer's rule, among the columns that a person would take for ids.

    Where nodes are numbered, counts and ranks match them by chance, and often better than the real ids do.
    """
    matching = _with_nodes(graph, table)
    named = words.matching(table.columns, typed.ID_TITLE)
    if not matching:
        return (named or [c for c in table.columns if not numbers.is_numeric(table, c)] or table.columns)[0]
    uncounted = [c for c in matching if not cells.is_counter(table.text(c))]
    likely = [c for c in matching if c in named or not numbers.is_numeric(table, c)]
    among = [c for c in likely if c in uncounted] or likely or uncounted or matching
    if not likely and not table.headed and len(among) > 1 and _is_all_whole(table):
        raise _question(among)
    try:
        key = among[0] if len(among) == 1 else _by_importer(graph, table, among)
    except Question as question:
        raise _question([answer["column"] for answer in question.answers.values()]) from None
    before = list(table.frame)[: list(table.frame).index(key)]
    leads = all(cells.is_counter(table.text(column)) for column in before)
    if not likely and (named or not leads):
        raise _question(list(dict.fromkeys([key, *named, *among])))
    return key


def _by_importer(graph: Graph, table: Table, among: list[str]) -> str:
    numbered = table.row_numbers if table.row_numbers in among else None
    part = replace(table, frame=table.frame[among], row_numbers=numbered)
    key = keys.node_column(part, "labels", "column", lambda texts: _nodes(graph, texts), graph.num_nodes)
    return key or among[0]


def _question(columns: list[str]) -> Question:
    return Question(
        f"It is not clear which column of the table holds the list. It may be {quoted(columns, 6)}.",
        f"Name it with --column (column= in Python), or give “{ALL}” there to read every cell.",
        {column: {"column": column} for column in columns},
    )


def _as_delimited(text: str) -> str:
    """With plain line ends, without the bullets of its rows, and with tabs for the bars of Markdown."""
    text = re.sub(r"\r\n?", "\n", text.lstrip("\ufeff"))
    if text.lstrip().startswith("|"):
        return re.sub(r"(?m)^ *\||\| *$", "", re.sub(_MARKDOWN_RULE, "", text)).replace("|", "\t")
    sample = [line for line in text.split("\n", _SAMPLE)[:_SAMPLE] if line.strip()]
    if sum(typed.without_bullet(line) != line for line in sample) > 0.9 * len(sample):
        return "\n".join(map(typed.without_bullet, text.split("\n")))
    return text


def _grid(text: str) -> grids.Grid:
    with tempfile.TemporaryDirectory() as folder:  # the importer reads files only
        path = Path(folder) / NAME
        path.write_text(text + "\n", "utf-8", "replace")
        return grids.read_grid(path, "list", Options(encoding="utf-8"), Report())


def _has_row_names(table: Table, separator: str) -> bool:
    """R's write.table leaves them out of the header, so every row has one cell more than it."""
    first, last = table.frame.columns[[0, -1]]
    if table.overflow is None or (table.text(last) == "").any():
        return False
    return separator != " " or numbers.is_numeric(table, first) or numbers.is_numeric(table, last)


def _is_typed(graph: Graph, table: Table, separator: str, lines: list[str]) -> bool:
    """Whether the lines only happen to break into columns."""
    if table.frame.shape[1] < 2:
        return True
    numeric = [column for column in table.frame if numbers.is_numeric(table, column)]
    if separator != "\t" and sum(bool(typed.HEADING.match(line)) for line in lines) > len(lines) / 3:
        return True
    if _is_all_whole(table) and not words.matching(table.columns, typed.ID_TITLE):
        ragged = separator != "\t" and (table.frame == "").any(axis=None)
        in_prose = any(", " in line or line.endswith(",") for line in lines)
        return not table.headed and bool(ragged or in_prose or len(numeric) >= _WIDE)
    if any((table.text(column) != "").mean() > 0.5 for column in numeric):
        return False
    titled = separator != " " or words.says(table.columns[0], typed.ID_TITLE)
    if table.headed and titled and table.overflow is None:
        return False
    matches = [
        match_nodes(table.head(column, _SAMPLE), graph.node_ids, graph.names) for column in table.frame
    ]
    # A word such as “up” is some gene in another case, which counts only if the first column needs that too.
    loosest = Way.CASE if (matches[0].ways == Way.CASE).any() else Way.VERSION
    found = [set(each.nodes[each.ways <= loosest]) for each in matches]
    own = max(found, key=len) if separator == "\t" else found[0]
    return not own or len(set().union(*found) - own) > len(own) / 10


def _is_all_whole(table: Table) -> bool:
    """But for a mistyped few."""
    return cells.share(table.frame.head(_SAMPLE).stack().astype("str"), r"\d+") > 0.9


def _with_nodes(graph: Graph, table: Table) -> list[str]:
    """The columns that name nodes. One word such as “up” that is some node's alias does not count."""
    columns = [*table.frame][:50] + words.matching([*table.frame][50:], typed.ID_TITLE)
    spread = table.frame.iloc[:: len(table.frame) // 2000 + 1]
    texts = pd.concat({c: cells.without_point(cells.text(spread[c])) for c in columns})
    nodes = pd.Series(match_nodes(texts, graph.node_ids, graph.names).nodes, texts.index)
    counts = nodes[nodes >= 0].groupby(level=0).nunique()
    least = {c: 1 if len(spread) < 3 or words.says(c, typed.ID_TITLE) else 2 for c in columns}
    fractions = [c for c in counts.index if cells.share(texts[c], cells.FRACTION) > 0.5 and counts[c] < 3]
    return [c for c in columns if counts.get(c, 0) >= least[c] and c not in fractions]


def _nodes(graph: Graph, texts: pd.Series) -> np.ndarray:
    return match_nodes(cells.without_point(texts), graph.node_ids, graph.names).nodes
