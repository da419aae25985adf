"""How often each verdict about a run fires where there is nothing to find, and on a planted signal.

The verdicts that are only statistics get random scores. The others get whole runs of the default MLGIB.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from gibcore.data.builtin import planted_modules
from gibcore.evaluation import labels, metrics, transfer, trust
from gibcore.graph.attributes import EdgeAttributes
from gibcore.graph.graph import Graph, canonical_edges
from gibcore.graph.splits import make_split
from gibcore.models import pipeline
from gibcore.models.registry import settings_for
from gibcore.results.in_memory import InMemory

RUNS, DRAWS = 20, 400
NODES, LABELS, NETWORKS = 300, 6, 4
Found = dict[str, Any]  # for each verdict, whether it fired: one answer, or one for each label


def of_scores(seed: int, signal: bool) -> Found:
    """Two scorers of 200 nodes. Without a `signal` they are equally good, and the first is calibrated."""
    rng = np.random.default_rng(seed)
    truth = rng.random((200, LABELS)) < np.geomspace(0.02, 0.4, LABELS)
    shift = 2 if signal else 1
    first, second = (size * truth + rng.standard_normal(truth.shape) for size in (shift, 1))
    paired = labels.paired_auc(truth, first, second).dropna(subset="verdict")
    found = {
        "Compare: a label's win or loss": paired["verdict"] != "tie",
        "A gain in macro-AUC": labels.macro_difference(truth, first, second).is_positive,
    }
    if not signal:
        auc = metrics.auc_and_ap(truth, first)[0]
        low, high = labels.auc_interval(auc, truth.sum(axis=0), (~truth).sum(axis=0))
        true_auc = ndtr(shift / 2**0.5)
        found["A label's AUC interval misses"] = ((low > true_auc) | (high < true_auc))[~np.isnan(auc)]

    chance = expit(rng.normal(-1, 2, (600, LABELS)))
    graph = Graph.build(
        range(600), rng.integers(600, size=(1500, 2)), None, rng.random(chance.shape) < chance
    )
    claimed = expit(rng.normal(-1, 2, chance.shape)) if signal else chance
    found["Applied run: don't trust it"] = bool(transfer.doubts(graph, make_split(graph, 0), claimed, None))
    return found


def generate(seed: int, real_edges: bool, real_labels: bool) -> Graph:
    """Planted modules with telling features. Their edges are dealt out among several networks."""
    rng = np.random.default_rng(seed)
    pairs, features, members = planted_modules(NODES, 5 * NODES, 8, LABELS, rng)
    pairs = canonical_edges(pairs if real_edges else rng.integers(NODES, size=pairs.shape), NODES)
    members = members if real_labels else rng.permutation(members)
    graph = Graph.build(range(NODES), pairs, features, members, labelled=np.ones(NODES, bool))
    dealt = rng.integers(NETWORKS, size=len(graph.edges))
    networks = {f"network {k}": (dealt == k).astype(np.float32) for k in range(NETWORKS)}
    return replace(graph, edge_attributes=EdgeAttributes(networks))


def of_run(graph: Graph, seed: int, device: str) -> Found:
    settings = settings_for("mlgib")
    run = InMemory(pipeline.train(graph, "mlgib", settings, seed, device), "mlgib", "default", settings, "")
    table, scores = run.label_scores(), run.metrics["test"] | run.summary["facts"]
    return {
        "The graph helps": trust.graph_helps(scores).grade in ("good", "weak"),
        "A label's win against the control": table["against_control"] == "win",
        "A label's win against the vote": table["against_vote"] == "win",
        "Any edge check is passed": any(check.grade in ("good", "weak") for check in trust.in_words(scores)),
        "Any network has a share": bool(run.networks()["share"].any()),
        "Mean cross-validated AUC": table["cv_auc"].dropna(),
    }


def rates(found: list[Found]) -> pd.Series:
    return pd.Series({name: np.hstack([each[name] for each in found]).mean() for name in found[0]})


def run(device: str) -> Iterator[dict[str, Any]]:
    of_draws = {
        case: rates([of_scores(seed, signal) for seed in range(DRAWS)])
        for case, signal in (("no signal", False), ("planted", True))
    }
    yield from pd.DataFrame(of_draws).rename_axis("verdict").reset_index().to_dict("records")
    cases = {"no signal": (True, False), "planted": (True, True), "features, random edges": (False, True)}
    of_runs = {
        case: rates([of_run(generate(seed, *real), seed, device) for seed in range(RUNS)])
        for case, real in cases.items()
    }
    yield from pd.DataFrame(of_runs).rename_axis("verdict").reset_index().to_dict("records")
