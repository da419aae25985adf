"""Graph files: SIF, adjacency lists, GraphML, GEXF, GML, Pajek, and node-link, Cytoscape or CX JSON."""

import io
import re
from collections import defaultdict
from copy import deepcopy
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from gibcore.importer import limits
from gibcore.importer.options import Options
from gibcore.importer.read import cells, files, grids, records
from gibcore.importer.read.network import Network, from_lists
from gibcore.importer.read.objects import from_networkx
from gibcore.importer.read.pajek import read_pajek
from gibcore.importer.read.table import Table
from gibcore.importer.report import Report

# For each format: the namespace that NetworkX expects, and how a graph and an edge say "directed".
_XML = {
    "graphml": ("http://graphml.graphdrawing.org/xmlns", "edgedefault", "directed"),
    "gexf": ("http://www.gexf.net/1.2draft", "defaultedgetype", "type"),
}
_CX = {"@id": "id", "id": "id", "n": "name", "r": "alias", "s": "source", "t": "target", "i": "interaction"}


def read_graph_file(path: Path, options: Options, report: Report) -> Network:
    kind = files.kind(path)
    if kind in ("sif", "adjlist"):
        return _lists(path, kind == "sif", options, report)
    if kind in ("cyjs", "cx", "cx2"):
        return from_json_graph(path, records.json_value(path, options, report), options, report)
    if kind == "gml":
        graph = _gml(path, files.text(path, options, report, "bytes of markup"))
    elif kind in ("net", "paj"):
        with files.parsing(path, "Pajek"):
            graph = read_pajek(path, files.text(path, options, report, "bytes of markup"))
    else:
        graph = _xml(path, "GEXF" if kind == "gexf" else "GraphML")
    return from_networkx(graph, path.name, options, report, key="label" if kind == "gml" else "")


def is_json_graph(value: Any) -> bool:
    if isinstance(value, list):  # CX, a list of aspects
        return any(isinstance(aspect, dict) and "metaData" in aspect for aspect in value[:3])
    return isinstance(value, dict) and ("elements" in value or ("nodes" in value and len(value) < 10))


def from_json_graph(path: Path, value: Any, options: Options, report: Report) -> Network:
    import networkx as nx

    with files.parsing(path, "a graph in JSON"):
        if is_cx := isinstance(value, list):
            value = _from_cx(value)
        elif "elements" in value:  # Cytoscape wraps the same records in "data"
            parts = {
                part: [item["data"] for item in value["elements"].get(part, [])]
                for part in ("nodes", "edges")
            }
            value = parts | {"directed": value.get("directed", False)}
        edges = "links" if "links" in value else "edges"
        # D3's nodes may have only a name, by which or by whose position the links refer to them.
        by_name = any(isinstance(link["source"], str) for link in value[edges][:1])
        key = "name" if by_name and not all("id" in node for node in value["nodes"]) else "id"
        graph = nx.node_link_graph(value | {"multigraph": True, "graph": {}}, name=key, edges=edges)
    return from_networkx(graph, path.name, options, report, key="name" * is_cx)


def _from_cx(fragments: list[dict[str, Any]]) -> dict[str, Any]:
    """NDEx's CX or CX2 as node-link data. An aspect, such as the nodes, may come in several fragments."""
    aspects: dict[str, list[Any]] = defaultdict(list)
    for fragment in fragments:
        for aspect, items in fragment.items():
            aspects[aspect] += items if isinstance(items, list) else []
    graph = {}
    for part in ("nodes", "edges"):
        declared = {k: d for each in aspects["attributeDeclarations"] for k, d in each.get(part, {}).items()}
        defaults = {title: about["v"] for title, about in declared.items() if "v" in about}
        titles = {about["a"]: title for title, about in declared.items() if "a" in about}
        found: dict[int, dict[str, Any]] = {}
        for item in aspects[part]:
            own = {_CX[key]: cell for key, cell in item.items() if key in _CX}
            given = {titles.get(key, key): cell for key, cell in item.get("v", {}).items()}
            found[own.get("id", len(found))] = defaults | given | own
        for attribute in aspects[f"{part[:-1]}Attributes"]:  # the first version keeps them apart
            found[attribute["po"]].setdefault(attribute["n"], attribute.get("v"))
        graph[part] = list(found.values())
    return graph


def _lists(path: Path, related: bool, options: Options, report: Report) -> Network:
    """A line holds a node, in SIF a relation, and then its neighbours."""
    text, _ = grids.without_preamble(path, options, report)
    limits.check(path.name, "rows", text.count("\n"))
    lines = pd.Series(text.split("\n"), dtype="str").str.strip()
    # NetworkX starts an adjacency list with its command line, behind a bare #.
    lines = lines.set_axis(lines.index + 1)[
        ((lines != "") & (related | ~lines.str.startswith("#"))).to_numpy()
    ]
    marks = [mark for mark in ",;" if (lines.str.count(mark) > 1).mean() >= 0.5]
    usual = marks[0] if marks else None  # any white space
    separator = "\t" if "\t" in text else usual if related else r"[\s,;]+"  # a tab first, as in Cytoscape
    words = cells.text(lines.str.split(separator).explode())
    place = words.groupby(level=0).cumcount().to_numpy()
    network = from_lists(path.name, words[place == 0], words[place > related])
    if (packed := network.edges.frame["target"].str.startswith("{")).any():
        raise network.edges.fault(packed, "holds an edge's attributes. Save the graph as an edge list.")
    if related:
        relations = words[place == 1]
        if (alone := ~relations.index.isin(network.edges.frame.index)).any():
            raise Table(path.name, relations.to_frame(), "line").fault(
                alone, "has no target. Write a node, a relation, then one or more nodes."
            )
        network.edges.frame["relation"] = relations.loc[network.edges.frame.index].array
    return network


def _gml(path: Path, text: str) -> Any:
    import networkx as nx

    with files.parsing(path, "GML"):
        # Other programs repeat edges without saying "multigraph", which NetworkX refuses.
        if not re.search(r"\bmultigraph\s", text):
            text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
        # NetworkX takes 1e-05 for the number 1 and then a key, unless it has a point.
        text = re.sub(r'"[^"]*"|(?<![\w.])(\d+)(?=[eE][-+]?\d)', lambda m: m[0] + ".0" * bool(m[1]), text)
        return nx.parse_gml(text, label=None)


def _xml(path: Path, form: str) -> Any:
    """NetworkX insists on one namespace and one direction, and skips graphs within nodes."""
    import networkx as nx

    content = files.content(path, "bytes of markup")
    with files.parsing(path, form):
        root = ElementTree.fromstring(content)
        own, _, kind = root.tag.rpartition("}")
        if kind not in _XML or (top := root.find("{*}graph")) is None:
            raise ValueError("it holds no graph")
        namespace, default, flag = _XML[kind]
        for element in root.iter():
            element.tag = re.sub(rf"^(?:{re.escape(own)}}}|(?!{{))", f"{{{namespace}}}", element.tag, count=1)
            element.text = element.text and element.text.strip()
        root[:0] = top.findall("{*}key")
        for inner in top.findall(".//{*}graph"):
            top.extend([*inner.findall("{*}node"), *inner.findall("{*}edge")])
        for holder in top.findall(".//{*}graph/.."):
            holder.remove(holder.find("{*}graph"))  # type: ignore[arg-type]
        _one_direction(top, default, flag)
        read = nx.read_gexf if kind == "gexf" else nx.read_graphml
        return read(io.BytesIO(ElementTree.tostring(root)))


def _one_direction(graph: ElementTree.Element, default: str, flag: str) -> None:
    """If any edge is directed, so is the graph, and its other edges run both ways."""
    holder = next(iter(graph.findall("{*}edges")), graph)
    edges = holder.findall("{*}edge")
    directed = [edge.attrib.pop(flag, graph.get(default)) in ("directed", "true", "1") for edge in edges]
    graph.set(default, "directed" if any(directed) else "undirected")
    for edge, one_way in zip(edges, directed, strict=True):
        edge.attrib.pop("id", None)  # repeated ids would overwrite each other
        if not one_way and graph.get(default) == "directed":
            holder.append(back := deepcopy(edge))
            back.attrib |= {"source": edge.attrib["target"], "target": edge.attrib["source"]}
