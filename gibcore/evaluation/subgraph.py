"""A readable sample of the edges that lead into one node."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gibcore.evaluation.edges import EdgeValues, smallest

Into = Callable[[int, int], pd.DataFrame | None]  # a node and its ring → its edges, as `EdgeValues.into`


@dataclass(frozen=True)
class Subgraph:
    nodes: pd.DataFrame  # by node number: `hop` from the centre, and the `parent` that it sends to
    edges: pd.DataFrame  # `EdgeValues.at`, with the `hop` of each edge
    available: int  # edges from neighbours into the nodes that were opened up
    into_centre: pd.DataFrame  # all of the edges from the centre's neighbours, sampled or not


def sample(
    centre: int, into: Into, hops: int, fanout: int, seed: int | None = None, further: int = 200
) -> Subgraph:
    """Up to `fanout` edges into each node: those that add most, or else the most probable.

    With a `seed` they are random ones. Beyond the first ring, nodes get fewer, so that those rings have
    about `further` edges in all.
    """
    rng, found = np.random.default_rng(seed or 0), {centre: (0, centre)}
    tables: list[pd.DataFrame] = []
    offered: list[pd.DataFrame] = []
    for hop in range(1, hops + 1):
        frontier = [node for node, (distance, _) in found.items() if distance == hop - 1]
        room = fanout if hop == 1 else max(further // (hops - 1), len(frontier))
        for target in frontier:
            if (edges := into(target, hop)) is None:
                continue
            edges = edges[edges["source"] != target]
            offered.append(edges)
            size = edges.get("contribution", edges["probability"]).abs().to_numpy()
            key = rng.random(len(edges)) if seed is not None or np.isnan(size).any() else -size
            tables.append(edges.iloc[smallest(key, min(fanout, room // len(frontier)))].assign(hop=hop))
            for source in tables[-1]["source"].tolist():
                found.setdefault(source, (hop, target))
    nodes = pd.DataFrame(found.values(), list(found), ["hop", "parent"])
    return Subgraph(nodes, pd.concat(tables), sum(map(len, offered)), offered[0])


def stored_rings(values: EdgeValues, layer: int) -> Into:
    """Rings of a run's stored values: the first in `layer`, and each further one in the layer before."""
    return lambda node, hop: values.into(node, layer - hop + 1) if hop <= layer or not values.layers else None


def above(subgraph: Subgraph, lift: float) -> pd.DataFrame:
    """The edges with at least `lift` times the uniform probability that still lead to the centre."""
    edges = subgraph.edges[~(subgraph.edges["probability"] < lift * subgraph.edges["uniform"])]
    reached = {subgraph.nodes.index[0]}
    while more := set(edges.loc[edges["target"].isin(reached), "source"]) - reached:
        reached |= more
    return edges[edges["target"].isin(reached)]


def undrawn(subgraph: Subgraph, drawn: pd.DataFrame) -> pd.DataFrame:
    """The edges into the centre that are not among those `drawn`."""
    return subgraph.into_centre.drop(drawn.index[drawn["hop"] == 1])


def hop_of(subgraph: Subgraph, source: int, target: int) -> int | None:
    """The ring in which an edge is drawn, if it is."""
    edges = subgraph.edges
    hops = edges.loc[(edges["source"] == source) & (edges["target"] == target), "hop"]
    return int(hops.iloc[0]) if len(hops) else None
