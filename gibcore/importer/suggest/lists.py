"""Whether lists of numbers hold a node's feature values, or the indices of its features that are 1."""

from dataclasses import replace

import numpy as np

from gibcore.importer.read.numbers import read_vectors
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question


def holds_indices(table: Table, column: str, meaning: str | None) -> bool:
    """Lists of whole numbers in three or more lengths do, as words would. JSON's are doubtful in fewer."""
    if meaning == "values":
        return False
    first = read_vectors(replace(table, frame=table.frame.head(200)), column)
    if not meaning and table.unit != "entry" and len(_lengths(first)) < 3:
        return False
    vectors = read_vectors(table, column)
    numbers = np.concatenate(vectors)
    if not len(numbers) or not ((numbers >= 0) & (numbers % 1 == 0)).all():
        return False
    if meaning or len(lengths := _lengths(vectors)) >= 3:
        return True
    if numbers.max() >= max(lengths) and all(len(set(vector)) == len(vector) for vector in vectors):
        raise Question(
            f"The lists in {table.name} may hold values, or the indices of the features that are 1.",
            "Set feature_lists to values or indices.",
            {choice.capitalize(): {"feature_lists": choice} for choice in ("values", "indices")},
        )
    return False


def _lengths(vectors: list[np.ndarray]) -> set[int]:
    return {len(vector) for vector in vectors} - {0}
