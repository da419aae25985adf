"""The columns of a user's table, and which features each became."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

import numpy as np
import pandas as pd

Values: TypeAlias = pd.Series | np.ndarray  # a column with a row for each node; a matrix if it holds vectors


class Kind(StrEnum):
    NUMBER = "number"
    BOOLEAN = "Boolean"
    DATE = "date"
    VECTOR = "vector"
    CATEGORY = "category"
    TAGS = "tags"
    TEXT = "text"


COUNTED = (Kind.CATEGORY, Kind.TAGS, Kind.TEXT)  # a feature says whether a node has a term; the rest measure


@dataclass(frozen=True)
class Column:
    """All that is needed to encode the same column of another table."""

    name: str
    kind: Kind
    terms: tuple[str, ...] = ("",)  # for each feature: its category, word, or part of a date; "" is the value
    fitted: tuple[float, ...] = ()  # for each feature: a measure's median, or a word's idf

    @classmethod
    def of_vectors(cls, name: str, width: int) -> "Column":
        return cls(name, Kind.VECTOR, tuple(map(str, range(width))))

    @property
    def feature_names(self) -> list[str]:
        joint = {Kind.CATEGORY: " = ", Kind.VECTOR: " "}.get(self.kind, ": ")
        return [f"{self.name}{joint}{term}" if term else self.name for term in self.terms]
