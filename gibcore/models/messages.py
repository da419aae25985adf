"""MLGIB's Gaussian messages and their mixture prior (Eqs. 20 and 21)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gibcore.data.sampling import Block

MIN_VARIANCE = 1e-4
CPU_CHUNK = 1 << 19  # elements of a per-edge tensor; larger ones leave the cache and fault in fresh pages


def mixture_log_density(z: Tensor, logits: Tensor, mean: Tensor, log_variance: Tensor) -> Tensor:
    """log Σᵢ wᵢ N(z; μᵢ, σᵢ²) + (M/2)·log 2π.  (E, M), (K,), (K, M), (K, M) → (E,)

    Expanding the square turns the E × K × M tensor into two matrix products.
    """
    precision = (-log_variance).exp()
    constant = logits.log_softmax(dim=0) - 0.5 * (mean.square() * precision + log_variance).sum(dim=1)
    linear = torch.addmm(constant[:, None], mean * precision, z.T)
    return torch.addmm(linear, precision, z.square().T, alpha=-0.5).logsumexp(dim=0)


class PairMLP(nn.Module):
    """MLP(h_target ‖ h_source) with one hidden layer, whose first map runs once a node, not once an edge."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.target = nn.Linear(width, size)
        self.source = nn.Linear(width, size, bias=False)
        self.out = nn.Linear(size, size)

    def halves(self, hidden: Tensor, block: Block) -> tuple[Tensor, Tensor]:
        return self.target(hidden.index_select(0, block.own)), self.source(hidden)

    @staticmethod
    def join(halves: tuple[Tensor, Tensor], target: Tensor, source: Tensor) -> Tensor:
        return halves[0].index_select(0, target).add_(halves[1].index_select(0, source)).relu_()


class GaussianMessages(nn.Module):
    """z = μ + σ·ε on each edge, with μ = MLP₁(h_v ‖ h_u) and σ² = softplus(MLP₂(h_v ‖ h_u)).

    HIB is log N(z; μ, σ²) − log Σᵢ wᵢ N(z; μᵢ, σᵢ²), weighted as the messages are, for each target.
    """

    def __init__(self, width: int, size: int, components: int) -> None:
        super().__init__()
        self.size = size
        self.mean, self.spread = PairMLP(width, size), PairMLP(width, size)
        self.prior_logits = nn.Parameter(torch.zeros(components))
        self.prior_mean = nn.Parameter(0.3 * torch.randn(components, size))
        self.prior_log_variance = nn.Parameter(torch.zeros(components, size))

    def sample(
        self, hidden: Tensor, block: Block, target: Tensor, source: Tensor, weight: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Σ weight·z for each target (T, M), and HIB, over the chosen edges."""
        means, spreads = self.mean.halves(hidden, block), self.spread.halves(hidden, block)
        total, hib = hidden.new_zeros(block.num_targets, self.size), hidden.new_zeros(())
        for v, u, w in self._chunks(target, source, weight):
            variance = self._variance(spreads, v, u)
            noise = torch.randn_like(variance)
            z = torch.addcmul(self.mean.out(PairMLP.join(means, v, u)), variance.sqrt(), noise)
            own = -0.5 * (variance.log().sum(dim=1) + noise.square().sum(dim=1))
            prior = mixture_log_density(z, self.prior_logits, self.prior_mean, self.prior_log_variance)
            hib = hib + (w * (own - prior)).sum()
            total.index_add_(0, v, z * w[:, None])
        return total, hib / block.num_targets

    def expected(self, hidden: Tensor, block: Block, probability: Tensor) -> Tensor:
        """Σ p·μ for each target (T, M). As Σ p = 1, MLP₁'s last map can follow the sum."""
        means = self.mean.halves(hidden, block)
        total = hidden.new_zeros(block.num_targets, self.size)
        for v, u, p in self._chunks(block.target, block.source, probability):
            total.index_add_(0, v, PairMLP.join(means, v, u) * p[:, None])
        return self.mean.out(total)

    def mean_variance(self, hidden: Tensor, block: Block) -> Tensor:
        """(E,) σ² of each edge, averaged over its dimensions."""
        spreads = self.spread.halves(hidden, block)
        return torch.cat(
            [self._variance(spreads, *e).mean(dim=1) for e in self._chunks(block.target, block.source)]
        )

    def variance(self, hidden: Tensor, block: Block, edges: Tensor) -> Tensor:
        """(len(edges), M) σ² in each dimension."""
        return self._variance(self.spread.halves(hidden, block), block.target[edges], block.source[edges])

    def _variance(self, halves: tuple[Tensor, Tensor], target: Tensor, source: Tensor) -> Tensor:
        return F.softplus(self.spread.out(PairMLP.join(halves, target, source))) + MIN_VARIANCE

    def _chunks(self, *columns: Tensor) -> list[tuple[Tensor, ...]]:
        rows = CPU_CHUNK // self.size if columns[0].device.type == "cpu" else len(columns[0])
        return list(zip(*(column.split(rows) for column in columns), strict=True))
