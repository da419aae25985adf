"""Which nodes train, validate and test."""

from enum import IntEnum

import numpy as np
import pandas as pd

from gibcore.graph.graph import Graph


class Part(IntEnum):
    NONE = 0
    TRAIN = 1
    VAL = 2
    TEST = 3


def make_split(
    graph: Graph, seed: int, label_rate: float = 1.0, earlier: pd.Series | None = None
) -> np.ndarray:
    """A `Part` code for each node. Only labelled nodes with an edge or features are in a part.

    `label_rate` keeps that share of the training nodes; validation and test stay the same. Nodes that had a
    part in an `earlier` split, which is indexed by id, keep it, and the others keep any that the graph fixes.
    """
    rng = np.random.default_rng(seed)
    nodes = rng.permutation(np.flatnonzero(graph.known))
    split = np.zeros(graph.num_nodes, np.int8)
    if graph.split is not None:
        split[nodes] = graph.split[nodes]
    elif graph.per_class:
        for members in (nodes[graph.labels[nodes, c]] for c in range(graph.num_labels)):
            _deal(split, members, graph.per_class, graph.per_class)
    else:
        held_out = round(0.2 * len(nodes))
        _deal(split, nodes, len(nodes) - 2 * held_out, held_out)
    if earlier is None or graph.split is None:
        train = nodes[split[nodes] == Part.TRAIN]
        split[train[max(1, round(label_rate * len(train))) :]] = Part.NONE
    if earlier is not None:
        before = earlier.reindex(graph.node_ids, fill_value=-1).to_numpy()
        split = np.where(graph.known & (before >= 0), before, split).astype(np.int8)
    return split


def part_names(split: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """The words for a split: train, val, test, unused (labelled, in no part) or unlabelled."""
    words = np.array(["unused", "train", "val", "test", "unlabelled"], object)
    return words[np.where(labelled, split, 4)]


def _deal(split: np.ndarray, nodes: np.ndarray, train: int, val: int) -> None:
    split[nodes] = Part.TEST
    split[nodes[: train + val]] = Part.VAL
    split[nodes[:train]] = Part.TRAIN
