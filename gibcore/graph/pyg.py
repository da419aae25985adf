"""A graph as PyG's `Data`, in the form that the importer reads back."""

import numpy as np
import scipy.sparse as sp
import torch
from torch_geometric.data import Data

from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part, make_split

UNLABELLED = -1


def as_data(graph: Graph, seed: int) -> Data:
    split, arrays = make_split(graph, seed), _edges(graph)
    arrays |= {f"{part.name.lower()}_mask": split == part for part in (Part.TRAIN, Part.VAL, Part.TEST)}
    if (x := graph.features) is not None:
        arrays["x"] = x.toarray() if isinstance(x, sp.csr_array) else x.copy()
    if graph.single_label:
        arrays["y"] = np.where(graph.labelled, graph.labels.argmax(axis=1), UNLABELLED)
    elif graph.num_labels:
        arrays["y"] = np.where(graph.labelled[:, None], graph.labels, np.float32(UNLABELLED))
    if graph.node_types is not None:
        arrays["node_type"] = graph.node_types.codes.astype(np.int64)
    tensors = {name: torch.from_numpy(np.ascontiguousarray(array)) for name, array in arrays.items()}
    return Data(**tensors, num_nodes=graph.num_nodes)


def _edges(graph: Graph) -> dict[str, np.ndarray]:
    """A column for each arrow in each network that has it, sorted by source and then by target."""
    given = graph.edge_attributes
    weights = np.column_stack([*given.networks.values()] or [np.ones(len(graph.edges))])
    arrows = np.ones((len(graph.edges), 2), bool) if given.direction is None else given.direction
    edge, end, network = (arrows[:, :, None] & (weights != 0)[:, None, :]).nonzero()
    index = graph.edges[edge, [end, 1 - end]].astype(np.int64)
    order = np.lexsort(index[::-1])
    edge, network = edge[order], network[order]
    arrays = {"edge_index": index[:, order]}
    if given.networks:
        arrays["edge_weight"] = weights[edge, network]
    if len(given.networks) > 1:
        arrays["edge_type"] = network
    if given.values:
        arrays["edge_attr"] = np.column_stack([*given.values.values()])[edge]
    return arrays
