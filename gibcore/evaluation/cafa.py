"""Predictions as CAFA takes them, and its node-centred score, Fmax (Radivojac et al., 2013)."""

from collections.abc import Iterator

import numpy as np

from gibcore.errors import GibError
from gibcore.graph.graph import Graph

STEP = 0.01
THRESHOLDS = np.arange(STEP, 1, STEP)  # computed as cafaeval does, so that a score on one falls alike
_DECIMALS = 3


def fmax(truth: np.ndarray, score: np.ndarray) -> float:
    """The best F1 of mean precision and mean recall, over one threshold for all of the (n, C) scores.

    Each row must have a true label. Precision is averaged over the rows with a prediction, recall over all.
    """
    found, called = np.zeros((2, len(truth), len(THRESHOLDS)))
    for row, (hits, scores) in enumerate(zip(truth, score, strict=True)):
        scores = _as_written(scores)
        called[row] = len(scores) - np.searchsorted(np.sort(scores), THRESHOLDS)
        found[row] = hits.sum() - np.searchsorted(np.sort(scores[hits]), THRESHOLDS)
    precision = (found / called.clip(min=1)).sum(axis=0) / (called > 0).sum(axis=0).clip(min=1)
    recall = (found / truth.sum(axis=1, keepdims=True)).mean(axis=0)
    return float((2 * precision * recall / (precision + recall).clip(min=1e-12)).max())


def lines(graph: Graph, probabilities: np.ndarray) -> Iterator[str]:
    """A node, a label that it is not known to have, and a score that reaches the lowest threshold."""
    for kind, ids in (("node", graph.node_ids), ("label", graph.label_names)):
        if spaced := next((text for text in ids if len(text.split()) != 1), None):
            raise GibError(
                f"CAFA's format cannot hold the {kind} {spaced!r}, which has a space. Export the predictions."
            )
    for node, node_id in enumerate(graph.node_ids):
        scores = _as_written(probabilities[node])
        listed = np.flatnonzero((scores >= STEP) & ~graph.labels[node] & ~graph.blank[node])
        for label in listed[np.argsort(-scores[listed], kind="stable")]:
            yield f"{node_id}\t{graph.label_names[label]}\t{scores[label]:.{_DECIMALS}f}\n"


def _as_written(scores: np.ndarray) -> np.ndarray:
    return scores.astype(np.float64).round(_DECIMALS)
