"""CAFA's node-centred score, Fmax (Radivojac et al., 2013)."""

import numpy as np

STEP = 0.01
THRESHOLDS = np.arange(STEP, 1, STEP)  # computed as cafaeval does, so that a score on one falls alike
DECIMALS = 3


def fmax(truth: np.ndarray, score: np.ndarray) -> float:
    """The best F1 of mean precision and mean recall, over one threshold for all of the (n, C) scores.

    Each row must have a true label. Precision is averaged over the rows with a prediction, recall over all.
    """
    found, called = np.zeros((2, len(truth), len(THRESHOLDS)))
    for row, (hits, scores) in enumerate(zip(truth, score, strict=True)):
        scores = as_written(scores)
        called[row] = len(scores) - np.searchsorted(np.sort(scores), THRESHOLDS)
        found[row] = hits.sum() - np.searchsorted(np.sort(scores[hits]), THRESHOLDS)
    precision = (found / called.clip(min=1)).sum(axis=0) / (called > 0).sum(axis=0).clip(min=1)
    recall = (found / truth.sum(axis=1, keepdims=True)).mean(axis=0)
    return float((2 * precision * recall / (precision + recall).clip(min=1e-12)).max())


def as_written(scores: np.ndarray) -> np.ndarray:
    """Rounded as in an exported file, so that Fmax is the same from either."""
    return scores.astype(np.float64).round(DECIMALS)
