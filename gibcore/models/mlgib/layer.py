"""One layer of the default MLGIB: selection, message, variance and read-out."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gibcore.models.mlgib import constants
from gibcore.models.mlgib.beliefs import Beliefs, Comparison
from gibcore.models.mlgib.edge_mlp import EdgeMLP
from gibcore.models.mlgib.messages import CHANNELS, aggregate, channel_names, channel_values, reach
from gibcore.models.mlgib.settings import MLGIBSettings
from gibcore.ops.blocks import Block
from gibcore.ops.dense import asinh
from gibcore.ops.selection import log_softmax, sample_edges
from gibcore.ops.sparse import at_targets, row_sum
from gibcore.training.classifier.batch import Batch
from gibcore.training.classifier.network import LayerOutput


class EdgeWeights(NamedTuple):
    """What a layer decides about each edge. It is the same for all labels."""

    log_probability: Tensor  # (E,)
    probability: Tensor  # (E,)
    coefficients: dict[str, Tensor]  # (E,) for each channel
    variance: Tensor | None  # (E,)


@dataclass(kw_only=True)
class MLGIBOutput(LayerOutput):
    """A layer's output with the terms that made it, from which the losses and explanations are computed."""

    beliefs: Beliefs
    weights: EdgeWeights
    values: dict[str, Tensor]  # (S, C) for each channel
    own: Tensor  # (T, C)
    own_gain: Tensor  # (T,) by which that differs from the base predictor's own part
    total: Tensor  # (T, C) the own part plus all that was received
    gain: Tensor  # (C,) of the read-out


class MLGIBLayer(nn.Module):
    """state[v] = gain · asinh(own[v] + Σ_u p(u | v) · message[u → v]), and logit = the prior's + state.

    The sum is over v's neighbours and v itself. The self edge carries nothing, so its share of p holds the
    others back. The three MLPs read only scalars of an edge, so no weight belongs to a node or a label.

    Training draws `samples` edges for each node, and adds noise to their messages. Evaluation takes the
    expectation. Without `aib`, p is uniform and every edge is used. Without `hib` there is no noise.

    The sources' beliefs (S, C) and their comparison over E edges → the targets' states (T, C)
    """

    def __init__(self, scalars: int, samples: int, settings: MLGIBSettings) -> None:
        super().__init__()
        self.samples, self.vote = samples, settings.vote
        self.score_mlp = EdgeMLP(scalars, settings.width, 1) if settings.aib else None
        self.message_mlp = EdgeMLP(scalars, settings.width, len(CHANNELS) + 1)
        self.variance_mlp = EdgeMLP(scalars, settings.width, 1) if settings.hib else None

        self.related_credit = _gain(constants.RELATED_CREDIT)
        self.prevalence_power = _gain(0.0)
        self.own_gain = _gain(1.0)
        self.low_degree_gain = _gain(0.0)
        self.degree_power = _gain(0.0)
        self.steepness = _gain(0.0)

    def forward(self, beliefs: Beliefs, comparison: Comparison, detail: bool = False) -> MLGIBOutput:
        """First weigh the edges, then receive along them."""
        block = beliefs.batch.block
        log_probability = self.selection(comparison, block)
        variance = self.variance(comparison) if self.training or detail else None
        weights = EdgeWeights(
            log_probability, log_probability.exp(), self.coefficients(comparison, block), variance
        )
        return self.receive(beliefs, weights)

    def receive(self, beliefs: Beliefs, weights: EdgeWeights) -> MLGIBOutput:
        """own + Σ p · message, and its read-out. Each label is computed apart from the others."""
        batch, share = beliefs.batch, weights.probability
        if self.training and self.score_mlp:
            sample = sample_edges(batch.block, share, self.samples)
            share = sample.draws * sample.weight

        own_gain = self.feature_gain(batch.block)
        own = own_gain[:, None] * batch.targets.gather(batch.base.own)
        values = channel_values(beliefs, self.prevalence_power)
        total = own + aggregate(batch.block, share, weights.coefficients, values)
        if self.training and weights.variance is not None:
            total = total + message_noise(batch, share, weights.variance)
        state, gain = self.read_out(total, batch)
        return MLGIBOutput(
            state,
            probability=weights.probability,
            variance=weights.variance,
            beliefs=beliefs,
            weights=weights,
            values=values,
            own=own,
            own_gain=own_gain,
            total=total,
            gain=gain,
        )

    def selection(self, comparison: Comparison, block: Block) -> Tensor:
        """(E,) log p, where p(u | v) ∝ weight · √(overlap + credit · related) · exp(MLP)."""
        if not self.score_mlp:
            return log_softmax(block, torch.zeros_like(comparison.overlap))
        # A neighbour's share of the base predictor's average, scaled so that a typical one is 1.
        weight = block.attr["average"] * at_targets(block, block.count_with_self - 1)
        weight = torch.where(block.from_neighbour, weight.clamp(min=1e-12), constants.SELF_WEIGHT)
        shared = (
            comparison.overlap + constants.MIN_OVERLAP + self.related_credit.sigmoid() * comparison.related
        )
        score = (
            weight.log() + constants.OVERLAP_POWER * shared.log() + self.score_mlp(comparison.scalars)[:, 0]
        )
        return log_softmax(block, score)

    def coefficients(self, comparison: Comparison, block: Block) -> dict[str, Tensor]:
        """(E,) for each channel: its coefficient exp(MLP) · (start + MLP) · reach."""
        *outputs, log_gain = self.message_mlp(comparison.scalars).T
        learned = dict(zip(CHANNELS, outputs, strict=True))
        gain = _bounded_exp(log_gain)
        return {
            name: gain * (CHANNELS[name].start + learned[name]) * reach(block, name)
            for name in channel_names(block, self.vote)
        }

    def variance(self, comparison: Comparison) -> Tensor | None:
        """(E,) expected error · exp(MLP): a forecast of ‖the sender's belief − the receiver's labels‖²."""
        if not self.variance_mlp:
            return None
        return comparison.error * _bounded_exp(self.variance_mlp(comparison.scalars)[:, 0])

    def feature_gain(self, block: Block) -> Tensor:
        """(T,) gain · exp(a / n) · n^(b / 2), which multiplies the own part of a node with n edges.

        So features can count for more where there are few neighbours to go by.
        """
        n = block.count_with_self
        return self.own_gain * (self.low_degree_gain / n + self.degree_power * n.log() / 2).exp()

    def read_out(self, total: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """(T, C) gain · asinh(total), and (C,) that gain.

        A label with few known members is not trusted to have as steep a logit as the others.
        """
        positives = batch.base.positives
        gain = (self.steepness * positives / (positives + constants.FEW_POSITIVES)).exp()
        return gain * asinh(total), gain


def noise_variance(batch: Batch, variance: Tensor) -> Tensor:
    """(E,) the variance of each label's value in a message, in training.

    It has no gradient, or the loss would bend the forecast to get less noise.
    """
    return variance.detach() * (constants.NOISE**2 / batch.base.prior_variance.sum())


def message_noise(batch: Batch, weight: Tensor, variance: Tensor) -> Tensor:
    """(T, C) Σ_u weight · ε[u → v]. A sum of Gaussians is Gaussian, so it is drawn once for each target."""
    block = batch.block
    summed = row_sum(block, weight.detach().square() * noise_variance(batch, variance) * block.from_neighbour)
    return summed.sqrt()[:, None] * torch.randn(len(summed), len(batch.base.prior), device=summed.device)


def _gain(start: float) -> nn.Parameter:
    return nn.Parameter(torch.tensor(start, device="cpu"))


def _bounded_exp(x: Tensor) -> Tensor:
    return x.clamp(-constants.MAX_LOG_GAIN, constants.MAX_LOG_GAIN).exp()
