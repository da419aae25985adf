"""SGIB as a PyG model."""

from itertools import pairwise

import torch
from torch import Tensor

from gibcore.models.sgib import network as sgib
from gibcore.nn.edges import BlockLayer
from gibcore.ops.blocks import Block
from gibcore.ops.sparse import CSRIndex, Sparse, offsets


class SGIB(BlockLayer):
    """Two GCN encoders that learn without labels. A node's embedding is the sum of their outputs.

    Each encoder trains on a view that lacks `drop_edges` of the edges, and the loss is
    `beta` · I(z⁽¹⁾; z⁽²⁾) − ½ (I(z⁽¹⁾; c⁽²⁾) + I(z⁽²⁾; c⁽¹⁾)), where c is a view's summary. With
    `orthogonal_start` both encoders begin as one map that keeps distances.

    x (N, in_channels), edge_index (2, E), edge_weight (E,) → (N, out_channels)
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int = 512,
        num_layers: int = 1,
        *,
        drop_edges: float = 0.2,
        beta: float = 0.5,
        orthogonal_start: bool = False,
    ) -> None:
        super().__init__()
        if min(in_channels, out_channels, num_layers) < 1 or not 0 <= drop_edges < 1:
            raise ValueError("The channels and num_layers must be at least 1, and drop_edges in [0, 1).")
        self.in_channels, self.out_channels, self.num_layers = in_channels, out_channels, num_layers
        self.drop_edges, self.beta, self.orthogonal_start = drop_edges, beta, orthogonal_start
        self.network = self._untrained()

    def reset_parameters(self) -> None:
        self.network.load_state_dict(self._untrained().state_dict())

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        """The embeddings, from every edge, in training and evaluation alike. It normalises like `GCNConv`."""
        block = self.edges(x, edge_index, edge_weight).block
        views = [Sparse(block, block.normalised(block.attr["weight"]))] * self.num_layers
        first, second = self.network.first, self.network.second
        return first(x @ first.weights[0], views) + second(x @ second.weights[0], views)

    def loss(
        self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None, batch: Tensor | None = None
    ) -> Tensor:
        """`beta * node_node - node_graph`, from `loss_terms`. One optimiser trains encoders and critics."""
        terms = self.loss_terms(x, edge_index, edge_weight, batch)
        return self.beta * terms["node_node"] - terms["node_graph"]

    def loss_terms(
        self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None, batch: Tensor | None = None
    ) -> dict[str, Tensor]:
        """The `node_graph` and `node_node` bounds on two new views. An edge is dropped with its reverse.

        With `batch`, each graph has its own summaries and negatives, and the terms are means over the graphs.
        """
        block = self.edges(x, edge_index, edge_weight).block
        x, views, each = x.to_dense(), self._views(block), []
        for first, end in pairwise(_bounds(block, batch)):
            order, pairs = (torch.randperm(end - first, device=x.device) for _ in range(2))
            layers = [[_within(view, first, end)] * self.num_layers for view in views]
            each.append(self.network([x[first:end]] * 2, layers, order, pairs[: sgib.PAIRS]))
        return {name: torch.stack([terms[name] for terms in each]).mean() for name in each[0]}

    def _untrained(self) -> sgib.SGIB:
        return sgib.SGIB(self.in_channels, self.out_channels, self.num_layers, self.orthogonal_start)

    def _views(self, block: Block) -> list[Sparse]:
        """GCN weights after DropEdge. An edge and its reverse go together; self edges stay."""
        low, high = block.source.minimum(block.target), block.source.maximum(block.target)
        pairs, pair = (low * block.num_sources + high).unique(return_inverse=True)
        kept = (torch.rand(2, len(pairs), device=pair.device) >= self.drop_edges)[:, pair] | (low == high)
        return [Sparse(block, block.normalised(block.attr["weight"] * present)) for present in kept]


def _bounds(block: Block, batch: Tensor | None) -> list[int]:
    """Each graph's first node, and at last the number of nodes."""
    if batch is None:
        return [0, block.num_targets]
    if (
        batch.shape != (block.num_targets,)
        or (batch.diff() < 0).any()
        or (batch[block.source] != batch[block.target]).any()
    ):
        raise ValueError("batch must give each node's graph in ascending order, with no edge between graphs.")
    return offsets(batch.unique_consecutive(return_counts=True)[1]).tolist()


def _within(view: Sparse, first: int, end: int) -> Sparse:
    """One graph's part of a batch's matrix."""
    rows = view[torch.arange(first, end, device=view.values.device)]
    return Sparse(CSRIndex(rows.index.rowptr, rows.index.source - first, end - first), rows.values)
