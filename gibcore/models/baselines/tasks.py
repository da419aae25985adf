"""The baseline networks, on the same inputs, batches and loop as MLGIB and SGIB."""

from typing import Any

import torch
from torch import Tensor, nn

from gibcore.features.edges import with_structure
from gibcore.models.baselines import layers
from gibcore.models.baselines.frame import Classifier
from gibcore.models.baselines.stacked import Stacked
from gibcore.models.sgib.task import Contrastive
from gibcore.ops.blocks import Block
from gibcore.ops.sparse import Sparse

GRACE_NODES = 1024  # contrasted in a step; the cost grows with its square


class MLP(Stacked):
    floats_an_edge = 0

    @classmethod
    def layer(cls, settings: Any, edges: Block, extras: dict[str, Tensor]) -> nn.Module:
        return layers.OwnLayer(settings.width, settings.width)

    def edges(self, graph: Block) -> Block:
        rowptr = torch.arange(graph.num_targets + 1, device=graph.source.device)
        return Block(rowptr, graph.own, graph.num_sources, {})  # self edges only


class Convolved(Stacked):
    floats_an_edge = 0

    @classmethod
    def layer(cls, settings: Any, edges: Block, extras: dict[str, Tensor]) -> nn.Module:
        return layers.GCNLayer(settings.width)

    def edges(self, graph: Block) -> Block:
        return graph.only().with_attr(weight=graph.normalised(graph.attr["weight"]))


class GCN(Convolved):
    """Without `residual` it has one matrix a layer, as published. Two more cost it accuracy on few labels."""

    @classmethod
    def frame(cls, settings: Any) -> type[Classifier]:
        return Classifier if settings.residual else layers.Bare

    @classmethod
    def stack(cls, settings: Any, edges: Block, extras: dict[str, Tensor]) -> list[nn.Module]:
        stack = super().stack(settings, edges, extras)
        for end in () if settings.residual else (0, -1):
            if type(stack[end]) is layers.GCNLayer:  # a subclass may bring its own
                stack[end] = layers.Spread(settings.width)
        return stack


class ReliableGCN(GCN):
    def edges(self, graph: Block) -> Block:
        attr = (graph if self.settings.inputs == "rich" else with_structure(self.problem.graph, graph)).attr
        return super().edges(graph.with_attr(weight=attr["weight"] * attr["reliability"]))


class GAT(Stacked):
    @classmethod
    def layer(cls, settings: Any, edges: Block, extras: dict[str, Tensor]) -> nn.Module:
        # As published, dropout reaches the attention too.
        return layers.GATLayer(settings.width, edges, 0 if settings.residual else settings.dropout)

    def edges(self, graph: Block) -> Block:
        return self.with_scalars(graph)


class GIB(GAT):
    floats_an_edge = 1

    @classmethod
    def layer(cls, settings: Any, edges: Block, extras: dict[str, Tensor]) -> nn.Module:
        return layers.GIBLayer(settings.width, settings.samples, settings.components, edges)


class _OneEncoder(Contrastive):
    model: Any

    def encoders(self) -> list[Any]:
        return [self.model.encoder]


class DGI(_OneEncoder):
    views = 1

    def build(self, features: int) -> nn.Module:
        return layers.infomax(features, self.settings.width, self.settings.layers)

    def step(self, xs: list[Tensor | Sparse], views: list[list[Sparse]]) -> dict[str, Tensor]:
        return {"loss": self.model.loss(*self.model(xs[0], views[0]))}


class GRACE(_OneEncoder):
    def build(self, features: int) -> nn.Module:
        return layers.GRACE(features, self.settings.width, self.settings.layers)

    def step(self, xs: list[Tensor | Sparse], views: list[list[Sparse]]) -> dict[str, Tensor]:
        first, second = (self.model.encoder(x, view) for x, view in zip(xs, views, strict=True))
        chosen = torch.randperm(len(first), device=first.device)[:GRACE_NODES]
        return {"loss": self.model.loss(first[chosen], second[chosen])}
