"""Splitting a logit of the default MLGIB into the prior, the node's own part, and each edge's contribution.

The read-out multiplies the whole sum by some factor, state / total. Each term of the sum is scaled by that
same factor, so the parts add up to the logit exactly.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from gibcore.models.mlgib.layer import MLGIBOutput
from gibcore.models.mlgib.messages import CHANNELS, aggregate
from gibcore.training.classifier.cross_fitted import CrossFitted


@dataclass(frozen=True)
class Parts:
    """One label's logit for the T targets of one layer, over their E edges. All are node numbers."""

    depth: int
    targets: Tensor  # (T,)
    prior: Tensor  # the logit of the label's frequency
    own: Tensor  # (T,)
    edge_source: Tensor  # (E,)
    edge_target: Tensor  # (E,)
    probability: Tensor  # (E,)
    variance: Tensor | None  # (E,)
    by_origin: dict[str, Tensor]  # (E,) what each edge adds to its target's logit, by `Channel.origin`

    @property
    def contribution(self) -> Tensor:
        return torch.stack(list(self.by_origin.values())).sum(dim=0)


def explain(fitted: CrossFitted, k: int, nodes: Tensor, label: int) -> Iterator[Parts]:
    """The parts of each batch of each layer that leads to `nodes` in pass k, first layer first."""
    for depth, batch, out in fitted.run(k, nodes, detail=True, label=label):
        assert isinstance(out, MLGIBOutput)
        column, p = label - batch.targets.inputs.columns.start, out.weights.probability
        block, scale = batch.block, _scale(out)[:, column]
        by_origin = {channel.origin: torch.zeros_like(p) for channel in CHANNELS.values()}
        for name, coefficient in out.weights.mix.items():
            sent = out.values[name][..., column].expand(block.num_sources)[block.source]
            by_origin[CHANNELS[name].origin] += scale[block.target] * p * coefficient * sent
        yield Parts(
            depth=depth,
            targets=batch.targets.nodes,
            prior=batch.base.prior_logit[column],
            own=scale * out.own[:, column],
            edge_source=batch.sources.nodes[block.source],
            edge_target=batch.targets.nodes[block.target],
            probability=p,
            variance=out.variance,
            by_origin=by_origin,
        )


def summed_contributions(out: MLGIBOutput, share: Tensor) -> Tensor:
    """(T, C) Σ share · contribution over each target's edges, for all labels at once. `share` is (E,)."""
    return _scale(out) * aggregate(
        out.beliefs.batch.block, share * out.weights.probability, out.weights.mix, out.values
    )


def _scale(out: MLGIBOutput) -> Tensor:
    """(T, C) state / total. Near 0, asinh is the identity, and that is the gain."""
    return torch.where(out.total.abs() > 1e-3, out.state / out.total, out.gain)
