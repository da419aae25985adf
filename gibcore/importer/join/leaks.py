"""Features that give the labels away."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.graph.graph import Graph
from gibcore.importer.read import cells
from gibcore.importer.read.table import Table

_SAMPLE = 5000  # labelled nodes
_LEAST = 3  # nodes with a label and without it; fewer agree with some rare word by chance
_EXPLAINED = 0.98  # the share of a feature's variance


def by_node(table: Table, column: str, rows: np.ndarray) -> pd.DataFrame:
    """The filled cells with their nodes, spelt so that 1, 1.0 and TRUE are equal."""
    values = cells.without_point(table.text(column))
    flags = cells.flags(values)
    values = values.mask(flags == 1, "1").mask(flags == 0, "0")
    return pd.DataFrame({"node": rows, "cell": values.array})[(rows >= 0) & ~np.isnan(flags)]


def is_label_column(table: Table, column: str, rows: np.ndarray, answers: pd.DataFrame) -> bool:
    """Whether a column says of its nodes what the label column of the same name does."""
    own = by_node(table, column, rows).drop_duplicates()
    shared = own["node"].isin(answers["node"]).sum()
    # Columns without a header share a name by chance, and sparse ones agree on most zeros.
    return shared > 0 and len(own.merge(answers.drop_duplicates())) >= (0.9 if table.headed else 1) * shared


def copies(graph: Graph) -> list[tuple[int, str]]:
    """Each feature that one label, or the class, all but determines, with the name of that label."""
    known = graph.labelled if graph.featureless is None else graph.labelled & ~graph.featureless
    if graph.features is None or known.sum() < 2 * _LEAST:
        return []
    nodes = np.random.default_rng(0).permutation(np.flatnonzero(known))[:_SAMPLE]
    x, y = graph.features[nodes].astype(np.float64), graph.labels[nodes].astype(np.float64)
    if sp.issparse(x):
        x = sp.csr_array(x / np.maximum(abs(x).max(axis=0).toarray(), 1e-300))
    else:
        x = x / 2 - x[0] / 2
        x /= np.maximum(abs(x).max(axis=0), 1e-300)
    count, sizes, mean = len(nodes), y.sum(axis=0), x.mean(axis=0)
    variance = (x * x).sum(axis=0) - count * mean**2
    between = (x.T @ y - np.outer(mean, sizes)) ** 2 / np.maximum(sizes, 1)  # features by labels
    varied, common = variance > 1e-9, np.minimum(sizes, count - sizes) >= _LEAST
    copied = between * count / np.maximum(count - sizes, 1) > _EXPLAINED * variance[:, None]
    found = {
        f: f"the label “{graph.label_names[c]}”" for f, c in np.argwhere(copied & common & varied[:, None])
    }
    if graph.single_label and common.sum() > 1:
        coded = between[:, common].sum(axis=1) > 0.1 * variance  # more than one odd node
        found |= dict.fromkeys(
            np.flatnonzero(varied & coded & (between.sum(axis=1) > _EXPLAINED * variance)), "the class"
        )
    return sorted(found.items())
