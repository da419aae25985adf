"""The hierarchy of a graph's labels. A node that has a label also has all of its ancestors."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Ontology:
    links: np.ndarray  # (P, 2) the numbers of a child label and of one of its parents; there is no cycle
    num_labels: int
    # The source's other ids: terms too rare to be labels, roots, and alternative and obsolete ids.
    other_terms: np.ndarray = field(default_factory=lambda: np.zeros(0, str))
    # (Q, 2) the number of one of those, and of a nearest label that it implies.
    other_links: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int32))

    @cached_property
    def parents(self) -> sp.csr_array:
        """(C, C) bool: a row marks that label's parents."""
        return marks(self.links, self.num_labels, self.num_labels)

    @cached_property
    def ancestors(self) -> sp.csr_array:
        """(C, C) bool: a row marks that label's ancestors, without the label itself."""
        found = self.parents
        while (further := found + found @ found).nnz > found.nnz:
            found = further
        return found

    @cached_property
    def implied(self) -> sp.csr_array:
        """(C, C) bool: a row marks that label and its ancestors."""
        return self.ancestors + sp.eye_array(self.num_labels, dtype=bool, format="csr")

    @cached_property
    def children_first(self) -> np.ndarray:
        """`links` in an order in which a label is a child only after each of its own children has been."""
        return self.links[np.argsort(-self.ancestors.sum(axis=1)[self.links[:, 0]], kind="stable")]

    def passed_up(self, labels: sp.csr_array) -> sp.csr_array:
        """(n, C) bool rows of labels, with all of their ancestors."""
        return labels + labels @ self.ancestors

    def most_specific(self, labels: sp.csr_array) -> sp.csr_array:
        """(n, C) bool rows of labels, without those that another one in the row implies."""
        return labels > labels @ self.ancestors

    def raise_parents(self, scores: np.ndarray) -> np.ndarray:
        """Change (n, C) scores in place, so that no label has a lower one than any of its children."""
        for start in range(0, len(scores) if len(self.links) else 0, _ROWS):
            by_label = scores[start : start + _ROWS].T.copy()
            for child, parent in self.children_first.tolist():
                np.maximum(by_label[parent], by_label[child], out=by_label[parent])
            scores[start : start + _ROWS] = by_label.T
        return scores

    def deciding_labels(self, scores: np.ndarray, nodes: np.ndarray, label: int) -> np.ndarray:
        """After `raise_parents`, the label whose own score each node has for `label`: it, or one below it."""
        below = self.implied[:, [label]].nonzero()[0]
        below = below[np.argsort(-self.ancestors.sum(axis=1)[below], kind="stable")]  # the deepest first
        return below[scores[np.ix_(nodes, below)].argmax(axis=1)]

    def implied_by(self, terms: pd.Index) -> sp.csr_array:
        """(terms, C) bool: the nearest labels that each of `other_terms` implies; none for any other text."""
        places = pd.Index(self.other_terms).get_indexer(terms)  # -1 is the empty row at the end
        return marks(self.other_links, len(self.other_terms) + 1, self.num_labels)[places]


def marks(pairs: np.ndarray, rows: int, columns: int) -> sp.csr_array:
    """A bool matrix that is True at each pair of a row and a column."""
    return sp.csr_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(rows, columns))
