"""The default MLGIB beside simple tools on every kind of graph, to find where it is behind.

Figures are test means over the seeds: accuracy where a node has one class, and otherwise macro-AUC and
macro-AP. The imported graphs need GIBCORE_NETWORKS.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from benchmarks import graphs, plain
from gibcore.data.builtin import planted_modules
from gibcore.evaluation.metrics import Metrics
from gibcore.graph.graph import Graph
from gibcore.models import pipeline
from gibcore.models.registry import settings_for

SEEDS = 3
METHODS = ("mlgib", "vote", "adjacency", "sgib")
CATALOGUE = (
    "cora",
    "citeseer",
    "coauthor-cs",
    "coauthor-physics",
    "pcg",
    "humloc",
    "blogcatalog",
    "dblp-structure",
)


def three_useful_columns() -> Graph:
    """Among 1,000, with random edges. Each label follows one of them."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((3000, 1000), np.float32)
    labels = x[:, :3] + 0.3 * rng.standard_normal((3000, 3)) > 0.8
    return Graph.build(
        range(3000), rng.integers(3000, size=(15_000, 2)), x, labels, labelled=np.ones(3000, bool)
    )


def dense_and_weak() -> Graph:
    """About 200 neighbours for each node, of which few share a label for a reason."""
    rng = np.random.default_rng(0)
    pairs, _, labels = planted_modules(3000, 15_000, 1, 20, rng)
    return Graph.build(range(3000), np.r_[pairs, rng.integers(3000, size=(285_000, 2))], None, labels)


def half_isolated() -> Graph:
    """Half of the nodes have only their features."""
    rng = np.random.default_rng(0)
    pairs, x, labels = planted_modules(4000, 60_000, 32, 20, rng)
    return Graph.build(range(4000), pairs[(rng.random(4000) < 0.5)[pairs].all(axis=1)], x, labels)


def one_label(graph: Graph) -> Graph:
    """Its label of median size."""
    label = np.argsort(graph.labels.sum(axis=0), kind="stable")[graph.num_labels // 2]
    return replace(graph, labels=graph.labels[:, [label]], label_names=(graph.label_names[label],))


def cases() -> Iterator[tuple[str, Callable[[], Graph]]]:
    imported = graphs.at_hand()
    for name in (*CATALOGUE, *imported):
        yield name, lambda name=name: graphs.load(name)[1]
    for name in ("blogcatalog", *{"yeast-string"} & {*imported}):
        yield f"{name}, one label", lambda name=name: one_label(graphs.load(name)[1])
    for make in (three_useful_columns, dense_and_weak, half_isolated):
        yield make.__name__.replace("_", " "), make


def tested(graph: Graph, method: str, seed: int, device: str) -> Metrics:
    if method == "trees":
        return plain.boosted_trees(plain.Job(graph, seed, torch.device("cpu"))).metrics
    return pipeline.train(graph, method, settings_for(method), seed, device).metrics["test"]


def run(device: str) -> Iterator[dict[str, Any]]:
    for name, make in cases():
        graph = make()
        means = {
            method: pd.DataFrame(tested(graph, method, seed, device) for seed in range(SEEDS)).mean()
            for method in METHODS + ("trees",) * (graph.features is not None)
        }
        for score in ["accuracy"] if "accuracy" in means["mlgib"] else ["macro_auc", "macro_ap"]:
            yield {"graph": name, "score": score} | {method: each[score] for method, each in means.items()}
