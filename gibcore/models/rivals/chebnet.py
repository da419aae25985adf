"""ChebNet (Defferrard, Bresson and Vandergheynst, 2016): filters that are polynomials of the Laplacian.

A filter equals PyG's `ChebConv`. That one needs the whole graph, so here each hop takes a block of its own.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gibcore.features.spectral import normalised
from gibcore.models.baselines.frame import Classifier
from gibcore.models.baselines.stacked import Stacked
from gibcore.ops.blocks import Block
from gibcore.ops.dense import dropout
from gibcore.training.classifier.network import LayerOutput


def next_term(terms: Tensor, block: Block, width: int) -> Tensor:
    """From the sources' T_0 x … T_k x side by side, the targets' with T_k+1 x as well."""
    own, spread = terms.index_select(0, block.own), block.weighted() @ terms[:, -width:]
    if terms.shape[1] > width:
        spread = 2 * spread - own[:, -2 * width : -width]
    return torch.cat([own, spread], dim=1)


class Filters(Classifier):
    """A filter's last hop is the linear map that mixes its terms. The hops before it have no weights."""

    def convolve(self, depth: int, hidden: Tensor, block: Block, detail: bool = False) -> LayerOutput:
        mix, width = self.layers[depth], self.head.in_features
        terms = next_term(hidden, block, width)
        if isinstance(mix, nn.Identity):
            return LayerOutput(terms)
        out = dropout(F.relu(mix(terms)), self.dropout, self.training)
        return LayerOutput(self.norms[depth](terms[:, :width] + out) if self.residual else out)


class ChebNet(Stacked):
    @classmethod
    def frame(cls, settings: Any) -> type[Classifier]:
        return Filters

    @classmethod
    def layer(cls, settings: Any, edges: Block, extras: dict[str, Tensor]) -> nn.Module:
        return nn.Linear((settings.order + 1) * settings.width, settings.width)

    @classmethod
    def stack(cls, settings: Any, edges: Block, extras: dict[str, Tensor]) -> list[nn.Module]:
        waits = [nn.Identity()] * (settings.order - 1)
        return [hop for mix in super().stack(settings, edges, extras) for hop in (*waits, mix)]

    def edges(self, graph: Block) -> Block:
        """The Laplacian scaled to [−1, 1], with 2 for its largest eigenvalue: −D^-½ A D^-½."""
        adjacency = graph.adjacency()
        return graph.only().with_attr(weight=-normalised(adjacency, damping=1e-12).values)

    def step_floats(self, edges: Block) -> int:
        hops = len(self.model.layers)
        return edges.num_targets * hops * (12 + hops) * (self.settings.width + self.labels.shape[1])
