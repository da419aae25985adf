"""What the base predictor says, to show while the layers are still training."""

from typing import Any

import numpy as np

from gibcore.evaluation import candidates, metrics
from gibcore.graph.splits import Part
from gibcore.models.mlgib.cross_fitting import CrossFitting
from gibcore.training.task import Problem

SHOWN = 3  # candidates for each label
VALIDATION_NODES = 10_000


def base_logits(cross_fitting: CrossFitting) -> np.ndarray:
    """(N, key labels) from all training labels."""
    base = cross_fitting.masking().base
    return (base.prior_logit + base.total).cpu().numpy()


def summary(problem: Problem, cross_fitting: CrossFitting) -> dict[str, Any]:
    """Validation scores, and each key label's first candidates. It is plain JSON."""
    key, logits = cross_fitting.key, base_logits(cross_fitting)
    graph, val = problem.graph, np.flatnonzero(problem.split == Part.VAL)[:VALIDATION_NODES]
    auc, ap = metrics.auc_and_ap(graph.labels[val][:, key], logits[val])
    rows = []
    for label, score, label_auc in zip(key, logits.T, auc.tolist(), strict=True):
        best = candidates.best_first(score, candidates.eligible(graph, label, "all"), SHOWN)
        rows.append(
            {
                "label": graph.label_titles[label],
                "auc": None if np.isnan(label_auc) else label_auc,
                "candidates": ", ".join(graph.titles[best]),
            }
        )
    return {"macro_auc": metrics.mean(auc), "macro_ap": metrics.mean(ap), "labels": rows}
