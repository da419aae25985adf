"""Features in fewer columns: principal components."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from gibcore.features.axes import principal_axes
from gibcore.features.spectral import fixed_noise
from gibcore.ops.sparse import Sparse

STRETCH = 0.35  # the power of its variance by which a smooth component is stretched
LARGEST_RATIO = 0.5  # of one stretched component's variance to that of all the others
FAINTEST = 1e-5  # of the largest variance; what is smaller may be rounding error


@dataclass(frozen=True)
class PCA:
    """x ↦ x @ basis − centre"""

    basis: Tensor  # (F, R)
    centre: Tensor  # (R,)

    @classmethod
    def fit(cls, x: Tensor | Sparse, rank: int) -> "PCA":
        """At most `rank` orthonormal directions that span about the leading ones of x."""
        basis = _leading_basis(x, rank, _centred)
        return cls(basis, (x @ basis).mean(dim=0))

    @classmethod
    def fit_smooth(cls, x: Tensor | Sparse, adjacency: Sparse, rank: int) -> "PCA":
        """The directions that vary most after two hops of averaging: those in which neighbours agree."""

        def average(h: Tensor) -> Tensor:
            return _centred(adjacency @ (adjacency @ h))

        return cls._along(x, _leading_basis(x, rank, lambda h: average(average(h))), average, STRETCH)

    @classmethod
    def fit_stretched(cls, x: Tensor | Sparse, rank: int, power: float) -> "PCA":
        """The leading components in order, each times this power of its variance."""
        return cls._along(x, _leading_basis(x, rank, _centred), lambda h: h, power)

    @classmethod
    def _along(
        cls, x: Tensor | Sparse, basis: Tensor, seen: Callable[[Tensor], Tensor], power: float
    ) -> "PCA":
        """The principal axes within `basis` of x as it is `seen`, stretched. Rows get a mean length of 1."""
        projected = x @ basis
        centre = projected.mean(dim=0)
        shown = seen(projected.sub_(centre))
        variance, rotation = map(shown.new_tensor, principal_axes((shown.T @ shown).cpu().numpy()))
        del shown
        rotation *= (variance / variance[0].clamp(min=1e-30)).clamp(min=FAINTEST) ** power
        # One direction, such as the length of a text, can hold nearly all the variance and drown the rest.
        variance = (projected @ rotation).square_().sum(dim=0).clamp(min=1e-30)
        most = LARGEST_RATIO * (variance.sum() - variance.max()) + FAINTEST * variance.max()
        rotation *= (most / variance).clamp(max=1).sqrt()
        rotation /= (projected @ rotation).norm(dim=1).mean().clamp(min=1e-12)
        return cls(basis @ rotation, centre @ rotation)

    def transform(self, x: Tensor | Sparse) -> Tensor:
        return (x @ self.basis).sub_(self.centre)


def _centred(h: Tensor) -> Tensor:
    return h.sub_(h.mean(dim=0))


def _leading_basis(x: Tensor | Sparse, rank: int, metric: Callable[[Tensor], Tensor]) -> Tensor:
    """Orthonormal columns that span about the leading eigenvectors of xᵀ metric(x), by subspace iteration."""
    device, columns = x.device if isinstance(x, Tensor) else x.values.device, x.shape[1]
    if columns <= rank:
        return torch.eye(columns, device=device)
    transposed = x.T
    # The start is drawn for the rows, so that the order of the columns makes no difference.
    basis = transposed @ _centred(fixed_noise(x.shape[0], rank, device))
    for _ in range(3):
        basis = torch.linalg.qr(transposed @ metric(x @ basis)).Q
    return basis
