"""A node's values in the columns of the user's table, for people to read."""

from collections import Counter
from collections.abc import Iterable
from numbers import Real

import pandas as pd

from gibcore.graph.graph import Graph

MISSING = "no value"


def of_node(graph: Graph, node: int, columns: Iterable[str]) -> list[str]:
    """A column that holds a whole vector has no short text, and gets an empty one."""
    table, sources = graph.names.table, graph.feature_sources
    widths = Counter(sources)

    def text(column: str) -> str:
        if table is not None and column in table:
            return _as_text(table[column].iloc[node])
        if graph.featureless is not None and graph.featureless[node]:
            return MISSING
        if graph.features is None or widths[column] != 1:
            return ""
        return _as_text(graph.features[node, sources.index(column)])

    return [text(column) for column in columns]


def _as_text(value: object) -> str:
    if pd.isna(value):
        return MISSING
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, Real) and not isinstance(value, bool):
        return f"{float(value):.0f}" if 1e4 <= abs(float(value)) < 1e15 else f"{float(value):.4g}"
    return str(value)
