"""GAE and VGAE (Kipf and Welling, 2016): embeddings whose dot products tell edges from other pairs."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric import nn as pyg

from gibcore.models.baselines.layers import Convolution
from gibcore.models.rivals.whole import WholeGraph
from gibcore.ops.sparse import Sparse


class Encoder(nn.Module):
    """Hidden layers are twice as wide as the embedding. A `variational` one also gives log deviations."""

    def __init__(self, features: int, width: int, layers: int, variational: bool) -> None:
        super().__init__()
        sizes = [features, *[2 * width] * (layers - 1), width * (1 + variational)]
        self.convs, self.variational = nn.ModuleList(map(Convolution, sizes, sizes[1:])), variational

    def forward(self, x: Any, views: list[Sparse]) -> Tensor | tuple[Tensor, ...]:
        for depth, (conv, view) in enumerate(zip(self.convs, views, strict=True)):
            x = conv(F.relu(x) if depth else x, view)
        return x.chunk(2, dim=1) if self.variational else x


class GAE(WholeGraph):
    model: pyg.GAE

    def build(self, features: int) -> nn.Module:
        return pyg.GAE(Encoder(features, self.settings.width, self.settings.layers, variational=False))

    def embedding(self, x: Tensor | Sparse, views: list[Sparse]) -> Tensor:
        return self.model.encode(x, views)

    def step(self, xs: list[Tensor | Sparse], views: list[list[Sparse]]) -> dict[str, Tensor]:
        edges = torch.stack([self.graph.source, self.graph.target])
        others = self.random_nodes(edges.numel()).view_as(edges)
        return {"loss": self.model.recon_loss(self.embedding(xs[0], views[0]), edges, others)}


class VGAE(GAE):
    model: pyg.VGAE

    def build(self, features: int) -> nn.Module:
        return pyg.VGAE(Encoder(features, self.settings.width, self.settings.layers, variational=True))

    def step(self, xs: list[Tensor | Sparse], views: list[list[Sparse]]) -> dict[str, Tensor]:
        return {"loss": super().step(xs, views)["loss"] + self.model.kl_loss() / self.graph.num_targets}
