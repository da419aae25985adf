"""The hierarchy of a graph's labels. A node that has a label also has all of its ancestors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp


@dataclass(frozen=True, eq=False)
class Ontology:
    links: np.ndarray  # (P, 2) the numbers of a child label and of one of its parents; there is no cycle
    num_labels: int

    @cached_property
    def parents(self) -> sp.csr_array:
        """(C, C) bool: a row marks that label's parents."""
        ones = np.ones(len(self.links), bool)
        return sp.csr_array((ones, tuple(self.links.T)), shape=(self.num_labels, self.num_labels))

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
