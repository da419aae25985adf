"""Labels as terms of an ontology: passed up it, and then linked among those that are kept."""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from gibcore.errors import GibError
from gibcore.graph.ontology import Ontology, marks
from gibcore.importer.join.labels import Labels
from gibcore.importer.read import cells
from gibcore.importer.read.terms import Terms
from gibcore.importer.report import Report, amount, quoted


class Hierarchy:
    """A whole ontology. `ids` has its terms in use, and then any labels that it lacks."""

    def __init__(self, terms: Terms, labels: pd.Index) -> None:
        self.terms = terms
        names = pd.Series(terms.names, dtype="str").drop_duplicates(keep=False)
        by_name = {name: [term] for term, name in names[names.isin(labels) & ~names.isin(terms.ids)].items()}
        self.aliases = {**by_name, **terms.retired}
        self.lacking = labels[~labels.isin(terms.ids) & ~labels.isin(list(self.aliases))]
        self.ids = terms.ids[cells.order(terms.ids)].append(self.lacking)
        links = np.column_stack([self.ids.get_indexer(terms.links[end]) for end in ("child", "parent")])
        self.whole = Ontology(
            links[links[:, 0] != links[:, 1]], len(self.ids)
        )  # a root may be its own parent
        self.is_root = (self.whole.parents.sum(axis=1) == 0) & ~self.ids.isin(self.lacking)
        self._check_no_cycle()

    def passed_up(self, labels: Labels, report: Report) -> Labels:
        """Each node gets the ancestors of its terms, other than the roots."""
        given = labels.matrix()
        meant = self._meanings(labels.names)
        self._report(labels, given.sum(axis=0), meant, report)
        found = self.whole.passed_up(given @ meant)
        columns = np.flatnonzero((found.sum(axis=0) > 0) & ~self.is_root)
        if not len(columns):
            raise GibError(
                f"{labels.source} has only roots and obsolete terms of {self.terms.source}. Check both files."
            )
        node, label = found[:, columns].nonzero()
        # A root says only that nothing is known.
        emptied = np.setdiff1d(labels.node, node)
        names = self.ids[columns]
        before = amount(given.nnz, "annotation")
        report.note(f"Passed the labels up {self.terms.source}: {before} became {len(node):,}.")
        return replace(
            labels,
            names=names,
            node=node,
            label=label,
            known=np.setdiff1d(labels.known, emptied),
            descriptions=labels.descriptions | self.terms.names,
        )

    def among(self, kept: pd.Index) -> Ontology:
        """The hierarchy of the labels `kept`, with the way to them from every other id."""
        columns = self.ids.get_indexer(kept)
        above = self.whole.ancestors[columns][:, columns]
        ontology = Ontology(_pairs(above > above @ above), len(kept))
        others = self.ids.append(pd.Index(list(self.aliases), dtype="str")).difference(kept)
        reached = ontology.most_specific(self.whole.passed_up(self._meanings(others))[:, columns])
        return replace(ontology, other_terms=others.to_numpy(str), other_links=_pairs(reached))

    def _meanings(self, texts: pd.Index) -> sp.csr_array:
        """(texts, ids) bool: the terms that each text stands for."""
        meant = pd.Series([self.aliases.get(text, text) for text in texts], dtype=object).explode().dropna()
        return marks(np.column_stack([meant.index, self.ids.get_indexer(meant)]), len(texts), len(self.ids))

    def _report(self, labels: Labels, sizes: np.ndarray, meant: sp.csr_array, report: Report) -> None:
        source, names = self.terms.source, labels.names
        if len(self.lacking) == len(names):
            raise GibError(
                f"No label of {labels.source} is a term of {source}: the first has {quoted(names)}; the "
                f"second has {quoted(self.terms.ids)}. Give the ontology that the labels come from."
            )
        roots = meant @ self.is_root
        if self.terms.order_assumed and sizes[roots].sum() > sizes[~roots].sum():
            raise GibError(
                f"Most labels of {labels.source} would be roots of {source}, so its parents seem to come "
                "first. Name its columns “child” and “parent”."
            )
        retired, lost = names.isin(list(self.terms.retired)), meant.sum(axis=1) == 0
        moved = names[retired & ~lost]
        examples = (f"{term} → {' and '.join(self.aliases[term])}" for term in moved)
        report.tally("replaced_terms", len(moved), "alternative or obsolete id", "Replaced {}", examples)
        sentence = "Left out {} with no replacement"
        report.tally("obsolete_terms", lost.sum(), "obsolete term", sentence, names[lost], warn=True)
        sentence = f"Found {{}} that {source} lacks, kept with no parents (another release may have them)"
        report.tally("unknown_terms", len(self.lacking), "label", sentence, self.lacking, warn=True)
        sentence = f"Left out {{}} of {source}, since a root is no label"
        report.tally("root_terms", roots.sum(), "root", sentence, names[roots])

    def _check_no_cycle(self) -> None:
        _, group = connected_components(self.whole.parents, connection="strong")
        sizes = np.bincount(group)
        if sizes.max() > 1:
            cycle = self.ids[group == sizes.argmax()]
            raise GibError(
                f"{self.terms.source} has a cycle: each of {quoted(cycle, 8)} is its own ancestor. "
                "Remove a link between them."
            )


def _pairs(matrix: sp.csr_array) -> np.ndarray:
    """The rows and columns of the marks, sorted, so that a file's order cannot change the fingerprint."""
    return np.column_stack(matrix.sorted_indices().nonzero()).astype(np.int32)
