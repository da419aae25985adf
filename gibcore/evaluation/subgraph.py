"""A readable sample of the edges that lead into one node."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gibcore.evaluation.edges import EdgeValues, smallest

MOST_EDGES = 250


@dataclass(frozen=True)
class Subgraph:
    nodes: pd.DataFrame  # by node number: `hop` from the centre, and the `parent` that first heard it
    edges: pd.DataFrame  # `EdgeValues.at`, with the `hop` of each edge
    available: int  # edges from neighbours into the nodes that were opened up


def sample(
    values: EdgeValues, centre: int, layer: int, hops: int, fanout: int, seed: int | None = None
) -> Subgraph:
    """Up to `fanout` edges into each node: the most probable, or random ones if a `seed` is given.

    Further out, nodes get fewer, so that the whole has at most `MOST_EDGES`.
    """
    graph, rng = values.graph, np.random.default_rng(seed or 0)
    found = {centre: (0, centre)}
    chosen: dict[int, int] = {}
    available = 0
    for hop in range(1, hops + 1):
        frontier = [node for node, (distance, _) in found.items() if distance == hop - 1]
        room = (MOST_EDGES - len(chosen)) // (1 if hop == hops else 3)
        for target in frontier:
            positions, _ = graph.edges_into(np.array([target]))
            available += len(positions)
            if seed is None and values.probability is not None:
                key = -values.probability[layer - 1, positions]
            else:
                key = rng.random(len(positions))
            for position in positions[smallest(key, min(fanout, room // len(frontier)))].tolist():
                chosen[position] = hop
                found.setdefault(int(graph.incoming[1][position]), (hop, target))
    edges = values.at(np.array(list(chosen), int), layer).assign(hop=np.array(list(chosen.values()), int))
    return Subgraph(pd.DataFrame(found.values(), list(found), ["hop", "parent"]), edges, available)


def above(subgraph: Subgraph, lift: float) -> pd.DataFrame:
    """The edges with at least `lift` times the uniform probability that still lead to the centre."""
    edges = subgraph.edges[~(subgraph.edges["probability"] < lift * subgraph.edges["uniform"])]
    reached = {subgraph.nodes.index[0]}
    while more := set(edges.loc[edges["target"].isin(reached), "source"]) - reached:
        reached |= more
    return edges[edges["target"].isin(reached)]


def radial_layout(subgraph: Subgraph) -> pd.DataFrame:
    """`x` and `y`: a ring for each hop, with each node's own sources in a wedge behind it."""
    nodes = subgraph.nodes
    children = nodes.iloc[1:].groupby("parent").groups
    slots: dict[int, float] = {}
    leaves = 0

    def place(node: int) -> float:
        nonlocal leaves
        below = [place(child) for child in children.get(node, ())]
        slots[node] = (below[0] + below[-1]) / 2 if below else leaves
        leaves += not below
        return slots[node]

    place(nodes.index[0])
    angle = 2 * np.pi * pd.Series(slots)[nodes.index] / leaves
    return pd.DataFrame({"x": nodes["hop"] * np.sin(angle), "y": -nodes["hop"] * np.cos(angle)})
