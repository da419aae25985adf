"""Which nodes a label is about. A genre's known members are films, so no user is a candidate for it."""

from functools import lru_cache
from typing import TypeAlias

import numpy as np

from gibcore.graph.graph import Graph

Numbers: TypeAlias = int | slice | np.ndarray
ALL = slice(None)


def may_have(graph: Graph, nodes: Numbers = ALL, labels: Numbers = ALL) -> np.ndarray:
    """(nodes, labels) bool: whether the node has the type of one of the label's known members.

    A single node or label takes no axis. In a graph without types, any node may have any label.
    """
    codes, by_type = _labels_by_type(graph)
    return by_type[:, labels][codes[nodes]]


def labelled_types(graph: Graph) -> np.ndarray:
    """(N,) bool: the nodes that may have any label at all."""
    codes, by_type = _labels_by_type(graph)
    return np.any(by_type, axis=1).take(codes)


def names(graph: Graph, nodes: np.ndarray) -> str:
    """The types of `nodes`, as in "drug or disease"."""
    assert graph.node_types is not None
    return " or ".join(map(str, graph.node_types[nodes].remove_unused_categories().categories))


@lru_cache(maxsize=4)
def _labels_by_type(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """(N,) the number of each node's type, and (types, C) whether that type may have the label."""
    if graph.node_types is None:
        return np.zeros(graph.num_nodes, np.int8), np.ones((1, graph.num_labels), bool)
    types, codes = np.unique(graph.node_types.codes, return_inverse=True)
    by_type = np.stack([graph.labels[codes == code].any(axis=0) for code in range(len(types))])
    # A label without members is taken to be about the same nodes as the other labels.
    by_type[np.ix_(by_type.any(axis=1), ~by_type.any(axis=0))] = True
    return codes, by_type
