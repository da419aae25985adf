"""The inputs of a method that sees no labels: the features, or else a stand-in for them."""

from collections.abc import Mapping

from torch import Tensor

from gibcore.features import spectral
from gibcore.features.nodes import random_features
from gibcore.features.pca import PCA
from gibcore.features.saving import restored, tensors_of
from gibcore.features.scaling import ColumnScaler, on_device
from gibcore.graph.graph import Graph
from gibcore.ops.blocks import Block
from gibcore.ops.sparse import Sparse


def label_free_inputs(
    graph: Graph, edges: Block, rich: bool, kept: Mapping[str, Tensor] | None = None
) -> tuple[Tensor | Sparse, dict[str, Tensor]]:
    """The inputs, and what was fitted to make them. Given as `kept`, that maps other nodes alike."""
    device, rank, weight = edges.source.device, spectral.rank_for(graph), edges.attr["weight"]
    if graph.features is None:
        if not rich:
            return random_features(graph, device), {}
        adjacency = edges.adjacency()
        return spectral.unit_directions(spectral.positional_encodings(adjacency, rank)), {}
    if not rich:
        return on_device(graph.features, device), {}
    scaler = restored(ColumnScaler, kept, device) if kept else ColumnScaler.fit(graph.features)
    x = on_device(scaler.transform(graph.features), device)
    pca = (
        restored(PCA, kept, device)
        if kept
        else PCA.fit_smooth(x, Sparse(edges, edges.normalised(weight)), rank)
    )
    return pca.transform(x), tensors_of(scaler) | tensors_of(pca)
