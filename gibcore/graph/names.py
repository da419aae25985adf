"""What people call nodes and labels. Names are no part of a graph's content, so they can be added later."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True, eq=False)
class Names:
    nodes: pd.DataFrame | None = None  # a row for each node: name, aliases (joined by |), description; or ""
    labels: Mapping[str, str] = field(default_factory=dict)  # each label's description, where it has one
