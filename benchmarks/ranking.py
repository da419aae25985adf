"""Ranking from a list, beside a weighted random walk with restart and logistic regression on adjacency rows.

The yeast rows need GIBCORE_NETWORKS to name a folder with yeast/{string,costanzo}.tsv and go-process.gmt.
The recipe was chosen on lists drawn with seeds from 100, and these are drawn with seed 1.
"""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression

import gibcore
from gibcore.data import builtin, store
from gibcore.evaluation.metrics import auc_and_ap
from gibcore.graph.graph import Graph
from gibcore.ranking import cache, scoring

SIZES = {10: 50, 30: 50, 100: 150}  # a list's size, and the fewest members of a label that gets such lists
LISTS = 240  # at least so many of each size; every label gets equally many
RESTARTS = (0.05, 0.15, 0.3, 0.5, 0.7, 0.85)
INVERSE_PENALTIES = (0.01, 0.1, 1, 10)


def run(device: str) -> Iterator[dict[str, Any]]:
    yeast = import_yeast()
    for dataset in (*yeast, "pcg", "blogcatalog"):
        yield from accuracy(dataset)
    yield from speed(yeast[0] if yeast else "pcg")


def import_yeast() -> list[str]:
    if not os.environ.get("GIBCORE_NETWORKS"):
        return []
    folder = Path(os.environ["GIBCORE_NETWORKS"]) / "yeast"
    string = pd.read_csv(folder / "string.tsv", sep="\t")[["protein1", "protein2", "combined_score"]]
    for name, edges in (("string", string), ("costanzo", folder / "costanzo.tsv")):
        gibcore.import_graph(name, edges, folder / "go-process.gmt", replace=True)
    return ["string", "costanzo"]


def accuracy(dataset: str, seed: int = 1) -> Iterator[dict[str, Any]]:
    """Mean AP on the other nodes of the network. Each peer gets its best setting for these very lists."""
    graph, prepared = cache.opened(dataset)
    inside, matrix, rng = graph.degree > 0, adjacency(graph), np.random.default_rng(seed)
    labels = graph.labels & inside[:, None]
    for size, fewest in SIZES.items():
        chosen = np.flatnonzero(labels.sum(axis=0) >= fewest)
        chosen = np.tile(chosen, -(-LISTS // len(chosen)))
        lists = [rng.choice(np.flatnonzero(labels[:, label]), size, replace=False) for label in chosen]
        seeds = np.column_stack([np.isin(np.arange(graph.num_nodes), members) for members in lists])[inside]
        ours = np.column_stack(list(scoring.all_scores(prepared, [scoring.Seeds(m) for m in lists])))[inside]
        truth = labels[inside][:, chosen] & ~seeds

        def ap(scores: np.ndarray, truth: np.ndarray = truth, seeds: np.ndarray = seeds) -> np.ndarray:
            return auc_and_ap(truth, np.where(seeds, -np.inf, scores))[1]

        walks = max((ap(walk(matrix, seeds, restart)) for restart in RESTARTS), key=np.mean)
        regressions = max((ap(regression(matrix, seeds, c)) for c in INVERSE_PENALTIES), key=np.mean)
        lead = ap(ours) - max(walks, regressions, key=np.mean)
        yield {
            "what": f"{dataset}, {len(lists)} lists of {size}",
            "AP": ap(ours).mean(),
            "walk": walks.mean(),
            "regression": regressions.mean(),
            "lead": lead.mean(),
            "standard error": pd.Series(lead).groupby(chosen).mean().sem(),
        }


def adjacency(graph: Graph) -> sp.csr_array:
    """With the weights as given, among the nodes that have edges."""
    weight = next(iter(graph.edge_attributes.networks.values()), np.ones(len(graph.edges)))
    return graph.weighted_adjacency(weight.astype(np.float64))[graph.degree > 0][:, graph.degree > 0]


def walk(matrix: sp.csr_array, seeds: np.ndarray, restart: float) -> np.ndarray:
    step = (matrix @ sp.diags_array((1 - restart) / matrix.sum(axis=0))).astype(np.float32)
    scores = seeds.astype(np.float32)
    for _ in range(min(40, int(np.log(1e-4) / np.log(1 - restart)) + 1)):
        scores = seeds + step @ scores
    return scores


def regression(matrix: sp.csr_array, seeds: np.ndarray, inverse_penalty: float) -> np.ndarray:
    model = LogisticRegression(C=inverse_penalty)
    return np.column_stack([model.fit(matrix, y).decision_function(matrix) for y in seeds.T])


def speed(dataset: str) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(0)
    pairs, _, labels = builtin.planted_modules(20_000, 100_000, 1, 20, rng)
    pairs = np.concatenate([pairs, rng.integers(20_000, size=(930_000, 2))])
    store.register("million", Graph.build(range(20_000), pairs, None, labels))
    for name in (dataset, "million"):
        graph = gibcore.load(name)
        yield timed(f"preparing {name}, {len(graph.edges):,} edges", lambda graph=graph: cache.opened(graph))
        members = graph.node_ids[graph.labels[:, 0] & ~graph.blank]
        one_list(name, members[-5:])
        yield timed(f"{name}, a list of 30 with its check", lambda n=name, m=members: one_list(n, m[:30]))

    graph = gibcore.load(dataset)
    ids, matrix = graph.node_ids[graph.degree > 0], adjacency(graph)
    lists = {f"list {number}": rng.choice(ids, 30, replace=False) for number in range(1000)}
    seeds = np.column_stack([ids.isin(members) for members in lists.values()])
    yield timed(f"{dataset}, 1,000 lists from ids to table", lambda: gibcore.rank(dataset, lists))
    yield timed(f"{dataset}, 1,000 logistic regressions, scores only", lambda: regression(matrix, seeds, 1))


def one_list(dataset: str, members: pd.Index) -> tuple[object, ...]:
    ranking = gibcore.examine_list(dataset, "\n".join(members))
    return ranking.table(), ranking.candidates(), ranking.trust


def timed(what: str, action: Callable[[], object]) -> dict[str, Any]:
    wall, cpu = time.perf_counter(), time.process_time()
    action()
    return {"what": what, "seconds": time.perf_counter() - wall, "CPU seconds": time.process_time() - cpu}
