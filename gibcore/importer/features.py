"""Node features, with every gap filled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.graph.graph import Features
from gibcore.importer import cells, limits
from gibcore.importer.numbers import is_numeric, read_numbers
from gibcore.importer.options import Options
from gibcore.importer.report import Report, quoted
from gibcore.importer.table import Table


@dataclass(frozen=True)
class FeatureRows:
    source: str
    values: Features  # NaN in the gaps
    rows: np.ndarray  # the node of each row, or -1

    def complete(self, place: np.ndarray, ids: pd.Index, report: Report) -> Features:
        """A row for every node, with node i in row `place[i]`. `ids` are in that final order."""
        sparse = sp.issparse(self.values)
        limits.check_shape(self.source, len(place), self.values.shape[1], dense=not sparse)
        given = np.flatnonzero(self.rows >= 0)
        row_of = np.full(len(place), -1)
        row_of[place[self.rows[given]]] = given
        self._check_repeats(given, row_of[place[self.rows[given]]], ids[place[self.rows[given]]])
        absent = row_of < 0
        with np.errstate(over="ignore"):
            matrix = self.values[row_of].astype(np.float32, copy=False)
        stored = matrix.data if sparse else matrix
        if sparse:
            stored[np.repeat(absent, np.diff(matrix.indptr))] = 0
        else:
            stored[absent] = 0
        if np.isinf(stored).any():
            raise GibError(f"{self.source} holds infinite or huge values. Replace them, or set them to NaN.")
        gaps = np.isnan(stored)
        stored[gaps] = 0
        filler = "zeros" if sparse else "the column's mean"
        report.tally("filled_cells", gaps.sum(), "gap", f"Filled {{}} in {self.source} with {filler}")
        sentence = f"Filled the features of {{}} missing from {self.source} with {filler}"
        report.tally("filled_nodes", absent.sum(), "node", sentence, ids[absent])
        if sparse:
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        else:
            gaps[absent] = True
            means = matrix.sum(axis=0, dtype=np.float64) / np.maximum((~gaps).sum(axis=0), 1)
            np.copyto(matrix, means, casting="same_kind", where=gaps)
        return matrix

    def _check_repeats(self, rows: np.ndarray, used: np.ndarray, ids: pd.Index) -> None:
        again = np.flatnonzero(rows != used)
        first, second = (self.values[these[again]] for these in (rows, used))
        if sp.issparse(first):
            differs = (first != second).sum(axis=1) > 0
        else:
            differs = ~np.isclose(first, second, rtol=0, atol=0, equal_nan=True).all(axis=1)
        if differs.any():
            raise GibError(
                f"{self.source} has differing rows for {quoted(ids[again[differs]].unique())}. Keep one row "
                "for each node."
            )


def vector_columns(table: Table, columns: list[str]) -> list[str]:
    """The columns whose cells are lists of numbers, as embeddings are in Parquet and NetworkX."""
    filled = {c: table.frame[c].dropna() for c in columns if table.frame[c].dtype == object}
    first = {column: values.iloc[0] for column, values in filled.items() if len(values)}
    return [c for c, cell in first.items() if cells.is_list(cell) and np.asarray(cell).dtype.kind in "biuf"]


def from_table(
    table: Table, rows: np.ndarray, columns: list[str], options: Options, report: Report
) -> FeatureRows:
    if options.feature_columns:
        columns = table.several(options.feature_columns)
    vectors = vector_columns(table, columns)
    numeric = [c for c in columns if c not in vectors and (options.feature_columns or is_numeric(table, c))]
    if not numeric and not vectors:
        raise GibError(
            f"{table.name} has no column of numbers beside the node ids; it has {quoted(table.columns, 10)}. "
            "Add one, or leave the features out."
        )
    used = {*numeric, *vectors}
    unused = [column for column in columns if column not in used]
    sentence = f"Left out {{}} of {table.name} without numbers"
    report.tally("text_columns", len(unused), "column", sentence, unused)
    report.note(f"The features are these columns of {table.name}: {quoted(numeric + vectors)}.")
    values = read_numbers(table, numeric, options.decimal, np.float32)
    constant = np.array(numeric, object)[np.fmin.reduce(values) == np.fmax.reduce(values)]
    report.tally("constant_columns", len(constant), "feature", "Kept {} with only one value", constant)
    if vectors:
        values = np.hstack([values, *(_stacked(table, column) for column in vectors)])
    return FeatureRows(table.name, values, rows)


def _stacked(table: Table, column: str) -> np.ndarray:
    vectors = table.frame[column]
    given = vectors.notna().to_numpy()
    matrix = np.full((len(vectors), np.size(vectors[given].iloc[0])), np.nan, np.float32)
    for row in np.flatnonzero(given):
        try:
            matrix[row] = np.reshape(vectors.iloc[row], matrix.shape[1])
        except (ValueError, TypeError) as error:
            problem = f"which is not a list of {matrix.shape[1]} numbers like the first. Correct it."
            raise table.bad_cell(np.arange(len(given)) == row, column, problem) from error
    return matrix
