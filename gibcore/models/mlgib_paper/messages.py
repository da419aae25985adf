"""MLGIB's Gaussian messages and their mixture prior (Eqs. 20 and 21)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gibcore.ops.blocks import Block

MIN_VARIANCE = 1e-4
CPU_CHUNK = 1 << 19  # elements of a per-edge tensor; larger ones leave the cache and fault in fresh pages


class MixturePrior(nn.Module):
    """A learned mixture of K diagonal Gaussians in M dimensions."""

    def __init__(self, components: int, size: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.zeros(components))
        self.mean = nn.Parameter(0.3 * torch.randn(components, size))
        self.log_variance = nn.Parameter(torch.zeros(components, size))

    def draw(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        """z ~ N(μ, σ²), and log N(z; μ, σ²) − log Σᵢ wᵢ N(z; μᵢ, σᵢ²).  (E, M), (E, M) → (E, M), (E,)"""
        noise = torch.randn_like(variance)
        z = torch.addcmul(mean, variance.sqrt(), noise)
        return z, -0.5 * (variance.log().sum(dim=1) + noise.square().sum(dim=1)) - self._log_density(z)

    def _log_density(self, z: Tensor) -> Tensor:
        # Up to the constant that cancels. Expanding the square turns E × K × M into two matrix products.
        precision = (-self.log_variance).exp()
        constant = self.logits.log_softmax(0) - 0.5 * (
            self.mean.square() * precision + self.log_variance
        ).sum(1)
        linear = torch.addmm(constant[:, None], self.mean * precision, z.T)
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
        self.prior = MixturePrior(components, size)

    def sample(
        self, hidden: Tensor, block: Block, target: Tensor, source: Tensor, weight: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Σ weight·z for each target (T, M), and HIB, over the chosen edges."""
        means, spreads = self.mean.halves(hidden, block), self.spread.halves(hidden, block)
        total, hib = hidden.new_zeros(block.num_targets, self.size), hidden.new_zeros(())
        for v, u, w in self._chunks(target, source, weight):
            mean = self.mean.out(PairMLP.join(means, v, u))
            z, information = self.prior.draw(mean, self._variance(spreads, v, u))
            hib = hib + (w * information).sum()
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

    def _variance(self, halves: tuple[Tensor, Tensor], target: Tensor, source: Tensor) -> Tensor:
        return F.softplus(self.spread.out(PairMLP.join(halves, target, source))) + MIN_VARIANCE

    def _chunks(self, *columns: Tensor) -> list[tuple[Tensor, ...]]:
        rows = CPU_CHUNK // self.size if columns[0].device.type == "cpu" else len(columns[0])
        return list(zip(*(column.split(rows) for column in columns), strict=True))
