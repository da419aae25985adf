"""Which nodes probably carry a label, and how far to trust that list."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from gibcore.errors import unknown
from gibcore.evaluation import node_types
from gibcore.evaluation.edges import smallest
from gibcore.evaluation.labels import Z, curves
from gibcore.evaluation.node_types import ALL, Numbers
from gibcore.features.logistic import fit_logistic
from gibcore.graph.graph import Graph

FEWEST_FOR_PRECISION = 10
# Of the labelled nodes' true labels. It cannot be known, and a candidate's chance assumes it.
MISSING_SHARE = 0.2
CALIBRATION_CELLS = 200_000  # nodes × labels
CALIBRATION_ROUNDS = 30
NEW_LABELS = 20
AMONG = ("all", "labelled", "unlabelled")


def pool(graph: Graph, among: str) -> np.ndarray:
    """(N,) bool: the nodes that may be candidates. Those with neither edges nor features never are."""
    if among not in AMONG:
        raise unknown("value of among", among, AMONG)
    return ~graph.blank & ((among == "all") | (graph.labelled == (among == "labelled")))


def eligible(graph: Graph, label: int, among: str) -> np.ndarray:
    """Nodes not known to carry a label, of the types that do."""
    return np.flatnonzero(pool(graph, among) & open_pairs(graph, labels=label))


def open_pairs(graph: Graph, nodes: Numbers = ALL, labels: Numbers = ALL) -> np.ndarray:
    """(nodes, labels) bool: the node is not known to have the label, but could."""
    return node_types.may_have(graph, nodes, labels) & ~graph.labels[:, labels][nodes]


def new_labels(graph: Graph, node: int, probability: np.ndarray, top: int) -> np.ndarray:
    """The `top` most probable labels that a node lacks.

    A term is left out if a more specific one is listed that is at least half as probable.
    """
    best = best_first(probability, np.flatnonzero(open_pairs(graph, node)), top)
    if graph.ontology is None:
        return best
    above = graph.ontology.ancestors[best]
    implies, listed = above[:, best].toarray(), np.ones(len(best), bool)
    for row in np.argsort(-above.sum(axis=1), kind="stable"):  # the most specific first
        if listed[row]:
            listed &= ~(implies[row] & (probability[best] <= 2 * probability[best[row]]))
    return best[listed]


def best_first(score: np.ndarray, nodes: np.ndarray, most: int | None) -> np.ndarray:
    return nodes[smallest(-score[nodes], len(nodes) if most is None else most)]


def overlooked(probability: np.ndarray, missing_share: float) -> np.ndarray:
    """The chance that a node has a label after all, given that nobody has recorded it (Bayes' rule)."""
    missed = missing_share * probability
    return missed / (missed + 1 - probability).clip(min=1e-12)


def calibration(recorded: np.ndarray, probability: np.ndarray, missing_share: float) -> np.ndarray:
    """The intercept and slope that make the logits of held-out probabilities honest (Platt, 1999).

    A label that is not `recorded` may be missing, so its target is soft, and refined in turn with the fit.
    """
    x, weights = _calibration_inputs(probability.ravel()), np.zeros(2)
    for _ in range(CALIBRATION_ROUNDS):
        target = np.maximum(recorded.ravel(), overlooked(expit(x @ weights), missing_share))
        weights = fit_logistic(x, target, prior_mean=[0, 1], start=weights, steps=1, max_step=1)
    return weights


def chance(
    probability: np.ndarray, labelled: np.ndarray, weights: np.ndarray, missing_share: float
) -> np.ndarray:
    """That each candidate truly has the label, from a model that knows nothing of the candidates' own labels.

    `weights` are from `calibration`. A `labelled` node has been examined, and the label was not found.
    """
    p = expit(_calibration_inputs(probability) @ weights)
    return np.where(labelled, overlooked(p, missing_share), p)


def _calibration_inputs(probability: np.ndarray) -> np.ndarray:
    logits = logit(probability.astype(np.float64).clip(1e-4, 1 - 1e-4))  # a vote may give exactly 0 or 1
    return np.column_stack([np.ones_like(logits), logits])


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
