"""What the rewiring methods share: a GCN on changed edges, and a search that spares most exact values."""

import heapq
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd

from gibcore.features.edges import weighted_edges
from gibcore.graph.graph import Graph, canonical_edges, edge_keys
from gibcore.models.baselines.tasks import GCN
from gibcore.ops.blocks import Block

TIE = 1e-6  # values this close count as equal
Ranked = Iterator[tuple[float, int]]  # values with their positions, lowest first


class RewiredGCN(GCN):
    """Rewiring reads no weights. An edge that stays keeps its own, and a new one gets the typical one."""

    @abstractmethod
    def rewire(self, graph: Graph, rng: np.random.Generator) -> Graph: ...

    def edges(self, graph: Block) -> Block:
        old, nodes = self.problem.graph, self.problem.graph.num_nodes
        new = self.rewire(Graph.build(old.node_ids, old.edges), np.random.default_rng([self.problem.seed, 2]))
        weight = pd.Series(self.trust.transform(old), edge_keys(old.edges, nodes))
        weight = weight.reindex(edge_keys(new.edges, nodes), fill_value=1.0)
        return super().edges(weighted_edges(new, weight.to_numpy(), self.problem.device))


def edited(graph: Graph, added: Iterable[tuple[int, int]] = (), removed: Iterable[int] = ()) -> Graph:
    """With the `added` pairs of nodes, and without the `removed` rows of its edges."""
    pairs = [np.delete(graph.edges, list(removed), axis=0), np.array(list(added), int).reshape(-1, 2)]
    edges = canonical_edges(np.concatenate(pairs), graph.num_nodes)
    return Graph(graph.node_ids, edges, None, graph.labels, graph.labelled, graph.label_names)


def neighbours(graph: Graph, node: int) -> np.ndarray:
    adjacency = graph.adjacency
    return adjacency.indices[adjacency.indptr[node] : adjacency.indptr[node + 1]]


def lowest_first(bounds: np.ndarray, *tighter: Callable[[int], float], below: float) -> Ranked:
    """The positions whose value is under `below`, in rising order.

    `bounds` and each of `tighter` give a lower bound on the next, and the last gives the value. Each is
    called only for positions that could come next.
    """
    order = np.flatnonzero(bounds < below - TIE)
    order = order[np.argsort(bounds[order], kind="stable")]
    ranked: Ranked = zip(bounds[order], order, strict=True)
    for value in tighter:
        ranked = _resorted(ranked, value, below)
    return ranked


def _resorted(ranked: Ranked, value: Callable[[int], float], below: float) -> Ranked:
    waiting: list[tuple[float, int]] = []
    for bound, position in ranked:
        while waiting and waiting[0][0] <= bound + TIE:
            yield heapq.heappop(waiting)
        if (found := value(position)) < below - TIE:
            heapq.heappush(waiting, (found, position))
    yield from sorted(waiting)
