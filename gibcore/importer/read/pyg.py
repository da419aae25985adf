"""PyG's `Data` and `HeteroData`."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.errors import GibError, unknown
from gibcore.graph.columns import Column
from gibcore.importer import limits
from gibcore.importer.options import Options
from gibcore.importer.read.arrays import Matrix, checked, to_numpy
from gibcore.importer.read.network import Network
from gibcore.importer.read.table import from_frame
from gibcore.importer.report import Question, Report, quoted

_NAME = "The graph"


def from_data(data: Any, report: Report) -> Network:
    count = int(data.num_nodes or 0)
    limits.check(_NAME, "nodes", count)
    nodes, edges = pd.Series(range(count)).astype("str"), _edges(data, count, count)
    parts = {"features": to_numpy(data.x)} if "x" in data else {}
    parts |= _labels_and_split(data, nodes, report)
    # In PyG every edge is directed, and an undirected graph has each one both ways.
    network = Network(from_frame(_NAME, edges, "edge"), nodes, True, parts=parts, values=_values(edges))
    if "node_type" in data and (codes := to_numpy(data.node_type)).shape == (count,):
        titles = dict(enumerate(getattr(data, "_node_type_names", None) or ()))  # from `to_homogeneous`
        network.types = pd.Series([titles.get(code, f"type {code}") for code in codes], nodes, "str")
    return network


def from_hetero_data(data: Any, options: Options, report: Report) -> Network:
    """Node 3 of the type “user” gets the id user:3. Each relation is a network."""
    counts = _node_counts(data)
    limits.check(_NAME, "nodes", sum(counts.values()))
    ids = {kind: f"{kind}:" + pd.Series(range(count)).astype("str") for kind, count in counts.items()}
    tables = []
    for (source, relation, target), title in _relation_titles(data.edge_types).items():
        edges = _edges(data[source, relation, target], counts[source], counts[target])
        edges = edges.rename(columns={column: f"{title}: {column}" for column in _values(edges)})
        ends = {"source": ids[source].array[edges["source"]], "target": ids[target].array[edges["target"]]}
        # Between two types, the types already say which way an edge runs.
        tables.append(edges.assign(**ends, type=title, directed=source == target))
    edges = pd.concat(tables or [pd.DataFrame(columns=["source", "target"])], ignore_index=True)
    if "weight" in edges:
        edges["weight"] = edges["weight"].fillna(1)
    parts = _features_by_type(data, ids)
    if kind := _labelled_type(data, options):
        parts |= _labels_and_split(data[kind], ids[kind], report)
        if "labels" in parts:
            parts["labels"] = checked(f"y of “{kind}”", parts["labels"], ids[kind])
    nodes = pd.concat(ids.values(), ignore_index=True)
    types = pd.Series(np.repeat(list(counts), list(counts.values())), nodes, "str")
    return Network(from_frame(_NAME, edges, "edge"), nodes, parts=parts, values=_values(edges), types=types)


def _edges(store: Any, sources: int, targets: int) -> pd.DataFrame:
    """A row for each edge of a `Data` or of one relation, between so many sources and targets."""
    if "edge_index" not in store and ("adj_t" in store or "adj" in store):
        raise GibError("The graph keeps its edges in a sparse matrix. Give it an edge_index.")
    pairs = to_numpy(store.edge_index) if "edge_index" in store else np.zeros((2, 0), int)
    if pairs.ndim != 2 or len(pairs) != 2 or ((pairs < 0) | (pairs >= [[sources], [targets]])).any():
        last = f"{sources - 1}" + f" and to {targets - 1}" * (sources != targets)
        raise GibError(f"edge_index must have two rows of node numbers from 0 to {last}. Correct it.")
    edges = pd.DataFrame({"source": pairs[0], "target": pairs[1]})
    for key, title in (("edge_weight", "weight"), ("edge_type", "type"), ("edge_attr", "edge_attr")):
        if key in store and len(edges):
            if len(given := to_numpy(store[key])) != len(edges):
                raise GibError(f"{key} needs a row for each column of edge_index. Correct or remove it.")
            given = given.reshape(len(edges), -1)
            limits.check(_NAME, "edge attributes", given.shape[1])
            titles = [title] if given.shape[1] == 1 else [f"{title} {i}" for i in range(given.shape[1])]
            edges = pd.concat([edges, pd.DataFrame(given, columns=titles)], axis=1)
    return edges


def _values(edges: pd.DataFrame) -> list[str]:
    return [column for column in edges if "edge_attr" in column]


def _labels_and_split(store: Any, nodes: pd.Series, report: Report) -> dict[str, Any]:
    parts, count = {}, len(nodes)
    if "y" in store and to_numpy(store.y).shape[:1] == (count,):
        parts["labels"] = to_numpy(store.y)
    elif "y" in store:
        report.note("y does not have a row for each node, so it is not used.")
    masks = {key: to_numpy(store[key]) for key in ("train_mask", "val_mask", "test_mask") if key in store}
    if any(mask.shape[:1] != (count,) for mask in masks.values()):
        raise GibError(
            "train_mask, val_mask and test_mask need a value for each node. Correct or remove them."
        )
    if any(mask.ndim > 1 for mask in masks.values()):
        report.note("The masks hold several splits, and the first is used.")
    if masks:
        first = {key: mask.reshape(count, -1)[:, 0] for key, mask in masks.items()}
        parts["split"] = pd.DataFrame({"node": nodes, **first})
    return parts


def _node_counts(data: Any) -> dict[str, int]:
    """A type that has no attribute of its own has as many nodes as its edges number."""
    stated = {kind: int(data[kind].num_nodes or 0) for kind in data.node_types}
    counts = dict(stated)
    for (source, _, target), store in data.edge_items():
        if "edge_index" in store and store.edge_index.numel():
            for kind, ends in zip((source, target), store.edge_index, strict=False):
                counts[kind] = stated.get(kind) or max(counts.get(kind, 0), int(ends.max()) + 1)
        counts = {source: 0, target: 0} | counts
    if not counts:
        raise GibError("The graph has no nodes. Give it an edge_index for some relation.")
    return dict(sorted(counts.items()))


def _relation_titles(relations: list[tuple[str, str, str]]) -> dict[tuple[str, str, str], str]:
    """A relation shares its title with its reverse: rev_rates from `ToUndirected`, or one of its own name."""
    forward = {}
    for source, relation, target in relations:
        back = (target, relation.removeprefix("rev_"), source)
        is_reverse = back in relations and (back[1] != relation or target < source)
        forward[source, relation, target] = back if is_reverse else (source, relation, target)
    uses = Counter(relation for _, relation, _ in set(forward.values()))
    return {key: own[1] if uses[own[1]] == 1 else " ".join(own) for key, own in forward.items()}


def _features_by_type(data: Any, ids: dict[str, pd.Series]) -> dict[str, Any]:
    """Each type's `x` has columns of its own, in which the other types have gaps."""
    given = {
        kind: checked(f"x of “{kind}”", to_numpy(data[kind].x), ids[kind]).values
        for kind in ids
        if kind in data.node_types and "x" in data[kind]
    }
    if not given:
        return {}
    columns = tuple(Column.of_vectors(f"{kind} x", x.shape[1]) for kind, x in given.items())
    width = sum(x.shape[1] for x in given.values())
    nodes = pd.concat([ids[kind] for kind in given], ignore_index=True)
    if any(map(sp.issparse, given.values())):
        values = sp.csr_array(sp.block_diag([sp.coo_array(x) for x in given.values()]))
    else:
        limits.check_shape(_NAME, len(nodes), width)
        values = np.full((len(nodes), width), np.nan, np.result_type(np.float32, *given.values()))
        row, column = 0, 0
        for x in given.values():
            values[row : (row := row + len(x)), column : (column := column + x.shape[1])] = x
    return {"features": Matrix(f"x of {quoted(given, 8)}", values, nodes, columns=columns)}


def _labelled_type(data: Any, options: Options) -> str | None:
    """Class 0 of one type is not class 0 of another, so only one type's `y` is read."""
    labelled = [kind for kind in data.node_types if "y" in data[kind]]
    if len(labelled) < 2:
        return next(iter(labelled), None)
    if not options.id_kind:
        raise Question(
            f"Several types of node have a y: {quoted(labelled, 6)}.",
            "Set id_kind to the one whose labels you want.",
            {quoted([kind]): {"id_kind": kind} for kind in labelled},
        )
    if options.id_kind not in labelled:
        raise unknown("id_kind", options.id_kind, labelled)
    return options.id_kind
