"""Tables with a row for each label or part of the split, which lists its nodes."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from gibcore.importer.read import cells
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question

Find = Callable[[pd.Series], np.ndarray]  # the node of each text, or -1


def by_node(table: Table, role: str, form: str | None, find: Find) -> Table:
    """The table with a row for each node and set. Any other table stays as it is."""
    if len(table.columns) < 2 or form not in (None, "sets"):
        return table
    first, *rest = table.columns
    named = _share_of_nodes(table.head(first, 1000), find) < 0.5
    members = _listed_members(table, rest, find) if named and len(rest) <= 3 else None
    if members is None and (form or not table.headed):
        members = _spread_members(table, named, form, find)
    if members is None:
        return table
    titles = (
        table.text(first) if named else pd.Series(table.frame.index, table.frame.index).map("Set {}".format)
    )
    titles = titles.loc[members.index]
    whole = (
        titles.astype(object).map(lambda title: [title]) if role == "labels" else titles
    )  # never split again
    return Table(table.name, pd.DataFrame({"node": members, role: whole.array}), table.unit)


def _share_of_nodes(texts: pd.Series, find: Find) -> float:
    texts = texts[texts != ""]
    return float((find(texts) >= 0).mean()) if len(texts) else 0


def _listed_members(table: Table, columns: list[str], find: Find) -> pd.Series | None:
    """The nodes in a column whose cells list them."""
    if any(_share_of_nodes(table.head(column, 1000), find) > 0.7 for column in columns):
        return None
    for column in columns:
        lists = table.frame[column]
        if not (lists.dtype == object and lists.map(cells.is_list).all()):
            head = table.head(column, 1000)
            # Numbers in a list are as likely labels or features.
            if head.str.contains("[;|, ]").mean() < 0.3 or cells.share(head, r"[\d\W]+") > 0.5:
                continue
            lists = table.text(column).str.split(r"\s*[;|,]\s*|\s+")
        members = cells.text(lists.explode())
        if _share_of_nodes(members.head(5000), find) > 0.3 and members.nunique() > len(table.frame) / 2:
            return members[members != ""]
    return None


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
