"""The graphs that are timed: real ones where their files are at hand, and generated ones."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

import gibcore
from gibcore.data import catalogue, store
from gibcore.data.builtin import planted_modules
from gibcore.errors import GibError
from gibcore.graph.graph import Graph, canonical_edges
from gibcore.graph.ontology import Ontology

THREE_NETWORKS = ("costanzo", "hu", "krogan")
_SETS = {"keep_unmatched": False, "min_positives": 20, "min_matched": 0}
_YEAST = {"string": ("string",), **{name: (name,) for name in THREE_NETWORKS}, "three": THREE_NETWORKS}
# Each dataset's files, in the folder that GIBCORE_NETWORKS names, and its import options.
IMPORTED: dict[str, tuple[dict[str, str], dict[str, Any]]] = {
    **{
        f"yeast-{name}": (
            {"edges": " ".join(f"yeast/{each}.tsv" for each in networks), "labels": "yeast/go-process.gmt"},
            _SETS,
        )
        for name, networks in _YEAST.items()
    },
    "diseases": (
        {"edges": "human/interactome.tsv.gz", "labels": "human/diseases.gmt"},
        _SETS | {"min_positives": 100},
    ),
    "films": ({"edges": "films/ratings.csv.gz", "labels": "films/movies.csv"}, {"label_columns": "genres"}),
    "pages": (
        {"edges": "pages/edges.csv.gz", "labels": "pages/nodes.csv.gz", "features": "pages/nodes.csv.gz"},
        {"label_columns": "page_type"},
    ),
    "streams": (
        {"edges": "streams/edges.csv", "labels": "streams/nodes.csv", "features": "streams/nodes.csv"},
        {"label_columns": "mature"},
    ),
    "actors": (
        {"edges": "actors/edges.txt", "labels": "actors/labels.csv", "features": "actors/features.npz"},
        {},
    ),
    "computers": (
        {
            "edges": "computers/edges.csv.gz",
            "labels": "computers/labels.csv",
            "features": "computers/features.npz",
        },
        {},
    ),
}


def load(name: str) -> tuple[str, Graph]:
    """One of `IMPORTED`, or a benchmark graph. Where that can't be had, a generated one of its size."""
    if name in IMPORTED and name not in store.index():
        parts, options = IMPORTED[name]
        folder = Path(os.environ["GIBCORE_NETWORKS"])
        files = {part: [folder / file for file in names.split()] for part, names in parts.items()}
        gibcore.import_graph(
            name, files.pop("edges"), **{part: one for part, [one] in files.items()}, **options
        )
    try:
        return name, catalogue.load(name)
    except GibError:
        nodes, edges, features, labels = catalogue.CATALOGUE[name].counts
        pairs, x, y = planted_modules(nodes, edges, max(features, 1), labels, np.random.default_rng(0))
        x = None if features == 0 else x if features < 1000 else sp.csr_array(x > 2.3)
        return f"generated, {name} size", Graph.build(range(nodes), pairs, x, y)


def at_hand(*names: str) -> list[str]:
    """Those of `names`, by default all of `IMPORTED`, that are stored or can be imported."""
    return [name for name in names or IMPORTED if name in store.index() or os.environ.get("GIBCORE_NETWORKS")]


def yeast_string() -> list[str]:
    return _stored("yeast-string")


def three_yeast_networks() -> list[str]:
    return _stored("yeast-three")


def yeast_files(folder: Path, networks: tuple[str, ...]) -> list[Path]:
    return [folder / "yeast" / f"{network}.tsv" for network in networks]


def _stored(name: str) -> list[str]:
    return [load(each)[0] for each in at_hand(name)]


def with_hubs(nodes: int, edges: int, features: int, labels: int) -> Graph:
    """Labels on every node. A fifth of the edges go to hubs, whatever their labels."""
    rng = np.random.default_rng(0)
    pairs, x, y = planted_modules(nodes, 2 * edges, features, labels, rng)
    within = rng.permutation(canonical_edges(pairs, nodes))[: edges * 4 // 5]
    fame = rng.pareto(1.3, nodes).clip(max=nodes / 50)
    hubs = np.column_stack(
        [rng.choice(nodes, edges // 4, p=fame / fame.sum()), rng.integers(nodes, size=edges // 4)]
    )
    distinct = rng.permutation(canonical_edges(np.concatenate([within, hubs]), nodes))
    return Graph.build((f"paper {i}" for i in range(nodes)), distinct[:edges], x, y)


def dense(nodes: int, edges: int, labels: int) -> tuple[Graph, np.ndarray]:
    """No features, and a weight for each edge. As in STRING, most edges are weak and say little."""
    rng = np.random.default_rng(0)
    y = planted_modules(nodes, nodes, 1, labels, rng)[2]
    members = sp.csc_array(y)
    label = rng.choice(labels, edges // 100, p=y.sum(axis=0) / y.sum())
    within = members.indices[
        members.indptr[label] + rng.integers(np.diff(members.indptr)[label], size=(2, len(label)))
    ].T
    pairs = canonical_edges(np.concatenate([within, rng.integers(nodes, size=(edges * 3 // 2, 2))]), nodes)
    related = sp.csr_array(y)[pairs[:, 0]].multiply(sp.csr_array(y)[pairs[:, 1]]).sum(axis=1) > 0
    kept = np.sort(np.argsort(rng.random(len(pairs)) / (1 + related / 10))[:edges])
    weight = rng.beta(1 + related[kept] / 2, 5).round(3).clip(min=0.001)
    return Graph.build((f"P{i}" for i in range(nodes)), pairs[kept], None, y), weight


def with_ontology(nodes: int, edges: int, terms: int) -> Graph:
    """No features. The terms form trees in which each has four children, and edges join a leaf's members."""
    children = np.arange(4, terms)
    ontology, inner = Ontology(np.column_stack([children, children // 4 - 1]), terms), terms // 4 - 1
    rng = np.random.default_rng(0)
    pairs, _, leaves = planted_modules(nodes, 3 * edges, 1, terms - inner, rng)
    pairs = np.concatenate([pairs, rng.integers(nodes, size=(edges, 2))])
    labels = ontology.passed_up(
        sp.hstack([sp.csr_array((nodes, inner), dtype=bool), sp.csr_array(leaves)]).tocsr()
    )
    distinct = rng.permutation(canonical_edges(pairs, nodes))[:edges]
    graph = Graph.build((f"P{i}" for i in range(nodes)), distinct, None, labels.toarray())
    return replace(graph, ontology=ontology)
