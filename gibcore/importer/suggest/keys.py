"""Which column of a table says which node each row is about."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from gibcore.importer.read import cells
from gibcore.importer.read.dates import DATE
from gibcore.importer.read.table import Table
from gibcore.importer.suggest import words
from gibcore.importer.suggest.evidence import choose

_WIDEST = 20  # the key is among this many columns, or is the last, or is named as a key


def node_column(
    table: Table, role: str, option: str, find: Callable[[pd.Series], np.ndarray], nodes: int
) -> str | None:
    """`find` gives the node of each text or -1, out of so many `nodes`. None means that there are no ids."""
    every = list(table.frame)
    named = words.matching(table.columns, f"{words.NODE}|{words.IDENTIFIER}")[:_WIDEST]
    others = [c for c in dict.fromkeys(every[:_WIDEST] + every[-1:]) if c not in named]
    columns = [c for c in every if c in named or (c in others and _may_be_ids(table, c, role))]
    found = {column: find(table.text(column)) for column in columns}
    scores, unsure = {}, set()
    for column, rows in found.items():
        distinct, matched = table.text(column).nunique(), len(np.unique(rows[rows >= 0]))
        hits, reach = matched / distinct, matched / max(min(nodes, len(rows)), 1)
        first = column == table.columns[0]
        # Counts and classes equal numbered nodes by chance, so they need a better match than text does.
        by_chance = _is_number(table, column) and column not in (*named, table.row_numbers)
        if by_chance and not first and min(hits, reach) < 0.9 and _has_likelier(table, named, columns):
            continue
        if matched:
            scores[column] = 2 * hits + 2 * reach + 0.5 * distinct / len(rows) + _name_score(column)
            scores[column] += first * (0.25 if table.headed else 1)
        repeating = table.headed and hits > 0.5 and distinct < len(rows)
        if by_chance and reach < 0.9 and (repeating or not first):
            unsure.add(column)
    if not scores:  # the join says that nothing matches
        likely = [c for c in [*named, *columns] if c in named or c == table.columns[0]]
        return next((c for c in likely if role != "features" or not _is_feature(table, c, nodes)), None)

    def same(first: str, second: str) -> bool:
        both = (found[first] >= 0) & (found[second] >= 0)
        return bool(both.any() and (found[first] == found[second])[both].mean() > 0.9)

    least = np.inf if max(scores, key=scores.__getitem__) in unsure else 0
    key = choose(table, "its node ids", scores, option, least=least, same=same)
    # Row numbers from 0 beside nodes from 1, or the other way round, are positions and not ids.
    shifted = key == table.row_numbers and len(table.frame) == nodes and (found[key] < 0).sum() == 1
    return None if shifted and cells.is_counter(table.text(key)) else key


def _name_score(column: str) -> float:
    if words.says(column, "node|nodeid"):
        return 1.5
    return words.says(column, f"{words.NODE}|{words.IDENTIFIER}")


def _is_number(table: Table, column: str) -> bool:
    return cells.share(table.head(column, 5000), rf"(?i:{cells.NUMBER}|true|false)") == 1


def _is_feature(table: Table, column: str, nodes: int) -> bool:
    """Whether a column that matches no node is a category or a date, in a table with a row for each node."""
    values = table.head(column)
    repeats = values.nunique() <= len(values) / 2 and not words.says(column, f"node|{words.ROW_ID}")
    worded = words.says(column, words.OWN_TEXT) and values.str.contains(" ").mean() > 0.5
    return len(table.frame) == nodes and (repeats or worded or cells.share(values, DATE) > 0.5)


def _has_likelier(table: Table, named: list[str], columns: list[str]) -> bool:
    """Whether a column is there that a person would take for the ids, even though it may match nothing."""
    return bool(named) or (table.columns[0] in columns and not _is_number(table, table.columns[0]))


def _may_be_ids(table: Table, column: str, role: str) -> bool:
    values = cells.without_point(table.head(column, 5000))
    if column == table.row_numbers:
        return True
    if len(table.columns) == 1 or (values == "").all() or values.str.len().median() > 200:
        return False
    if not _is_number(table, column):
        return True
    if not cells.all_match(values, r"-?\d*") or words.says(column, f"{words.LABEL}|{words.MASK}"):
        return False
    if role != "labels":
        return values.nunique() >= 0.9 * len(values)
    # A node may have many rows of labels, but a matrix of zeros and ones has no ids.
    return values.is_unique or not all(cells.is_flag(table.frame[c]) for c in table.columns[:3])
