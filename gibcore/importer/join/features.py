"""A matrix of features, with a row for each node and every gap filled."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.graph.columns import Column
from gibcore.graph.graph import Features, Graph, compact
from gibcore.graph.names import Names
from gibcore.importer import encoding, limits
from gibcore.importer.join import leaks
from gibcore.importer.report import Report, quoted

# The share of nodes that may have several rows, as symbols have in a whole-genome table. More means that the
# table has another layout, such as a row for each day.
_MOST_REPEATED = 0.2


@dataclass(frozen=True)
class FeatureRows:
    source: str
    values: Features  # NaN in the gaps
    rows: np.ndarray  # the node of each row, or -1
    columns: tuple[Column, ...] = ()

    def added_to(self, graph: Graph, place: np.ndarray, report: Report) -> Graph:
        """`graph` with these features, where node i is in row `place[i]`."""
        matrix, absent = self.complete(graph, place, report)
        copied = leaks.copies(matrix, graph, ~absent)
        leaks.warn({f"in column {feature + 1}": label for feature, label in copied.items()}, report)
        return with_features(graph, matrix, absent, graph.names.with_columns(self.columns))

    def complete(self, graph: Graph, place: np.ndarray, report: Report) -> tuple[Features, np.ndarray]:
        """A row for each node, and which rows are only a filler."""
        matrix, absent = self.by_node(place, graph.node_ids, report)
        if isinstance(matrix, sp.csr_array):
            matrix.data[np.repeat(absent, np.diff(matrix.indptr))] = 0
            matrix.data[gaps := np.isnan(matrix.data)] = 0
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
            report_gaps(self.source, gaps.sum(), "zeros", absent, graph, report)
            return matrix, absent
        gaps = np.isnan(matrix)
        absent = gaps.all(axis=1)
        for column in np.flatnonzero(gaps.any(axis=0)):
            matrix[gaps[:, column], column] = encoding.median(matrix[:, column])
        report_gaps(self.source, gaps[~absent].sum(), "the column's median", absent, graph, report)
        return matrix, absent

    def by_node(self, place: np.ndarray, ids: pd.Index, report: Report) -> tuple[Features, np.ndarray]:
        """A row for each of `ids`, and which have none of their own. In a dense matrix, those are NaN."""
        sparse = sp.issparse(self.values)
        limits.check_shape(self.source, len(ids), self.values.shape[1], dense=not sparse)
        given = np.flatnonzero(self.rows >= 0)
        row_of = np.full(len(ids), -1)
        nodes = place[self.rows[given]]
        row_of[nodes] = given
        absent = row_of < 0
        repeated = self._with_differing_rows(given, row_of[nodes], nodes)
        if len(repeated) > _MOST_REPEATED * (~absent).sum():
            raise GibError(
                f"{self.source} has differing rows for {quoted(ids[repeated])}. Keep one row for each node."
            )
        # Whatever single precision could blur stays double, and `compact` decides.
        exact = np.float32 if np.can_cast(self.values.dtype, np.float32) else np.float64
        matrix = self.values[row_of].astype(exact, copy=False)
        if (theirs := np.isin(nodes, repeated)).any():
            matrix = _with_means(matrix, self.values[given[theirs]], nodes[theirs])
            sentence = f"Took the mean for {{}} with differing rows in {self.source}"
            report.tally("averaged_nodes", len(repeated), "node", sentence, ids[repeated], warn=True)
        if not sparse:
            matrix[absent] = np.nan
        if np.isinf(matrix.data if sparse else matrix).any():
            raise GibError(f"{self.source} holds infinite values. Replace them, or set them to NaN.")
        return matrix, absent

    def _with_differing_rows(self, rows: np.ndarray, used: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """The `nodes` with a row that differs from the one `used` for them."""
        again = np.flatnonzero(rows != used)
        first, second = (self.values[these[again]] for these in (rows, used))
        if sp.issparse(first):
            differs = (first != second).sum(axis=1) > 0
        else:
            differs = ~np.isclose(first, second, rtol=0, atol=0, equal_nan=True).all(axis=1)
        return np.unique(nodes[again[differs]])


def _with_means(matrix: Features, rows: Features, nodes: np.ndarray) -> Features:
    """`matrix`, in which each of `nodes` has the mean of its `rows`. Gaps do not count."""
    if sp.issparse(matrix):
        count = np.bincount(nodes, minlength=matrix.shape[0])
        share = sp.csr_array((1 / count[nodes], (nodes, np.arange(len(nodes)))), (len(count), len(nodes)))
        return sp.csr_array(matrix * (count == 0)[:, None] + share @ rows, dtype=matrix.dtype)
    means = pd.DataFrame(rows, dtype=float).groupby(nodes).mean()
    matrix[means.index] = means
    return matrix


def with_features(graph: Graph, matrix: Features, absent: np.ndarray, names: Names) -> Graph:
    return replace(graph, features=compact(matrix), featureless=absent if absent.any() else None, names=names)


def report_gaps(
    source: str, gaps: int, filler: str, absent: np.ndarray, graph: Graph, report: Report
) -> None:
    """`absent` marks the nodes that have no features of their own."""
    report.tally("filled_cells", gaps, "gap", f"Filled {{}} in {source} with {filler}")
    sentence = f"Filled the features of {{}} missing from {source} with {filler}"
    most = absent[graph.of_same_type(~absent)].mean() > 0.5  # a table of films is not meant to have users
    report.tally("filled_nodes", absent.sum(), "node", sentence, graph.node_ids[absent], warn=most)
