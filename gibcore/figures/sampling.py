"""Samples a connected piece of a graph. Only the edges of the nodes that it looks at are read."""

import numpy as np

from gibcore.graph.graph import Graph

TURN_BACK = 0.6  # the chance that a step starts from an earlier node, which keeps the piece compact
BRIDGED = 3  # the most members that one node from outside brings in
BRIDGES_TRIED = 30  # of a member's neighbours


def sample_nodes(
    graph: Graph, size: int, seed: int, start: int | None = None, members: np.ndarray | None = None
) -> np.ndarray:
    """Up to `size` nodes, as a random walk reaches them from `start`, or from a random node with edges.

    With `members`, the walk keeps to those. Where no edge leads to another member, it takes in a node from
    outside that does. Where there is none either, it begins a separate piece.
    """
    walk = _Walk(graph, size, np.random.default_rng(seed), members)
    pieces = []
    for first in [start] if start is not None else walk.starts():
        if walk.room and walk.wanted[first]:
            pieces.append(walk.spread(first))
            if members is None and walk.room:  # it began in a small component, so try another
                walk.room = size
    return np.concatenate(pieces) if members is not None else max(pieces, key=len)


def edges_among(graph: Graph, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions in `graph.incoming` of the edges that join two of `nodes`, and their targets."""
    positions, targets = graph.edges_into(nodes)
    inside = np.isin(graph.incoming[1][positions], nodes)
    return positions[inside], targets[inside]


class _Walk:
    def __init__(self, graph: Graph, size: int, rng: np.random.Generator, members: np.ndarray | None) -> None:
        self.graph, self.room, self.rng = graph, size, rng
        self.piece: list[int] = []
        self.wanted = np.full(graph.num_nodes, members is None)  # the members that have not been taken
        if members is not None:
            self.wanted[members] = True
        self.outside = ~self.wanted  # the other nodes that have not been taken

    def starts(self) -> np.ndarray:
        """Enough members to fill the sample, at random. Those without edges tend to come last."""
        members = np.flatnonzero(self.wanted)
        return self._draw(members, (self.graph.degree[members] > 0) + 1e-9, min(self.room, len(members)))

    def spread(self, first: int) -> np.ndarray:
        """Take all that can be reached from `first`, for as long as there is room. Returns that piece."""
        self.piece = []
        self._take(first)
        open_ends, dead_ends = [first], list[int]()
        while self.room and (open_ends or dead_ends):
            if not open_ends:
                member = dead_ends.pop(self.rng.integers(len(dead_ends)))
                open_ends = self._bridge(member)
                dead_ends += [member] * bool(open_ends)  # it may have another bridge
                continue
            turn = self.rng.integers(len(open_ends)) if self.rng.random() < TURN_BACK else -1
            if len(options := self._neighbours(open_ends[turn], self.wanted)):
                # Hubs are met more often, and would fill every sample with the graph's densest part.
                (step,) = self._draw(options, 1 / self.graph.degree[options], 1)
                open_ends.append(self._take(step))
            else:
                dead_ends.append(open_ends.pop(turn))
        return np.array(self.piece)

    def _draw(self, nodes: np.ndarray, weight: np.ndarray, count: int) -> np.ndarray:
        return self.rng.choice(nodes, count, replace=False, p=weight / weight.sum())

    def _bridge(self, member: int) -> list[int]:
        """Take a neighbour from outside and some members beyond it, if there is one. Returns those."""
        for bridge in self.rng.permutation(self._neighbours(member, self.outside))[:BRIDGES_TRIED]:
            beyond = self.rng.permutation(self._neighbours(bridge, self.wanted))[
                : min(BRIDGED, self.room - 1)
            ]
            if len(beyond):
                self._take(bridge)
                return [self._take(node) for node in beyond]
        return []

    def _neighbours(self, node: int, among: np.ndarray) -> np.ndarray:
        rowptr, source = self.graph.incoming
        neighbours = source[rowptr[node] + 1 : rowptr[node + 1]]
        return neighbours[among[neighbours]]

    def _take(self, node: int) -> int:
        self.wanted[node] = self.outside[node] = False
        self.piece.append(int(node))
        self.room -= 1
        return int(node)
