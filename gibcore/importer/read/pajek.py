"""Pajek's networks and projects. NetworkX reads only one section of edges, of one network with one mode."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gibcore.importer import limits


def read_pajek(path: Path, text: str) -> Any:
    """One NetworkX graph. The networks of a project share the vertices that have the same name."""
    import networkx as nx

    nodes: dict[str, dict[str, int]] = {}  # with their attributes
    edges: list[tuple[str, str, dict[str, Any], bool]] = []  # the last says whether it runs one way
    title, vertices, rows, skipped = path.stem, {}, 0, False
    for section in re.split(r"(?m)^\s*\*", re.sub(r"(?m)^%.*", "", text))[1:]:
        (kind, *header), *lines = (_words(line) for line in section.split("\n") if line.strip())
        kind = kind.lower()
        if kind in ("network", "partition", "vector", "permutation", "cluster", "hierarchy"):
            title, skipped = " ".join(header) or f"network {len(edges)}", kind != "network"
        elif kind == "vertices" and not skipped:
            limits.check(path.name, "nodes", count := int(header[0]))
            rows = int(header[1]) if header[1:] else 0  # with two modes, the size of the first
            own = f"{title}:" if nodes and count != len(nodes) else ""  # other vertices, numbered anew
            named = {line[0]: line[1] for line in lines if line[1:]}
            vertices = {str(i): named.get(str(i), f"{own}{i}") for i in range(1, count + 1)}
            if len(set(vertices.values())) < count:
                raise ValueError("two vertices share a name")
            for number, vertex in enumerate(vertices.values()):
                nodes.setdefault(vertex, {}).update({"bipartite": int(number >= rows)} if rows else {})
        elif kind.startswith(("edges", "arcs", "matrix")) and not skipped:
            one_way = kind.startswith("arcs") or (kind == "matrix" and not rows)
            network = " ".join(header[1:] or header) or title  # as in *Arcs :1 "likes"
            for source, target, weight in _edges(kind, lines, rows):
                if source not in vertices or target not in vertices:
                    raise ValueError(f"the edge {source} {target} has a vertex that is not listed")
                data = {"weight": float(weight), "network": network}
                edges.append((vertices[source], vertices[target], data, one_way))
    directed = any(one_way for *_, one_way in edges)
    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    graph.add_nodes_from(nodes.items())
    graph.add_edges_from(edge[:3] for edge in edges)
    graph.add_edges_from((v, u, data) for u, v, data, one_way in edges if directed and not one_way)
    return graph


def _words(line: str) -> list[str]:
    return [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line)]


def _edges(kind: str, lines: list[list[str]], rows: int) -> Iterator[tuple[str, str, str]]:
    """Source, target and weight. A two-mode matrix has its columns for the vertices after `rows`."""
    for number, line in enumerate(lines, 1):
        if kind == "matrix":
            yield from ((str(number), str(rows + i), w) for i, w in enumerate(line, 1) if float(w))
        elif kind.endswith("list"):
            yield from ((line[0], other, "1") for other in line[1:])
        else:  # a colour or a label may stand where the weight would
            yield line[0], line[1], line[2] if line[2:] and not line[2].isalpha() else "1"
