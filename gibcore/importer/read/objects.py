"""Graphs that are given as objects, and NetworkX's in particular."""

import sys
from typing import Any

import pandas as pd

from gibcore.importer import limits
from gibcore.importer.options import Options
from gibcore.importer.read import cells
from gibcore.importer.read.network import ENDS, Network
from gibcore.importer.read.pyg import from_data, from_hetero_data
from gibcore.importer.read.table import Table, from_frame
from gibcore.importer.report import Report, quoted


def read_object(source: Any, options: Options, report: Report) -> Network | None:
    # Whoever made such an object has imported its library, so neither is imported here.
    if (nx := sys.modules.get("networkx")) and isinstance(source, nx.Graph):
        return from_networkx(source, "The graph", options, report)
    if (pyg := sys.modules.get("torch_geometric.data")) and isinstance(source, pyg.Data):
        return from_data(source, report)
    if pyg and isinstance(source, pyg.HeteroData):
        return from_hetero_data(source, options, report)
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
