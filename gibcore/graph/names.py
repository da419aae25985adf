"""What people call nodes, labels and features. Names are no part of a graph's content, so they can change."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from gibcore.graph.columns import Column

COLUMNS = ("name", "aliases", "description")


@dataclass(frozen=True, eq=False)
class Names:
    nodes: pd.DataFrame | None = None  # a row for each node: name, aliases (joined by |), description; or ""
    labels: Mapping[str, str] = field(default_factory=dict)  # each label's description, where it has one
    features: tuple[str, ...] = ()  # one for each column, or none
    columns: tuple[Column, ...] = ()  # those of the user's table that the features were made from, in order
    # A row for each node: what the features alone do not give back, such as text, gaps and unticked columns.
    table: pd.DataFrame | None = None

    def with_columns(self, columns: Iterable[Column], table: pd.DataFrame | None = None) -> "Names":
        columns = tuple(columns)
        features = tuple(name for column in columns for name in column.feature_names)
        return replace(self, features=features, columns=columns, table=table)

    def column(self, title: str) -> pd.Series:
        """The filled cells of one of `COLUMNS`, indexed by node."""
        cells = pd.Series([] if self.nodes is None else self.nodes[title].array, dtype="str")
        return cells[cells != ""]

    @cached_property
    def aliases(self) -> pd.Series:
        """One alias a row, indexed by node."""
        return self.column("aliases").str.split("|", regex=False).explode().astype("str")
