"""Names, aliases and descriptions of nodes, and descriptions of labels."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.graph.matching import match_nodes
from gibcore.graph.names import Names
from gibcore.importer.join import node_types
from gibcore.importer.join.ids import warn_of_dates
from gibcore.importer.join.nodes import Nodes
from gibcore.importer.options import NONE, Options
from gibcore.importer.read import cells
from gibcore.importer.read.table import Table
from gibcore.importer.report import Report, amount, quoted
from gibcore.importer.suggest import words
from gibcore.importer.suggest.names import NameColumns, name_columns


def from_attributes(table: Table, nodes: Nodes) -> list[str]:
    """Name the nodes after their attributes in a graph file. Returns the attributes that did so."""
    chosen = _naming_attributes(table)
    if used := chosen.name + chosen.aliases + chosen.description:
        _report_columns(table, chosen, "", nodes.report)
        names = nodes.name_table()
        names.loc[nodes.listed] = _entries(table, chosen, nodes.report).to_numpy()
        nodes.names = Names(names)
    return used


def check_same_nodes(table: Table, members: np.ndarray, nodes: Nodes) -> None:
    """Two graph files may each number their nodes, and mean different ones by the same number."""
    for column in _naming_attributes(table).name:
        own, known = _filled(table, column).to_numpy(), nodes.name_table()["name"].to_numpy()[members]
        both = (own != "") & (known != "")
        if (differs := both & (own != known)).sum() > both.sum() / 2:
            first = differs.argmax()
            raise GibError(
                f"Node “{nodes.ids[members[first]]}” is “{own[first]}” in {table.name}, and “{known[first]}” "
                f"in an earlier file. Set id_attribute to “{column}” to match the networks by name."
            )


def _naming_attributes(table: Table) -> NameColumns:
    return name_columns(
        table, [c for c in table.columns if not table.frame[c].map(cells.is_list).any()], Options()
    )


def from_table(table: Table, nodes: Nodes, typing: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Name the nodes after a node table, whose other rows become spare ids.

    Returns the table's ids, and that of each row or -1. With `typing`, a column of types is enough.
    """
    if (
        table.frame.shape[1] == 1
        and (numbers := nodes.numbers_of_rows(len(table.frame), table.name)) is not None
    ):
        table.frame = pd.DataFrame({"node": numbers, "name": table.frame.iloc[:, 0].array})
    key = nodes.key(table, "nodes") or table.columns[0]
    others = [column for column in table.columns if column != key]
    types = node_types.candidates(table, others, nodes.options) if typing else []
    chosen = name_columns(table, [column for column in others if column not in types], nodes.options)
    if chosen.name + chosen.aliases + chosen.description:
        _report_columns(table, chosen, f", by “{key}”", nodes.report)
    elif not types:
        raise GibError(
            f"{table.name} has no column of names, aliases or descriptions beside “{key}”; it has "
            f"{quoted(table.columns, 10)}. Add one, set name_column, or give the file as the features."
        )
    nodes.qualify(table, key)
    ids = cells.without_point(_filled(table, key))
    entries = _one_row_each(_entries(table, chosen, nodes.report).set_axis(ids)[(ids != "").to_numpy()])

    names = nodes.name_table()
    found = match_nodes(nodes.ids, entries.index, Names(entries))
    row = np.where(found.nodes >= 0, found.nodes, match_nodes(names["name"], entries.index, Names()).nodes)
    surest = pd.Series(found.ways).groupby(row).transform("min").to_numpy()
    row[found.ways > surest] = -1  # of two nodes that fit one row, the closer has it
    sentence = f"Did not name {{}} that several rows of {table.name} fit"
    nodes.report.tally("ambiguous", len(found.ambiguous), "node", sentence, found.ambiguous, warn=True)

    named, spare = np.flatnonzero(row >= 0), np.setdiff1d(np.arange(len(entries)), row)
    place = np.append(named, nodes.add(entries.index[spare], table.name, used=False))
    entries = entries.iloc[np.append(row[named], spare)]
    of_rows = pd.Series(place, entries.index).groupby(level=0).first().reindex(ids, fill_value=-1)
    # A node that was found by its name or alias must still answer to the table's id.
    other_id = pd.Series(entries.index.where(entries.index != nodes.ids[place], ""), entries.index)
    entries = entries.assign(aliases=_joined([entries["aliases"], other_id])).set_axis(place)
    names = nodes.name_table()
    names.update(entries.mask(entries == ""))
    nodes.names = Names(names)
    return np.unique(place), of_rows.to_numpy()


def check_overlap(name: str, entries: np.ndarray, nodes: Nodes) -> None:
    """Stop if a node table, whose rows are `entries`, is about other nodes."""
    inside = nodes.used[entries]
    nodes.check_overlap(name, nodes.ids[entries[np.argsort(inside, kind="stable")]], inside.sum())


def finished(nodes: Nodes, order: np.ndarray) -> pd.DataFrame | None:
    """The names of the nodes in `order`, which leaves the spare ids behind."""
    if nodes.names.nodes is None:
        return None
    names, aliases = nodes.names.nodes, nodes.names.aliases
    # Once its other owner is gone, a shared alias would pass for a sure one.
    others = pd.concat([pd.Series(nodes.ids), nodes.names.column("name"), aliases])
    foreign = aliases.str.lower().isin(others[~nodes.used[others.index]].str.lower())
    own = nodes.used[aliases.index]
    sentence = "Left out {} that the node table also gives to something outside the graph"
    lost = aliases[foreign.to_numpy() & own].unique()
    nodes.report.tally("foreign_aliases", len(lost), "alias", sentence, lost)
    aliases = aliases[~foreign.to_numpy()]
    shared = aliases[aliases.duplicated()].unique()
    sentence = "Kept {} shared by several nodes, which can be searched for but never stand for a node"
    nodes.report.tally("shared_aliases", len(shared), "alias", sentence, shared)
    names = names.assign(aliases=_grouped(aliases).reindex(names.index, fill_value="")).iloc[order]
    nodes.report.counts["named"] = int((names["name"] != "").sum())
    if nodes.report.counts["named"]:
        nodes.report.note(f"{nodes.report.counts['named']:,} of {amount(len(order), 'node')} have a name.")
    return names.reset_index(drop=True).astype("str")


def descriptions(table: Table, labels: Collection[str], report: Report) -> dict[str, str]:
    """Each label's description, from a table with a column of each."""
    texts = {
        column: cells.text(table.frame[column].explode().groupby(level=0).first()) for column in table.frame
    }
    scores = {
        column: values.drop_duplicates().isin(labels).sum() / max(len(labels), 1)
        for column, values in texts.items()
    }
    key = max(scores, key=scores.__getitem__)
    others = [column for column in table.columns if column != key]
    if not scores[key] or not others:
        raise GibError(
            f"{table.name} needs a column of labels, such as {quoted(labels)}, and one of descriptions. Its "
            f"first row has {quoted(table.preview().iloc[0])}."
        )
    fitting = words.matching(others, words.DESCRIPTION) or words.matching(others, ".*(?:name|term).*")
    column = max(fitting or others, key=lambda column: texts[column].str.len().mean())
    found = described(texts[key], texts[column])
    found = {label: text for label, text in found.items() if label in labels}
    size = amount(len(found), "label")
    report.use(f"Label descriptions: “{column}” of {table.name}, by “{key}”, for {size}.")
    return found


def described(labels: pd.Series, texts: pd.Series) -> dict[str, str]:
    given = pd.DataFrame({"label": labels.array, "text": texts.array}).drop_duplicates("label")
    given = given[~cells.is_gap(given["text"]) & (given["text"] != given["label"])]
    return dict(zip(given["label"], given["text"], strict=True))


def _report_columns(table: Table, chosen: NameColumns, keyed: str, report: Report) -> None:
    roles = {"name": chosen.name, "aliases": chosen.aliases, "description": chosen.description}
    parts = ", ".join(f"{role} from {quoted(columns)}" for role, columns in roles.items() if columns)
    options = ("name_column", "alias_columns", "description_column")
    found = {
        option: ",".join(columns) or NONE for option, columns in zip(options, roles.values(), strict=True)
    }
    report.use(f"Nodes: {parts} of {table.name}{keyed}.", **found)


def _filled(table: Table, column: str) -> pd.Series:
    """A column's text without marks for gaps, and without the quotes left over from saving it twice."""
    raw = table.frame[column]
    if raw.dtype == object:
        raw = raw.map(lambda cell: "|".join(map(str, cell)) if cells.is_list(cell) else cell)
    values = cells.text(raw)
    values = values.str.replace(r'^"([^"]*)"?$', r"\1", regex=True)
    # One NA may be a gene; several are gaps.
    return values.mask(
        values.str.lower().isin(cells.GAP_SIGNS) | (cells.is_gap(values) & values.duplicated(keep=False)), ""
    )


def _entries(table: Table, chosen: NameColumns, report: Report) -> pd.DataFrame:
    empty = pd.Series("", table.frame.index, "str")
    name, description = (_filled(table, c[0]) if c else empty for c in (chosen.name, chosen.description))
    warn_of_dates(name[name != ""], table.name, report)
    lists = []
    for column in chosen.aliases:
        values = _filled(table, column)
        # Aliases are full of commas, so those part them only if nothing else does.
        marks = [mark for mark in "|;" if values.str.contains(mark, regex=False).mean() > 0.01]
        lists.append(values.str.replace(marks[0] if marks else r",(?!\d)", "|", regex=not marks))
    return pd.DataFrame({"name": name, "aliases": _joined([empty, *lists]), "description": description})


def _joined(lists: list[pd.Series]) -> pd.Series:
    text = lists[0].str.cat([other.array for other in lists[1:]], sep="|") if lists[1:] else lists[0]
    return text.str.replace(r"\s*\|[\s|]*", "|", regex=True).str.strip("|")


def _grouped(aliases: pd.Series) -> pd.Series:
    """From one alias a row to one text for each index value."""
    distinct = aliases[~aliases.reset_index().duplicated().to_numpy() & (aliases != "").to_numpy()]
    return (distinct.astype(object) + "|").groupby(level=0).sum().astype("str").str.removesuffix("|")


def _one_row_each(entries: pd.DataFrame) -> pd.DataFrame:
    """A node may have a row for each alias. Its first name stays, and any others become aliases."""
    if entries.index.is_unique:
        return entries
    first = entries.mask(entries == "").groupby(level=0, sort=False).first().fillna("")
    further = entries["name"][(entries["name"] != first["name"].loc[entries.index]).to_numpy()]
    aliases = _grouped(pd.concat([entries["aliases"], further]).rename_axis("id").rename("alias"))
    return first.assign(aliases=aliases.reindex(first.index, fill_value=""))
