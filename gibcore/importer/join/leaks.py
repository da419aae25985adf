"""Features that give the labels away."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.graph.graph import Features, Graph
from gibcore.importer.read import cells
from gibcore.importer.read.table import Table
from gibcore.importer.report import Report, amount

_SAMPLE = 5000  # labelled nodes
_LEAST = 3  # nodes with a label and without it; fewer agree with some rare word by chance
_EXPLAINED = 0.98  # the share of a feature's variance
_AT_ONCE = 2000  # features, each of which is held against every label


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


def copies(features: Features, graph: Graph, filled: np.ndarray) -> dict[int, str]:
    """Each feature that one label, or the class, all but determines, with the name of that label.

    Only the `filled` nodes count, and in a dense matrix NaN is a gap.
    """
    nodes = np.random.default_rng(0).permutation(np.flatnonzero(graph.labelled & filled))[:_SAMPLE]
    if len(nodes) < 2 * _LEAST:
        return {}
    x, y = features[nodes].astype(np.float64), graph.labels[nodes].astype(np.float64)
    found = {}
    for start in range(0, x.shape[1], _AT_ONCE):
        found |= {start + f: label for f, label in _copies(x[:, start : start + _AT_ONCE], y, graph).items()}
    return dict(sorted(found.items()))


def warn(copied: Mapping[str, str], report: Report) -> None:
    """Of copies that stay in. `copied` has the label for each feature's title."""
    for title, label in list(copied.items())[:1]:
        more = f" So do {amount(len(copied) - 1, 'other feature')}." * (len(copied) > 1)
        report.note(
            f"The feature {title} looks like a copy of {label}.{more} A copy makes the scores meaningless, "
            "so leave it out.",
            warn=True,
        )


def _copies(x: Features, y: np.ndarray, graph: Graph) -> dict[int, str]:
    count, sizes = np.full((1, 1), len(y)), y.sum(axis=0)[None]  # a row for each feature, if they have gaps
    if isinstance(x, sp.csr_array):
        x = sp.csr_array(x / np.maximum(abs(x).max(axis=0).toarray(), 1e-300))
    else:
        if not (filled := ~np.isnan(x)).all():
            count, sizes = filled.sum(axis=0)[:, None], filled.T @ y
        x = np.nan_to_num(x / 2 - np.fmax.reduce(x) / 2)
        x /= np.maximum(abs(x).max(axis=0), 1e-300)
    mean = x.sum(axis=0)[:, None] / np.maximum(count, 1)
    variance = (x * x).sum(axis=0)[:, None] - count * mean**2
    between = (x.T @ y - mean * sizes) ** 2 / np.maximum(sizes, 1)  # features by labels
    varied = (variance > 1e-9) & (count >= min(len(y) / 2, 50))
    common = np.minimum(sizes, count - sizes) >= _LEAST
    copied = between * count / np.maximum(count - sizes, 1) > _EXPLAINED * variance
    found = {f: f"the label “{graph.label_titles[c]}”" for f, c in np.argwhere(copied & common & varied)}
    if graph.single_label:
        coded = (between * common).sum(axis=1) > 0.1 * variance[:, 0]  # more than one odd node
        explained = between.sum(axis=1) > _EXPLAINED * variance[:, 0]
        found |= dict.fromkeys(
            np.flatnonzero(varied[:, 0] & coded & explained & (common.sum(axis=1) > 1)), "the class"
        )
    return found
