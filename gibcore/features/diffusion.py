"""Averaging label-free embeddings over nodes that are close in the graph, or alike."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from gibcore.features.pca import PCA
from gibcore.ops.sparse import Sparse

HOPS = 10
CHUNK_FLOATS = 1 << 26  # columns diffuse apart from each other, so a huge graph takes a few at a time
MOST_NODES_FOR_SIMILAR = 20_000  # the search is quadratic, and large graphs have neighbours enough


class Similar(NamedTuple):
    """How a node is averaged with those that are most like it."""

    nodes: int
    rank: int  # the leading components in which they are sought
    share: float

    @classmethod
    def wide(cls, nodes: int) -> "Similar":
        """For an embedding that has the node's own features beside it, and so can spare the detail."""
        return cls(min(max(10, nodes // 100), 30), 48, 0.6)


FEW = Similar(10, 64, 0.6)


@dataclass(frozen=True)
class Diffusion:
    """Unit-length rows after personalised PageRank over a GCN's adjacency (Gasteiger et al., 2019).

    Rows are centred before each stage. The centres are kept, so that other nodes land in the same space.
    """

    restart: Tensor  # the probability that a walk starts again
    centres: Tensor  # (3, H)

    @classmethod
    def fit_transform(
        cls, z: Tensor, adjacency: Sparse, reach: float, similar: Similar = FEW
    ) -> tuple["Diffusion", Tensor]:
        """A walk restarts with probability degree / (degree + `reach`) for the mean degree, so on a dense
        graph it stays near its start, and on a sparse one it goes far enough to average out noise.
        """
        degree = len(adjacency.values) / len(z) - 1
        fitted = cls(z.new_tensor(degree / (degree + reach)), z.new_zeros(3, z.shape[1]))
        return fitted, fitted._stages(z, adjacency, similar, fitting=True)

    def transform(self, z: Tensor, adjacency: Sparse, similar: Similar = FEW) -> Tensor:
        """Overwrites z."""
        return self._stages(z, adjacency, similar, fitting=False)

    def _stages(self, z: Tensor, adjacency: Sparse, similar: Similar, fitting: bool) -> Tensor:
        def unit(z: Tensor, stage: int) -> Tensor:
            if fitting:
                self.centres[stage] = z.mean(dim=0)
            return F.normalize(z.sub_(self.centres[stage]), dim=1, out=z)

        z, restart = unit(z, 0), float(self.restart)
        if similar.nodes < len(z) <= MOST_NODES_FOR_SIMILAR:
            z = unit(_with_similar(z, similar.nodes, similar.rank, similar.share * (1 - restart)), 1)
        for columns in z.split(max(32, CHUNK_FLOATS // len(z) // 32 * 32), dim=1):
            walked = start = columns.contiguous()
            for _ in range(HOPS):
                walked = (adjacency @ walked).lerp_(start, restart)
            columns.copy_(walked)
        return unit(z, 2)


def _with_similar(z: Tensor, count: int, rank: int, share: float) -> Tensor:
    points = F.normalize(PCA.fit(z, rank).transform(z), dim=1)
    similar = torch.cat([(rows @ points.T).topk(count + 1).indices[:, 1:] for rows in points.split(512)])
    mixed = z
    for _ in range(2):
        mixed = z.lerp(F.embedding_bag(similar, mixed, mode="mean"), share)
    return mixed
