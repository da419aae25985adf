"""Baseline networks. The supervised ones are layers for the `Classifier` frame."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gibcore.models.baselines.frame import Classifier
from gibcore.models.mlgib_paper.messages import MIN_VARIANCE, MixturePrior
from gibcore.ops.blocks import Block
from gibcore.ops.dense import drop_features, xavier
from gibcore.ops.selection import sample_edges, structure_information
from gibcore.ops.sparse import Sparse, spmm
from gibcore.training.classifier.batch import NodeBatch
from gibcore.training.classifier.network import LayerOutput

if TYPE_CHECKING:
    from torch_geometric.nn import DeepGraphInfomax

HEADS = 8


class Convolution(nn.Module):
    """Â x W + b, as PyG's `GCNConv`. That one's sparse product does not repeat exactly on CUDA; ours does."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.bias = xavier(inputs, outputs), nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor | Sparse, adjacency: Sparse) -> Tensor:
        return adjacency @ (x @ self.weight) + self.bias


class Attention(nn.Module):
    """PyG's `GATConv` on a block. Its scores read the edges' `features`, if the block has any."""

    def __init__(self, inputs: int, outputs: int, heads: int, edges: Block, dropout: float = 0) -> None:
        from torch_geometric.nn import GATConv

        super().__init__()
        size = edges.attr["features"].shape[1] if "features" in edges.attr else None
        self.conv = GATConv(inputs, outputs, heads, dropout=dropout, add_self_loops=False, edge_dim=size)

    def forward(self, hidden: Tensor, block: Block) -> tuple[Tensor, Tensor]:
        """The output (T, H) and the attention (E,), averaged over the heads."""
        pair, edges = (hidden, hidden.index_select(0, block.own)), torch.stack([block.source, block.target])
        features = block.attr["features"].float() if "features" in block.attr else None
        out, (_, attention) = self.conv(pair, edges, features, return_attention_weights=True)
        return out, attention.mean(dim=1)


class OwnLayer(nn.Linear):
    """An MLP's layer: it reads no neighbour."""

    def forward(self, hidden: Tensor, block: Block, detail: bool = False) -> LayerOutput:  # type: ignore[override]
        return LayerOutput(super().forward(hidden.index_select(0, block.own)))


class GCNLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = Convolution(width, width)

    def forward(self, hidden: Tensor, block: Block, detail: bool = False) -> LayerOutput:
        return LayerOutput(self.conv(hidden, block.weighted()))


class Spread(nn.Module):
    """A GCN layer whose matrix is the frame's first or last one."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, hidden: Tensor, block: Block, detail: bool = False) -> LayerOutput:
        return LayerOutput(block.weighted() @ hidden + self.bias)


class Bare(Classifier):
    """The frame without its dropout before the first layer and its activation after the last.

    With two `Spread` layers it is Â relu(Â X W₁) W₂, the GCN as published.
    """

    def embed(self, rows: NodeBatch) -> Tensor:
        context = [rows.encodings, rows.base, rows.labels, rows.visible]
        hidden = self.from_context(torch.cat([part for part in context if part is not None], dim=1))
        if rows.features is None or self.from_features is None:
            return hidden
        return hidden + drop_features(rows.features, self.dropout, self.training) @ self.from_features

    def convolve(self, depth: int, hidden: Tensor, block: Block, detail: bool = False) -> LayerOutput:
        if depth < len(self.layers) - 1:
            return super().convolve(depth, hidden, block, detail)
        return self.layers[depth](hidden, block, detail)


class GATLayer(nn.Module):
    def __init__(self, width: int, edges: Block, dropout: float = 0) -> None:
        super().__init__()
        heads = HEADS if width % HEADS == 0 else 1
        self.attention = Attention(width, width // heads, heads, edges, dropout)

    def forward(self, hidden: Tensor, block: Block, detail: bool = False) -> LayerOutput:
        hidden, attention = self.attention(hidden, block)
        return LayerOutput(hidden, probability=attention if detail else None)


class GIBLayer(nn.Module):
    """GIB-Cat: draw k neighbours from the attention, sum them, then draw the node's state from a Gaussian."""

    def __init__(self, width: int, k: int, components: int, edges: Block) -> None:
        super().__init__()
        self.k = k
        self.attention = Attention(width, 4, 1, edges)  # only its attention is used
        self.moments = nn.Linear(width, 2 * width)
        self.prior = MixturePrior(components, width)

    def forward(self, hidden: Tensor, block: Block, detail: bool = False) -> LayerOutput:
        _, probability = self.attention(hidden, block)
        weight = probability
        if self.training:
            sample = sample_edges(block, probability, self.k)
            weight = sample.draws * sample.weight
        mean, spread = self.moments(spmm(block, weight, hidden)).chunk(2, dim=1)
        if not self.training:
            return LayerOutput(mean, probability=probability if detail else None)
        z, information = self.prior.draw(mean, F.softplus(spread - 5) + MIN_VARIANCE)
        aib = structure_information(block, probability.clamp(min=1e-12).log())
        return LayerOutput(z, {"aib": aib, "hib": information.mean()})


class GCNEncoder(nn.Module):
    def __init__(self, features: int, width: int, layers: int) -> None:
        super().__init__()
        sizes = [features] + [width] * (layers - 1)
        self.convs = nn.ModuleList(Convolution(size, width) for size in sizes)
        self.activations = nn.ModuleList(nn.PReLU(width) for _ in sizes)

    def layer(self, depth: int, h: Tensor | Sparse, view: Sparse) -> Tensor:
        return self.activations[depth](self.convs[depth](h, view))

    def forward(self, x: Tensor | Sparse, views: Sequence[Sparse]) -> Tensor | Sparse:
        for depth, view in enumerate(views):
            x = self.layer(depth, x, view)
        return x


def infomax(features: int, width: int, layers: int) -> "DeepGraphInfomax":
    from torch_geometric.nn import DeepGraphInfomax

    def shuffled(x: Tensor | Sparse, views: Sequence[Sparse]) -> tuple[Tensor | Sparse, Sequence[Sparse]]:
        return x[torch.randperm(x.shape[0], device=views[0].values.device)], views

    encoder = GCNEncoder(features, width, layers)
    return DeepGraphInfomax(width, encoder, lambda z, *_: z.mean(dim=0).sigmoid(), shuffled)


class GRACE(nn.Module):
    """InfoNCE between a node's two views, with all other nodes of both views as negatives."""

    TEMPERATURE = 0.5

    def __init__(self, features: int, width: int, layers: int) -> None:
        super().__init__()
        self.encoder = GCNEncoder(features, width, layers)
        self.projection = nn.Sequential(nn.Linear(width, width), nn.ELU(), nn.Linear(width, width))

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        both = F.normalize(self.projection(torch.cat([first, second])), dim=1)
        similarity = (both @ both.T / self.TEMPERATURE).fill_diagonal_(-torch.inf)
        return F.cross_entropy(similarity, torch.arange(len(both), device=both.device).roll(len(first)))
