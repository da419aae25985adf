"""Following a prediction back to the label's known members, also through nodes of another type.

A user has no genre, but gets a logit for it from the films around them, and a known film's contribution to
that is exact. What the user sends in the next layer is not linear in that logit, and may rest mostly on the
user's position in the graph. So the films' contributions are never added up to the user's.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gibcore.evaluation import node_types, subgraph
from gibcore.figures import neighbourhood
from gibcore.figures.figure import Figure
from gibcore.graph.graph import Graph

if TYPE_CHECKING:
    from gibcore.results.explanations import Explanation

NEIGHBOURS = 12  # that are followed by default
NO_SUM = (
    "Behind each neighbour that raises the logit stand the known members that change its own logit most. "
    "Their arrows don't add up to its arrow into the centre, which also rests on its position in the graph."
)


def through_other_type(graph: Graph, node: int, label: int) -> bool:
    """Whether most of a node's neighbours are of a type that the label is not about."""
    alike = node_types.may_have(graph, graph.adjacency[[node]].indices, label)
    return bool(2 * alike.sum() < len(alike))


def is_member(why: "Explanation", nodes: np.ndarray) -> np.ndarray:
    """Whether the model saw that `nodes` have the label, when it made this prediction."""
    return why.run.graph.labels[nodes, why.label] & why.run.visible(nodes, why.node)


def behind(why: "Explanation", neighbour: int) -> pd.DataFrame:
    """The edges from known members into a neighbour, with the largest `contribution` to its logit first.

    They have no values if the neighbour relays nothing, as when its own labels were visible.
    """
    edges = why.into(neighbour, 2)
    if edges is None:
        edges = why.run.edge_values.into(neighbour, 1).assign(
            probability=np.nan, variance=np.nan, contribution=np.nan
        )
    sources = edges["source"].to_numpy()
    edges = edges[is_member(why, sources) & (sources != neighbour)]
    return edges.sort_values("contribution", ascending=False, kind="stable")


def rings(why: "Explanation") -> subgraph.Into:
    """The edges to draw. Behind a neighbour of another type, or one that relays nothing, stand members.

    Nothing stands behind one of another type that lowers the logit: members are not the reason for that.
    """
    raising = leading_neighbours(why, len(why.edges)).index

    def into(node: int, hop: int) -> pd.DataFrame | None:
        if hop == 2 and not node_types.may_have(why.run.graph, node, why.label):
            return behind(why, node) if node in raising else None
        edges = why.into(node, hop)
        if edges is not None or hop != 2:
            return edges
        members = behind(why, node)
        return members[~members["source"].isin(why.edges["source"])]

    return into


def leading_neighbours(why: "Explanation", most: int) -> pd.Series:
    """The contributions of the neighbours that raise the logit most, by node number."""
    contribution = why.edges.set_index("source")["contribution"]
    return contribution[contribution > 0].nlargest(most)


def table(why: "Explanation", neighbours: int) -> pd.DataFrame:
    """See `Results.members_behind`. Nodes are given by number."""
    rows = [
        (neighbour, contribution, edge.source, edge.contribution)
        for neighbour, contribution in leading_neighbours(why, neighbours).items()
        for edge in behind(why, neighbour).itertuples()
    ]
    kinds = {"neighbour": int, "neighbour_contribution": float, "member": int, "member_contribution": float}
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)


def figure(why: "Explanation") -> Figure:
    """The neighbours that change the logit most, and the known members behind them."""
    run = why.run
    sample = subgraph.sample(why.node, rings(why), 2, NEIGHBOURS, further=neighbourhood.FURTHER_EDGES)
    nodes = sample.nodes.index.to_numpy()
    facts = pd.DataFrame({"labels_visible": run.visible(nodes, why.node)}, nodes)
    drawn = neighbourhood.figure(run.edge_values, sample, facts, "contribution", why.label)
    return replace(drawn, about=f"{drawn.about}. {NO_SUM}")
