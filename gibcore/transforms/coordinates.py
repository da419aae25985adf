"""Label-free coordinates of nodes: from the graph's structure, and from its features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

from gibcore.graph.graph import Graph
from gibcore.nn.sparse import Sparse, row_sum

STRETCH = 0.35


def feature_matrix(graph: Graph, device: torch.device) -> Tensor | Sparse | None:
    """The features as given. Wide ones that are mostly zero are sparse, however they were stored."""
    x = graph.features
    if x is None:
        return None
    filled = x.count_nonzero() if isinstance(x, sp.csr_array) else np.count_nonzero(x)
    if x.shape[1] >= 100 and filled <= 0.2 * x.shape[0] * x.shape[1]:
        return Sparse.from_scipy(sp.csr_array(x), device)
    return torch.as_tensor(x.toarray() if isinstance(x, sp.csr_array) else x, device=device)


@dataclass(frozen=True)
class Standardised:
    """Columns with mean 0 and variance 1, cut at ±`limit`. Rows are rescaled as they are read."""

    raw: Tensor
    low: Tensor
    span: Tensor
    mean: Tensor
    spread: Tensor
    limit: float

    @classmethod
    def of(cls, x: Tensor, limit: float = torch.inf) -> "Standardised":
        # Along columns, aminmax and std_mean take several times as long as these.
        low, parts = x.amin(dim=0), x.split(2048)
        span = (x.amax(dim=0) - low).clamp(min=1e-30)  # first into [0, 1], so that squares cannot overflow
        mean = torch.stack([((rows - low) / span).sum(dim=0) for rows in parts]).sum(dim=0) / len(x)
        squares = torch.stack([((rows - low) / span - mean).square().sum(dim=0) for rows in parts])
        return cls(x, low, span, mean, (squares.sum(dim=0) / len(x)).sqrt().clamp(min=1e-6), limit)

    @property
    def shape(self) -> torch.Size:
        return self.raw.shape

    def __getitem__(self, rows: Tensor | slice) -> Tensor:
        x = (self.raw[rows] - self.low).div_(self.span).sub_(self.mean).div_(self.spread)
        return x.clamp_(-self.limit, self.limit)


def rescaled(x: Tensor | Sparse) -> Standardised | Sparse:
    """Features on a common scale: dense columns are standardised, sparse rows become unit tf-idf vectors."""
    if isinstance(x, Tensor):
        return Standardised.of(x, limit=10)
    uses = torch.bincount(x.index.source, minlength=x.shape[1])
    values = x.values.asinh() * (((1 + x.shape[0]) / (1 + uses)).log() + 1)[x.index.source]
    length = row_sum(x.index, values.square()).sqrt()
    return Sparse(x.index, values / length.clamp(min=1e-12)[x.index.target])


def normalised_adjacency(graph: Graph, device: torch.device, damping: float = 1.0) -> Sparse:
    """(D + damping)^-½ A (D + damping)^-½"""
    adjacency = Sparse.from_scipy(graph.adjacency, device)
    index = adjacency.index
    scale = (index.count + damping).rsqrt()
    return Sparse(index, scale[index.target] * scale[index.source])


def rank_for(graph: Graph, most: int) -> int:
    """How many coordinates a node gets: fewer on graphs where N × rank would crowd the memory."""
    return min(most, graph.num_nodes, max(32, 80_000_000 // graph.num_nodes // 16 * 16))


def spectral(graph: Graph, rank: int, device: torch.device) -> Tensor:
    """(N, rank) leading eigenvectors of the normalised adjacency, each weighted by its eigenvalue squared.

    Damped degrees keep small components from taking the leading places. The solver is Chebyshev-filtered
    subspace iteration, which needs only block products and so runs on any device.
    """
    matrix = normalised_adjacency(graph, device, damping=2.0)
    basis = torch.randn(graph.num_nodes, min(rank + 16, graph.num_nodes), device=device)
    cut = 0.0
    for _ in range(3):
        centre, radius = (cut - 1) / 2, (cut + 1) / 2  # eigenvalues in [-1, cut] are damped
        before, current = basis, (matrix @ basis).sub_(basis, alpha=centre).div_(radius)
        for _ in range(5):
            before, current = (
                current,
                (matrix @ current).sub_(current, alpha=centre).mul_(2 / radius).sub_(before),
            )
        del before
        basis = torch.linalg.qr(current).Q
        values, vectors = torch.linalg.eigh(basis.T @ (matrix @ basis))
        basis, cut = basis @ vectors, max(0.0, float(values[0]))
    values, basis = values[-rank:].flip(0), basis[:, -rank:].flip(1)
    # The few largest eigenvalues can stand far above the rest, and would drown them.
    weighted = basis * values.clamp(min=0).minimum(values[min(7, rank // 4)].clamp(min=0)).square()
    return weighted * (matrix.index.count > 0)[:, None]


def directions(x: Tensor) -> Tensor:
    """Rows of nearly unit length. Rows that are next to zero, and so mostly error, stay short."""
    length = x.norm(dim=1, keepdim=True)
    return x / (length + 0.1 * length.mean()).clamp(min=1e-12)


def degree_profile(graph: Graph, device: torch.device) -> Tensor:
    """(N, 4) log degree, its square, the neighbours' mean log degree, and whether the node is isolated."""
    adjacency = Sparse.from_scipy(graph.adjacency, device)
    degree = adjacency.index.count[:, None].float()
    log = degree.log1p()
    around = (adjacency @ log) / degree.clamp(min=1)
    columns = torch.cat([log, (log - log.mean()).square(), around, (degree == 0).float()], dim=1)
    return Standardised.of(columns)[:]


def principal_components(x: Tensor | Sparse, rank: int) -> Tensor:
    """(N, at most `rank`) centred coordinates along the leading directions of x."""
    if isinstance(x, Tensor) and x.shape[1] <= rank:
        return x - x.mean(dim=0)
    return _centred(x @ _leading_basis(x, rank, _centred))


def smooth_components(x: Tensor | Sparse, adjacency: Sparse, rank: int) -> Tensor:
    """(N, at most `rank`) coordinates of x along the directions that vary most after two hops of averaging.

    Those are the directions in which neighbours agree. Each is stretched by a power of that variance.
    """

    def average(h: Tensor) -> Tensor:
        return _centred(adjacency @ (adjacency @ h))

    projected = _centred(x @ _leading_basis(x, rank, lambda h: average(average(h))))
    averaged = average(projected)
    variance, rotation = torch.linalg.eigh(averaged.T @ averaged)
    del averaged
    components = projected @ (rotation * (variance / variance[-1].clamp(min=1e-30)).clamp(min=0) ** STRETCH)
    return components.div_(components.norm(dim=1).mean().clamp(min=1e-12))


def _centred(h: Tensor) -> Tensor:
    return h.sub_(h.mean(dim=0))


def _leading_basis(x: Tensor | Sparse, rank: int, metric: Callable[[Tensor], Tensor]) -> Tensor:
    """Orthonormal columns that span about the leading eigenvectors of xᵀ metric(x), by subspace iteration."""
    device = x.device if isinstance(x, Tensor) else x.values.device
    basis, transposed = torch.randn(x.shape[1], min(rank, x.shape[1]), device=device), x.T
    for _ in range(3):
        basis = torch.linalg.qr(transposed @ metric(x @ basis)).Q
    return basis


def kernel_features(x: Tensor, landmarks: int) -> Tensor:
    """Nyström features whose dot products approximate exp(3 · (cosine − 1)) between rows of x."""
    x = F.normalize(x, dim=1)
    chosen = x[torch.randperm(len(x), device=x.device)[:landmarks]]
    among, to_all = ((rows @ chosen.T).sub_(1).mul_(3).exp_() for rows in (chosen, x))
    among.diagonal().add_(0.01)
    return torch.linalg.solve_triangular(torch.linalg.cholesky(among).T, to_all, upper=True, left=False)
