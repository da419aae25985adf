"""A label-free embedding in three parts: a node's neighbourhood, its region, and its own features.

Averaging over neighbours destroys what the features know where linked nodes differ. So the parts stand side
by side, and their lengths follow how far linked nodes agree.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

from gibcore.features import spectral
from gibcore.features.pca import PCA
from gibcore.features.saving import fitted_once, restored
from gibcore.features.scaling import ColumnScaler, on_device
from gibcore.graph.graph import Features, Graph
from gibcore.ops.blocks import Block
from gibcore.ops.sparse import Sparse

NEAR, FAR, OWN = 128, 64, 256  # the most columns of each part
WHOLE = 512  # so many features are all kept, since the one that matters need not be a leading component
FAR_HOPS = 3
FAR_STRETCH, OWN_STRETCH = -0.25, 0.25
COMPARED = 16  # components of the features in which assortativity is measured
EXTRA_NODES = 500  # nodes with cosine 0 that are counted beside the real ones
FIT_NODES, CHUNK_NODES = 20_000, 65_536

# The lengths of the other two parts, where the own part's is 1, at these levels of discounted assortativity.
LEVELS = (0.0, 0.03, 0.25, 0.33)
NEAR_LENGTH = (0.1, 0.45, 1.0, 4.0)
FAR_LENGTH = (0.14, 0.27, 0.5, 1.8)


@dataclass(frozen=True)
class Blend:
    assortativity: Tensor
    lengths: Tensor  # (3,) of the near, far and own part

    @classmethod
    def fit(cls, own: Tensor, edges: Block) -> "Blend":
        variance = own[_sample(len(own))].var(dim=0, correction=0).clamp(min=1e-12)
        typical = variance.median()  # taken for noise; the components count as far as they stand above it
        weights = (1 - typical / variance).clamp(min=0.05) / variance.sqrt()
        found = assortativity(own[:, :COMPARED] * weights[:COMPARED], edges)
        # Features that a few components hold are clean already, and have less to gain from neighbours.
        clean = min(float(variance[:4].sum() / variance.sum()), 0.6)
        level = found - min(clean * found, 0.2)
        # A part that may be useless has to stay below the typical component, and not just below the largest.
        doubted = float((2 * typical / variance.mean()).sqrt().clamp(0.1, 1))
        unit = np.interp(level, LEVELS[-2:], (doubted, 1))
        lengths = [unit * np.interp(level, LEVELS, curve) for curve in (NEAR_LENGTH, FAR_LENGTH)]
        return cls(own.new_tensor(found), F.normalize(own.new_tensor([*lengths, 1.0]), dim=0))


def leading(z: Tensor, graph: Graph, kept: dict[str, Tensor]) -> Tensor:
    """The encoders' output in the near part's columns, with rows of unit length."""
    rank = spectral.rank_for(graph, NEAR)
    pca = fitted_once(PCA, kept, z.device, lambda: PCA.fit(z[_sample(len(z))], rank), "near")
    return F.normalize(pca.transform(z), dim=1)


def blended(
    near: Tensor, features: Features, edges: Block, adjacency: Sparse, kept: dict[str, Tensor]
) -> Tensor:
    """The three parts. What `kept` lacks is fitted and added to it, so it maps other graphs alike."""
    device, scaler = near.device, restored(ColumnScaler, kept, near.device)
    far = _far(near, adjacency, kept)
    pca = fitted_once(PCA, kept, device, lambda: _own_components(features, scaler, device), "own")
    widths = [near.shape[1], far.shape[1], len(pca.centre)]
    whole = near.new_empty(len(near), sum(widths))
    parts = whole.split(widths, dim=1)
    parts[0].copy_(near)
    parts[1].copy_(far)
    del far
    for start in range(0, len(near), CHUNK_NODES):
        rows = slice(start, start + CHUNK_NODES)
        parts[2][rows] = pca.transform(on_device(scaler.transform(features[rows]), device))
    blend = fitted_once(Blend, kept, device, lambda: Blend.fit(parts[2], edges))
    for part, length in zip(parts, blend.lengths, strict=True):
        part.mul_(length)
    return whole


def assortativity(x: Tensor, edges: Block) -> float:
    """The mean cosine between a node's row and the sum of its neighbours'."""
    x = F.normalize(x, dim=1)
    x -= x.mean(dim=0)
    around = edges.adjacency() @ x
    # On a small graph, a few groups of near copies can make it high.
    return float(F.cosine_similarity(x, around).sum() / ((edges.count > 1).sum() + EXTRA_NODES))


def _far(near: Tensor, adjacency: Sparse, kept: dict[str, Tensor]) -> Tensor:
    """What survives further averaging, partly whitened. That is much like the graph's leading eigenvectors,
    but it is a function of the features, and so means the same in another graph.
    """
    far = near
    for _ in range(FAR_HOPS):
        far = adjacency @ far
    sample = far[_sample(len(far))]
    pca = fitted_once(PCA, kept, far.device, lambda: PCA.fit_stretched(sample, FAR, FAR_STRETCH), "far")
    return F.normalize(pca.transform(far), dim=1)


def _own_components(features: Features, scaler: ColumnScaler, device: torch.device) -> PCA:
    nodes, columns = features.shape
    weights = _column_weights(scaler).astype(np.float32)
    x = on_device(scaler.transform(features[_sample(nodes)]) @ sp.diags_array(weights), device)
    pca = PCA.fit_stretched(x, columns if columns <= WHOLE else min(OWN, nodes), OWN_STRETCH)
    return PCA(pca.basis * torch.as_tensor(weights, device=device)[:, None], pca.centre)


def _column_weights(scaler: ColumnScaler) -> np.ndarray:
    """Part of the way back to the given scales. With no neighbours to average over, rare words are mostly
    noise, and where measures share a unit, the wider ones tend to be those that say something.
    """
    spread, measures = scaler.knots.std(axis=1) * scaler.unit, np.ones(len(scaler.measures))
    if spread.any():
        low, middle, high = np.quantile(spread[spread > 0], [0.25, 0.5, 0.75])
        if high < 2 * low:
            measures = (spread / middle).clip(1, 3)
    terms = np.sqrt(scaler.idf.mean() / scaler.idf) if len(scaler.idf) else []
    return np.concatenate([measures, terms])


def _sample(nodes: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(nodes)[:FIT_NODES])
