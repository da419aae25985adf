"""NetworkX graphs and PyG's `Data`."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.importer import limits
from gibcore.importer.options import Options
from gibcore.importer.read import cells
from gibcore.importer.read.arrays import to_numpy
from gibcore.importer.read.network import ENDS, Network
from gibcore.importer.read.table import Table, from_frame
from gibcore.importer.report import Report, quoted


def read_object(source: Any, options: Options, report: Report) -> Network | None:
    # Whoever made such an object has imported its library, so neither is imported here.
    if (nx := sys.modules.get("networkx")) and isinstance(source, nx.Graph):
        return from_networkx(source, "The graph", options, report)
    if (pyg := sys.modules.get("torch_geometric.data")) and isinstance(source, pyg.Data):
        return from_pyg(source, report)
    return None


def from_networkx(graph: Any, name: str, options: Options, report: Report, key: str = "") -> Network:
    """`key` is the attribute in which the format keeps its users' ids, if it numbers the nodes itself."""
    limits.check(name, "nodes", len(graph))
    defaults = graph.graph.get("node_default", {})
    frame = pd.DataFrame([defaults | data for _, data in graph.nodes(data=True)], dtype=object)
    frame = frame.rename(columns=str).set_axis(pd.RangeIndex(1, len(graph) + 1)).dropna(axis=1, how="all")
    attributes = Table(name, frame, "node")
    own = cells.text(pd.Series(list(graph), index=frame.index, dtype=object))
    column = _id_attribute(attributes, own, options, key)
    ids = attributes.text(column) if column else own
    if (bad := ids.duplicated() | (ids == "")).any():
        raise attributes.fault(bad, f"has the empty or repeated id {quoted(ids[bad][:1])}. Rename the node.")
    report.previews["attributes"] = attributes.preview().set_axis(pd.Index(ids.head(), name="node"))
    if column:
        report.use(f"Node ids: the attribute “{column}” of {name}.", id_attribute=column)
    attributes.frame = frame.drop(columns=[c for c in frame if attributes.text(c).equals(ids)])

    renamed, edges = dict(zip(graph, ids, strict=True)), list(graph.edges(data=True))
    table = pd.DataFrame([graph.graph.get("edge_default", {}) | data for _, _, data in edges])
    table = table.rename(columns=str).drop(columns=["id", *ENDS], errors="ignore")
    if "weight" in table:
        table["weight"] = table["weight"].fillna(1)  # as in NetworkX and Gephi
    for end, title in enumerate(ENDS):
        table.insert(end, title, pd.Series([renamed[edge[end]] for edge in edges], dtype="str"))
    return Network(from_frame(name, table, "edge"), ids, graph.is_directed(), attributes)


def _id_attribute(attributes: Table, own: pd.Series, options: Options, key: str) -> str | None:
    if options.id_attribute:
        return None if options.id_attribute == "id" else attributes.column(options.id_attribute)
    # Cytoscape and igraph number the nodes themselves, and keep the user's ids in "name".
    numbered = "SUID" in attributes.frame or own.tolist() == [f"n{i}" for i in range(len(own))]
    for column in filter(attributes.frame.__contains__, [key, "name"] if key or numbered else []):
        if (given := attributes.text(column)).is_unique and (given != "").all():
            return column
    return None


def from_pyg(data: Any, report: Report) -> Network:
    count = int(data.num_nodes or 0)
    limits.check("The graph", "nodes", count)
    if data.edge_index is None and ("adj_t" in data or "adj" in data):
        raise GibError("The graph keeps its edges in a sparse matrix. Give it an edge_index.")
    pairs = np.zeros((2, 0), int) if data.edge_index is None else to_numpy(data.edge_index)
    if pairs.ndim != 2 or len(pairs) != 2 or ((pairs < 0) | (pairs >= count)).any():
        raise GibError(f"edge_index must have two rows of node numbers from 0 to {count - 1}. Correct it.")
    edges = pd.DataFrame({"source": pairs[0], "target": pairs[1]})
    for key, title in (("edge_weight", "weight"), ("edge_type", "type"), ("edge_attr", "edge_attr")):
        if key in data and len(edges):
            if len(given := to_numpy(data[key])) != len(edges):
                raise GibError(f"{key} needs a row for each column of edge_index. Correct or remove it.")
            given = given.reshape(len(edges), -1)
            limits.check("The graph", "edge attributes", given.shape[1])
            titles = [title] if given.shape[1] == 1 else [f"{title} {i}" for i in range(given.shape[1])]
            edges = pd.concat([edges, pd.DataFrame(given, columns=titles)], axis=1)
    parts = {role: to_numpy(data[key]) for role, key in (("features", "x"), ("labels", "y")) if key in data}
    if "labels" in parts and parts["labels"].shape[:1] != (count,):
        report.note("y does not have a row for each node, so it is not used.")
        del parts["labels"]
    masks = {
        part: to_numpy(data[f"{part}_mask"]) for part in ("train", "val", "test") if f"{part}_mask" in data
    }
    if any(mask.shape[:1] != (count,) for mask in masks.values()):
        raise GibError(
            "train_mask, val_mask and test_mask need a value for each node. Correct or remove them."
        )
    if any(mask.ndim > 1 for mask in masks.values()):
        report.note("The masks hold several splits, and the first is used.")
    if masks:
        first = {f"{part}_mask": mask.reshape(count, -1)[:, 0] for part, mask in masks.items()}
        parts["split"] = pd.DataFrame({"node": range(count), **first})
    # In PyG every edge is directed, and an undirected graph has each one both ways.
    nodes, values = pd.Series(range(count)).astype("str"), [c for c in edges if c.startswith("edge_attr")]
    return Network(from_frame("The graph", edges, "edge"), nodes, True, parts=parts, values=values)
