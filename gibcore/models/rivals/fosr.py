"""FoSR (Karhadkar, Banerjee and Montúfar, 2023) adds the edges that widen the spectral gap most."""

import numpy as np

from gibcore.graph.graph import Graph
from gibcore.models.rivals.rewiring import RewiredGCN, edited, neighbours
from gibcore.models.rivals.settings import FoSRSettings

FIRST_STEPS = 50  # of power iteration; one more follows each new edge


class FoSR(RewiredGCN):
    settings: FoSRSettings

    def rewire(self, graph: Graph, rng: np.random.Generator) -> Graph:
        return fosr(graph, self.settings.rounds, rng)


def fosr(graph: Graph, rounds: int, rng: np.random.Generator) -> Graph:
    """To first order, the edge u–v moves the second eigenvalue by 2 x_u x_v / √((1 + d_u)(1 + d_v))."""
    x = second_eigenvector(graph, rng.standard_normal(graph.num_nodes), FIRST_STEPS)
    for _ in range(rounds):
        if (pair := most_opposed(graph, x / np.sqrt(1 + graph.degree))) is None:
            break
        graph = edited(graph, [pair])
        x = second_eigenvector(graph, x, 1)
    return graph


def second_eigenvector(graph: Graph, x: np.ndarray, steps: int) -> np.ndarray:
    """Power iteration on I + D^-½ A D^-½, whose eigenvalues are not negative, with the first one left out."""
    root = np.sqrt(graph.degree)
    scale = 1 / root.clip(min=1)
    for _ in range(steps):
        x = x + scale * (graph.adjacency @ (scale * x))
        x -= root * (x @ root) / max(root @ root, 1)
        x /= max(np.linalg.norm(x), 1e-30)
    return x


def most_opposed(graph: Graph, y: np.ndarray) -> tuple[int, int] | None:
    """The two nodes without an edge whose y_u · y_v is most negative."""
    best, pair, least = 0.0, None, y.min()
    for u in np.argsort(-y, kind="stable"):
        if y[u] <= 0 or y[u] * least >= best:
            break
        products = y[u] * y
        products[neighbours(graph, u)] = 0
        if products[v := products.argmin()] < best:
            best, pair = products[v], (int(u), int(v))
    return pair
