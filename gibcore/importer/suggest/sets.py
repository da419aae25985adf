"""Tables with a row or a column for each label or part of the split, which lists its nodes."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from gibcore.importer.read import cells
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question
from gibcore.importer.suggest import words

Find = Callable[[pd.Series], np.ndarray]  # the node of each text, or -1
Members = tuple[pd.Series, pd.Series, pd.Series | None]  # each one's node, set and set's description
_WIDEST = 30  # columns that are looked at
_MEMBERS = r".*(?:gene|protein|subunit|member|node|coreenrichment|leadingedge).*"
_SET = r"(?:complex|pathway|set|term|module).*"


def by_node(table: Table, role: str, form: str | None, find: Find) -> Table:
    """The table with a row for each node and set. Any other table stays as it is."""
    if len(table.columns) < 2 or form not in (None, "sets"):
        return table
    if (found := _in_columns(table, find) or _in_rows(table, form, find)) is None:
        return table
    members, titles, descriptions = found
    if role == "labels":
        titles = titles.astype(object).map(lambda title: [title])  # never split again
    frame = pd.DataFrame({"node": members, role: titles.array})
    if descriptions is not None and role == "labels":
        frame["description"] = descriptions.array
    return Table(table.name, frame, table.unit)


def _in_rows(table: Table, form: str | None, find: Find) -> Members | None:
    first, *rest = table.columns
    named = words.says(first, _SET) or _share_of_nodes(table.head(first, 1000), find) < 0.5
    members = _listed_members(table, rest[:_WIDEST], find) if named else None
    if members is None and (form or not table.headed):
        members = _spread_members(table, named, form, find)
    if members is None:
        return None
    if not named:
        return members, pd.Series(members.index).map("Set {}".format), None
    if cells.share(table.text(first), r"\d+") == 1:  # a set's name says more than its number
        first = next((c for c in words.matching(rest[:1], ".*name") if table.text(c).is_unique), first)
    about = [table.text(column).loc[members.index] for column in words.matching(rest, words.DESCRIPTION)]
    return members, table.text(first).loc[members.index], about[0] if about else None


def _in_columns(table: Table, find: Find) -> Members | None:
    """Each column has a set's name, perhaps its description, and then its nodes, as in GSEA's GMX."""
    heads = [table.head(column) for column in table.columns[:_WIDEST]]
    if words.matching(table.columns, f"{words.NODE}|{words.LABEL}|{words.IDENTIFIER}"):
        return None
    if not all(head.iloc[2:][lambda cell: cell != ""].is_unique for head in heads):
        return None
    if np.mean([_share_of_nodes(head, find) > 0 for head in heads]) < 0.8:
        return None
    grid = pd.DataFrame({column: table.text(column) for column in table.columns})
    if not table.headed:
        grid = grid.iloc[1:].set_axis(grid.iloc[0].tolist(), axis=1)
        if _share_of_nodes(pd.Series(grid.columns), find):
            return None
    if grid.empty or ((grid == "").astype(int).diff().iloc[2:] < 0).any(axis=None):  # a gap within a column
        return None
    described = not _share_of_nodes(grid.iloc[0], find)
    members = grid.iloc[int(described) :].stack()[lambda cell: cell != ""]
    # Full columns of numbers may be nodes and their classes.
    full = not described and cells.share(members, cells.NUMBER) == 1 and (grid.iloc[-1] != "").all()
    if full or _share_of_nodes(members, find) < 0.5:
        return None
    titles = pd.Series(members.index.get_level_values(1))
    return members.droplevel(1), titles, titles.map(grid.iloc[0]) if described else None


def _share_of_nodes(texts: pd.Series, find: Find) -> float:
    texts = texts[texts != ""]
    return float((find(texts) >= 0).mean()) if len(texts) else 0


def _listed_members(table: Table, columns: list[str], find: Find) -> pd.Series | None:
    """The nodes in the column whose cells list the most of them."""
    said = words.matching(columns, _MEMBERS)
    found = []
    for column in columns:
        lists, head = table.frame[column], table.head(column, 1000)
        # Numbers are as likely labels, features or counts, unless their column's name says otherwise.
        numbers = cells.share(head, r"[\d\W]+") > 0.5 and column not in said
        if not (numbers and said) and _share_of_nodes(head, find) > 0.7:
            return None  # a row for each node
        if not (lists.dtype == object and lists.map(cells.is_list).all()):
            if numbers or head.str.contains("[;|,/ \n]").mean() < 0.3:
                continue
            lists = table.text(column).str.split(r"\s*[;|,/]\s*|\s+")
        members = cells.text(lists.explode())
        if _share_of_nodes(members.head(5000), find) > 0.3 and members.nunique() > len(table.frame) / 2:
            found.append(members[members != ""])
    return max(found, key=lambda members: (find(members) >= 0).sum(), default=None)


def _spread_members(table: Table, named: bool, form: str | None, find: Find) -> pd.Series | None:
    """The nodes in the cells of each row: all of them, or those after its name and any description."""
    columns = table.columns[int(named) :]
    if len(columns) < 3 and not form:
        return None
    if named and len(columns) > 1 and not _share_of_nodes(table.head(columns[0], 1000), find):
        columns = columns[1:]
    rows = len(table.frame) if form else min(len(table.frame), 20 + 20_000 // len(columns))
    members = cells.text(table.frame[columns].head(rows).stack().droplevel(1))
    members = members[members != ""]
    if form:
        return members
    if members.nunique() < 2 * rows or _share_of_nodes(members, find) < 0.5:
        return None
    if named:
        return _spread_members(table, named, "sets", find)
    raise Question(
        f"A row of {table.name} may be a node and its labels, or the nodes of one label.",
        "Set label_form to list or sets.",
        {"A node and its labels": {"label_form": "list"}, "The nodes of one label": {"label_form": "sets"}},
    )
