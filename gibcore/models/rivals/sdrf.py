"""SDRF (Topping et al., 2022) supports the edge of lowest balanced Forman curvature, and cuts the highest."""

from typing import Any

import numpy as np

from gibcore.features.reliability import shared_neighbours
from gibcore.graph.graph import Graph, edge_keys
from gibcore.models.rivals.rewiring import RewiredGCN, edited, lowest_first, neighbours
from gibcore.models.rivals.settings import SDRFSettings


class SDRF(RewiredGCN):
    settings: SDRFSettings

    def rewire(self, graph: Graph, rng: np.random.Generator) -> Graph:
        return sdrf(graph, self.settings.rounds, self.settings.greed, self.settings.cut_above, rng)


def sdrf(graph: Graph, rounds: int, greed: float, cut_above: float, rng: np.random.Generator) -> Graph:
    state = Curvatures(graph)
    for _ in range(rounds):
        if (low := state.lowest()) is not None:
            pairs, gain = supports(state.graph, *state.graph.edges[low])
            u, v = pairs[np.argmax(greed * gain + rng.gumbel(size=len(gain)))]  # a draw from the softmax
            state.move_to(edited(state.graph, [(u, v)]), u, v)
        if (high := state.highest(cut_above)) is not None:
            state.move_to(edited(state.graph, removed=[high]), *state.graph.edges[high])
        if low is None and high is None:
            break
    return state.graph


def forman(du: Any, dv: Any, triangles: Any, corners: Any, busiest: Any) -> Any:
    """`corners` neighbours lie on 4-cycles without a diagonal, and the `busiest` on that many of them."""
    least, most = np.minimum(du, dv), np.maximum(du, dv)
    cycles = triangles * (2 / most + 1 / least) + corners / (np.maximum(busiest, 1) * most)
    return np.where(least > 1, 2 / du + 2 / dv - 2 + cycles, 0.0)


def curvature(graph: Graph, u: int, v: int) -> float:
    left, _, squares = _squares(graph, u, v)
    uses, (du, dv) = np.concatenate([squares.sum(axis=1), squares.sum(axis=0)]), graph.degree[[u, v]]
    return float(forman(du, dv, du - 1 - len(left), np.count_nonzero(uses), uses.max(initial=0)))


def supports(graph: Graph, u: int, v: int) -> tuple[np.ndarray, np.ndarray]:
    """The new edges that would put u–v on a triangle or a 4-cycle, and the curvature that each gives it."""
    left, right, squares = _squares(graph, u, v)
    (du, dv), rows, columns = graph.degree[[u, v]], squares.sum(axis=1), squares.sum(axis=0)
    triangles, uses = du - 1 - len(left), np.concatenate([rows, columns])
    i, j = np.nonzero(~squares)
    corners = np.count_nonzero(uses) + (rows[i] == 0) + (columns[j] == 0)
    busiest = np.maximum(np.maximum(rows[i], columns[j]) + 1, uses.max(initial=0))
    pairs, after = [np.column_stack([left[i], right[j]])], [forman(du, dv, triangles, corners, busiest)]
    for end, far, links, degrees in ((u, right, squares, (du + 1, dv)), (v, left, squares.T, (du, dv + 1))):
        # A far neighbour that `end` gains is shared from then on, and its 4-cycles have a diagonal.
        near, own = links.sum(axis=1)[:, None] - links, links.sum(axis=0)
        corners = np.count_nonzero(near, axis=0) + np.count_nonzero(own) - (own > 0)
        second, first = np.sort(np.r_[0, 0, own])[-2:]
        busiest = np.maximum(near.max(axis=0, initial=0), np.where(own == first, second, first))
        pairs.append(np.column_stack([np.full(len(far), end), far]))
        after.append(forman(*degrees, triangles + 1, corners, busiest))
    return np.concatenate(pairs), np.concatenate(after)


class Curvatures:
    """Triangles bound every edge's curvature. 4-cycles are counted when needed, and kept while they hold."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.triangles = graph, shared_neighbours(graph, graph.edges)
        self.known = np.full(len(graph.edges), np.nan)

    def of(self, edge: int) -> float:
        if np.isnan(self.known[edge]):
            self.known[edge] = curvature(self.graph, *self.graph.edges[edge])
        return self.known[edge]

    def lowest(self) -> int | None:
        """The edge of lowest curvature, if that is negative."""
        du, dv = self.graph.degree[self.graph.edges.T]
        least = np.fmax(self.known, forman(du, dv, self.triangles, 0, 0))
        return next((edge for _, edge in lowest_first(least, self.of, below=0)), None)

    def highest(self, above: float) -> int | None:
        du, dv = self.graph.degree[self.graph.edges.T]
        most = np.fmin(self.known, forman(du, dv, self.triangles, du + dv - 2 - 2 * self.triangles, 1))
        return next((edge for _, edge in lowest_first(-most, lambda e: -self.of(e), below=-above)), None)

    def move_to(self, graph: Graph, u: int, v: int) -> None:
        """`graph` differs from the present one in the edge u–v."""
        old, new = (edge_keys(each.edges, graph.num_nodes) for each in (self.graph, graph))
        rows = np.searchsorted(old, new).clip(max=len(old) - 1)
        self.graph, self.triangles, self.known = graph, self.triangles[rows], self.known[rows]
        touching = np.isin(graph.edges, (u, v)).any(axis=1)
        self.triangles[touching] = shared_neighbours(graph, graph.edges[touching])
        by_u, by_v = (np.isin(graph.edges, neighbours(graph, end)) for end in (u, v))
        self.known[touching | (by_u & by_v[:, ::-1]).any(axis=1)] = np.nan


def _squares(graph: Graph, u: int, v: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The neighbours of u alone, those of v alone, and which of the first are joined to which others."""
    at_u, at_v = (np.append(neighbours(graph, end), end) for end in (u, v))
    left, right = np.setdiff1d(at_u, at_v), np.setdiff1d(at_v, at_u)
    return left, right, graph.adjacency[left][:, right].toarray() > 0
