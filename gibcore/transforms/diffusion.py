"""Averaging label-free embeddings over nodes that are close in the graph, or alike."""

import torch
import torch.nn.functional as F
from torch import Tensor

from gibcore.nn.sparse import Sparse
from gibcore.transforms.coordinates import principal_components

HOPS = 10
CHUNK_FLOATS = 1 << 26  # columns diffuse apart from each other, so a huge graph takes a few at a time
SIMILAR = 10
MOST_NODES_FOR_SIMILAR = 20_000  # the search is quadratic, and large graphs have neighbours enough


def diffuse(z: Tensor, adjacency: Sparse, reach: float) -> Tensor:
    """Unit-length rows after personalised PageRank over a GCN's `adjacency`. Overwrites z.

    A walk restarts with probability degree / (degree + `reach`) for the mean degree, so on a dense graph
    it stays near its start, and on a sparse one it goes far enough to average out a node's own noise.
    """
    degree = len(adjacency.values) / len(z) - 1
    restart = degree / (degree + reach)
    z = _unit(z)
    if SIMILAR < len(z) <= MOST_NODES_FOR_SIMILAR:
        z = _unit(_with_similar(z, 0.6 * (1 - restart)))
    for columns in z.split(max(32, CHUNK_FLOATS // len(z) // 32 * 32), dim=1):
        walked = start = columns.contiguous()
        for _ in range(HOPS):
            walked = (adjacency @ walked).lerp_(start, restart)
        columns.copy_(walked)
    return _unit(z)


def _unit(z: Tensor) -> Tensor:
    return F.normalize(z.sub_(z.mean(dim=0)), dim=1, out=z)


def _with_similar(z: Tensor, share: float) -> Tensor:
    points = F.normalize(principal_components(z, 64), dim=1)
    similar = torch.cat([(rows @ points.T).topk(SIMILAR + 1).indices[:, 1:] for rows in points.split(512)])
    mixed = z
    for _ in range(2):
        mixed = z.lerp(F.embedding_bag(similar, mixed, mode="mean"), share)
    return mixed
