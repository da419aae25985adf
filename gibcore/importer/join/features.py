"""Node features, with every gap filled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.graph.graph import Features
from gibcore.importer import limits
from gibcore.importer.options import Options
from gibcore.importer.read.numbers import is_numeric, is_vector, read_numbers, read_vectors, stacked
from gibcore.importer.read.table import Table
from gibcore.importer.report import Report, quoted
from gibcore.importer.suggest import words
from gibcore.importer.suggest.lists import holds_indices

_SAMPLE = 100_000  # rows that settle a column's median
# The share of nodes that may have several rows, as symbols have in a whole-genome table. More means that the
# table has another layout, such as a row for each day.
_MOST_REPEATED = 0.2


@dataclass(frozen=True)
class FeatureRows:
    source: str
    values: Features  # NaN in the gaps
    rows: np.ndarray  # the node of each row, or -1
    titles: list[str] | None = None  # of the columns, where they have any
    names: tuple[str, ...] = ()  # the titles, if they say more than a column's position

    def complete(self, place: np.ndarray, ids: pd.Index, report: Report) -> tuple[Features, np.ndarray]:
        """A row for each of `ids`, with node i in row `place[i]`, and which rows are only a filler."""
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
        # Whatever single precision could blur stays double, and `Graph.build` decides.
        exact = np.float32 if np.can_cast(self.values.dtype, np.float32) else np.float64
        matrix = self.values[row_of].astype(exact, copy=False)
        if (theirs := np.isin(nodes, repeated)).any():
            matrix = _with_means(matrix, self.values[given[theirs]], nodes[theirs])
            sentence = f"Took the mean for {{}} with differing rows in {self.source}"
            report.tally("averaged_nodes", len(repeated), "node", sentence, ids[repeated], warn=True)
        stored = matrix.data if sparse else matrix
        stored[np.repeat(absent, np.diff(matrix.indptr)) if sparse else absent] = 0
        if np.isinf(stored).any():
            raise GibError(f"{self.source} holds infinite values. Replace them, or set them to NaN.")
        gaps = np.isnan(stored)
        if sparse:
            stored[gaps] = 0
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        else:
            absent |= gaps.all(axis=1)
            gaps[absent] = False
            _fill(matrix, gaps | absent[:, None])
        filler = "zeros" if sparse else "the column's median"
        report.tally("filled_cells", gaps.sum(), "gap", f"Filled {{}} in {self.source} with {filler}")
        sentence = f"Filled the features of {{}} missing from {self.source} with {filler}"
        report.tally("filled_nodes", absent.sum(), "node", sentence, ids[absent], warn=absent.mean() > 0.5)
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


def _fill(matrix: np.ndarray, gaps: np.ndarray) -> None:
    for column in np.flatnonzero(gaps.any(axis=0)):
        known = matrix[~gaps[:, column], column]
        middle = (
            np.median(known[:: len(known) // _SAMPLE + 1].astype(np.float64) / 2) * 2 if len(known) else 0
        )
        matrix[gaps[:, column], column] = middle


def feature_columns(table: Table, columns: list[str], options: Options, report: Report) -> list[str]:
    """Those of `columns` that hold numbers about the node itself."""
    if options.feature_columns:
        return table.several(options.feature_columns)
    if table.unit == "node":
        return [column for column in words.matching(columns, words.FEATURES) if is_vector(table, column)]
    other = words.split_columns(columns) + words.matching(
        columns, r"(?:node|new|old|original)?(?:id|index)|unnamed\d+"
    )
    report.tally(
        "id_columns", len(other), "column", f"Left out {{}} of {table.name} with ids or the split", other
    )
    columns = [column for column in columns if column not in other]
    text = {column for column in columns if not (is_vector(table, column) or is_numeric(table, column))}
    sentence = f"Left out {{}} of {table.name} without numbers"
    report.tally("text_columns", len(text), "column", sentence, filter(text.__contains__, columns))
    return [column for column in columns if column not in text]


def from_table(
    table: Table, rows: np.ndarray, key: str | None, columns: list[str], options: Options, report: Report
) -> FeatureRows:
    if not columns:
        raise GibError(
            f"{table.name} has no column of numbers beside the node ids and labels; it has "
            f"{quoted(table.columns, 10)}. Add one, or leave the features out."
        )
    keyed = f", by “{key}”" if key else ""
    report.use(f"Features: {quoted(columns)} of {table.name}{keyed}.", feature_columns=",".join(columns[:20]))
    vectors = {
        column: _vectors(table, column, options, report) for column in columns if is_vector(table, column)
    }
    titles = [column for column in columns if column not in vectors]
    values = read_numbers(table, titles, options.decimal)
    constant = np.array(titles, object)[np.fmin.reduce(values) == np.fmax.reduce(values)]
    report.tally("constant_columns", len(constant), "feature", "Kept {} with only one value", constant)
    titles += [f"{column} {i}" for column, matrix in vectors.items() for i in range(matrix.shape[1])]
    matrix = np.hstack([values, *vectors.values()]) if vectors else values
    one_list = len(columns) == len(vectors) == 1
    names = tuple(titles) if table.headed and not one_list else ()
    return FeatureRows(table.name, matrix, rows, titles, names)


def _vectors(table: Table, column: str, options: Options, report: Report) -> np.ndarray:
    if not holds_indices(table, column, options.feature_lists):
        return stacked(table, column)
    report.note(f"The lists in “{column}” of {table.name} number the features that are 1.")
    vectors = read_vectors(table, column)
    indices = np.concatenate(vectors)
    limits.check_shape(table.name, len(vectors), width := int(indices.max()) + 1)
    matrix = np.zeros((len(vectors), width), np.float32)
    matrix[np.repeat(np.arange(len(vectors)), [len(vector) for vector in vectors]), indices.astype(int)] = 1
    return matrix
