"""What the two ends of each edge believe about their labels, as a layer of the default MLGIB reads it."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from gibcore.nn.ops import asinh
from gibcore.nn.rows import Rows
from gibcore.nn.sampling import Block
from gibcore.nn.sparse import row_sum, sddmm

MIN_OVERLAP = 0.01  # shared labels; keeps the logarithm finite
MIN_ERROR = 1e-3
LINEAR_GAIN = 0.3  # the untamed channel has large values, so its weight moves slowly
SCALARS = 9  # that `observe` adds to an edge's features


class Beliefs(NamedTuple):
    """For the S sources and E edges of a block. Nothing here has a gradient."""

    belief: Tensor  # (S, C) a node's labels where they are visible, and otherwise their probabilities
    relayed: Tensor  # (S, C) its last logit less the prior's, where its labels are hidden
    tamed: Tensor  # (S, C) its belief as a change of the logit, through asinh
    linear: Tensor  # (S, C) the same without asinh
    implied: list[Tensor]  # each (S, C): what its belief implies for a receiver along and against an arrow
    overlap: Tensor  # (E,) the expected number of labels that the ends share
    related: Tensor  # (E,) the same for pairs of labels that the dictionary finds related
    error: Tensor  # (E,) the expected squared distance of the sender's belief from the receiver's labels
    scalars: Tensor  # (A + SCALARS, E) the edge's features, then what follows from the beliefs


@torch.no_grad()
def observe(shift: Tensor, rows: Rows, block: Block, relatedness: Tensor) -> Beliefs:
    """`shift` (S, C) holds the sources' logits less the prior's. `relatedness` is (C, C)."""
    prior, source, target = rows.inputs.base.prior, block.source, block.target
    belief = belief_of(shift, rows)
    own = belief.index_select(0, block.own)
    overlap, related = sddmm(block, own, belief), sddmm(block, own @ relatedness, belief)
    count, square = belief.sum(dim=1), belief.square().sum(dim=1)
    error = (count[block.own][target] + square[source] - 2 * overlap).clamp(min=0) + MIN_ERROR

    surprise, spread = belief - prior, prior * (1 - prior)
    scores = surprise / spread.sqrt()
    unit = F.normalize(scores, dim=1)
    lift = ((overlap + MIN_OVERLAP) / (prior.square().sum() + MIN_OVERLAP)).log()
    crowding = (count / prior.sum() + 0.05).log()  # how many labels a node has, against the usual number
    certainty = square / (count + MIN_ERROR)
    scalars = [  # each of about unit size
        lift / 2,
        row_sum(block, block.weighted("average").values * lift)[target] / 2,
        ((related + MIN_OVERLAP) / (overlap + MIN_OVERLAP)).log() / 2,
        2 * sddmm(block, unit.index_select(0, block.own), unit),
        (error / prior.sum() + 0.05).log() / 2,
        crowding[source],
        crowding[block.own][target],
        (2 * certainty - 1)[block.own][target],
        (2 * rows.visible[:, 0].float() - 1)[source],
    ]
    odds = surprise.div_(spread)  # near the prior, the change of the logit
    channels = shift * ~rows.visible, asinh(odds), LINEAR_GAIN * odds
    features = torch.cat([block.attr["features"].float().T, torch.stack(scalars)])
    implied = [(scores @ matrix).div_(spread.sqrt()) for matrix in rows.inputs.base.compatibility]
    return Beliefs(belief, *channels, implied, overlap, related, error, features)


def belief_of(shift: Tensor, rows: Rows) -> Tensor:
    return torch.where(rows.visible, rows.labels, (shift + rows.inputs.base.prior.logit()).sigmoid())


def forecast_loss(variance: Tensor, belief: Tensor, labels: Tensor, block: Block) -> Tensor:
    """The Poisson deviance of each edge's variance from its true error. It is least at the error's mean.

    `labels` (S, C) are the true ones, and only the targets' rows are read.
    """
    truth = labels.index_select(0, block.own)
    sizes = truth.sum(dim=1)[block.target] + belief.square().sum(dim=1)[block.source]
    error = (sizes - 2 * sddmm(block, truth, belief)).clamp(min=0)
    deviance = torch.xlogy(error, error) - error * variance.log() - error + variance
    return (deviance * block.from_neighbour).mean()


def selection_loss(log_probability: Tensor, labels: Tensor, known: Tensor, block: Block) -> Tensor:
    """The cross-entropy from p to `credible` × the cosine of the ends' labels, over `known` senders.

    Without it the mix of a message could do all the selecting, and p would say nothing.
    """
    among, unit = known[block.source] * block.from_neighbour, F.normalize(labels, dim=1)
    wanted = sddmm(block, unit.index_select(0, block.own), unit) * among * block.attr["credible"]
    if block.scale is not None:
        wanted = wanted * block.scale
    wanted = wanted / row_sum(block, wanted).clamp(min=1e-9)[block.target]
    total = (row_sum(block, log_probability.exp() * among) + 1e-9).log()
    return (wanted * (total.index_select(0, block.target) - log_probability)).sum() / block.num_targets
