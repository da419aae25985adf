"""Bringing a graph into line with the one that a model was trained on.

A model finds feature columns by position and networks by name, and a split goes by node. Another release of
the same data may spell or order any of these differently.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.graph.attributes import strength
from gibcore.graph.graph import Graph, compact, edge_keys
from gibcore.graph.matching import match_nodes
from gibcore.graph.names import Names
from gibcore.importer import encoding
from gibcore.importer.report import Report, amount, quoted

LEAST_LIKENESS = 0.5  # the cosine of two networks' weights, from which on they are one under two names
Named = Mapping[str, np.ndarray]


def pair_nodes(new: Graph, old: Graph) -> np.ndarray:
    """(N,) for each node of `new`, the same node in `old`, or -1. No two nodes get the same."""
    partner = _pair_by_spelling(new, old)
    if new.node_types is None or old.node_types is None:
        return partner
    # One release may need prefixes, as in user:1, where the other has no clash of ids.
    mine, theirs = np.asarray(new.node_types), np.asarray(old.node_types)
    shared = np.intersect1d(new.node_types.categories, old.node_types.categories)
    partner[(mine != theirs[partner]) & np.isin(mine, shared) & np.isin(theirs[partner], shared)] = -1
    found = _pair(_with_types(new), _with_types(old), Names())
    return np.where((partner < 0) & ~np.isin(found, partner), found, partner)


def _with_types(graph: Graph) -> pd.Index:
    prefixes = np.asarray(graph.node_types) + ":"
    return pd.Index([p + id_.removeprefix(p) for p, id_ in zip(prefixes, graph.node_ids, strict=True)])


def _pair_by_spelling(new: Graph, old: Graph) -> np.ndarray:
    partner = _pair(new.node_ids, old.node_ids, old.names)
    if (partner >= 0).sum() == min(new.num_nodes, old.num_nodes) or new.names.nodes is None:
        return partner
    # The new graph's names may know the old ids, or be all that the two graphs have in common.
    backwards = _inverse(_pair(old.node_ids, new.node_ids, new.names), new.num_nodes)
    for found in (backwards, _pair(new.titles, old.node_ids, old.names)):
        free = (partner < 0) & ~np.isin(found, partner)
        partner[free] = found[free]
    return partner


def report_nodes(new: Graph, old: Graph, partner: np.ndarray, report: Report) -> None:
    both = np.flatnonzero(partner >= 0)
    report.note(
        f"{len(both):,} of this graph's {amount(new.num_nodes, 'node')} are in the original graph too.",
        warn=len(both) < min(new.num_nodes, old.num_nodes) / 2,
    )
    _report_pairs("node", new.node_ids, old.node_ids, partner, report)


def with_columns_of(new: Graph, old: Graph, exactly: bool, report: Report) -> Graph:
    """`new` with the feature columns that `old` has first, and in its order. With `exactly`, only those."""
    have, wanted = new.counts()["features"], old.counts()["features"]
    if not (new.feature_names and old.feature_names):
        if exactly and have != wanted:
            raise GibError(f"It has {have} features, and needs the same {wanted}.")
        if exactly:
            sentence = "One graph's features have no names, so they are taken to be in the same order."
            report.note(sentence, warn=bool(new.feature_names or old.feature_names))
        elif have != wanted:
            report.note(f"This graph has {amount(have, 'feature')}, and the original had {wanted:,}.")
        return new

    if new.names.columns and old.names.columns:
        return _encoded_like(new, old, exactly, report)
    assert new.features is not None
    names, old_names = pd.Index(new.feature_names), pd.Index(old.feature_names)
    columns, extra = _pair_columns(names, old_names, exactly, report)
    order = columns if exactly else np.concatenate([columns[columns >= 0], extra])
    if np.array_equal(order, np.arange(have)):
        return new
    report.note(f"The features were put in the original order{', without the others' * (len(order) < have)}.")
    x = new.features[:, order]
    x = x.sorted_indices() if isinstance(x, sp.csr_array) else np.ascontiguousarray(x)
    return replace(new, features=x, names=replace(new.names, features=tuple(names[order]), columns=()))


def _encoded_like(new: Graph, old: Graph, exactly: bool, report: Report) -> Graph:
    """`new` with its table encoded by the categories, words and medians that `old` was fitted with."""
    if new.feature_columns == old.feature_columns:
        return new
    own = {column.name: column for column in new.feature_columns}
    # A small table's categories may have passed for ids, and are then kept as text. Unticked columns are not.
    values = {
        name: cells
        for name, cells in new.column_values().items()
        if name in own or isinstance(cells.dtype, pd.StringDtype)
    }
    old_names = pd.Index([column.name for column in old.feature_columns])
    wanted = set(old_names.str.lower())
    names = pd.Index([name for name in values if name in own or name.lower() in wanted])
    found, extra = _pair_columns(names, old_names, exactly, report)
    columns = [replace(c, name=names[i]) for c, i in zip(old.feature_columns, found, strict=True) if i >= 0]
    if columns:
        report.note("The table was encoded with the original graph's categories, words and medians.")
    columns += [] if exactly else [own[name] for name in names[extra] if name in own]
    features = compact(encoding.transform(columns, values))
    return replace(new, features=features, names=new.names.with_columns(columns, new.names.table))


def _pair_columns(
    new: pd.Index, old: pd.Index, exactly: bool, report: Report
) -> tuple[np.ndarray, np.ndarray]:
    """The position in `new` of each of `old`, or -1, and the positions of the others."""
    partner = _pair(new, old, Names())
    columns, extra = _inverse(partner, len(old)), np.flatnonzero(partner < 0)
    if exactly and (columns < 0).any():
        others = f" Its other columns are {quoted(new[extra])}." * (len(extra) > 0)
        raise GibError(
            f"It lacks {amount((columns < 0).sum(), 'feature')} of the original graph: "
            f"{quoted(old[columns < 0])}.{others} Add or rename the columns, and import it again."
        )
    _report_pairs("feature", new, old, partner, report)
    return columns, extra


def with_networks_of(new: Graph, old: Graph, partner: np.ndarray, report: Report) -> Graph:
    """`new` with its networks and edge values under the names that `old` has for them, and in its order."""
    mine, theirs = new.edge_attributes, old.edge_attributes
    likeness = partial(_likeness, new, old, partner)
    networks = mine.networks
    if _has_named_networks(new) or _has_named_networks(old):
        networks = _renamed("network", mine.networks, theirs.networks, partial(likeness, _signed), report)
    values = _renamed("edge value", mine.values, theirs.values, partial(likeness, _centred), report)
    if (mine.direction is None) != (theirs.direction is None):
        which = "the original graph" if mine.direction is None else "this graph"
        report.note(f"Only {which} has directed edges.", warn=True)
    if networks is mine.networks and values is mine.values:
        return new
    return replace(new, edge_attributes=replace(mine, networks=networks, values=values))


def _pair(texts: pd.Index, ids: pd.Index, names: Names) -> np.ndarray:
    """The one of `ids` that each text means, or -1. Of several texts that mean one, the surest has it."""
    if texts.equals(ids):
        return np.arange(len(ids))
    found = match_nodes(texts, ids, names)
    surest = pd.Series(found.ways).groupby(found.nodes).transform("min").to_numpy()
    partner = np.where(found.ways == surest, found.nodes, -1)
    return np.where(pd.Index(partner).duplicated(keep=False), -1, partner)


def _inverse(partner: np.ndarray, size: int) -> np.ndarray:
    inverse = np.full(size, -1)
    inverse[partner[partner >= 0]] = np.flatnonzero(partner >= 0)
    return inverse


def _report_pairs(
    noun: str, new: pd.Index, old: pd.Index, partner: np.ndarray, report: Report, warn: bool = False
) -> None:
    """Say what was matched under another spelling, and what only one side has."""
    both = np.flatnonzero(partner >= 0)
    loose = both[new[both] != old[partner[both]]]
    examples = (f"{new[i]} → {old[partner[i]]}" for i in loose)
    report.tally(noun, len(loose), noun, "Matched {} that the original graph names differently", examples)
    added, gone = new[partner < 0], old[_inverse(partner, len(old)) < 0]
    report.tally(noun, len(added), noun, "This graph has {} that the original graph lacks", added, warn)
    report.tally(noun, len(gone), noun, "This graph lacks {} of the original graph", gone, warn)


def _has_named_networks(graph: Graph) -> bool:
    """A lone network of positive weights is just the edges' weight, whatever its file was called."""
    networks = graph.edge_attributes.networks
    return len(networks) > 1 or any((weight < 0).any() for weight in networks.values())


def _renamed(
    noun: str, new: Named, old: Named, likeness: Callable[[Sequence, Sequence], np.ndarray], report: Report
) -> Named:
    """Those that match by name, or else by their values, take the old name and place. The rest follow."""
    names, old_names = pd.Index(list(new), dtype="str"), pd.Index(list(old), dtype="str")
    partner = _pair(names, old_names, Names())
    left, old_left = np.flatnonzero(partner < 0), np.flatnonzero(_inverse(partner, len(old)) < 0)
    if len(left) and len(old_left):
        from scipy.optimize import linear_sum_assignment

        alike = likeness([new[name] for name in names[left]], [old[name] for name in old_names[old_left]])
        for row, column in zip(*linear_sum_assignment(alike, maximize=True), strict=True):
            if alike[row, column] >= LEAST_LIKENESS:
                partner[left[row]] = old_left[column]
    _report_pairs(noun, names, old_names, partner, report, warn=True)
    renamed = {old_names[j]: new[names[i]] for j, i in enumerate(_inverse(partner, len(old))) if i >= 0}
    renamed |= {name: new[name] for name in names[partner < 0]}
    return new if list(renamed) == list(new) else renamed


def _likeness(
    new: Graph,
    old: Graph,
    partner: np.ndarray,
    scaled: Callable[[np.ndarray], np.ndarray],
    mine: Iterable[np.ndarray],
    theirs: Iterable[np.ndarray],
) -> np.ndarray:
    """The cosine of each of `mine` with each of `theirs`, over the edges between nodes of both graphs."""
    inside = (partner[new.edges] >= 0).all(axis=1)
    old_inside = (_inverse(partner, old.num_nodes)[old.edges] >= 0).all(axis=1)
    _, rows, old_rows = np.intersect1d(
        edge_keys(partner[new.edges[inside]], old.num_nodes),
        edge_keys(old.edges[old_inside], old.num_nodes),
        return_indices=True,
    )
    first = np.stack([_unit(scaled(values)[inside])[rows] for values in mine])
    second = np.stack([_unit(scaled(values)[old_inside])[old_rows] for values in theirs])
    return first @ second.T


def _signed(weight: np.ndarray) -> np.ndarray:
    return np.sign(weight) * strength(weight)


def _centred(value: np.ndarray) -> np.ndarray:
    return value - value.mean(dtype=np.float64)


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) or 1)
