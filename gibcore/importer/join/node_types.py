"""Each node's type, where a column or the ids themselves give it. `kinds` reads it from the edges."""

import numpy as np
import pandas as pd

from gibcore.graph.graph import Graph
from gibcore.importer import limits
from gibcore.importer.options import NONE, Options
from gibcore.importer.read import cells
from gibcore.importer.read.table import Table
from gibcore.importer.report import Report, quoted
from gibcore.importer.suggest import words

OTHER = "other"  # the type of a node that nothing gives one
_FEWEST_EDGES = 10  # with fewer, all may join two groups by chance
_PREFIX = r"^(?:(\pL[\pL_ ]*):.+|(\pL+)[-_ ]?\d+)$"  # user:ann, user_1 or u1


def candidates(table: Table, columns: list[str], options: Options) -> list[str]:
    """Those of `columns` whose name allows that they hold the types."""
    if wanted := options.node_type_column:
        return [name for name in columns if wanted != NONE and name == table.find(wanted)]
    labels = [table.find(label) for label in (options.label_columns or "").split(",")]
    named = words.matching(columns, f"{words.NODE_TYPE}|{words.NODE_KIND}|mode")
    return [name for name in named if name not in labels]


def column(table: Table, rows: np.ndarray, pairs: np.ndarray, options: Options) -> str | None:
    """The column that holds the types. `rows` gives each row's node, and `pairs` the ends of the edges.

    A column that is only called “type” is as often a class, so its values or the edges must bear it out.
    """
    for name in candidates(table, table.columns, options):
        if options.node_type_column:
            return name
        values = of_rows(table, name)
        kinds = values[values != ""].unique().tolist()
        if not 1 < len(kinds) <= limits.LIMITS["node types"][0]:
            continue
        codes = np.full(max(rows.max(), pairs.max(initial=0)) + 1, -1)
        codes[rows[rows >= 0]] = pd.Index(kinds).get_indexer(values)[rows >= 0]
        if words.says(name, words.NODE_TYPE) or _are_things(kinds) or _only_across(codes[pairs]):
            return name
    return None


def of_rows(table: Table, name: str) -> pd.Series:
    """Each row's type, or "". A type that is only a number or a Boolean is called “type 0”, and so on."""
    values = cells.without_point(table.text(name))
    values = values.mask(cells.is_gap(values), "")
    numbers = values.str.lower().replace({"false": "0", "true": "1"})
    return values.mask(values != "", "type " + numbers) if cells.all_match(numbers, r"\d*") else values


def finished(types: np.ndarray, graph: Graph, options: Options, report: Report) -> pd.Categorical | None:
    """The graph's node types, from those that are known so far. The others are ""."""
    if options.node_type_column == NONE:
        return None
    if (unknown := types == "").all():
        if options.end_kinds == "same" or (prefixes := _from_prefixes(graph)) is None:
            return None
        types = prefixes
    elif unknown.any():
        types = np.where(unknown, OTHER, types)
    found = pd.Categorical(pd.array(types, "str"))
    limits.check("The graph", "node types", len(found.categories))
    if len(found.categories) < 2:
        return None
    if graph.single_label:
        classes, codes = graph.labels[graph.labelled].argmax(axis=1), found.codes[graph.labelled]
        if len(set(zip(classes, codes, strict=True))) == len(set(codes)) > 1:
            report.note("The nodes' types give their classes away, so the types are not kept.")
            return None
    sizes = ", ".join(f"{quoted([kind])} ({size:,})" for kind, size in found.value_counts().items())
    report.used.append(f"Types of node: {sizes}.")
    return found


def _from_prefixes(graph: Graph) -> np.ndarray | None:
    """Prefixes may also name databases or chromosomes, so their words or the edges must bear them out."""
    if not cells.all_match(graph.node_ids, _PREFIX):
        return None
    prefixes = graph.node_ids.str.replace(_PREFIX, r"\1\2", regex=True)
    codes, kinds = pd.factorize(prefixes)
    if not 1 < len(kinds) <= limits.LIMITS["node types"][0]:
        return None
    declared = cells.all_match(graph.node_ids, ".+::.+")  # as in Hetionet and DRKG
    two_mode = len(kinds) == 2 and _only_across(codes[graph.edges])
    return prefixes.to_numpy() if declared or two_mode or _are_things(kinds.tolist()) else None


def _are_things(kinds: list[str]) -> bool:
    """Whether most are words for different things, such as drug and gene."""
    things = {words.thing(kind) for kind in kinds}
    known = [thing for thing in things if words.are_different_things([thing])]
    return len(known) > max(1, len(things) / 2) and words.are_different_things(known)


def _only_across(ends: np.ndarray) -> bool:
    """Whether no edge stays within a type, which would not happen by chance. -1 is no type."""
    ends = ends[(ends >= 0).all(axis=1)]
    enough = len(ends) >= _FEWEST_EDGES * max(len(np.unique(ends)) - 1, 1)
    return enough and bool((ends[:, 0] != ends[:, 1]).all())
