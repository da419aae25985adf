"""GIC (Mavromatis and Karypis, 2021): DGI, with each node also set against a summary of its clusters."""

import torch
import torch.nn.functional as F
from torch import Tensor

from gibcore.models.baselines.tasks import DGI
from gibcore.models.rivals.settings import GICSettings
from gibcore.ops.sparse import Sparse

ROUNDS = 10  # of soft k-means; the gradient passes through the last


def cluster_summaries(z: Tensor, clusters: int, sharpness: float) -> Tensor:
    """(N, H) for each node, the mix of the centres that it belongs to, by soft k-means on directions."""
    points = F.normalize(z, dim=1)

    def moved(points: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
        belonging = (sharpness * points @ F.normalize(centres, dim=1).T).softmax(dim=1)
        return belonging, belonging.T @ points / (belonging.sum(dim=0)[:, None] + 1e-6)

    centres = points.detach()[torch.randperm(len(z), device=z.device)[:clusters]]
    for _ in range(ROUNDS - 1):
        _, centres = moved(points.detach(), centres)
    belonging, centres = moved(points, centres)
    return (belonging @ centres).sigmoid()


class GIC(DGI):
    settings: GICSettings

    def step(self, xs: list[Tensor | Sparse], views: list[list[Sparse]]) -> dict[str, Tensor]:
        s, (real, shuffled, summary) = self.settings, self.model(xs[0], views[0])
        own = cluster_summaries(real, s.clusters, s.sharpness)
        local = (F.softplus(-(real * own).sum(dim=1)) + F.softplus((shuffled * own).sum(dim=1))).mean()
        return {"loss": local.lerp(self.model.loss(real, shuffled, summary), s.alpha)}
