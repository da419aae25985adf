"""The columns that describe a node: its features, and its position in the graph."""

import torch
from torch import Tensor

from gibcore.features import spectral
from gibcore.features.cache import cached
from gibcore.features.scaling import ColumnScaler, on_device
from gibcore.graph.graph import Graph
from gibcore.ops.sparse import Sparse

RANDOM_FEATURES = 300  # what the MLGIB paper gives a graph that has none


def features(graph: Graph, scaled: bool, device: torch.device) -> Tensor | Sparse | None:
    """(N, F) the graph's features, as given or on a common scale."""
    x = graph.features
    if x is None:
        return None
    return on_device(ColumnScaler.fit(x).transform(x) if scaled else x, device)


def random_features(graph: Graph, device: torch.device) -> Tensor:
    return spectral.fixed_noise(graph.num_nodes, RANDOM_FEATURES, device)


def positions(graph: Graph, adjacency: Sparse) -> Tensor:
    """(N, R) positional encodings. Other runs on the graph share them, so they must not be changed."""
    rank = spectral.rank_for(graph)
    return cached(graph, "spectrum", adjacency.values, lambda: spectral.positional_encodings(adjacency, rank))
