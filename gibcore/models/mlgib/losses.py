"""The loss terms of one layer of the default MLGIB."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from gibcore.models.mlgib.beliefs import squared_length
from gibcore.models.mlgib.layer import MLGIBOutput, noise_variance
from gibcore.ops.selection import structure_information
from gibcore.ops.sparse import at_sources, at_targets, row_sum, sddmm
from gibcore.training.classifier.batch import Batch


@dataclass(frozen=True)
class Supervision:
    """What the losses compare a layer's output with, for one batch of training nodes."""

    labels: Tensor  # (T, C) the targets' true labels
    from_training: Tensor  # (E,) bool: the edges from neighbours that are training nodes
    ideal_selection: Tensor  # (E,) over those edges, in proportion to credibility × the ends' label cosine

    @classmethod
    def of(cls, batch: Batch, labels: Tensor, is_train: Tensor) -> "Supervision":
        """`labels` (N, C) and `is_train` (N,) are for the whole graph."""
        block, targets, sources = batch.block, batch.targets.gather(labels), batch.sources.gather(labels)
        from_training = at_sources(block, is_train[batch.sources.nodes]) & block.from_neighbour
        cosine = sddmm(block, F.normalize(targets, dim=1), F.normalize(sources, dim=1))
        ideal = cosine * from_training * block.weighted("credible").values
        return cls(targets, from_training, ideal / at_targets(block, row_sum(block, ideal).clamp(min=1e-9)))


def layer_terms(out: MLGIBOutput, supervision: Supervision, aib: bool) -> dict[str, Tensor]:
    """`bce`, then `aib` and `selection` if the layer selects, and `hib` and `forecast` if it has noise."""
    batch = out.beliefs.batch
    logits = batch.base.prior_logit + out.state
    terms = {"bce": F.binary_cross_entropy_with_logits(logits, supervision.labels)}
    if aib:
        terms["aib"] = structure_information(batch.block, out.weights.log_probability)
        terms["selection"] = selection_loss(out, supervision)
    if out.variance is not None:
        terms["hib"] = message_information(out, out.variance)
        terms["forecast"] = forecast_loss(out, out.variance, supervision)
    return terms


def selection_loss(out: MLGIBOutput, supervision: Supervision) -> Tensor:
    """The cross-entropy from the ideal selection to p, among the neighbours that are training nodes.

    Without it a message's coefficients could do all the selecting, and p would say nothing.
    """
    block = out.beliefs.batch.block
    log_share = (row_sum(block, out.weights.probability * supervision.from_training) + 1e-9).log()
    log_p = out.weights.log_probability - at_targets(block, log_share)
    return -(supervision.ideal_selection * log_p).sum() / block.num_targets


def message_information(out: MLGIBOutput, variance: Tensor) -> Tensor:
    """HIB: Σ_u p(u | v) · KL(N(message, σ²) ‖ N(0, 1)), averaged over the targets and labels.

    That KL is (message² + σ² − log σ² − 1) / 2. The square is taken channel by channel, which leaves out
    their cross terms and needs no (E, C) tensor. Only the coefficients get a gradient.
    """
    batch, block = out.beliefs.batch, out.beliefs.batch.block
    noise = noise_variance(batch, variance)
    divergence = noise - noise.log() - 1
    for name, coefficient in out.weights.coefficients.items():
        values = out.values[name].detach()
        mean_square = (squared_length(values) / values.shape[-1]).expand(block.num_sources)
        divergence = divergence + coefficient.square() * at_sources(block, mean_square)
    return (out.weights.probability.detach() * block.from_neighbour * divergence).sum() / (
        2 * block.num_targets
    )


def forecast_loss(out: MLGIBOutput, variance: Tensor, supervision: Supervision) -> Tensor:
    """The Poisson deviance of each edge's variance from its true error. The mean error minimises it."""
    block, q, y = out.beliefs.batch.block, out.beliefs.probability, supervision.labels
    # ‖q[u] − y[v]‖², expanded so that no (E, C) tensor is needed.
    error = at_sources(block, squared_length(q)) + at_targets(block, y.sum(dim=1)) - 2 * sddmm(block, y, q)
    error = error.clamp(min=1e-20)
    deviance = variance - error + error * torch.log(error / variance)
    return (deviance * block.from_neighbour).mean()
