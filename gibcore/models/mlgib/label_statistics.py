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
        self.prior_logit = logit(self._frequency(self.labels))

    def regression(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A ridge regression of each of W `labels` on a node's other most specific labels (Steck, 2019).

        Returns the numbers of the I labels that are inputs, and (I, W) what having each adds to the z-score.
        Neither the label itself nor one that implies it has a weight.
        """
        inputs, x, factor = self._inputs
        weights = cho_solve(factor, self._correlation(x, self.labels[:, labels]), check_finite=False)
        # Taking one input out of a regression needs only that input's column of the inverse.
        row, column = np.nonzero(inputs[:, None] == labels)
        inverse = cho_solve(factor, np.eye(len(inputs), dtype=np.float32)[:, row], check_finite=False)
        weights[:, column] -= inverse * (weights[row, column] / inverse[row, np.arange(len(row))])
        weights[self.ontology.implied[inputs][:, labels].nonzero()] = 0
        return inputs, np.ascontiguousarray(weights / self._deviation(x)[:, None])

    def related(self, labels: np.ndarray) -> sp.csr_array:
        """(C, W) for each of `labels`, weights that average over the labels which correlate most with it."""
        correlation = self._correlation(self.labels, self.labels[:, labels]).clip(min=0)
        correlation[labels, np.arange(len(labels))] = 0
        if len(correlation) > constants.RELATED_LABELS:
            least = np.partition(correlation, -constants.RELATED_LABELS, axis=0)[-constants.RELATED_LABELS]
            correlation *= correlation >= least
        return sp.csr_array(correlation / (correlation.sum(axis=0) + constants.WEAK_CORRELATION))

    @cached_property
    def _inputs(self) -> tuple[np.ndarray, sp.csr_array, tuple[np.ndarray, bool]]:
        """Their numbers, their (N, I) columns, and the Cholesky factor of their penalised correlations."""
        x = self.ontology.most_specific(self.labels.astype(bool)).astype(np.float32)
        inputs = np.sort(np.argsort(-x.sum(axis=0), kind="stable")[: constants.INPUT_LABELS])
        x = x[:, inputs]
        gram = self._correlation(x, x)
        gram[np.diag_indices_from(gram)] += constants.LABEL_PENALTY
        return inputs, x, cho_factor(gram, check_finite=False)

    def _correlation(self, a: sp.csr_array, b: sp.csr_array) -> np.ndarray:
        """Of each column of a with each of b."""
        expected = np.outer(a.sum(axis=0), b.sum(axis=0) / self.nodes)
        covariance = ((a.T @ b).toarray() - expected) / self.nodes
        return covariance / np.outer(self._deviation(a), self._deviation(b))

    def _frequency(self, x: sp.csr_array) -> np.ndarray:
        """Of each column. It is smoothed as the base predictor's is, and so never 0 or 1."""
        return (x.sum(axis=0) + 0.5) / (self.nodes + 1)

    def _deviation(self, x: sp.csr_array) -> np.ndarray:
        share = self._frequency(x)
        return np.sqrt(share * (1 - share))
