"""Scores of predicted probabilities against true labels.

They equal scikit-learn's, but handle all labels in one sort, since training calls them every epoch.
A score that does not exist is NaN in an array and None in a dictionary.
"""

import numpy as np

Metrics = dict[str, float | None]


def auc_and_ap(truth: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """ROC AUC and average precision of each column of (n, C) arrays; NaN where it has one class only."""
    if len(truth) == 0:
        return np.full(truth.shape[1], np.nan), np.full(truth.shape[1], np.nan)
    hit, found, rank, found_before, rank_before = _ranked(truth.T, score.T)
    positives = hit.sum(axis=1)
    negatives = hit.shape[1] - positives
    defined = np.where((positives > 0) & (negatives > 0), 1.0, np.nan)
    beaten_by = ((rank - found) + (rank_before - found_before)) / 2  # a tie counts half
    auc = 1 - (hit * beaten_by).sum(axis=1) / np.maximum(positives * negatives, 1)
    return auc * defined, (hit * found / rank).sum(axis=1) / np.maximum(positives, 1) * defined


def node_scores(truth: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ranking loss and label-ranking average precision of each row."""
    hit, found, rank, _, _ = _ranked(truth, score)
    positives = hit.sum(axis=1)
    pairs = positives * (hit.shape[1] - positives)
    loss = (hit * (rank - found)).sum(axis=1) / np.maximum(pairs, 1)
    return loss, np.where(pairs > 0, (hit * found / rank).sum(axis=1) / np.maximum(positives, 1), 1.0)


def summary(truth: np.ndarray, score: np.ndarray, single_label: bool) -> Metrics:
    """The seven metrics of the MLGIB paper, accuracy for classes, and how many labels have no AUC."""
    if len(truth) == 0:
        return {}
    auc, ap = auc_and_ap(truth, score)
    micro_auc, micro_ap = auc_and_ap(truth.reshape(-1, 1), score.reshape(-1, 1))
    ranking_loss, lrap = node_scores(truth, score)
    metrics = {
        "macro_auc": mean(auc),
        "micro_auc": mean(micro_auc),
        "ranking_loss": mean(ranking_loss),
        "hamming_loss": float(((score > 0.5) != truth).mean()),
        "macro_ap": mean(ap),
        "micro_ap": mean(micro_ap),
        "lrap": mean(lrap),
    }
    if single_label:
        metrics["accuracy"] = float((score.argmax(axis=1) == truth.argmax(axis=1)).mean())
    return {**metrics, "undefined_labels": int(np.isnan(auc).sum())}


def mean(values: np.ndarray) -> float | None:
    """The mean of the values that exist."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else None


def grouped_auc(group: np.ndarray, truth: np.ndarray, score: np.ndarray) -> np.ndarray:
    """The ROC AUC within each group that has both classes."""
    order = np.lexsort((score, group))
    group, truth, score = group[order], truth[order], score[order]
    opens_group = np.diff(group, prepend=-1) != 0
    opens_tie = opens_group | (np.diff(score, prepend=np.nan) != 0)
    member, tie = opens_group.cumsum() - 1, opens_tie.cumsum() - 1
    rank = (np.flatnonzero(opens_tie) + (np.bincount(tie) + 1) / 2)[tie] - np.flatnonzero(opens_group)[member]
    positives = np.bincount(member, truth)
    pairs = positives * (np.bincount(member) - positives)
    wins = np.bincount(member, truth * rank) - positives * (positives + 1) / 2
    return wins[pairs > 0] / pairs[pairs > 0]


def _ranked(truth: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each row by falling score: the hits, then hits and entries up to the end and the start of each tie."""
    order = np.argsort(-np.ascontiguousarray(score), axis=1)  # ties are pooled, so their order is free
    score, hit = np.take_along_axis(score, order, axis=1), np.take_along_axis(truth, order, axis=1)
    rows, n = score.shape
    opens = np.ones((rows, n + 1), bool)
    opens[:, 1:-1] = score[:, 1:] != score[:, :-1]
    start = np.maximum.accumulate(np.where(opens[:, :-1], np.arange(n), 0), axis=1)
    end = np.minimum.accumulate(np.where(opens[:, :0:-1], np.arange(n, 0, -1), n), axis=1)[:, ::-1]
    found = np.pad(hit.cumsum(axis=1), ((0, 0), (1, 0)))
    return hit, np.take_along_axis(found, end, axis=1), end, np.take_along_axis(found, start, axis=1), start
