"""Which candidates came true in a later release of the labels, beside simple ways to pick them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.evaluation import cafa, candidates, metrics
from gibcore.graph.graph import Graph
from gibcore.graph.networks import NetworkTrust

TOP = 20
METHODS = ("run", "diffusion", "degree", "chance")
HITS = f"hits_at_{TOP}"
COLUMNS = {"method": "Ranked by", "macro_ap": "Macro-AP", HITS: f"Hits in the top {TOP}", "fmax": "Fmax"}
ONWARD = 0.8  # the share of a label that diffusion passes on at each hop
HOPS = 10


@dataclass(frozen=True)
class Scope:
    """What is scored. A label's size counts its known nodes that have edges or features."""

    min_size: int = 0
    max_size: int | None = None
    min_gained: int = 1
    among: str = "all"  # one of `candidates.AMONG`

    def __post_init__(self) -> None:
        if self.min_gained < 1:
            raise GibError(f"min_gained is {self.min_gained}. Give 1 or more: a score needs a gain.")
        if self.max_size is not None and self.max_size < self.min_size:
            raise GibError(f"max_size is {self.max_size}. Give at least min_size, which is {self.min_size}.")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """`summary` has a row for each of `METHODS`, and `labels` one for each label scored. `came_true` has one
    for each node that gained such a label, with its rank among the run's candidates."""

    summary: pd.DataFrame
    labels: pd.DataFrame
    came_true: pd.DataFrame
    notes: tuple[str, ...] = ()  # how the file was read
    warnings: tuple[str, ...] = ()

    @property
    def headline(self) -> str:
        return f"Labels scored: {len(self.labels):,}. Annotations that they gained: {len(self.came_true):,}."

    def __repr__(self) -> str:
        return f"{self.headline}\n{self.summary.to_string(index=False)}"

    def as_dict(self) -> dict[str, Any]:
        tables = {"summary": self.summary, "labels": self.labels, "came_true": self.came_true}
        rows = {name: table.astype(object).where(table.notna(), None) for name, table in tables.items()}
        sentences = {"warnings": list(self.warnings), "notes": list(self.notes)}
        return {name: table.to_dict("records") for name, table in rows.items()} | sentences


def score(
    graph: Graph, probabilities: np.ndarray, later: np.ndarray, named: np.ndarray, scope: Scope
) -> Evaluation:
    """Score (N, C) `probabilities` on the (N, C) `later` labels, of which only the labels `named` count.

    A label's candidates are the nodes of its members' types that are not known to have it. Fmax is taken
    over the nodes that gained a label, and over all labels of the right size: leaving out those that gained
    little would hide false calls.
    """
    sizes = graph.labels[~graph.blank].sum(axis=0)
    largest = np.inf if scope.max_size is None else scope.max_size
    columns = np.flatnonzero(named & (sizes >= scope.min_size) & (sizes <= largest))
    open_pairs = candidates.open_pairs(graph, labels=columns) & candidates.pool(graph, scope.among)[:, None]
    gained = later[:, columns] & open_pairs
    counts = gained.sum(axis=0)
    scored = np.flatnonzero((counts >= scope.min_gained) & (counts < open_pairs.sum(axis=0)))
    if not len(scored):
        raise GibError(_nothing_to_score(counts, scope))

    gainers = np.flatnonzero(gained.any(axis=1))
    table = graph.label_table(columns[scored]).assign(size=sizes[columns[scored]], gained=counts[scored])
    summary = []
    for method in METHODS:
        values = probabilities[:, columns] if method == "run" else _baseline(method, graph, columns)
        ap, hits = np.transpose(
            [_ap_and_hits(gained[open_pairs[:, c], c], values[open_pairs[:, c], c]) for c in scored]
        )
        table[f"{method}_ap"], table[f"{method}_hits"] = ap, hits
        called = _raised(graph, columns, np.where(open_pairs[gainers], values[gainers], 0))
        fmax = cafa.fmax(gained[gainers], called) if len(columns) > 1 else np.nan
        summary.append({"method": method, "macro_ap": ap.mean(), HITS: hits.mean(), "fmax": fmax})
    ranks = [_came_true(probabilities[:, columns[c]], open_pairs[:, c], gained[:, c]) for c in scored]
    found = pd.concat(ranks, ignore_index=True)
    parts = [
        graph.label_table(np.repeat(columns[scored], counts[scored])),
        graph.table(found.pop("node").to_numpy()).reset_index(drop=True),
        found,
    ]
    return Evaluation(pd.DataFrame(summary), table, pd.concat(parts, axis=1))


def diffusion(graph: Graph, columns: np.ndarray) -> np.ndarray:
    """(N, columns) the known labels, spread over the weighted edges as by Zhou et al. (2004)."""
    adjacency = graph.weighted_adjacency(NetworkTrust.fit(graph, graph.known).transform(graph))
    scale = sp.diags_array(adjacency.sum(axis=1).clip(min=1e-9) ** -0.5)
    step = (ONWARD * scale @ adjacency @ scale).astype(np.float32).tocsr()
    spread = np.empty((graph.num_nodes, len(columns)), np.float32)
    for first in range(0, len(columns), 64):  # groups that fit the cache
        mass = seeds = graph.labels[:, columns[first : first + 64]] * np.float32(1 - ONWARD)
        for _ in range(HOPS):
            mass = step @ mass + seeds
        spread[:, first : first + 64] = mass
    return spread


def _baseline(method: str, graph: Graph, columns: np.ndarray) -> np.ndarray:
    """(N, columns) scores. Fmax compares labels, so degree and chance go by each label's frequency too."""
    if method == "diffusion":
        return diffusion(graph, columns)
    frequency = (graph.labels[:, columns].sum(axis=0) + 0.5) / (graph.labelled.sum() + 1)
    if method == "chance":
        return np.broadcast_to(frequency.astype(np.float32), (graph.num_nodes, len(columns)))
    return np.outer(pd.Series(graph.degree).rank(pct=True).to_numpy(np.float32), frequency.astype(np.float32))


def _ap_and_hits(truth: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """Average precision, and the hits in the top 20. Nodes that tie for the last places share them."""
    places = min(TOP, len(values))
    last = np.partition(values, -places)[-places]
    above = values > last
    hits = truth[above].sum() + (places - above.sum()) * truth[values == last].mean()
    return metrics.auc_and_ap(truth[:, None], values[:, None])[1][0], hits


def _raised(graph: Graph, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """With each label at least as high as its children, as CAFA's evaluation makes it."""
    if graph.ontology is None:
        return values
    every = np.zeros((len(values), graph.num_labels), values.dtype)
    every[:, columns] = values
    return graph.ontology.raise_parents(every)[:, columns]


def _came_true(values: np.ndarray, is_open: np.ndarray, gained: np.ndarray) -> pd.DataFrame:
    ranked = candidates.best_first(values, np.flatnonzero(is_open), None)
    places = np.flatnonzero(gained[ranked])
    return pd.DataFrame({"node": ranked[places], "rank": places + 1, "probability": values[ranked[places]]})


def _nothing_to_score(counts: np.ndarray, scope: Scope) -> str:
    if not len(counts):
        return "No label has a size within those bounds. Widen min_size and max_size."
    if not counts.any():
        return "No candidate has its label in this file, so there is nothing to score. Give a later release."
    if counts.max() < scope.min_gained:
        return f"No label gained {scope.min_gained} nodes; the most is {counts.max()}. Lower min_gained."
    return "Every candidate has its label in this file, so their order cannot be scored."
