"""How well each label is predicted, and which nodes probably carry it."""

import numpy as np
import pandas as pd

from gibcore.evaluation import metrics
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part, part_names

Z = 1.96
FEWEST_FOR_PRECISION = 10


def neighbour_vote(graph: Graph, split: np.ndarray) -> np.ndarray:
    """(N, C) the share of a node's training neighbours with each label; with none, the label's frequency."""
    train = split == Part.TRAIN
    labels = (graph.labels & train[:, None]).astype(np.float32)
    voters = (graph.adjacency @ train.astype(np.float32))[:, None]
    frequency = labels.sum(axis=0) / np.float32(max(train.sum(), 1))
    return np.where(voters > 0, graph.adjacency @ labels / np.maximum(voters, 1), frequency)


def per_label(graph: Graph, split: np.ndarray, predictions: np.ndarray) -> pd.DataFrame:
    """A row for each label, on the test nodes. AUC and AP are NaN where the test set has one class."""
    test = split == Part.TEST
    truth = graph.labels[test]
    auc, ap = metrics.auc_and_ap(truth, predictions[test])
    low, high = auc_interval(auc, truth.sum(axis=0), (~truth).sum(axis=0))
    return pd.DataFrame(
        {
            "label": graph.label_names,
            "auc": auc,
            "auc_low": low,
            "auc_high": high,
            "vote_auc": metrics.auc_and_ap(truth, neighbour_vote(graph, split)[test])[0],
            "ap": ap,
            "prevalence": truth.sum(axis=0) / max(len(truth), 1),
            "positives": truth.sum(axis=0),
        }
    )


def auc_interval(auc: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> tuple[np.ndarray, ...]:
    """95% score interval: every true AUC whose Hanley–McNeil spread could give the observed one.

    Unlike AUC ± 1.96 SE, it stays wide when a label's few positives all happen to rank first.
    """
    true = np.linspace(0, 1, 2001)[:, None]
    size = (positives + negatives) / 2 - 1
    spread = 1 + size * ((1 - true) / (2 - true) + true / (1 + true))
    variance = true * (1 - true) * spread / np.maximum(positives * negatives, 1)
    inside = np.abs(auc - true) <= Z * np.sqrt(variance) + 2.5e-4
    low, high = np.where(inside, true, 1).min(axis=0), np.where(inside, true, 0).max(axis=0)
    return np.minimum(low, auc), np.maximum(high, auc)


def curves(truth: np.ndarray, score: np.ndarray) -> pd.DataFrame:
    """For each distinct score, from the highest: the nodes at or above it, precision, recall and FPR."""
    order = np.argsort(-score)
    score, found = score[order], truth[order].cumsum()
    ends = np.flatnonzero(np.diff(score, append=-1) != 0)
    found, taken = found[ends], ends + 1
    return pd.DataFrame(
        {
            "score": score[ends],
            "nodes": taken,
            "precision": found / taken,
            "recall": found / max(truth.sum(), 1),
            "false_positive_rate": (taken - found) / max((~truth).sum(), 1),
        }
    )


def candidates(
    graph: Graph,
    split: np.ndarray,
    predictions: np.ndarray,
    label: int,
    most: int | None = None,
    unlabelled_only: bool = False,
) -> pd.DataFrame:
    """Nodes not known to carry a label, most probable first, indexed by node number.

    `test_precision` is the share that carry it among the `test_nodes` test nodes scoring at least as high,
    but never fewer than ten, or than the test set has positives if that is less. It is NaN with none.
    """
    score, carries = np.ascontiguousarray(predictions[:, label]), graph.labels[:, label]
    nodes = np.flatnonzero(~graph.labelled if unlabelled_only else ~carries)
    if most is not None and most < len(nodes):
        nodes = np.sort(nodes[np.argpartition(-score[nodes], most)[:most]])
    nodes = nodes[np.argsort(-score[nodes], kind="stable")]
    table = pd.DataFrame(
        {
            "node": graph.node_ids[nodes],
            "probability": score[nodes],
            "test_precision": np.nan,
            "test_nodes": 0,
            "split": part_names(split[nodes], graph.labelled[nodes]),
        },
        index=nodes,
    )
    test = split == Part.TEST
    if positives := int(carries[test].sum()):
        curve = curves(carries[test], score[test])
        first = np.searchsorted(curve["nodes"], min(positives, FEWEST_FOR_PRECISION))
        row = np.maximum(np.searchsorted(-curve["score"], -score[nodes], side="right") - 1, first)
        table["test_precision"] = curve["precision"].to_numpy()[row]
        table["test_nodes"] = curve["nodes"].to_numpy()[row]
    return table


def node_errors(graph: Graph, predictions: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """The largest gap between a node's probability and the truth over its labels; NaN if unlabelled."""
    return np.where(
        graph.labelled[nodes], np.abs(predictions[nodes] - graph.labels[nodes]).max(axis=1), np.nan
    )


def label_lists(graph: Graph, nodes: np.ndarray) -> list[str]:
    """Each node's known labels, for people to read."""
    rows, columns = np.nonzero(graph.labels[nodes])
    names = np.array(graph.label_names, object)[columns].tolist()
    ends = np.searchsorted(rows, np.arange(len(nodes) + 1)).tolist()
    return [
        "; ".join(names[start:end]) or ("(none)" if known else "(unlabelled)")
        for start, end, known in zip(ends, ends[1:], graph.labelled[nodes].tolist(), strict=False)
    ]
