"""The way from a candidate through a neighbour to the list's members.

Where films link only to users, this is the only way, and a user's name alone would explain nothing.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from gibcore.graph.attributes import EdgeAttributes
from gibcore.graph.graph import Graph
from gibcore.ranking.channels import Prepared

LINES = "A line joins a candidate to the members with which it shares most neighbours."
_NAMED = 2  # members behind a neighbour
_JOINED = 3  # members that a figure joins to each candidate


def members_behind(graph: Graph, prepared: Prepared, members: np.ndarray, parts: pd.DataFrame) -> list[str]:
    """For each row, the members that its `source` links its `node` to, strongest first."""
    links, titles, found = (
        prepared.links[parts["source"].to_numpy()][:, members],
        [*graph.titles[members]],
        [],
    )
    for row, node in enumerate(parts["node"]):
        span = slice(*links.indptr[row : row + 2])
        behind = links.indices[span][np.lexsort((links.indices[span], -links.data[span]))]
        behind = behind[members[behind] != node]
        more = f" and {len(behind) - _NAMED:,} more" * (len(behind) > _NAMED)
        found.append(", ".join(titles[each] for each in behind[:_NAMED]) + more)
    return found


def paths(graph: Graph, prepared: Prepared, members: np.ndarray, parts: pd.DataFrame) -> list[str]:
    """The name of each row's `source`. One of another type than its `node` is followed by its members."""
    crosses = prepared.types[parts["source"]] != prepared.types[parts["node"]]
    rows = zip(
        graph.titles[parts["source"]], members_behind(graph, prepared, members, parts), crosses, strict=True
    )
    return [f"{name} → {behind}" if crossing and behind else name for name, behind, crossing in rows]


def links_only_other_types(prepared: Prepared) -> bool:
    """Whether the nodes that are ranked have edges, but none to each other."""
    rows = prepared.links[prepared.eligible]
    return rows.nnz > 0 and rows[:, prepared.eligible].nnz == 0


def projected(graph: Graph, prepared: Prepared, members: np.ndarray, candidates: np.ndarray) -> Graph:
    """The same nodes, with an edge from each candidate to the members that it reaches best in two steps."""
    shared = (prepared.links[candidates] @ prepared.links[members].T).tocoo()
    ends = np.sort([candidates[shared.row], members[shared.col]], axis=0)
    pairs = pd.DataFrame({"row": shared.row, "low": ends[0], "high": ends[1], "weight": shared.data})
    pairs = pairs.sort_values("weight", ascending=False, kind="stable").groupby("row").head(_JOINED)
    pairs = pairs.sort_values(["low", "high"])
    weights = EdgeAttributes({"shared neighbours": pairs["weight"].to_numpy()})
    return replace(graph, edges=pairs[["low", "high"]].to_numpy(), edge_attributes=weights, noise=None)
