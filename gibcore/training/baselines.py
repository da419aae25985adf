"""The baseline networks, on the same inputs, batches and loop as MLGIB and SGIB."""

from typing import Any

import torch
from torch import Tensor, nn

from gibcore.methods.settings import BottleneckSettings
from gibcore.nn import baselines
from gibcore.nn.sampling import Block
from gibcore.nn.sparse import Sparse
from gibcore.training.contrastive import Contrastive
from gibcore.training.supervised import Supervised

GRACE_NODES = 1024  # contrasted in a step; the cost grows with its square


class MLP(Supervised):
    floats_an_edge = 0

    def layer(self, depth: int) -> nn.Module:
        return baselines.OwnLayer(self.settings.width, self.settings.width)

    def edges(self, graph: Block) -> Block:
        rowptr = torch.arange(graph.num_targets + 1, device=graph.source.device)
        return Block(rowptr, graph.own, graph.num_sources, graph.attr[: graph.num_targets])  # self edges only


class GCN(Supervised):
    floats_an_edge = 0

    def layer(self, depth: int) -> nn.Module:
        return baselines.GCNLayer(self.settings.width)

    def edges(self, graph: Block) -> Block:
        return graph.with_attr(graph.normalised()[:, None])


class GAT(Supervised):
    def layer(self, depth: int) -> nn.Module:
        return baselines.GATLayer(self.settings.width)


class GIB(Supervised):
    settings: BottleneckSettings
    floats_an_edge = 1

    def layer(self, depth: int) -> nn.Module:
        return baselines.GIBLayer(self.settings.width, self.settings.samples, self.settings.components)


class _OneEncoder(Contrastive):
    model: Any

    def encoders(self) -> list[Any]:
        return [self.model.encoder]


class DGI(_OneEncoder):
    views = 1

    def build(self, features: int) -> nn.Module:
        return baselines.infomax(features, self.settings.width, self.settings.layers)

    def step(self, xs: list[Tensor | Sparse], views: list[list[Sparse]]) -> dict[str, Tensor]:
        return {"loss": self.model.loss(*self.model(xs[0], views[0]))}


class GRACE(_OneEncoder):
    def build(self, features: int) -> nn.Module:
        return baselines.GRACE(features, self.settings.width, self.settings.layers)

    def step(self, xs: list[Tensor | Sparse], views: list[list[Sparse]]) -> dict[str, Tensor]:
        first, second = (self.model.encoder(x, view) for x, view in zip(xs, views, strict=True))
        chosen = torch.randperm(len(first), device=first.device)[:GRACE_NODES]
        return {"loss": self.model.loss(first[chosen], second[chosen])}
