"""Inputs that list their own nodes: SIF, GraphML, GEXF, NetworkX and PyG."""

import io
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.importer import cells, files, limits, names
from gibcore.importer.options import Options
from gibcore.importer.report import Report, quoted
from gibcore.importer.table import Table, as_path, from_frame

# What Gephi, Cytoscape, yEd and igraph attach to nodes for drawing them.
_DRAWING = "suid|selected|viz|size|r|g|b|z|colou?r|shape.*|pos|position|id|name|sharedname"


@dataclass
class Network:
    nodes: pd.Series
    edges: Table
    attributes: Table | None = None  # a row for each of `nodes`
    parts: dict[str, Any] = field(default_factory=dict)  # labels, features and split that came with it


def read_network(source: Any, options: Options, report: Report) -> Network | None:
    """The network that `source` is or names, or None if it may be a table."""
    if path := as_path(source):
        ending = files.kind(path)
        if ending == "sif":
            return _sif(path, options, report)
        return _networkx(_xml(path, ending), path.name, options, report) if ending in files.NETWORKS else None
    # Whoever made such an object has imported its library, so neither is imported here.
    if (nx := sys.modules.get("networkx")) and isinstance(source, nx.Graph):
        return _networkx(source, "The graph", options, report)
    if (pyg := sys.modules.get("torch_geometric.data")) and isinstance(source, pyg.Data):
        return _pyg(source, report)
    return None


def _sif(path: Path, options: Options, report: Report) -> Network:
    text = files.text(path, options, report)
    separator = "\t" if "\t" in text else None  # Cytoscape's own rule
    limits.check(path.name, "rows", text.count("\n"))
    nodes, edges = [], []
    for number, line in enumerate(text.split("\n"), 1):
        words = line.rstrip().split(separator)
        if len(words) == 2:
            raise GibError(
                f"{path.name}, line {number} has no target. Write a node, a relation, then one or more nodes."
            )
        if any(words[:1]):
            nodes.append(words[0])
        edges += [(number, words[0], target) for target in words[2:] if target]
    frame = pd.DataFrame(edges, columns=["line", "source", "target"]).set_index("line").astype("str")
    return Network(cells.text(pd.Series(nodes, dtype="str")), Table(path.name, frame, "line"))


def _xml(path: Path, ending: str) -> Any:
    import networkx as nx

    content = io.BytesIO(files.content(path, "bytes of XML"))
    with files.parsing(path, "GEXF" if ending == "gexf" else "GraphML"):
        return nx.read_gexf(content) if ending == "gexf" else nx.read_graphml(content)


def _networkx(graph: Any, name: str, options: Options, report: Report) -> Network:
    limits.check(name, "nodes", len(graph))
    defaults = graph.graph.get("node_default", {})
    frame = pd.DataFrame([defaults | data for _, data in graph.nodes(data=True)], dtype=object)
    frame = frame.rename(columns=str).set_axis(pd.RangeIndex(1, len(graph) + 1))
    attributes = Table(name, frame, "node")
    own = cells.text(pd.Series(list(graph), index=frame.index, dtype=object))
    column = _id_attribute(attributes, own, options)
    ids = attributes.ids(column) if column else own
    if (bad := ids.duplicated() | (ids == "")).any():
        raise attributes.fault(bad, f"has the empty or repeated id {quoted(ids[bad][:1])}. Rename the node.")
    report.previews["attributes"] = attributes.preview().set_axis(pd.Index(ids.head(), name="node"))
    if column:
        report.note(f"Nodes are named after their attribute “{column}”.")

    renamed = dict(zip(graph, ids, strict=True))
    edges = list(graph.edges(data=True))
    table = pd.DataFrame([graph.graph.get("edge_default", {}) | data for _, _, data in edges])
    table = table.drop(
        columns=["id", *names.matching(map(str, table), f"{names.SOURCE}|{names.TARGET}")], errors="ignore"
    )
    for end, title in enumerate(("source", "target")):
        table.insert(end, title, pd.Series([renamed[edge[end]] for edge in edges], dtype="str"))
    edge_table = from_frame(name, table)
    edge_table.unit = "edge"

    wanted = f"{options.label_columns},{options.feature_columns}".split(",")
    unused = names.matching(frame, _DRAWING + ("|x|y" if _is_layout(frame) else ""))
    if "label" in frame and _is_display_name(attributes.text("label"), own, name):
        unused.append("label")
    attributes.frame = frame.drop(columns=[c for c in {*unused, column} if c and c not in wanted])
    return Network(ids, edge_table, attributes)


def _is_display_name(labels: pd.Series, ids: pd.Series, file: str) -> bool:
    """GEXF calls a node's caption its label."""
    return labels.equals(ids) or (".gexf" in file.lower() and labels.nunique() > 0.9 * len(labels))


def _is_layout(frame: pd.DataFrame) -> bool:
    """x and y are coordinates, unless x holds a vector as in PyG."""
    return "x" in frame and not frame["x"].map(cells.is_list).any()


def _id_attribute(attributes: Table, own: pd.Series, options: Options) -> str | None:
    if options.id_attribute:
        return None if options.id_attribute == "id" else attributes.column(options.id_attribute)
    # Cytoscape and igraph number the nodes themselves, and keep the user's ids in "name".
    numbered = "SUID" in attributes.frame or own.tolist() == [f"n{i}" for i in range(len(own))]
    if numbered and "name" in attributes.frame:
        given = attributes.text("name")
        return "name" if given.is_unique and (given != "").all() else None
    return None


def _pyg(data: Any, report: Report) -> Network:
    count = int(data.num_nodes or 0)
    limits.check("The graph", "nodes", count)
    if data.edge_index is None and ("adj_t" in data or "adj" in data):
        raise GibError("The graph keeps its edges in a sparse matrix. Give it an edge_index.")
    pairs = np.zeros((2, 0), int) if data.edge_index is None else _numpy(data.edge_index)
    if pairs.ndim != 2 or len(pairs) != 2 or ((pairs < 0) | (pairs >= count)).any():
        raise GibError(f"edge_index must have two rows of node numbers from 0 to {count - 1}. Correct it.")
    edges = pd.DataFrame({"source": pairs[0], "target": pairs[1]})
    for key in ("edge_attr", "edge_weight"):
        if key in data and data[key].numel() == len(edges):
            edges["weight"] = _numpy(data[key]).ravel()
    parts = {role: _numpy(data[key]) for role, key in (("features", "x"), ("labels", "y")) if key in data}
    if "labels" in parts and parts["labels"].shape[:1] != (count,):
        report.note("y does not have a row for each node, so it is not used.")
        del parts["labels"]
    masks = {
        part: _numpy(data[f"{part}_mask"]) for part in ("train", "val", "test") if f"{part}_mask" in data
    }
    if any(mask.shape[:1] != (count,) for mask in masks.values()):
        raise GibError(
            "train_mask, val_mask and test_mask need a value for each node. Correct or remove them."
        )
    if any(mask.ndim > 1 for mask in masks.values()):
        report.note("The masks hold several splits, and the first is used.")
    if masks:
        members = {part: np.flatnonzero(mask.reshape(count, -1)[:, 0]) for part, mask in masks.items()}
        parts["split"] = pd.concat(
            [pd.DataFrame({"node": nodes, "split": part}) for part, nodes in members.items()],
            ignore_index=True,
        )
    return Network(pd.Series(range(count)).astype("str"), from_frame("The graph", edges), parts=parts)


def _numpy(tensor: Any) -> Any:
    if not hasattr(tensor, "detach"):
        return tensor if sp.issparse(tensor) else np.asarray(tensor)
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()  # NumPy has no bfloat16
    if "sparse" not in str(tensor.layout):
        return tensor.numpy()
    tensor = tensor.to_sparse_coo().coalesce()
    return sp.coo_array((tensor.values().numpy(), tuple(tensor.indices().numpy())), shape=tuple(tensor.shape))
