"""How labels go together, among the nodes whose labels are visible."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cho_factor, cho_solve
from scipy.special import logit

from gibcore.graph.ontology import Ontology
from gibcore.models.mlgib import constants


class LabelStatistics:
    """A node is predicted with the statistics of the other folds, which its own labels have not entered."""

    def __init__(self, labels: sp.csr_array, visible: np.ndarray, ontology: Ontology) -> None:
        """`labels` is (N, C) bool and `visible` (N,)."""
        self.visible, self.ontology, self.nodes = visible, ontology, max(int(visible.sum()), 1)
        self.labels = sp.csr_array(labels * visible[:, None], dtype=np.float32)
        self.labels.eliminate_zeros()
        self.prior_logit = logit(_frequency(self.labels, self.nodes))

    def effects(self, labels: np.ndarray) -> dict[str, np.ndarray]:
        """(C, W) what each of a node's most specific labels adds to the z-score of each of W `labels`.

        `direct` is by a regression on the most specific labels. With an ontology, `implied` is by one on all
        labels, so that a term also speaks for its children and siblings. No label speaks for one it implies.
        """
        found = {"direct": self._on_most_specific.weights(labels)}
        if len(self.ontology.links):
            found["implied"] = self.ontology.implied.astype(np.float32) @ self._on_all.weights(labels)
        for weights in found.values():
            weights[self.ontology.implied[:, labels].nonzero()] = 0
        return found

    def related(self, labels: np.ndarray) -> sp.csr_array:
        """(C, W) for each of `labels`, weights that average over the labels which correlate most with it."""
        weights = correlation(self.labels, self.labels[:, labels], self.nodes).clip(min=0)
        weights[labels, np.arange(len(labels))] = 0
        if len(weights) > constants.RELATED_LABELS:
            weights *= (
                weights >= np.partition(weights, -constants.RELATED_LABELS, axis=0)[-constants.RELATED_LABELS]
            )
        return sp.csr_array(weights / (weights.sum(axis=0) + constants.WEAK_CORRELATION))

    @cached_property
    def _on_most_specific(self) -> "LabelRegression":
        most_specific = self.ontology.most_specific(self.labels.astype(bool)).astype(np.float32)
        return LabelRegression(most_specific, self.labels, self.nodes)

    @cached_property
    def _on_all(self) -> "LabelRegression":
        return LabelRegression(self.labels, self.labels, self.nodes)


class LabelRegression:
    """A ridge regression of each label on a node's other labels, all from one factorisation (Steck, 2019)."""

    def __init__(self, x: sp.csr_array, y: sp.csr_array, nodes: int) -> None:
        """x and y are (N, C), and hold the labels of so many `nodes`."""
        self.inputs = np.sort(np.argsort(-x.sum(axis=0), kind="stable")[: constants.INPUT_LABELS])
        self.x, self.y, self.nodes = x[:, self.inputs], y, nodes
        gram = correlation(self.x, self.x, nodes)
        gram[np.diag_indices_from(gram)] += constants.LABEL_PENALTY
        self.factor = cho_factor(gram, check_finite=False)

    def weights(self, labels: np.ndarray) -> np.ndarray:
        """(C, W) the change in the z-score of each of `labels` that each input makes."""
        weights = cho_solve(
            self.factor, correlation(self.x, self.y[:, labels], self.nodes), check_finite=False
        )
        # Taking a label out of its own regression needs only that label's column of the inverse.
        row, column = np.nonzero(self.inputs[:, None] == labels)
        unit = np.zeros((len(self.inputs), len(row)), np.float32)
        unit[row, np.arange(len(row))] = 1
        inverse = cho_solve(self.factor, unit, check_finite=False)
        weights[:, column] -= inverse * (weights[row, column] / inverse[row, np.arange(len(row))])
        found = np.zeros((self.y.shape[1], len(labels)), np.float32)
        found[self.inputs] = weights / _deviation(self.x, self.nodes)[:, None]
        return found


def correlation(a: sp.csr_array, b: sp.csr_array, nodes: int) -> np.ndarray:
    """Of each column of a with each of b, over so many `nodes`. The other rows are empty."""
    covariance = ((a.T @ b).toarray() - np.outer(a.sum(axis=0), b.sum(axis=0) / nodes)) / nodes
    return covariance / np.outer(_deviation(a, nodes), _deviation(b, nodes))


def _frequency(x: sp.csr_array, nodes: int) -> np.ndarray:
    """Of each column. It is smoothed as the base predictor's is, and so never 0 or 1."""
    return (x.sum(axis=0) + 0.5) / (nodes + 1)


def _deviation(x: sp.csr_array, nodes: int) -> np.ndarray:
    share = _frequency(x, nodes)
    return np.sqrt(share * (1 - share))
