"""The named attributes of each directed edge that models read."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gibcore.features.cache import cached
from gibcore.features.reliability import reliability, shared_neighbours
from gibcore.graph.graph import Graph
from gibcore.ops.blocks import Block
from gibcore.ops.sparse import row_sum

FAINT = 0.01  # of a typical weight. Weaker edges, such as a useless network's, don't count as structure.
LEAST_TOTAL = 0.1  # so that a node with only faint edges receives next to nothing
HUB_DISCOUNT = 0.25  # a sender's share of an average falls with this power of its degree


def weighted_edges(graph: Graph, weight: np.ndarray, device: torch.device) -> Block:
    """The whole graph with `weight`, which is given for each of `graph.edges` and is 1 on the self edges."""
    return Block.of(graph, device).with_attr(weight=on_edges(graph, weight, 1, device))


def with_structure(graph: Graph, edges: Block) -> Block:
    """With `shared` neighbours, `reliability`, the `reliable` weight and each sender's share of an `average`.

    The last two are 0 on the self edges. On a directed graph, `forward` marks the messages that follow an
    arrow, and `backward` those against one.
    """
    device, strong = edges.source.device, edges.attr["weight"] >= FAINT
    shared, reliable = cached(graph, "structure", strong, lambda: _among_strong(graph, strong))
    attr = {
        "shared": on_edges(graph, shared, 0, device),
        "reliability": on_edges(graph, reliable, 1, device),
    }
    weight = attr["reliable"] = edges.attr["weight"] * attr["reliability"] * edges.from_neighbour
    share = weight * row_sum(edges, weight).clamp(min=LEAST_TOTAL).pow(-HUB_DISCOUNT)[edges.source]
    attr["average"] = share / row_sum(edges, share).clamp(min=LEAST_TOTAL)[edges.target]
    if graph.edge_attributes.direction is not None:
        attr["forward"], attr["backward"] = torch.as_tensor(graph.arrows.T.copy(), device=device).float()
    return edges.with_attr(**attr)


def _among_strong(graph: Graph, directed: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """The shared neighbours and reliability of `graph.edges`, counting only those marked in `directed`."""
    strong = np.zeros(len(graph.edges) + 1, bool)
    strong[graph.edge_rows] = directed.cpu().numpy()
    strong = strong[:-1]  # the last stood for the self edges
    core = graph if strong.all() else replace(graph, edges=graph.edges[strong])
    shared, reliable = np.zeros(len(strong), np.float32), np.ones(len(strong), np.float32)
    shared[strong] = shared_neighbours(core, core.edges)
    reliable[strong] = reliability(core, shared[strong])
    return shared, reliable


def on_edges(graph: Graph, values: np.ndarray, own: float, device: torch.device) -> Tensor:
    """A value for each of `graph.edges` on both of its directions, and `own` on each self edge."""
    return torch.as_tensor(graph.both_ways(values.astype(np.float32), own), device=device)
