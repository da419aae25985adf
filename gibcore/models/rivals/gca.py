"""GCA (Zhu et al., 2021): GRACE, with views that spare the edges and features of well-connected nodes."""

from functools import cached_property

import torch
from torch import Tensor

from gibcore.models.baselines.tasks import GRACE
from gibcore.ops.sparse import Sparse

MOST_DROPPED = 0.7


def drop_chances(importance: Tensor, rate: float) -> Tensor:
    """0 for the most important, and `rate` on average, but for the cap."""
    if len(importance) == 0:
        return importance
    gap = importance.log1p().max() - importance.log1p()
    return (rate * (gap + 1e-6) / (gap.mean() + 1e-6)).clamp(max=MOST_DROPPED)


class GCA(GRACE):
    """With degree as the centrality."""

    @cached_property
    def chances(self) -> tuple[Tensor, Tensor]:
        """Of dropping each edge, and each feature column."""
        graph, s, x = self.problem.graph, self.settings, self.x
        degree = torch.as_tensor(graph.degree, device=self.problem.device).float()
        ends = degree[torch.as_tensor(graph.edges, device=degree.device)].mean(dim=1)
        size = Sparse(x.index, x.values.abs()) if isinstance(x, Sparse) else x.abs()
        return drop_chances(ends, s.drop_edges), drop_chances(
            (size.T @ degree[:, None])[:, 0], s.drop_features
        )

    def _kept_edges(self) -> Tensor:
        return (1 - self.chances[0]).bernoulli()

    def _step(self, x: Tensor | Sparse, views: list[list[Sparse]]) -> dict[str, Tensor]:
        masks = [(1 - self.chances[1]).bernoulli() for _ in views]
        if isinstance(x, Sparse):
            return self.step([Sparse(x.index, x.values * mask[x.index.source]) for mask in masks], views)
        return self.step([x * mask for mask in masks], views)
