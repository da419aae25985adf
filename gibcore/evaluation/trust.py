"""Whether the graph helps a model, and whether its edge probabilities mean anything."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gibcore.evaluation import metrics
from gibcore.evaluation.clusters import sample_rows
from gibcore.graph.graph import Graph

MOST_NODES = 50_000
MOST_EDGES, MOST_CELLS = 200_000, 20_000_000
# For each check: what it must beat to count as better than chance, and what it must reach to be good.
RANKING, REMOVAL, CORRELATION = (0.52, 0.65), (1.15, 2), (0.1, 0.5)
RATIO = (0.75, 1.25)  # of a good variance to the error that it forecasts
GAIN = (0.02, 0.1)  # the same for the share of the control's errors, 1 − AUC, that the edges remove
# For each grade: the answer to a check's question, and its tone.
ANSWERS = {
    "good": ("Yes", "good"),
    "weak": ("Somewhat", "mixed"),
    "nothing": ("No", "bad"),
    "chance": ("No better than chance", "bad"),
    "moot": ("Does not count", "unknown"),
    "unknown": ("Cannot be measured", "unknown"),
}


class Check(NamedTuple):
    title: str
    question: str
    figure: str
    grade: str  # good, weak, chance or unknown; or the edges add `nothing`, which makes other checks `moot`
    finding: str
    cutoffs: str = ""


def edge_checks(graph: Graph, probability: np.ndarray, nodes: np.ndarray) -> dict[str, float]:
    """Two ROC AUCs over one node's incoming edges, averaged over the `nodes` that have both kinds of edge.

    `agreement`: neighbours that share a true label against labelled neighbours that share none.
    `noise_rejection`: real edges against those known to be random. Each comes with its standard error.
    """
    edges, target = graph.edges_into(nodes[sample_rows(len(nodes), MOST_NODES)])
    source, score = graph.incoming[1][edges], probability[edges]
    known = graph.labelled[source]
    shares = graph.shared_labels(source, target) > 0
    aucs = {"agreement": metrics.grouped_auc(target[known], shares[known], score[known])}
    if graph.noise is not None:
        aucs["noise_rejection"] = metrics.grouped_auc(target, ~graph.incoming_noise[edges], score)
    checks = {}
    for name, values in aucs.items():
        if len(values) > 1:
            checks[name] = float(values.mean())
            checks[f"{name}_error"] = float(values.std(ddof=1) / len(values) ** 0.5)
    return checks


def variance_checks(
    graph: Graph, variance: np.ndarray, belief: np.ndarray, nodes: np.ndarray
) -> dict[str, float]:
    """How well variance forecasts the squared distance of a sender's belief from its receiver's true labels.

    `variance_correlation` is their rank correlation over the edges into `nodes`, and `variance_ratio` the
    ratio of their means.
    """
    edges, target = graph.edges_into(nodes)
    chosen = sample_rows(len(edges), min(MOST_EDGES, MOST_CELLS // graph.num_labels))
    edges, target = edges[chosen], target[chosen]
    error = np.square(belief[graph.incoming[1][edges]] - graph.labels[target]).sum(axis=1)
    ranks = pd.DataFrame({"error": error, "variance": variance[edges]}).rank()
    if len(edges) < 3 or (ranks.nunique() < 2).any():
        return {}
    return {
        "variance_correlation": float(ranks.corr().iloc[0, 1]),
        "variance_ratio": float(variance[edges].mean() / error.mean()),
    }


def graph_helps(found: Mapping[str, Any], same_model: bool = True) -> Check:
    """What a run's `labels.graph_gain` says.

    Unless the control is the `same_model` without its messages, more than the edges may set the two apart.
    """
    title = "Gain in macro-AUC"
    question = "Does the graph help?" if same_model else "Does it beat a model without edges?"
    if "graph_gain" not in found:
        why = (
            "This run has no control without edges. Runs from earlier versions have none, nor do those with "
            "too few test nodes, or methods that only spread labels along edges."
        )
        return Check(title, question, "–", "unknown", why)
    gain, margin, control = found["graph_gain"], found["graph_gain_margin"], found["control_auc"]
    errors = 1 - control
    grade = "good" if gain >= GAIN[1] * errors else "weak"
    if gain <= max(margin, GAIN[0] * errors):
        grade = "nothing"
    rival = "the same model without messages" if same_model else "a ridge regression"
    finding = (
        f"On the test nodes it has a macro-AUC of {control + gain:.3f}. From each node's own features and "
        f"degree alone, {rival} has {control:.3f}."
    )
    if grade == "nothing" and gain + margin >= GAIN[1] * errors:
        finding += " With so few test nodes, a real gain could go unseen."
    cutoffs = (
        f"“No” means that the interval reaches 0, or that under {GAIN[0]:.0%} of the gap between the "
        f"control and a perfect score is closed. Closing under {GAIN[1]:.0%} counts as “Somewhat”."
    )
    figure = f"{gain:+.3f} (95% interval {gain - margin:+.3f} to {gain + margin:+.3f})"
    return Check(title, question, figure, grade, finding, cutoffs)


def in_words(found: Mapping[str, float]) -> list[Check]:
    """What a run's `edge_checks` and removal effects say.

    Features alone can pass these checks, since they tell which neighbours are alike. So none is passed
    unless the edges add something.
    """
    agreement = _ranking(
        found,
        "agreement",
        "Does the model favour neighbours that share a label?",
        "A neighbour that shares a true label with a node outranks one that shares none",
        "Too few test nodes have both a neighbour that shares a label and one that shares none.",
    )
    noise = _ranking(
        found,
        "noise_rejection",
        "Does it favour real edges over random ones?",
        "A real edge outranks a random one",
        "This needs edges that are known to be random. A run with added edges has them.",
    )
    checks = [agreement, _removal(found), noise, *([_variance(found)] if "variance_ratio" in found else [])]
    if graph_helps(found).grade != "nothing":
        return checks
    moot = "The edges add nothing clear to the predictions, so this is no reason to trust them."
    return [c._replace(grade="moot", cutoffs=moot) if c.grade in ("good", "weak") else c for c in checks]


def _ranking(found: Mapping[str, float], name: str, question: str, event: str, lacking: str) -> Check:
    title = name.replace("_", " ").capitalize()
    if name not in found:
        return Check(title, question, "–", "unknown", lacking)
    score, margin = found[name], 1.96 * found[f"{name}_error"]
    grade = "chance" if score - margin <= RANKING[0] else "weak" if score < RANKING[1] else "good"
    finding = f"{event} {score:.0%} of the time, give or take {margin:.0%}. Chance is 50%."
    cutoffs = f"“Yes” takes {RANKING[1]:.0%}. An interval that reaches {RANKING[0]:.0%} counts as chance."
    return Check(title, question, f"{score:.0%}", grade, finding, cutoffs)


def _removal(found: Mapping[str, float]) -> Check:
    title, question = "Effect of the top edges", "Do the edges that it favours matter most?"
    if not found.get("random_removal"):
        why = "No test node has three neighbours, or removing edges changes nothing."
        return Check(title, question, "–", "unknown", why)
    top, random = found["top_removal"], found["random_removal"]
    grade = "chance" if top < REMOVAL[0] * random else "weak" if top < REMOVAL[1] * random else "good"
    finding = (
        "Without the most probable tenth of its edges, "
        f"a node's probabilities move by {top:.3f}, summed over the labels. "
        f"Without a random tenth they move by {random:.3f}."
    )
    cutoffs = f"“Yes” takes {REMOVAL[1]} times the random effect. Under {REMOVAL[0]} times counts as chance."
    return Check(title, question, f"{top / random:.1f}× random", grade, finding, cutoffs)


def _variance(found: Mapping[str, float]) -> Check:
    correlation, ratio = found["variance_correlation"], found["variance_ratio"]
    good = correlation >= CORRELATION[1] and RATIO[0] <= ratio <= RATIO[1]
    grade = "good" if good else "weak" if correlation >= CORRELATION[0] else "chance"
    finding = (
        f"Its rank correlation with the message's true error is {correlation:.2f}; chance is 0. "
        f"On average it is {ratio:.2f} times that error."
    )
    cutoffs = (
        f"“Yes” takes a correlation of {CORRELATION[1]}, and {RATIO[0]} to {RATIO[1]} times the error. "
        f"A correlation under {CORRELATION[0]} counts as chance."
    )
    question = "Does a high variance mark a wrong message?"
    return Check("Variance against error", question, f"{correlation:.2f}", grade, finding, cutoffs)
