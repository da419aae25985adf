"""A quick prediction, to show while the layers are still training."""

from typing import Any

import numpy as np

from gibcore.evaluation import candidates, metrics
from gibcore.graph.splits import Part
from gibcore.models.mlgib.constants import FIRST_VOTE
from gibcore.models.mlgib.cross_fitting import CrossFitting
from gibcore.ops.dense import asinh
from gibcore.training.task import Problem

SHOWN = 3  # candidates for each label
VALIDATION_NODES = 10_000


def logits(cross_fitting: CrossFitting) -> np.ndarray:
    """(N, key labels) the base predictor plus a little of the neighbours' vote, from all training labels."""
    inputs = cross_fitting.masking()
    base, neighbours = inputs.base, cross_fitting.design.relations[0].average
    vote = neighbours @ ((inputs.labels.float() - base.prior) / base.prior_variance * inputs.visible[:, None])
    return (base.prior_logit + asinh(base.total.float().sinh() + FIRST_VOTE * vote)).cpu().numpy()


def summary(problem: Problem, cross_fitting: CrossFitting) -> dict[str, Any]:
    """Validation scores, and each key label's first candidates. It is plain JSON."""
    key, scores = cross_fitting.key, logits(cross_fitting)
    graph, val = problem.graph, np.flatnonzero(problem.split == Part.VAL)[:VALIDATION_NODES]
    auc, ap = metrics.auc_and_ap(graph.labels[val][:, key], scores[val])
    rows = []
    for label, score, label_auc in zip(key, scores.T, auc.tolist(), strict=True):
        best = candidates.best_first(score, candidates.eligible(graph, label, "all"), SHOWN)
        rows.append(
            {
                "label": graph.label_titles[label],
                "auc": None if np.isnan(label_auc) else label_auc,
                "candidates": ", ".join(graph.titles[best]),
            }
        )
    return {"macro_auc": metrics.mean(auc), "macro_ap": metrics.mean(ap), "labels": rows}
