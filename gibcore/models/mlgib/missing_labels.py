"""The labels that a node is missing, given those that it is known to have.

The network predicts a node with all of its own labels masked. The final logit of a label c mixes that with
what the node's other labels say:

    logit[v, c] = Σ_term weight[term](n) · term[v, c]

    constant, prior   1, and the logit of c's frequency
    network           the network's logit for c, less the prior's
    related           the same, averaged over the labels that correlate most with c
    direct, implied   two regressions of c on v's other labels, each through asinh at two scales
    vote              Σ_u p(u | v) · [u has c] · (v's other labels that u shares) / √(n · u's labels)

n is how many other labels v has. With an ontology, "other" labels are its most specific ones that do not
imply c. So no label is an input to its own prediction, and every term splits into named parts.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from gibcore.graph.graph import Graph
from gibcore.graph.ontology import Ontology
from gibcore.models.mlgib.constants import LABEL_SCALES, MIN_VISIBLE_SHARE
from gibcore.models.mlgib.label_statistics import LabelStatistics

OWN_LABEL_TERMS = [f"{name} {strength}" for name in ("direct", "implied") for strength in LABEL_SCALES]
TERMS = ("constant", "prior", "network", "related", "vote", *OWN_LABEL_TERMS)
CHUNK_CELLS = 1 << 22  # nodes × labels at a time


def count_basis(n: np.ndarray) -> np.ndarray:
    """(…, 3) a term's weight is linear in these. A node with no other label is a case of its own."""
    return np.stack([np.ones_like(n), n == 0, np.log1p(n)], axis=-1, dtype=np.float32)


class Terms(NamedTuple):
    values: dict[str, np.ndarray]  # each broadcasts to (n, C); one that is absent is 0
    others: np.ndarray  # (n, C) how many other labels the node has

    def logits(self, mix: np.ndarray) -> np.ndarray:
        """(n, C), given the (terms, 3) `mix`."""
        by_count = mix @ count_basis(np.arange(self.others.max(initial=0) + 1)).T
        logits = np.zeros(self.others.shape, np.float32)
        for name, weight in zip(TERMS, by_count, strict=True):
            if name in self.values:
                logits += weight[self.others] * self.values[name]
        return logits


class FoldTerms:
    """Computes the terms of all labels, for nodes that are masked in `statistics`."""

    def __init__(self, statistics: LabelStatistics) -> None:
        every = np.arange(len(statistics.prior_logit))
        self.statistics, self.related = statistics, statistics.related(every)
        self.effects = statistics.effects(every)

    def of(self, own: sp.csr_array, network_logits: np.ndarray, selection: sp.csr_array) -> Terms:
        """For n nodes: their most specific labels (n, C), the network's logits (n, C), and p (n, N)."""
        own, statistics = own.astype(np.float32), self.statistics
        implied = statistics.ontology.implied.astype(np.float32)
        others = (own.sum(axis=1)[:, None] - (own @ implied).toarray()).astype(np.intp)

        voters = vote_weights(selection, statistics)
        votes = shared_labels(voters, own, statistics) @ statistics.labels
        votes -= own.multiply(voters @ statistics.labels) @ implied  # what was shared and implies c itself
        values = {
            "constant": np.ones(1, np.float32),
            "prior": statistics.prior_logit,
            "vote": votes.toarray() / np.sqrt(np.maximum(others, 1), dtype=np.float32),
        }
        for name, effect in self.effects.items():
            values |= own_label_terms(name, own @ effect)
        return Terms(values | self.network_terms(network_logits), others)

    def network_terms(self, network_logits: np.ndarray) -> dict[str, np.ndarray]:
        shift = network_logits - self.statistics.prior_logit
        return {"network": shift, "related": shift @ self.related}


def own_label_terms(regression: str, z: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{regression} {strength}": np.arcsinh(scale * z) for strength, scale in LABEL_SCALES.items()}


def vote_weights(selection: sp.csr_array, statistics: LabelStatistics) -> sp.csr_array:
    """(n, N) p among the neighbours whose labels are visible, over the root of how many labels each has."""
    total = selection @ statistics.visible.astype(np.float32) + MIN_VISIBLE_SHARE
    count = np.diff(statistics.labels.indptr)[selection.indices]
    weight = selection.data * (count > 0) / np.sqrt(count.clip(min=1), dtype=np.float32)
    return _with_data(selection, weight / np.repeat(total, np.diff(selection.indptr)))


def shared_labels(voters: sp.csr_array, own: sp.csr_array, statistics: LabelStatistics) -> sp.csr_array:
    """`voters` (n, N), each times how many of the node's `own` labels (n, C) that neighbour has."""
    rows = np.repeat(np.arange(own.shape[0]), np.diff(voters.indptr))
    return _with_data(voters, voters.data * own[rows].multiply(statistics.labels[voters.indices]).sum(axis=1))


def _with_data(matrix: sp.csr_array, data: np.ndarray) -> sp.csr_array:
    return sp.csr_array((data, matrix.indices.copy(), matrix.indptr), matrix.shape)


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """A graph's labels, as the passes of one cross-fitting see them."""

    graph: Graph
    known: np.ndarray  # (N,) bool: the nodes whose labels may be read
    fold: np.ndarray  # (N,)

    @cached_property
    def ontology(self) -> Ontology:
        return self.graph.ontology or Ontology(np.empty((0, 2), int), self.graph.num_labels)

    @cached_property
    def labels(self) -> sp.csr_array:
        return sp.csr_array(self.graph.labels)

    @cached_property
    def most_specific(self) -> sp.csr_array:
        return self.ontology.most_specific(self.labels)

    @lru_cache(maxsize=2)  # noqa: B019
    def statistics(self, k: int) -> LabelStatistics:
        return LabelStatistics(self.labels, self.known & (self.fold != k), self.ontology)

    @lru_cache(maxsize=1)  # noqa: B019
    def fold_terms(self, k: int) -> FoldTerms:
        return FoldTerms(self.statistics(k))

    def selection(self, probability: np.ndarray) -> sp.csr_array:
        """(N, N) from the last layer's probability of each directed edge."""
        rowptr, source = self.graph.incoming
        return sp.csr_array((probability, source, rowptr), (self.graph.num_nodes,) * 2)


def complete(known: KnownLabels, mix: np.ndarray, probability: np.ndarray, tables: list[np.ndarray]) -> None:
    """Turn (N, C) `tables` of the network's logits into final ones, in place. They share all other terms."""
    selection = known.selection(probability)
    for k in np.unique(known.fold):
        fold_terms, fold_nodes = FoldTerms(known.statistics(k)), np.flatnonzero(known.fold == k)
        for nodes in np.array_split(fold_nodes, len(fold_nodes) * known.graph.num_labels // CHUNK_CELLS + 1):
            terms = fold_terms.of(known.most_specific[nodes], tables[0][nodes], selection[nodes])
            for number, table in enumerate(tables):
                if number:
                    terms.values.update(fold_terms.network_terms(table[nodes]))
                table[nodes] = terms.logits(mix)
