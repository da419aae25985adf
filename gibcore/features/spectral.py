"""Label-free descriptions of a node's place in the graph."""

from collections.abc import Callable

import torch
from torch import Tensor

from gibcore.features.scaling import standardised
from gibcore.graph.graph import Graph
from gibcore.ops.sparse import Sparse, row_sum


def rank_for(graph: Graph, most: int = 256) -> int:
    """How many columns a node gets: fewer on graphs where N × rank would crowd the memory."""
    return min(most, graph.num_nodes, max(32, 80_000_000 // graph.num_nodes // 16 * 16))


def fixed_noise(rows: int, columns: int, device: torch.device) -> Tensor:
    """A start for an iterative solver, the same for every seed and device."""
    return torch.randn(rows, columns, generator=torch.Generator().manual_seed(0), device="cpu").to(device)


def normalised(adjacency: Sparse, damping: float = 1.0) -> Sparse:
    """(D_rows + damping)^-½ A (D_columns + damping)^-½"""
    index, transposed = adjacency.index, adjacency.T
    rows, columns = ((row_sum(m.index, m.values) + damping).rsqrt() for m in (adjacency, transposed))
    return Sparse(index, adjacency.values * rows[index.target] * columns[index.source])


def positional_encodings(adjacency: Sparse, rank: int) -> Tensor:
    """(N, rank) leading eigenvectors of the normalised adjacency, each weighted by its eigenvalue squared.

    Damped degrees keep small components from taking the leading places.
    """
    matrix = normalised(adjacency, damping=2.0)
    values, basis = _leading_eigenvectors(lambda x: matrix @ x, adjacency, rank, lowest=-1)
    return _weighted(basis, values) * (row_sum(matrix.index, matrix.values) > 0)[:, None]


def singular_encodings(arrows: Sparse, rank: int) -> Tensor:
    """(N, rank) leading right singular vectors of a directed adjacency: what each source points at."""
    matrix = normalised(arrows, damping=2.0)
    transposed = matrix.T
    squares, basis = _leading_eigenvectors(lambda x: transposed @ (matrix @ x), arrows, rank, lowest=0)
    return _weighted(basis, squares)


def unit_directions(x: Tensor) -> Tensor:
    """Rows of nearly unit length. Rows that are next to zero, and so mostly error, stay short."""
    length = x.norm(dim=1, keepdim=True)
    return x / (length + 0.1 * length.mean()).clamp(min=1e-12)


def degree_profile(adjacency: Sparse) -> Tensor:
    """(N, 3) standardised log degree, its square, and whether the node has no edge."""
    log = row_sum(adjacency.index, adjacency.values).log1p()
    return standardised(torch.stack([log, (log - log.mean()).square(), (log == 0).float()], dim=1))


def _leading_eigenvectors(
    product: Callable[[Tensor], Tensor], like: Sparse, rank: int, lowest: float
) -> tuple[Tensor, Tensor]:
    """Chebyshev-filtered subspace iteration, which needs only block products and so runs on any device."""
    nodes = like.shape[1]
    basis, cut = fixed_noise(nodes, min(rank + 16, nodes), like.values.device), 0.0
    for _ in range(3):
        centre, radius = (cut + lowest) / 2, max((cut - lowest) / 2, 0.2)  # [lowest, cut] is damped
        before, current = basis, product(basis).sub_(basis, alpha=centre).div_(radius)
        for _ in range(5 if lowest else 1):
            after = product(current).sub_(current, alpha=centre).mul_(2 / radius).sub_(before)
            before, current = current, after
        del before
        basis = torch.linalg.qr(current).Q
        values, vectors = torch.linalg.eigh(basis.T @ product(basis))
        basis, cut = basis @ vectors, max(0.0, float(values[0]))
    return values[-rank:].flip(0).clamp(min=0), basis[:, -rank:].flip(1)


def _weighted(basis: Tensor, values: Tensor) -> Tensor:
    # The few largest eigenvalues can stand far above the rest, and would drown them.
    return basis * values.minimum(values[min(7, len(values) // 4)]).square()
