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
    for first in [start] if start is not None else walk.starts():
        if walk.room and walk.wanted[first]:
            walk.spread(first)
        if members is None:
            break
    return np.array(walk.taken, int)


def edges_among(graph: Graph, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions in `graph.incoming` of the edges that join two of `nodes`, and their targets."""
    positions, targets = graph.edges_into(nodes)
    inside = np.isin(graph.incoming[1][positions], nodes)
    return positions[inside], targets[inside]


class _Walk:
    def __init__(self, graph: Graph, size: int, rng: np.random.Generator, members: np.ndarray | None) -> None:
        self.graph, self.room, self.rng = graph, size, rng
        self.taken: list[int] = []
        self.wanted = np.full(graph.num_nodes, members is None)  # the members that have not been taken
        if members is not None:
            self.wanted[members] = True
        self.outside = ~self.wanted  # the other nodes that have not been taken

    def starts(self) -> np.ndarray:
        """Enough members to fill the sample. Hubs tend to come first, since few lie in small pieces."""
        members = np.flatnonzero(self.wanted)
        weight = self.graph.degree[members] + 1e-6
        return self.rng.choice(members, min(self.room, len(members)), replace=False, p=weight / weight.sum())

    def spread(self, first: int) -> None:
        """Take all that can be reached from `first`, for as long as there is room."""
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
                open_ends.append(self._take(self.rng.choice(options)))
            else:
                dead_ends.append(open_ends.pop(turn))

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
        self.taken.append(int(node))
        self.room -= 1
        return int(node)
