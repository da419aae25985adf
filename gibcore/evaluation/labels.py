"""How well each label is predicted."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import stdtrit

from gibcore.evaluation import metrics
from gibcore.evaluation.clusters import sample_rows
from gibcore.graph.graph import Graph
from gibcore.graph.networks import NetworkTrust
from gibcore.graph.splits import Part

Z = 1.96
MOST_CELLS = 10_000_000  # nodes × labels that a cross-validated AUC reads


class FinalPass(NamedTuple):
    logits: np.ndarray  # (N, C)
    fold: np.ndarray  # (N,)
    scored: np.ndarray  # (N,) bool: the labelled nodes whose logits cannot have been learned by heart
    auc: np.ndarray | None = None  # (C,) if it had to be taken before the nodes' own labels entered


class Difference(NamedTuple):
    """Of two macro-AUCs on the same nodes, with its 95% margin. Either is NaN with too few nodes."""

    value: float
    margin: float

    @property
    def is_positive(self) -> bool:
        return bool(self.value > self.margin)


def neighbour_vote(graph: Graph, known: np.ndarray, weight: np.ndarray | None = None) -> np.ndarray:
    """(N, C) the weighted share of a node's `known` neighbours with each label; with none, its frequency."""
    adjacency = graph.weighted_adjacency(
        NetworkTrust.fit(graph, known).transform(graph) if weight is None else weight
    )
    labels = (graph.labels & known[:, None]).astype(np.float32)
    voters = (adjacency @ known.astype(np.float32))[:, None]
    frequency = labels.sum(axis=0) / np.float32(max(known.sum(), 1))
    return np.where(voters > 0, np.minimum(adjacency @ labels / np.maximum(voters, 1e-30), 1), frequency)


def per_label(
    graph: Graph,
    split: np.ndarray,
    predictions: np.ndarray,
    final: FinalPass | None = None,
    control: np.ndarray | None = None,
) -> pd.DataFrame:
    """A row for each label, on the test nodes. AUC and AP are NaN where the test set has one class.

    With a `final` pass, `cv_auc` is over the labelled nodes that it can score. `control` holds the test
    nodes' scores from a model without edges. Nothing is judged against a vote that is no better than chance.
    """
    test = split == Part.TEST
    truth, vote = graph.labels[test], neighbour_vote(graph, split == Part.TRAIN)[test]
    auc, ap = metrics.auc_and_ap(truth, predictions[test])
    low, high = auc_interval(auc, truth.sum(axis=0), (~truth).sum(axis=0))
    table = pd.DataFrame(
        {
            "label": graph.label_names,
            "auc": auc,
            "auc_low": low,
            "auc_high": high,
            "vote_auc": metrics.auc_and_ap(truth, vote)[0],
            "ap": ap,
            "prevalence": truth.sum(axis=0) / max(len(truth), 1),
            "positives": truth.sum(axis=0),
            "against_vote": paired_auc(truth, predictions[test], vote)["verdict"],
        }
    )
    if not above_chance(truth, vote):
        table["against_vote"] = pd.Series(index=table.index, dtype="str")
    table["control_auc"], table["against_control"] = np.nan, pd.Series(index=table.index, dtype="str")
    if control is not None:
        table["control_auc"] = metrics.auc_and_ap(truth, control)[0]
        table["against_control"] = paired_auc(truth, predictions[test], control)["verdict"]
    if final is not None:
        table["cv_auc"] = cross_validated_auc(graph, final) if final.auc is None else final.auc
        table["cv_positives"] = graph.labels[_cross_validated_nodes(graph, final)].sum(axis=0)
    return table


def _cross_validated_nodes(graph: Graph, final: FinalPass) -> np.ndarray:
    known = np.flatnonzero(final.scored)
    return known[sample_rows(len(known), MOST_CELLS // graph.num_labels)]


def cross_validated_auc(graph: Graph, final: FinalPass) -> np.ndarray:
    """(C,) only nodes of one fold are compared: hiding a rare label's members lowers that fold's prior."""
    nodes = _cross_validated_nodes(graph, final)
    truth, score, fold = graph.labels[nodes], final.logits[nodes], final.fold[nodes]
    wins, pairs = np.zeros((2, truth.shape[1]))
    for rows in (fold == k for k in np.unique(fold)):
        count = truth[rows].sum(axis=0) * (~truth[rows]).sum(axis=0)
        wins += count * np.nan_to_num(metrics.auc_and_ap(truth[rows], score[rows])[0])
        pairs += count
    return wins / np.where(pairs > 0, pairs, np.nan)


def paired_auc(truth: np.ndarray, first: np.ndarray, second: np.ndarray) -> pd.DataFrame:
    """For each label, the `difference` of two AUCs on the same nodes, its 95% `margin`, and a `verdict`.

    The margin is DeLong's, widened by Student's t for few positives. A `win` or `loss` needs a difference
    beyond it, and a winner that is clearly above chance. All else is a `tie`; with no AUC there is none.
    A label with a single positive or negative has no margin.
    """
    rows: list[tuple[float, float, str | None]] = []
    for carries, a, b in zip(truth.T, first.T, second.T, strict=True):
        counts = carries.sum(), (~carries).sum()
        if min(counts) == 0:
            rows.append((np.nan, np.nan, None))
            continue
        places = np.stack([_placements(carries, score) for score in (a, b)])
        auc, gap, margin = places[:, carries].mean(axis=1), places[0] - places[1], np.nan
        if min(counts) > 1:
            variance = gap[carries].var(ddof=1) / counts[0] + gap[~carries].var(ddof=1) / counts[1]
            margin = stdtrit(min(counts) - 1, 0.975) * variance**0.5
        clear = abs(auc[0] - auc[1]) > margin and auc_interval(auc.max(keepdims=True), *counts)[0][0] > 0.5
        rows.append((auc[0] - auc[1], margin, ("win" if auc[0] > auc[1] else "loss") if clear else "tie"))
    return pd.DataFrame(rows, columns=["difference", "margin", "verdict"]).astype({"verdict": "str"})


def macro_difference(truth: np.ndarray, first: np.ndarray, second: np.ndarray) -> Difference:
    """The mean of `paired_auc`'s differences.

    Each node's influence is summed over the labels before it is squared, so labels that go together are not
    taken for independent evidence.
    """
    scored = np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0))
    if len(scored) == 0:
        return Difference(np.nan, np.nan)
    total, influence, in_minority = 0.0, np.zeros(len(truth)), np.zeros(len(truth), bool)
    for label in scored:
        carries = np.ascontiguousarray(truth[:, label])
        gap = _placements(carries, first[:, label]) - _placements(carries, second[:, label])
        difference = gap[carries].mean()
        total += difference
        in_minority |= carries if carries.mean() <= 0.5 else ~carries
        for group in (carries, ~carries):
            count = int(group.sum())
            # A lone node has no spread to measure, so its whole gap counts as chance.
            influence[group] += (
                (gap[group] - difference) / (count * (count - 1)) ** 0.5 if count > 1 else gap[group]
            )
    margin = stdtrit(in_minority.sum() - 1, 0.975) * np.linalg.norm(influence)
    return Difference(float(total / len(scored)), float(margin / len(scored)))


def above_chance(truth: np.ndarray, score: np.ndarray) -> bool:
    """Whether the 95% interval of the macro-AUC lies above 0.5."""
    return macro_difference(truth, score, np.zeros(score.shape, np.float32)).is_positive


def graph_gain(truth: np.ndarray, score: np.ndarray, control: np.ndarray) -> metrics.Metrics:
    """The control's macro-AUC, and what `score` adds to it, with a 95% margin. Nothing with too few nodes."""
    gain = macro_difference(truth, score, control)
    if np.isnan(gain.margin):
        return {}
    control_auc = metrics.mean(metrics.auc_and_ap(truth, control)[0])
    return {"control_auc": control_auc, "graph_gain": gain.value, "graph_gain_margin": gain.margin}


def _placements(carries: np.ndarray, score: np.ndarray) -> np.ndarray:
    """For each node, the share of the other class that it is rightly ordered with. A tie counts half."""
    places = np.empty(len(score))
    for own, sign in ((carries, 1), (~carries, -1)):
        others, mine = np.sort(sign * score[~own]), sign * score[own]
        places[own] = (np.searchsorted(others, mine) + np.searchsorted(others, mine, "right")) / (
            2 * len(others)
        )
    return places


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


def node_errors(graph: Graph, predictions: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """The largest gap between a node's probability and the truth over its labels; NaN if unlabelled."""
    return np.where(
        graph.labelled[nodes], np.abs(predictions[nodes] - graph.labels[nodes]).max(axis=1), np.nan
    )


def label_lists(graph: Graph, nodes: np.ndarray, first: int | None = None) -> list[str]:
    """Each node's known labels, for people to read, with the label `first` in front.

    Of an ontology's terms, only the most specific are listed beside that.
    """
    listed = graph.labels[nodes]
    if graph.ontology is not None:
        listed = graph.ontology.most_specific(sp.csr_array(listed)).toarray()
    if first is not None:
        listed[:, first] = graph.labels[nodes, first]
    rows, columns = np.nonzero(listed)
    if first is not None:
        columns = columns[np.lexsort((columns != first, rows))]
    names = np.array(graph.label_titles, object)[columns].tolist()
    ends = np.searchsorted(rows, np.arange(len(nodes) + 1)).tolist()
    return [
        "; ".join(names[start:end]) or ("(none)" if known else "(unlabelled)")
        for start, end, known in zip(ends, ends[1:], graph.labelled[nodes].tolist(), strict=False)
    ]
