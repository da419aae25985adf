"""Graph files: SIF, adjacency lists, GraphML, GEXF, GML, Pajek, and node-link or Cytoscape JSON."""

import io
import re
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
from gibcore.importer.read.table import Table
from gibcore.importer.report import Report

# For each format: the namespace that NetworkX expects, and how a graph and an edge say "directed".
_XML = {
    "graphml": ("http://graphml.graphdrawing.org/xmlns", "edgedefault", "directed"),
    "gexf": ("http://www.gexf.net/1.2draft", "defaultedgetype", "type"),
}


def read_graph_file(path: Path, options: Options, report: Report) -> Network:
    kind = files.kind(path)
    if kind in ("sif", "adjlist"):
        return _lists(path, kind == "sif", options, report)
    if kind == "cyjs":
        return from_json_graph(path, records.json_value(path, options, report), options, report)
    if kind == "gml":
        graph = _gml(path, files.text(path, options, report, "bytes of markup"))
    elif kind in ("net", "paj"):
        graph = _pajek(path, files.text(path, options, report, "bytes of markup"))
    else:
        graph = _xml(path, "GEXF" if kind == "gexf" else "GraphML")
    return from_networkx(graph, path.name, options, report, key="label" if kind == "gml" else "")


def is_json_graph(value: Any) -> bool:
    return isinstance(value, dict) and ("elements" in value or ("nodes" in value and len(value) < 10))


def from_json_graph(path: Path, value: Any, options: Options, report: Report) -> Network:
    import networkx as nx

    with files.parsing(path, "a graph in JSON"):
        if "elements" in value:  # Cytoscape wraps the same records in "data"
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
    return from_networkx(graph, path.name, options, report)


def _lists(path: Path, related: bool, options: Options, report: Report) -> Network:
    """A line holds a node, in SIF a relation, and then its neighbours."""
    text, _ = grids.without_preamble(path, options, report)
    limits.check(path.name, "rows", text.count("\n"))
    lines = pd.Series(text.split("\n"), dtype="str").str.strip()
    # NetworkX starts an adjacency list with its command line, behind a bare #.
    lines = lines.set_axis(lines.index + 1)[
        ((lines != "") & (related | ~lines.str.startswith("#"))).to_numpy()
    ]
    separator = (
        "\t" if "\t" in text else None if related else r"[\s,;]+"
    )  # the first two are Cytoscape's rule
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
        return nx.parse_gml(text, label=None)


def _pajek(path: Path, text: str) -> Any:
    """NetworkX reads only one section of edges, and only after a line for every vertex."""
    import networkx as nx

    with files.parsing(path, "Pajek"):
        _, *sections = re.split(r"(?m)^\s*\*", re.sub(r"(?m)^%.*", "", text))
        vertices: list[str] = []
        graphs = []
        for section in sections:
            title, *lines = filter(None, map(str.strip, section.split("\n")))
            kind, *numbers = title.lower().split()
            if kind == "vertices" and not vertices:
                limits.check(path.name, "nodes", count := int(numbers[0]))
                given = {line.split()[0]: line for line in lines if len(line.split()) > 1}
                vertices = [
                    f"*vertices {count}",
                    *(given.get(str(i), f"{i} {i}") for i in range(1, count + 1)),
                ]
            elif kind in ("edgeslist", "arcslist"):
                lines = [f"{first} {other}" for first, *others in map(str.split, lines) for other in others]
            if lines and kind.startswith(("edges", "arcs", "matrix")):
                graphs.append(nx.parse_pajek([*vertices, f"*{kind}", *lines]))
        directed = any(graph.is_directed() for graph in graphs)
        graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
        for part in [nx.parse_pajek(vertices), *graphs]:
            graph.add_nodes_from(part)
            graph.add_edges_from((part.to_directed() if directed else part).edges(data=True))
        if len(graph) != len(vertices) - 1:
            raise ValueError("two vertices share a name, or an edge names a vertex that is not listed")
        return graph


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
    directed = [edge.attrib.pop(flag, graph.get(default)) in ("directed", "true") for edge in edges]
    graph.set(default, "directed" if any(directed) else "undirected")
    for edge, one_way in zip(edges, directed, strict=True):
        edge.attrib.pop("id", None)  # repeated ids would overwrite each other
        if not one_way and graph.get(default) == "directed":
            holder.append(back := deepcopy(edge))
            back.attrib |= {"source": edge.attrib["target"], "target": edge.attrib["source"]}
