"""Default runs on a generated graph of Delve's size, and on one of a tenth of it."""

import json
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks import processes
from gibcore.data import store
from gibcore.data.builtin import planted_modules
from gibcore.graph.graph import Graph, canonical_edges
from gibcore.runs.results import open_run

SIZES = {"tenth": (122_928, 432_228), "delve-size": (1_229_280, 4_322_275)}


def run(device: str) -> Iterator[dict[str, Any]]:
    for name in SIZES:
        if name not in store.index():
            processes.python("-m", __name__, name)  # a child starts with its parent's peak memory
        for method in ("mlgib", "sgib"):
            done = processes.gibcore("train", name, "--method", method, "--device", device, "--json")
            result = json.loads(done.output)
            yield {
                "graph": name,
                "method": method,
                "batch": result["facts"]["batch_size"],
                "epochs": result["epochs"],
                "s an epoch": open_run(result["run"]).history()["seconds"].iloc[-1] / result["epochs"],
                "whole command s": done.seconds,
                "GB": done.gigabytes,
                "macro-AUC": result["metrics"]["test"]["macro_auc"],
            }


def generate(nodes: int, edges: int) -> Graph:
    """300 features and 20 labels on every node. A fifth of the edges go to hubs, whatever their labels."""
    rng = np.random.default_rng(0)
    pairs, features, labels = planted_modules(nodes, 2 * edges, 300, 20, rng)
    within = rng.permutation(canonical_edges(pairs, nodes))[: edges * 4 // 5]
    fame = rng.pareto(1.3, nodes).clip(max=nodes / 50)
    hubs = np.column_stack(
        [rng.choice(nodes, edges // 4, p=fame / fame.sum()), rng.integers(nodes, size=edges // 4)]
    )
    distinct = rng.permutation(canonical_edges(np.concatenate([within, hubs]), nodes))
    return Graph.build((f"paper {i}" for i in range(nodes)), distinct[:edges], features, labels)


if __name__ == "__main__":
    store.register(sys.argv[1], generate(*SIZES[sys.argv[1]]))
