"""Folds of nodes. A node is predicted with the labels of its own fold hidden."""

import numpy as np

from gibcore.graph.graph import Graph

FINAL_FOLDS = 10
FEWER_FOLDS = 6  # each fold's inputs are stored, so large graphs get fewer
_LARGE = 4_000_000  # nodes × labels
_ROUNDS = 12


def separated_folds(graph: Graph, members: np.ndarray, folds: int) -> np.ndarray:
    """(N,) a fold for each of the `members`, and `folds` for the other nodes. No label is read.

    Neighbours are kept in different folds as far as may be, so that a node sees its neighbours' labels.
    """
    rng, nodes = np.random.default_rng(0), np.flatnonzero(members)
    fold = np.full(graph.num_nodes, folds)
    fold[nodes] = rng.permutation(len(nodes)) % folds
    if len(nodes) < 20 * folds:  # moving nodes could empty a fold
        return fold
    for turn in range(2 * _ROUNDS):
        moving = nodes[turn % _ROUNDS :: _ROUNDS]  # a few at a time, or neighbours would move together
        row, neighbour = graph.adjacency[moving].nonzero()
        clashes = np.bincount(
            row * np.int64(folds + 1) + fold[neighbour], minlength=len(moving) * (folds + 1)
        )
        fold[moving] = (clashes.reshape(-1, folds + 1)[:, :folds] + rng.random((len(moving), folds))).argmin(
            1
        )
    return fold


def final_folds(graph: Graph) -> tuple[np.ndarray, int]:
    """Folds of all nodes with known labels, and how many there are. They are the same for every seed."""
    folds = FINAL_FOLDS if graph.labels.size <= _LARGE else FEWER_FOLDS
    folds = max(1, min(folds, int(graph.known.sum())))
    return separated_folds(graph, graph.known, folds), folds
