"""BORF (Nguyen et al., 2023) adds edges around those of lowest Ollivier curvature, and cuts the highest.

The curvature of u–v is 1 less the mean hops that it takes to carry u's neighbours onto v's.
"""

from itertools import islice

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog

from gibcore.features.reliability import shared_neighbours
from gibcore.graph.graph import Graph
from gibcore.models.rivals.rewiring import RewiredGCN, edited, lowest_first, neighbours
from gibcore.models.rivals.settings import BORFSettings

FARTHEST = 3  # hops between a neighbour of u and one of v
ROWS = 1024  # of the table of hops that are filled at a time


class BORF(RewiredGCN):
    settings: BORFSettings

    def rewire(self, graph: Graph, rng: np.random.Generator) -> Graph:
        for _ in range(self.settings.rounds):
            graph = borf_round(graph, self.settings.additions, self.settings.removals)
        return graph


def borf_round(graph: Graph, additions: int, removals: int) -> Graph:
    """The bounds from triangles are Jost and Liu's (2014). Few edges get past them to a linear program."""
    flow, degrees = Transport(graph), graph.degree[graph.edges.T]
    shares = shared_neighbours(graph, graph.edges) / np.sort(degrees, axis=0)
    least = shares[1] - (1 - (1 / degrees).sum(axis=0) - shares).clip(min=0).sum(axis=0)
    low = lowest_first(least, flow.least_curvature, flow.curvature, below=0)
    high = lowest_first(-shares[1], lambda edge: -flow.curvature(edge), below=0)
    added = [flow.shortcut(edge) for _, edge in islice(low, additions)]
    return edited(graph, added, [edge for _, edge in islice(high, removals)])


class Transport:
    def __init__(self, graph: Graph) -> None:
        self.graph, adjacency = graph, graph.adjacency
        self.hops = np.full((graph.num_nodes, graph.num_nodes), FARTHEST, np.int8)
        for start in range(0, graph.num_nodes, ROWS):
            self.hops[start : start + ROWS][(adjacency[start : start + ROWS] @ adjacency).nonzero()] = 2
        self.hops[adjacency.nonzero()] = 1
        np.fill_diagonal(self.hops, 0)

    def curvature(self, edge: int) -> float:
        return 1 - self._work(edge)[2].sum()

    def shortcut(self, edge: int) -> tuple[int, int]:
        """The two nodes without an edge between which the best plan does the most work."""
        senders, receivers, work = self._work(edge)
        i, j = np.unravel_index((work * (self.hops[np.ix_(senders, receivers)] > 1)).argmax(), work.shape)
        return senders[i], receivers[j]

    def least_curvature(self, edge: int) -> float:
        """From a quick plan: each sender offers its mass to all within one hop, then to all within two."""
        senders, receivers, supply, demand = self._masses(edge)
        hops, cost = self.hops[senders][:, receivers], FARTHEST * supply.sum()
        for reach in range(1, FARTHEST):
            near = (hops <= reach).astype(float)
            offer = supply / (near @ demand + 1e-12)
            taken = demand / np.maximum(offer @ near, 1)
            sent = offer * (near @ taken)
            supply, demand = supply - sent, demand - taken * (offer @ near)
            cost -= (FARTHEST - reach) * sent.sum()
        return 1 - cost

    def _masses(self, edge: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Who sends and who receives, and how much. In a best plan, mass that both ends share stays put."""
        u, v = self.graph.edges[edge]
        left, right = neighbours(self.graph, u), neighbours(self.graph, v)
        supply = 1 / len(left) - (self.hops[v, left] == 1) / len(right)
        demand = 1 / len(right) - (self.hops[u, right] == 1) / len(left)
        return left[supply > 0], right[demand > 0], supply[supply > 0], demand[demand > 0]

    def _work(self, edge: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Senders, receivers, and the mass times hops between them under the best plan."""
        senders, receivers, supply, demand = self._masses(edge)
        hops = self.hops[np.ix_(senders, receivers)]
        pairs = np.arange(hops.size)
        ends = np.concatenate([pairs // len(receivers), len(senders) + pairs % len(receivers)])
        totals = sp.csr_array((np.ones(len(ends)), (ends, np.tile(pairs, 2))))
        plan = linprog(hops.ravel(), A_eq=totals, b_eq=np.concatenate([supply, demand])).x
        return senders, receivers, plan.reshape(hops.shape) * hops
