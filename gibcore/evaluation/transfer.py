"""Whether a model that was trained on one graph holds up on another."""

import numpy as np

from gibcore.evaluation import labels, metrics
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part

LEAST_GAP = 0.02  # in macro-AUC; a model that trails a rival by less is still of use
CONFIDENT = 0.8
OVERCONFIDENT = 0.15  # how far the share of confident predictions that are right may fall short


def doubts(graph: Graph, split: np.ndarray, predictions: np.ndarray, control: np.ndarray | None) -> list[str]:
    """Reasons not to trust the `predictions`, from the test nodes. `control` is as in `labels.per_label`."""
    test = split == Part.TEST
    truth, score = graph.labels[test], predictions[test].astype(np.float32)
    auc = metrics.mean(metrics.auc_and_ap(truth, score)[0])
    if auc is None:
        return ["Too few test nodes have labels to check it on."]
    found = []
    if not labels.above_chance(truth, score):
        found.append(f"Its test macro-AUC of {auc:.2f} is not clearly above chance, which is 0.5.")
    rivals = {
        "a plain neighbour vote": labels.neighbour_vote(graph, split == Part.TRAIN)[test],
        "a regression without edges": control,
    }
    for name, rival in rivals.items():
        gap = labels.macro_difference(truth, score if rival is None else rival, score)
        if gap.is_positive and gap.value >= LEAST_GAP:
            found.append(f"Its test macro-AUC is {gap.value:.2f} below that of {name}.")
    return found + _overconfidence(truth, score)


def _overconfidence(truth: np.ndarray, score: np.ndarray) -> list[str]:
    confident = score >= CONFIDENT
    if not confident.any():
        return []
    claimed, right = score[confident].mean(), truth[confident].mean()
    nodes = confident.any(axis=1).sum()  # one node's labels tend to be right or wrong together
    if claimed - right < max(OVERCONFIDENT, 3 * (claimed * (1 - claimed) / nodes) ** 0.5):
        return []
    return [
        f"Its surest predictions for test nodes have a mean probability of {claimed:.2f}, "
        f"but {right:.0%} of them are right."
    ]
