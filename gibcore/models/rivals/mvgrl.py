"""MVGRL (Hassani and Khasahmadi, 2020): the nodes of one view are set against the summary of the other.

One view is the adjacency, and the other its personalised PageRank.
"""

from typing import Any

from torch import Tensor, nn

from gibcore.models.baselines.layers import GCNEncoder, infomax
from gibcore.models.rivals.whole import WholeGraph
from gibcore.ops.sparse import Sparse

RESTART = 0.2
HOPS = 16  # 3% of the walks are longer, and end here


class PageRank(Sparse):
    """Multiplies as α (I − (1 − α) Â)⁻¹ does, by walking on Â, and so needs no N × N matrix."""

    def __matmul__(self, x: Tensor) -> Tensor:
        walked = x
        for _ in range(HOPS):
            walked = super().__matmul__(walked).lerp_(x, RESTART)
        return walked


class MVGRL(WholeGraph):
    model: Any

    def build(self, features: int) -> nn.Module:
        model = infomax(features, self.settings.width, self.settings.layers)
        model.diffused = GCNEncoder(features, self.settings.width, self.settings.layers)
        return model

    def embedding(self, x: Tensor | Sparse, views: list[Sparse]) -> Tensor:
        return self.model.encoder(x, views) + self._diffused(x, views)

    def step(self, xs: list[Tensor | Sparse], views: list[list[Sparse]]) -> dict[str, Tensor]:
        model, real = self.model, (xs[0], views[0])
        near, near_shuffled, near_summary = model(*real)
        far, far_shuffled = self._diffused(*real), self._diffused(*model.corruption(*real))
        loss = model.loss(near, near_shuffled, model.summary(far)) + model.loss(
            far, far_shuffled, near_summary
        )
        return {"loss": loss / 2}

    def _diffused(self, x: Tensor | Sparse, views: list[Sparse]) -> Tensor:
        return self.model.diffused(x, [PageRank(view.index, view.values) for view in views])
