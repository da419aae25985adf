"""Hiding known annotations, to learn the mix of `missing_labels` and to score it.

Both use the held-out pass, whose only inputs are the training labels.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from gibcore.evaluation import metrics
from gibcore.evaluation.candidates import MISSING_SHARE, overlooked
from gibcore.evaluation.clusters import sample_rows
from gibcore.features.logistic import fit_logistic
from gibcore.graph.ontology import Ontology
from gibcore.models.mlgib import constants
from gibcore.models.mlgib.constants import HIDINGS
from gibcore.models.mlgib.missing_labels import (
    TERMS,
    KnownLabels,
    Terms,
    count_basis,
)

MOST_CELLS = 5_000_000  # nodes × labels × hidings that a fit or a score reads
FIT_CELLS = 25_000  # of those, about the most that are neither hidden nor probable
EM_ROUNDS = 20
# The share of true annotations that are missing or hidden.
ABSENT = 1 - (1 - MISSING_SHARE) * (1 - 1 / HIDINGS)


class Cells(NamedTuple):
    """A sample of n pairs of a node and a label that it seems to lack."""

    x: np.ndarray  # (n, 3 · terms) each term times each function of the node's count of other labels
    least: np.ndarray  # (n,) the least probability that it has the label: 1 if that was hidden
    weight: np.ndarray  # (n,) how many pairs each stands for


class Hiding(NamedTuple):
    """Some nodes, with a part of their annotations hidden."""

    nodes: np.ndarray  # (n,) each node once for every turn
    terms: Terms  # from the annotations that are left
    lacking: np.ndarray  # (n, C) bool: the labels that the node is then not known to have
    hidden: np.ndarray  # (n, C) bool: those of them that it has


@dataclass(frozen=True, eq=False)
class HeldOutPass:
    known: KnownLabels
    logits: np.ndarray  # (N, C) the network's
    selection: sp.csr_array  # (N, N) its last layer's p

    def fit_mix(self) -> np.ndarray:
        """(terms, 3) by a logistic regression of whether a training node has a label that it seems to lack.

        A hidden label is a known case. Any other may be one of those that were missing all along, so those
        get soft targets, by expectation–maximisation (Ward et al., 2009).
        """
        cells = self._training_cells()
        # With little to learn from, it stays the network's logit, lowered where a node has been annotated.
        start, spread = np.zeros((len(TERMS), 3)), np.full((len(TERMS), 3), constants.MIX_SPREAD)
        start[[TERMS.index("prior"), TERMS.index("network")], 0] = 1
        start[TERMS.index("constant"), :2] = np.log(ABSENT), -np.log(MISSING_SHARE)
        spread[TERMS.index("constant")] *= 4

        mix, precision = start.ravel(), spread.ravel() ** -2
        for _ in range(EM_ROUNDS):
            target = np.maximum(cells.least, overlooked(expit(cells.x @ mix), MISSING_SHARE / ABSENT))
            mix = fit_logistic(
                cells.x, target, start.ravel(), precision, cells.weight, start=mix, steps=1, max_step=1
            )
        mix = mix.reshape(start.shape)
        mix[TERMS.index("constant"), 0] += np.log(MISSING_SHARE / ABSENT)  # in use, nothing is hidden
        return mix.astype(np.float32)

    def _training_cells(self) -> Cells:
        """Unlabelled nodes take part too, since they are candidates as well."""
        graph, is_train, rng = self.known.graph, self.known.known, np.random.default_rng(0)
        unlabelled = ~graph.labelled & ~graph.blank
        alike = alike_share(
            self.logits.max(axis=1), is_train, unlabelled, unlabelled.sum() / (~graph.blank).sum()
        )
        # As large a share of them as the training nodes are of the labelled ones.
        drawn = unlabelled & (rng.random(graph.num_nodes) < is_train.sum() / graph.known.sum())
        nodes = np.flatnonzero(is_train | drawn)
        rate, found = FIT_CELLS / min(len(nodes) * graph.num_labels * HIDINGS, MOST_CELLS), []
        for rows, terms, lacking, hidden in self.hidings(nodes):
            logits = self.logits[rows]
            chance = np.where(hidden, 1, np.maximum(rate, expit(logits) / HIDINGS)).clip(max=1)
            cells = np.nonzero(lacking & (rng.random(hidden.shape, np.float32) < chance))
            values = [np.broadcast_to(terms.values.get(name, 0), hidden.shape)[cells] for name in TERMS]
            x = np.einsum("tn,nb->ntb", values, count_basis(terms.others[cells])).reshape(-1, 3 * len(TERMS))
            if_alike = expit(logits[cells] - np.log(MISSING_SHARE / ABSENT))
            least = np.where(unlabelled[rows[cells[0]]], alike * if_alike, hidden[cells])
            found.append((x, least, 1 / chance[cells]))
        return Cells(*(np.concatenate(parts, dtype=np.float32) for parts in zip(*found, strict=True)))

    def score(self, mix: np.ndarray, nodes: np.ndarray) -> dict[str, np.ndarray]:
        """(C,) the AP with which each label's hidden members rank first among `nodes` that lack it.

        `missing_ap` is the final logit's, `missing_ap_network` the network's alone, and `missing_ap_chance`
        that of guessing. They are NaN for a label with no hidden member.
        """
        hidings = list(self.hidings(nodes))
        lacking = np.concatenate([each.lacking for each in hidings])
        hidden = np.concatenate([each.hidden for each in hidings])
        scores = {
            "missing_ap": [self.known.ontology.raise_parents(each.terms.logits(mix)) for each in hidings],
            "missing_ap_network": [self.logits[each.nodes] for each in hidings],
        }
        found = {
            name: metrics.auc_and_ap(hidden, np.where(lacking, np.concatenate(logits), -np.inf))[1]
            for name, logits in scores.items()
        }
        chance = hidden.sum(axis=0) / lacking.sum(axis=0).clip(min=1)
        return found | {"missing_ap_chance": np.where(np.isnan(found["missing_ap"]), np.nan, chance)}

    def hidings(self, nodes: np.ndarray) -> Iterator[Hiding]:
        """Each annotation is hidden in one turn. Where that would take too long, there are fewer turns."""
        known, count = self.known, self.known.graph.num_labels
        turns = int(np.clip(MOST_CELLS // (len(nodes) * count), 1, HIDINGS))
        nodes, rng = nodes[sample_rows(len(nodes), MOST_CELLS // count)], np.random.default_rng(0)
        for k in np.unique(known.fold[nodes]):
            fold_nodes = nodes[known.fold[nodes] == k]
            rows, turn_of = (
                np.tile(fold_nodes, turns),
                rng.integers(HIDINGS, size=known.most_specific[fold_nodes].nnz),
            )
            hide = np.concatenate([turn_of == turn for turn in range(turns)])
            left = without(known.most_specific[rows], hide, known.ontology, rng)
            lacking = ~known.ontology.passed_up(left).toarray()
            terms = known.fold_terms(k).of(left, self.logits[rows], self.selection[rows])
            yield Hiding(rows, terms, lacking, lacking & known.graph.labels[rows])


def without(
    own: sp.csr_array, hide: np.ndarray, ontology: Ontology, rng: np.random.Generator
) -> sp.csr_array:
    """The most specific labels (n, C) that are left when those entries of `own` are hidden.

    Their ancestors go with them, or "a child implies its parent" would be all that there is to learn. But
    some leave one of their parents behind, as an annotation that has yet to be refined.
    """
    row, label, parents = own.tocoo().row, own.indices.copy(), ontology.parents
    count = np.diff(parents.indptr)[label]
    coarsened = hide & (count > 0) & (rng.random(len(label)) < constants.COARSENED)
    label[coarsened] = parents.indices[parents.indptr[label[coarsened]] + rng.integers(count[coarsened])]
    kept = ~hide | coarsened
    return ontology.most_specific(sp.csr_array((kept[kept], (row[kept], label[kept])), own.shape))


def alike_share(top_logit: np.ndarray, labelled: np.ndarray, unlabelled: np.ndarray, share: float) -> float:
    """How far the unlabelled nodes are like labelled ones whose labels nobody has looked up, from 0 to 1.

    If they are, the network is as often sure of them, and they keep its probabilities. Genes without any
    annotation are not: the network is seldom sure of them, and few ever gain one. Where the unlabelled are a
    large `share` of the graph, they are taken to be alike, since they are what the user asks about.
    """
    sure = top_logit > np.quantile(top_logit[labelled], 0.75)
    counts = np.array(
        [[(group & part).sum() + 0.5 for part in (sure, ~sure)] for group in (unlabelled, labelled)]
    )
    odds_ratio = counts[0, 0] / counts[0, 1] / (counts[1, 0] / counts[1, 1])
    upper_bound = odds_ratio * np.exp(2 * np.sqrt((1 / counts).sum()))
    by_odds = np.interp(upper_bound, constants.ALIKE_ODDS, (0, 1))
    return float(max(by_odds, np.interp(share, constants.MOSTLY_UNLABELLED, (0, 1))))
