"""The channels that a node sends. A message is their sum, with coefficients that the edge decides."""

from typing import NamedTuple

from torch import Tensor

from gibcore.models.mlgib.beliefs import Beliefs
from gibcore.models.mlgib.constants import ODDS_SCALE
from gibcore.ops.blocks import Block
from gibcore.ops.dense import asinh
from gibcore.ops.sparse import row_sum, spmm

ARROWS = ("forward", "backward")  # on a directed graph, a message goes along an arrow or against one


class Channel(NamedTuple):
    """Its coefficient on an edge is (start + what the MLP says) · scale · the receiver's support."""

    origin: str  # what an explanation files it under
    start: float = 0.0
    scale: float = 1.0
    arrow: str = ""  # if only such messages carry it


CHANNELS = {
    "constant": Channel("constant"),  # says only that the receiver has an edge of this kind
    "base": Channel("base", start=1.0),  # the base predictor's vector for the sender
    "relayed": Channel("relayed"),  # what the sender received in the layer before, if its labels are masked
    "belief": Channel("belief"),  # the odds, with large values compressed
    "odds": Channel("belief", scale=ODDS_SCALE),  # the sender's belief, as a change of the logit
    "forward base": Channel("base", start=1.0, arrow="forward"),
    "forward belief": Channel("belief", arrow="forward"),  # the labels that the sender's tend to point at
    "backward base": Channel("base", start=1.0, arrow="backward"),
    "backward belief": Channel("belief", arrow="backward"),
}


def channel_names(block: Block, vote: bool) -> list[str]:
    """The channels in use. Without `vote`, no belief is sent."""
    return [
        name
        for name, channel in CHANNELS.items()
        if (vote or channel.origin != "belief") and (not channel.arrow or channel.arrow in block.attr)
    ]


def reach(block: Block, name: str) -> Tensor:
    """(E,) the fixed factor of a channel's coefficient. It is 0 on self edges and off its arrows."""
    channel = CHANNELS[name]
    factor = channel.scale * block.from_neighbour * block.attr.get("support", 1)  # none before format 4
    return factor * block.attr[channel.arrow] if channel.arrow else factor


def channel_values(beliefs: Beliefs, prevalence_power: Tensor) -> dict[str, Tensor]:
    """(S, C) what each source sends on each channel. The constant is the same for all, and so (C,)."""
    base, sources = beliefs.batch.base, beliefs.batch.sources
    key = beliefs.of_key_labels or beliefs
    deviation = base.prior_variance.sqrt()
    odds = beliefs.z_score / deviation
    values = {
        "constant": (base.prior / key.batch.base.prior.mean()) ** prevalence_power,
        "base": sources.gather(base.sent[0]),
        "relayed": beliefs.state * (~sources.visible).float(),
        "belief": asinh(odds),
        "odds": odds,
    }
    for arrow, sent, compatibility in zip(ARROWS, base.sent[1:], base.compatibility, strict=False):
        values[f"{arrow} base"] = sources.gather(sent)
        values[f"{arrow} belief"] = key.z_score @ compatibility / deviation
    return values


def aggregate(
    block: Block, weight: Tensor, coefficients: dict[str, Tensor], values: dict[str, Tensor]
) -> Tensor:
    """Σ_u weight[u → v] · message[u → v], where message[u → v] = Σ_k coefficients[k][u → v] · values[k][u].

    (E,), (E,) for each channel, (S, C) for each → (T, C). It sums one channel at a time, so that the
    messages themselves, which would be (E, C), are never held.
    """
    total: Tensor | float = 0.0
    for name, coefficient in coefficients.items():
        if values[name].dim() == 1:
            total = total + row_sum(block, weight * coefficient)[:, None] * values[name]
        else:
            total = total + spmm(block, weight * coefficient, values[name])
    assert isinstance(total, Tensor)
    return total
