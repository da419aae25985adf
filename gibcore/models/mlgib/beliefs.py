"""What each node believes its labels to be, and how the beliefs at the two ends of an edge compare."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from gibcore.models.mlgib.constants import MIN_ERROR, MIN_OVERLAP, MIN_RATIO
from gibcore.ops.blocks import Block
from gibcore.ops.sparse import at_sources, at_targets, row_sum, sddmm
from gibcore.training.classifier.batch import Batch


@dataclass(frozen=True)
class Beliefs:
    """Of the S sources of a batch, as one layer finds them. Nothing here has a gradient."""

    batch: Batch
    state: Tensor  # (S, C) the logit from the layer before, less the prior's
    # With many labels, the beliefs about the key labels, from which the edges' variance comes.
    of_key_labels: "Beliefs | None" = None

    @cached_property
    def probability(self) -> Tensor:
        """(S, C) q: a node's labels where they are visible, and otherwise its predicted probabilities."""
        sources = self.batch.sources
        predicted = (self.state + self.batch.base.prior_logit).sigmoid_()
        return torch.addcmul(sources.labels, predicted, (~sources.visible).float())

    @cached_property
    def z_score(self) -> Tensor:
        """(S, C) the distance of q from the prior, in standard deviations of the label."""
        base = self.batch.base
        return (self.probability - base.prior).div_(base.prior_variance.sqrt())


class Comparison(NamedTuple):
    """For each edge u → v of a batch."""

    overlap: Tensor  # (E,) q[v] · q[u], the expected number of labels that the ends share
    related: Tensor  # (E,) q[v] · R · q[u], the expected number of pairs of related labels
    error: Tensor  # (E,) the expected squared distance of q[u] from v's true labels
    scalars: Tensor  # (E, A) what the MLPs read: the edge's features, then what follows from the beliefs


@torch.no_grad()
def compare(beliefs: Beliefs, relatedness: Tensor) -> Comparison:
    """`relatedness` is R (C, C), from the label dictionary."""
    block, prior = beliefs.batch.block, beliefs.batch.base.prior
    q, z = beliefs.probability, beliefs.z_score
    q_target, z_target = q[block.own], z[block.own]
    count, square = q.sum(dim=1), squared_length(q)  # how many labels a node has, and how sure it is of them

    overlap = sddmm(block, q_target, q)
    related = sddmm(block, q_target @ relatedness, q)
    error = _expected_error(block, count, square, overlap)
    length = at_sources(block, z.norm(dim=1).clamp(min=1e-12))
    cosine = sddmm(block, F.normalize(z_target, dim=1), z) / length

    lift = ((overlap + MIN_OVERLAP) / (prior @ prior + MIN_OVERLAP)).log()  # against two typical nodes
    mean_lift = row_sum(block, block.weighted("average").values * lift)
    log_count = (count / prior.sum() + MIN_RATIO).log()
    certainty = square / (count + MIN_ERROR)
    scalars = [  # each of about unit size
        lift / 2,
        at_targets(block, mean_lift / 2),
        ((related + MIN_OVERLAP) / (overlap + MIN_OVERLAP)).log() / 2,
        2 * cosine,
        (error / prior.sum() + MIN_RATIO).log() / 2,
        at_sources(block, log_count),
        at_targets(block, log_count[block.own]),
        at_targets(block, 2 * certainty[block.own] - 1),
        _sender_is_visible(beliefs.batch),
    ]
    return Comparison(overlap, related, error, torch.cat([block.attr["features"].T, torch.stack(scalars)]).T)


BELIEF_SCALARS = 9  # that `compare` adds to an edge's features


@torch.no_grad()
def edges_alone(beliefs: Beliefs) -> Comparison:
    """In place of `compare`: no edge is favoured for what its ends believe. It adds one scalar."""
    block, q = beliefs.batch.block, beliefs.probability
    error = _expected_error(block, q.sum(dim=1), squared_length(q), sddmm(block, q[block.own], q))
    scalars = torch.cat([block.attr["features"].T, _sender_is_visible(beliefs.batch)[None]]).T
    return Comparison(torch.zeros_like(error), torch.zeros_like(error), error, scalars)


def squared_length(x: Tensor) -> Tensor:
    return torch.linalg.vector_norm(x, dim=-1).square()


def _expected_error(block: Block, count: Tensor, square: Tensor, overlap: Tensor) -> Tensor:
    return (at_targets(block, count[block.own]) + at_sources(block, square) - 2 * overlap).relu() + MIN_ERROR


def _sender_is_visible(batch: Batch) -> Tensor:
    return at_sources(batch.block, 2 * batch.sources.visible[:, 0].float() - 1)
