"""GMI (Peng et al., 2020): an embedding tells its neighbourhood's features, and its edges, from others."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gibcore.models.baselines.layers import GCNEncoder
from gibcore.models.rivals.whole import WholeGraph
from gibcore.ops.dense import xavier
from gibcore.ops.sparse import CSRIndex, Sparse, row_sum, sddmm

NEGATIVES = 5


class Network(GCNEncoder):
    def __init__(self, features: int, width: int, layers: int) -> None:
        super().__init__(features, width, layers)
        self.critic = xavier(features, width)  # scores a pair as h · (x @ critic)


class GMI(WholeGraph):
    """GMI-mean, in which a node and its neighbours count by their edge weights alone."""

    model: Network

    def build(self, features: int) -> nn.Module:
        return Network(features, self.settings.width, self.settings.layers)

    def embedding(self, x: Tensor | Sparse, views: list[Sparse]) -> Tensor:
        return self.model(x, views)

    def step(self, xs: list[Tensor | Sparse], views: list[list[Sparse]]) -> dict[str, Tensor]:
        h = self.embedding(xs[0], views[0])
        features, edges = self._telling(h, xs[0] @ self.model.critic), self._telling(h, h)
        return {"loss": features + edges, "features": features, "edges": edges}

    def _telling(self, h: Tensor, other: Tensor) -> Tensor:
        """The Jensen–Shannon loss of h · other, between a node's neighbourhood and random nodes."""
        graph, weight = self.graph, self.graph.attr["weight"]
        real = row_sum(graph, weight * F.softplus(-sddmm(graph, h, other))) / row_sum(graph, weight)
        random = CSRIndex(
            NEGATIVES * torch.arange(len(h) + 1, device=h.device),
            self.random_nodes(NEGATIVES * len(h)),
            len(h),
        )
        return real.mean() + F.softplus(sddmm(random, h, other)).mean()
