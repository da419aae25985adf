"""Baselines on PyG's own layers. The supervised ones are layers for the `Classifier` frame."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import DeepGraphInfomax, GATConv, GCNConv

from gibcore.nn.classifier import LayerOutput, State
from gibcore.nn.messages import MIN_VARIANCE, MixturePrior
from gibcore.nn.sampling import Block
from gibcore.nn.selection import sample_edges, structure_information
from gibcore.nn.sparse import Sparse, spmm

HEADS = 8


def gcn(conv: GCNConv, x: Tensor | Sparse, adjacency: Sparse) -> Tensor:
    """A `GCNConv` with weights that are normalised already, on dense or sparse features."""
    return conv(x if isinstance(x, Tensor) else x.to_torch(), adjacency.to_torch())


def attend(conv: GATConv, hidden: Tensor, block: Block) -> tuple[Tensor, Tensor]:
    """A `GATConv`'s output (T, H) and its attention (E,), averaged over the heads."""
    pair, edges = (hidden, hidden.index_select(0, block.own)), torch.stack([block.source, block.target])
    out, (_, attention) = conv(pair, edges, return_attention_weights=True)
    return out, attention.mean(dim=1)


class OwnLayer(nn.Linear):
    """An MLP's layer: it hears no neighbour."""

    def forward(self, state: State, block: Block, detail: bool = False) -> LayerOutput:  # type: ignore[override]
        return LayerOutput(super().forward(state.hidden.index_select(0, block.own)))


class GCNLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = GCNConv(width, width, normalize=False)

    def forward(self, state: State, block: Block, detail: bool = False) -> LayerOutput:
        return LayerOutput(gcn(self.conv, state.hidden, block.weighted()))


class GATLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        heads = HEADS if width % HEADS == 0 else 1
        self.conv = GATConv(width, width // heads, heads, add_self_loops=False)

    def forward(self, state: State, block: Block, detail: bool = False) -> LayerOutput:
        hidden, attention = attend(self.conv, state.hidden, block)
        return LayerOutput(hidden, probability=attention if detail else None)


class GIBLayer(nn.Module):
    """GIB-Cat: draw k neighbours from the attention, sum them, then draw the node's state from a Gaussian."""

    def __init__(self, width: int, k: int, components: int) -> None:
        super().__init__()
        self.k = k
        self.attention = GATConv(width, 4, add_self_loops=False)  # only its attention is used
        self.moments = nn.Linear(width, 2 * width)
        self.prior = MixturePrior(components, width)

    def forward(self, state: State, block: Block, detail: bool = False) -> LayerOutput:
        _, probability = attend(self.attention, state.hidden, block)
        weight = probability
        if self.training:
            edges, drawn = sample_edges(block, probability, self.k)
            weight = torch.zeros_like(probability).index_add(0, edges, drawn)
        mean, spread = self.moments(spmm(block, weight, state.hidden)).chunk(2, dim=1)
        if not self.training:
            return LayerOutput(mean, probability=probability if detail else None)
        z, information = self.prior.draw(mean, F.softplus(spread - 5) + MIN_VARIANCE)
        aib = structure_information(block, probability.clamp(min=1e-12).log())
        return LayerOutput(z, terms={"aib": aib, "hib": information.mean()})


class GCNEncoder(nn.Module):
    def __init__(self, features: int, width: int, layers: int) -> None:
        super().__init__()
        sizes = [features] + [width] * (layers - 1)
        self.convs = nn.ModuleList(GCNConv(size, width, normalize=False) for size in sizes)
        self.activations = nn.ModuleList(nn.PReLU(width) for _ in sizes)

    def layer(self, depth: int, h: Tensor | Sparse, view: Sparse) -> Tensor:
        return self.activations[depth](gcn(self.convs[depth], h, view))

    def forward(self, x: Tensor | Sparse, views: Sequence[Sparse]) -> Tensor | Sparse:
        for depth, view in enumerate(views):
            x = self.layer(depth, x, view)
        return x


def infomax(features: int, width: int, layers: int) -> DeepGraphInfomax:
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
