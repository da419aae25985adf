"""Whether lists of numbers hold a node's feature values, or the indices of its features that are 1."""

import numpy as np

from gibcore.importer import limits
from gibcore.importer.read.numbers import is_vector, read_vectors
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question


def settle_lists(table: Table, columns: list[str], meaning: str | None) -> None:
    """Turn lists of indices into lists of 0 and 1. Those in three or more lengths need no deciding."""
    if meaning == "values" or (meaning is None and table.unit != "entry"):
        return
    for column in (column for column in columns if is_vector(table, column)):
        vectors = read_vectors(table, column)
        numbers = np.concatenate(vectors)
        if not len(numbers) or not ((numbers >= 0) & (numbers % 1 == 0)).all():
            continue
        width, lengths = int(numbers.max()) + 1, {len(vector) for vector in vectors} - {0}
        if meaning:
            limits.check_shape(table.name, len(vectors), width)
            table.frame[column] = [np.isin(np.arange(width), vector) * np.int8(1) for vector in vectors]
        elif len(lengths) < 3 and width > max(lengths) and all(len(set(v)) == len(v) for v in vectors):
            raise Question(
                f"The lists in {table.name} may hold values, or the indices of the features that are 1.",
                "Set feature_lists to values or indices.",
                {choice.capitalize(): {"feature_lists": choice} for choice in ("values", "indices")},
            )
