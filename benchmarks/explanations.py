"""Whether the default MLGIB's explanations, candidates and weights hold up when the graph really changes.

It uses the dataset `yeast-string` too, if GIBCORE_NETWORKS names its files' folder.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

import gibcore
from benchmarks import graphs
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part
from gibcore.results import explanations
from gibcore.runs.results import Run

SEEDS, NODES, TOP, NEW = 3, 100, 20, 0.05


def run(device: str) -> Iterator[dict[str, Any]]:
    for dataset in ["pcg", "humloc", *graphs.yeast_string()]:
        runs = [gibcore.train(dataset, seed=seed, device=device) for seed in range(SEEDS)]
        found = pd.DataFrame([deletions(one) | {"applied − trained AUC": applied(one)} for one in runs])
        shared = [shared_candidates(*pair) for pair in pairwise(runs)]
        yield {"graph": dataset, **found.mean(), f"top {TOP} shared": np.median(np.concatenate(shared))}


def deletions(trained: Run) -> dict[str, float]:
    """Some test nodes lose all their edges, the quarter that adds most, or a random quarter."""
    graph, rng = trained.graph, np.random.default_rng(trained.spec.seed)
    nodes = rng.permutation(np.flatnonzero((trained.array("split") == Part.TEST) & (graph.degree >= 4)))[
        :NODES
    ]
    logits = trained.array("final")[nodes]
    best, received, top, random, error = logits.argmax(axis=1), [], [], [], 0.0
    for label in range(graph.num_labels):
        parts = explanations.table(trained, label)
        sums = parts.groupby("node")["contribution"].sum().to_numpy()
        error = max(error, np.abs(sums - trained.array("final")[:, label]).max())
        parts = parts[parts["part"] == "neighbour"]
        received.append(parts.groupby("node")["contribution"].sum()[nodes].to_numpy())
        for node in nodes[best == label]:
            positions = [
                graph.position(source, node) for source in parts.loc[parts["node"] == node, "source"]
            ]
            top += positions[: len(positions) // 4]
            random += rng.permutation(positions)[: len(positions) // 4].tolist()

    def fall(positions: Any) -> np.ndarray:
        kept = np.ones(len(graph.edges), bool)
        kept[graph.edge_rows[positions]] = False
        cut = replace(subgraph(graph, edges=kept), split=trained.array("split"))
        return (
            logits
            - gibcore.train(cut, seed=trained.spec.seed, device=trained.spec.device).array("final")[nodes]
        )

    real, claimed = (x - x.mean(axis=0) for x in (fall(graph.edges_into(nodes)[0]), np.transpose(received)))
    falls = [fall(positions)[np.arange(len(nodes)), best].mean() for positions in (top, random)]
    return {
        "largest error of a sum": error,
        "share explained": (real * claimed).sum() / np.square(real).sum(),
        "fall, top quarter": falls[0],
        "fall, random quarter": falls[1],
    }


def applied(trained: Run) -> float:
    """A run on an earlier release, without some of the nodes, against training on the whole graph."""
    graph = trained.graph
    old = np.random.default_rng(trained.spec.seed).random(graph.num_nodes) >= NEW
    earlier = gibcore.train(subgraph(graph, nodes=old), seed=trained.spec.seed, device=trained.spec.device)
    later = earlier.predict(graph)
    again = gibcore.train(replace(graph, split=later.array("split")), seed=trained.spec.seed)
    return later.metrics["test"]["macro_auc"] - again.metrics["test"]["macro_auc"]


def shared_candidates(first: Run, second: Run) -> list[int]:
    """For each label, how many of its top candidates two runs share."""
    tops = (run.candidates(most=TOP, ranges=False)[["label", "node"]] for run in (first, second))
    return pd.merge(*tops)["label"].value_counts().reindex(first.graph.label_names, fill_value=0).tolist()


def subgraph(graph: Graph, nodes: np.ndarray | None = None, edges: np.ndarray | None = None) -> Graph:
    nodes = np.ones(graph.num_nodes, bool) if nodes is None else nodes
    edges = nodes[graph.edges].all(axis=1) if edges is None else edges
    part = Graph.build(
        graph.node_ids[nodes],
        (nodes.cumsum() - 1)[graph.edges[edges]],
        None if graph.features is None else graph.features[nodes],
        graph.labels[nodes],
        graph.label_names,
        graph.labelled[nodes],
    )
    return replace(part, edge_attributes=graph.edge_attributes.mapped(lambda values: values[edges]))
