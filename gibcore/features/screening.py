"""Finding the few columns that speak of the labels. Principal components would lose them among the others."""

import numpy as np
import scipy.sparse as sp
from scipy.special import chdtri, xlogy

from gibcore.graph.graph import Features

# The chance that any column of pure noise passes. One that barely passed would seem better than it is.
FALSE_ALARM = 1e-6
MOST_CELLS = 20_000_000  # of the measures that are read
QUARTILES = (0.25, 0.5, 0.75)


def evidence(x: Features, labels: np.ndarray, measures: int) -> np.ndarray:
    """(F,) each column's largest G statistic with any label, or 0 if chance could have given it.

    x is (n, F) and `labels` (n, C). The first `measures` columns are cut at their quartiles, so that a label
    need not rise with them. The others are terms, which a node has or lacks.
    """
    y, tests = labels.astype(np.float32), x.shape[1] * labels.shape[1]
    rows = slice(None, None, len(y) * measures // MOST_CELLS + 1)
    dense = x[rows, :measures].toarray() if isinstance(x, sp.csr_array) else x[rows, :measures]
    cuts = np.quantile(dense[:: len(dense) // 2000 + 1], QUARTILES, axis=0, method="lower")
    of_measures = _g_statistic([(dense > cut).astype(np.float32) for cut in cuts], y[rows])
    of_terms = _g_statistic([(x[:, measures:] != 0).astype(np.float32)], y)
    return np.concatenate(
        [
            found * (found > chdtri(freedom, FALSE_ALARM / tests))
            for found, freedom in ((of_measures, len(cuts)), (of_terms, 1))
        ]
    )


def _g_statistic(above: list[Features], y: np.ndarray) -> np.ndarray:
    """(F,) the largest over the labels. `above` marks the (n, F) cells over each of some rising cuts."""
    y = np.column_stack([y, np.ones(len(y), np.float32)])  # the last column counts the nodes
    total = np.broadcast_to(y.sum(axis=0, dtype=np.float64), (above[0].shape[1], y.shape[1]))
    bins = -np.diff([total, *(marks.T @ y for marks in above), 0 * total], axis=0)
    return 2 * (_log_likelihood(bins).sum(axis=0) - _log_likelihood(total)).max(axis=1)


def _log_likelihood(counts: np.ndarray) -> np.ndarray:
    members, nodes = counts[..., :-1], counts[..., -1:]
    return xlogy(members, members) + xlogy(nodes - members, nodes - members) - xlogy(nodes, nodes)
