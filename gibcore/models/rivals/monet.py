"""MoNet (Monti et al., 2017): learned Gaussian kernels weigh a neighbour by the degrees of both ends."""

from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.nn import GMMConv

from gibcore.models.baselines.stacked import Stacked
from gibcore.ops.blocks import Block
from gibcore.training.classifier.network import LayerOutput

KERNELS, DIMENSIONS = 3, 2


class MoNetLayer(nn.Module):
    def __init__(self, width: int, scalars: int) -> None:
        super().__init__()
        self.place = nn.Sequential(nn.Linear(scalars, DIMENSIONS), nn.Tanh())
        self.conv = GMMConv(width, width, DIMENSIONS, KERNELS, root_weight=False)
        nn.init.ones_(self.conv.sigma)  # PyG draws it around 0, where a kernel passes next to nothing

    def forward(self, hidden: Tensor, block: Block, detail: bool = False) -> LayerOutput:
        edges, places = torch.stack([block.source, block.target]), self.place(block.attr["features"].float())
        return LayerOutput(self.conv((hidden, None), edges, places, (len(hidden), block.num_targets)))


class MoNet(Stacked):
    floats_an_edge = 4 * KERNELS

    @classmethod
    def layer(cls, settings: Any, edges: Block, extras: dict[str, Tensor]) -> nn.Module:
        return MoNetLayer(settings.width, edges.attr["features"].shape[1])

    def edges(self, graph: Block) -> Block:
        """An edge's pseudo-coordinates: degree^-½ of its ends, then the scalars that a GAT reads."""
        scale, scalars = graph.count.float().rsqrt(), self.with_scalars(graph).attr.values()
        ends = torch.stack([scale[graph.target], scale[graph.source]], dim=1)
        return graph.only().with_attr(features=torch.cat([ends, *scalars], dim=1))
