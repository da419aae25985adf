"""Which nodes probably carry a label, and how far to trust that list."""

import numpy as np
import pandas as pd

from gibcore.errors import unknown
from gibcore.evaluation.edges import smallest
from gibcore.evaluation.labels import Z, curves
from gibcore.graph.graph import Graph

FEWEST_FOR_PRECISION = 10
NEW_LABELS = 20
AMONG = ("all", "labelled", "unlabelled")


def pool(graph: Graph, among: str) -> np.ndarray:
    """(N,) bool: the nodes that may be candidates. Those with neither edges nor features never are."""
    if among not in AMONG:
        raise unknown("value of among", among, AMONG)
    return ~graph.blank & ((among == "all") | (graph.labelled == (among == "labelled")))


def eligible(graph: Graph, label: int, among: str) -> np.ndarray:
    """Nodes not known to carry a label."""
    return np.flatnonzero(pool(graph, among) & ~graph.labels[:, label])


def new_labels(graph: Graph, node: int, probability: np.ndarray, top: int) -> np.ndarray:
    """The `top` most probable labels that a node lacks.

    A term is left out if a more specific one is listed that is at least half as probable.
    """
    best = best_first(probability, np.flatnonzero(~graph.labels[node]), top)
    if graph.ontology is None:
        return best
    above = graph.ontology.ancestors[best]
    implies, listed = above[:, best].toarray(), np.ones(len(best), bool)
    for row in np.argsort(-above.sum(axis=1)):  # the most specific first
        if listed[row]:
            listed &= ~(implies[row] & (probability[best] <= 2 * probability[best[row]]))
    return best[listed]


def best_first(score: np.ndarray, nodes: np.ndarray, most: int | None) -> np.ndarray:
    return nodes[smallest(-score[nodes], len(nodes) if most is None else most)]


def precision_at(truth: np.ndarray, score: np.ndarray, thresholds: np.ndarray) -> pd.DataFrame:
    """For each threshold, the `precision` among the `nodes` that score at least as high, with its 95%
    Wilson interval from `low` to `high`.

    It is never taken over fewer than ten nodes, or than there are positives if that is less. It is NaN
    unless there are positives and negatives.
    """
    share, count = np.full(len(thresholds), np.nan), np.zeros(len(thresholds), int)
    if truth.any() and not truth.all():
        curve = curves(truth, score)
        first = np.searchsorted(curve["nodes"], min(truth.sum(), FEWEST_FOR_PRECISION))
        row = np.maximum(np.searchsorted(-curve["score"], -thresholds, side="right") - 1, first)
        share, count = curve["precision"].to_numpy()[row], curve["nodes"].to_numpy()[row]
    centre = (share * count + Z**2 / 2) / (count + Z**2)
    reach = Z * np.sqrt(count * share * (1 - share) + Z**2 / 4) / (count + Z**2)
    low, high = (centre - reach).clip(0, 1), (centre + reach).clip(0, 1)
    return pd.DataFrame({"precision": share, "nodes": count, "low": low, "high": high})


def rank_range(repeats: np.ndarray, among: np.ndarray, ranked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best and worst rank of the `ranked` nodes `among` the eligible, as listed and in each repeat."""
    ranks = [np.arange(1, len(ranked) + 1)]
    for score in repeats.astype(np.float32):
        ranks.append(1 + np.searchsorted(np.sort(-score[among]), -score[ranked]))
    return np.min(ranks, axis=0), np.max(ranks, axis=0)
