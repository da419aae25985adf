"""Whether selecting neighbours is worth anything: a node's k most probable ones, against k at random."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gibcore.evaluation import trust
from gibcore.results.comparison import Scorer, verdict
from gibcore.results.tables import Results

KEPT = (1, 2, 4, 8, 16)
MOST_NODES = 3000
LEAST_CUT = 0.1  # a k is tried if it takes neighbours from this share of the nodes


class Curve(NamedTuple):
    """A table of scores, what they measure, and what they say in one sentence."""

    table: pd.DataFrame
    metric: str
    finding: str


def selection_curve(results: Results) -> Curve:
    """The test score when the trained model hears only k neighbours of each test node.

    The table has `k`, the scores with the `most_probable`, with `random` ones and with `all` neighbours, and
    the `gain` of the first over the second with its `margin` and `verdict`.
    """
    results.require("probability")
    results.require("model")
    key = np.array(results.array("key_labels")) if results.has("key_labels") else None
    scorer = Scorer.of(results, MOST_NODES, slice(None) if key is None else key)
    if not scorer.usable:
        return Curve(pd.DataFrame(), scorer.metric, "There are too few test nodes to measure selection by.")
    table = results.cached("selection-curve", lambda: _measure(results, scorer, key))
    graph_helps = trust.graph_helps(results.metrics["test"]).grade != "nothing"
    return Curve(table, scorer.metric, finding(table, scorer.metric, graph_helps))


def finding(table: pd.DataFrame, metric: str, graph_helps: bool) -> str:
    """Features alone can tell which neighbours are alike, so a gain counts only if the graph helps at all."""
    if table.empty:
        return "There is nothing to select here: hardly any test node has more than one neighbour."
    better, worse = (table[table["verdict"] == word] for word in ("higher", "lower"))
    if better.empty and worse.empty:
        return (
            "Selection is worth nothing clear here: at no k tried do a node's k most probable neighbours "
            f"give a clearly different {metric} than k at random."
        )
    clear = worse if len(worse) else better
    row, where = clear.loc[clear["gain"].abs().idxmax()], f"at k = {', '.join(map(str, clear['k']))}"
    kept = "most probable neighbour" if row["k"] == 1 else f"{row['k']} most probable neighbours"
    scores = (
        f"with each node's {kept}, {metric} is {row['most_probable']:.3f}, "
        f"against {row['random']:.3f} with {row['k']} at random and {row['all']:.3f} with all"
    )
    if len(worse):
        return f"Selection does harm here {where}: {scores}."
    if not graph_helps:
        return f"Selection gains nothing clear over a model that ignores the graph, though {scores}."
    return f"Selection is worth something here {where}: {scores}."


def _measure(results: Results, scorer: Scorer, key: np.ndarray | None) -> pd.DataFrame:
    """Only edges into test nodes are cut: their stored values come from passes that hid those labels."""
    graph = results.graph
    positions, targets = graph.edges_into(scorer.nodes)
    chance = np.random.default_rng(0).random(len(positions))
    # Ties are broken at random too, since the order of the nodes may follow their labels.
    probability = results.array("probability")[-1, positions].astype(np.float32)
    edges = pd.DataFrame({"most_probable": -probability, "random": chance})
    ranks = edges.sort_values("random").groupby(pd.Series(targets)).rank(method="first").sort_index()

    tried = [k for k in KEPT if (graph.degree[scorer.nodes] > k).mean() >= LEAST_CUT]
    with_all, rows = scorer.score(_logits(results, scorer.nodes, positions[:0], key)), []
    for k in tried:
        best, random = (_logits(results, scorer.nodes, positions[ranks[way] > k], key) for way in ranks)
        gain = scorer.difference(best, random, len(tried))
        rows.append((k, scorer.score(best), scorer.score(random), with_all, *gain, verdict(gain)))
    return pd.DataFrame(rows, columns=["k", "most_probable", "random", "all", "gain", "margin", "verdict"])


def _logits(results: Results, nodes: np.ndarray, without: np.ndarray, key: np.ndarray | None) -> np.ndarray:
    """(n, C) the network's logits, or those of the `key` labels, when no layer uses the edges `without`."""
    import torch  # late, since a page that has the table already needs none

    from gibcore.results import model

    fitted, found = model.fitted(results), []
    for k, of_pass in fitted.passes():
        if len(wanted := of_pass[torch.isin(of_pass, torch.as_tensor(nodes))]):
            for computed in fitted.run(k, wanted, torch.as_tensor(without), labels=key):
                if computed.depth == fitted.predictor.last:
                    logits = fitted.predictor.read(computed).numpy()
                    found.append(pd.DataFrame(logits, computed.batch.targets.nodes.numpy()))
    return pd.concat(found).loc[nodes].to_numpy()
