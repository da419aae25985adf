"""Choosing among a node's neighbours: the softmax over edges, its AIB term, and sampling from it."""

from typing import NamedTuple

import torch
from torch import Tensor

from gibcore.ops.blocks import Block
from gibcore.ops.sparse import at_targets, row_max, row_sum

_ONE = 1 << 24  # sampling adds up probabilities as whole numbers, which is exact and repeats on CUDA


def log_softmax(block: Block, score: Tensor) -> Tensor:
    """(E,) over each target's edges. An edge of a sampled block counts for all those that it stands for."""
    if block.scale is not None:
        score = score + block.scale.log()
    score = score - at_targets(block, row_max(block, score.detach()))
    return score - at_targets(block, row_sum(block, score.exp()).log())


def structure_information(block: Block, log_probability: Tensor) -> Tensor:
    """AIB: KL(p ‖ uniform) = Σ p · log(p · candidates), averaged over the targets."""
    each = log_probability if block.scale is None else log_probability - block.scale.log()
    return (log_probability.exp() * each).sum() / block.num_targets + block.count_with_self.log().mean()


class EdgeSample(NamedTuple):
    """Σ draws · weight · z over a target's edges is unbiased for Σ p · z."""

    draws: Tensor  # (E,) how often each edge was drawn
    weight: Tensor  # (E,) what one draw counts for


def sample_edges(block: Block, probability: Tensor, k: int) -> EdgeSample:
    """At most k draws for each target, by systematic sampling.

    A target with up to k edges keeps each once, with weight p. For any other, the edges are laid end to end
    with lengths k · p, and each is drawn once for every point of a randomly shifted unit grid that it covers.
    A draw then weighs 1 / k, which is written p / (k · p) so that the gradient reaches the scores.
    """
    expected = k * probability.detach()
    length = (expected * _ONE).long()
    shift = torch.randint(_ONE, (block.num_targets,), device=length.device)
    gap = (at_targets(block, shift) - length.cumsum(0)) & (_ONE - 1)  # from the edge's end to the next point
    sampled = at_targets(block, block.count > k)
    return EdgeSample(
        draws=torch.where(sampled, (gap + length) // _ONE, 1),
        weight=probability / torch.where(sampled, expected.clamp(min=1e-12), 1.0),
    )
