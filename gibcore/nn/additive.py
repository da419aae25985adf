"""The default MLGIB. All that a node learns from other nodes travels along its edges, and adds up."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gibcore.nn import beliefs
from gibcore.nn.beliefs import Beliefs
from gibcore.nn.classifier import LayerOutput, Network
from gibcore.nn.ops import asinh, zero_linear
from gibcore.nn.rows import Rows
from gibcore.nn.sampling import Block
from gibcore.nn.selection import log_probabilities, sampled_weights, structure_information
from gibcore.nn.sparse import row_sum, spmm

ARROWS = ("forward", "backward")
MIXES = (
    *("sent", "relayed", "tamed", "linear", "constant", "gain"),
    *(f"{arrow} {what}" for arrow in ARROWS for what in ("sent", "implied")),
)
ORIGINS = ("place", "relayed", "belief", "general")  # the base's vectors, last logit, labels, constant
OVERLAP_POWER = 0.5
SELF_WEIGHT = 0.1  # of a typical neighbour's, at the start
NOISE = 0.1  # a message's noise in training, as a share of its forecast error in units of a label's spread
FEW_POSITIVES = 10  # a label with this many gets half of the learned steepness
MOST_LOG = 5.0


@dataclass(frozen=True)
class Parts:
    """A layer's output as a sum: hidden[v] = own[v] + what each edge into v adds."""

    block: Block
    raw_own: Tensor  # (T, C)
    scale: Tensor  # (T, C) what the squashing multiplied the whole sum by
    weights: list[Tensor]  # for each channel (E,): probability × mix
    channels: Sequence[Tensor]  # each (S, C)
    origins: Sequence[str]  # of each channel

    @property
    def own(self) -> Tensor:
        return self.raw_own * self.scale

    def by_origin(self, label: int) -> dict[str, Tensor]:
        """(E,) what each edge adds to its target's logit, in parts by `ORIGINS`. A self edge adds nothing."""
        scale, found = self.scale[self.block.target, label], dict.fromkeys(ORIGINS, 0 * self.weights[0])
        for origin, weight, channel in zip(self.origins, self.weights, self.channels, strict=True):
            found[origin] = found[origin] + scale * weight * channel[self.block.source, label]
        return found

    def total(self, share: Tensor) -> Tensor:
        """(T, C) Σ share · contribution over each target's edges, without an E × C tensor."""
        return self.scale * _received(self.block, [share * weight for weight in self.weights], self.channels)


class EdgeMLP(nn.Module):
    """A linear map plus a network with one hidden layer. It starts at zero.  (A, E) → (outputs, E)"""

    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.hidden, self.out = nn.Linear(inputs, width), zero_linear(width, outputs)
        self.direct = nn.Parameter(torch.zeros(outputs, inputs))

    def forward(self, x: Tensor) -> Tensor:
        hidden = torch.addmm(self.hidden.bias[:, None], self.hidden.weight, x).relu_()
        return torch.addmm(self.out.bias[:, None], self.direct, x).addmm_(self.out.weight, hidden)


class AdditiveLayer(nn.Module):
    """shift[v] = g · asinh(own[v] + Σ_u p(u | v) · message[u → v]), where logit = the prior's + shift.

    p = softmax(log weight + ½ log overlap + MLP) over v and its neighbours. The self edge carries nothing,
    so its share holds the others back. A message mixes the sender's channels: its vectors from the base
    predictor, its last logit, its belief, and a constant. The MLPs read scalars of the edge, so no weight
    belongs to a label or a node.

    Training draws k edges for each node, and adds Gaussian noise with the forecast variance. A sum of
    Gaussians is Gaussian, so that noise is drawn once a node. Without `aib`, p is uniform and every edge is
    used. Without `hib` there is no noise or variance. Without `vote`, a sender's belief is no channel.
    """

    def __init__(self, features: int, width: int, k: int, aib: bool, hib: bool, vote: bool) -> None:
        super().__init__()
        inputs, self.k, self.vote = features + beliefs.SCALARS, k, vote
        self.score = EdgeMLP(inputs, width, 1) if aib else None
        self.mix = EdgeMLP(inputs, width, len(MIXES))
        self.forecast = EdgeMLP(inputs, width, 1) if hib else None
        self.related_credit = nn.Parameter(torch.tensor(-3.0))  # a logit
        self.own_gain = nn.Parameter(torch.tensor(1.0))
        self.lone_gain, self.degree_power = (nn.Parameter(torch.tensor(0.0)) for _ in range(2))
        self.steepness = nn.Parameter(torch.tensor(0.0))
        self.prevalence_power = nn.Parameter(torch.tensor(0.0))  # how the constant grows with a label's prior

    def forward(self, seen: Beliefs, rows: Rows, block: Block, detail: bool = False) -> LayerOutput:
        base, terms = rows.inputs.base, {}
        log_probability = self._log_probability(seen, block)
        probability = weight = log_probability.exp()
        if self.training and self.score:
            terms["aib"] = structure_information(block, log_probability)
            weight = sampled_weights(block, probability, self.k)

        origins, mixes, channels = zip(*self._messages(seen, rows, block), strict=True)
        weights = [weight * mix for mix in mixes]
        # Features may count for more where there are few neighbours to go by.
        by_degree = self.lone_gain / block.candidates + self.degree_power * block.candidates.log() / 2
        own = (self.own_gain * by_degree.exp())[:, None] * base.own.index_select(
            0, rows.nodes[block.own]
        ).float()
        total = own + _received(block, weights, channels)

        variance = None
        if self.forecast and (self.training or detail):
            variance = seen.error * self.forecast(seen.scalars)[0].clamp(-MOST_LOG, MOST_LOG).exp()
        if variance is not None and self.training:
            # Detached, or the loss would bend the forecast to get less noise.
            noise = NOISE**2 * variance.detach() / (base.prior * (1 - base.prior)).sum()
            spread = row_sum(block, weight.detach().square() * block.from_neighbour * noise).sqrt()
            total = total + spread[:, None] * torch.randn_like(total)
            terms["hib"] = _message_information(block, probability.detach(), mixes, channels, noise)

        # A label with few known members is not trusted to have as steep a logit as the others.
        gain = (self.steepness * base.positives / (base.positives + FEW_POSITIVES)).exp()
        out = LayerOutput(gain * asinh(total), terms, probability, variance, log_probability)
        if detail:
            scale = torch.where(total.abs() > 1e-3, out.hidden / total, gain)
            out.parts = Parts(block, own, scale, weights, channels, origins)
        return out

    def _log_probability(self, seen: Beliefs, block: Block) -> Tensor:
        score = torch.zeros_like(seen.overlap)
        if self.score:
            overlap = seen.overlap + self.related_credit.sigmoid() * seen.related + beliefs.MIN_OVERLAP
            weight = block.attr["average"] * (block.candidates - 1)[block.target]
            start = torch.where(block.from_neighbour, weight.clamp(min=1e-12), SELF_WEIGHT).log()
            score = start + OVERLAP_POWER * overlap.log() + self.score(seen.scalars)[0]
        return log_probabilities(block, score)

    def _messages(self, seen: Beliefs, rows: Rows, block: Block) -> list[tuple[str, Tensor, Tensor]]:
        """Each channel's origin, (E,) mix and (S, C) values. At first only the base's vectors count."""
        mix, prior = dict(zip(MIXES, self.mix(seen.scalars), strict=True)), rows.inputs.base.prior
        found = [("place", 1 + mix["sent"], rows.sent[0]), ("relayed", mix["relayed"], seen.relayed)]
        if self.vote:
            found += [("belief", mix["tamed"], seen.tamed), ("belief", mix["linear"], seen.linear)]
        for arrow, sent, implied in zip(ARROWS, rows.sent[1:], seen.implied, strict=False):
            found.append(("place", (1 + mix[f"{arrow} sent"]) * block.attr[arrow], sent))
            if self.vote:
                found.append(("belief", mix[f"{arrow} implied"] * block.attr[arrow], implied))
        constant = (prior / prior.mean()) ** self.prevalence_power
        found.append(("general", mix["constant"], constant.expand(block.num_sources, -1)))
        gain = mix["gain"].clamp(-MOST_LOG, MOST_LOG).exp() * block.from_neighbour
        return [(origin, gain * share, values) for origin, share, values in found]


class AdditiveMLGIB(Network):
    """A node's state is its logits less the prior's. It starts as the base predictor's.

    Each layer sums the messages anew, from the beliefs that the one before has left.
    """

    reads_every_state = False
    relatedness: Tensor

    def __init__(self, layers: Sequence[AdditiveLayer], dictionary: Tensor) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)
        # Negative sampling pushes all labels apart, so related ones are those that are closer than usual.
        unit = F.normalize(dictionary, dim=1)
        cosine, pairs = (unit @ unit.T).fill_diagonal_(0), max(len(unit) * (len(unit) - 1), 1)
        relatedness = (cosine - cosine.sum() / pairs).relu().fill_diagonal_(0)
        self.register_buffer("relatedness", relatedness, persistent=False)

    def embed(self, rows: Rows) -> Tensor:
        return rows.base

    def observe(self, depth: int, hidden: Tensor, rows: Rows, block: Block) -> Beliefs:
        if depth > 0:
            return beliefs.observe(hidden, rows, block, self.relatedness)
        if block not in rows.memo:  # no weight has touched these
            rows.memo[block] = beliefs.observe(hidden, rows, block, self.relatedness)
        return rows.memo[block]

    def step(self, depth: int, hidden: Tensor, rows: Rows, block: Block, detail: bool = False) -> LayerOutput:
        return self.layers[depth](self.observe(depth, hidden, rows, block), rows, block, detail)

    def read(self, hidden: Tensor, rows: Rows) -> Tensor:
        return hidden + rows.inputs.base.prior.logit()


def _received(block: Block, weights: list[Tensor], channels: Sequence[Tensor]) -> Tensor:
    total = row_sum(block, weights[-1])[:, None] * channels[-1][0]  # the constant is the same for all senders
    for weight, channel in zip(weights[:-1], channels, strict=False):
        total = total + spmm(block, weight, channel)
    return total


def _message_information(
    block: Block, probability: Tensor, mixes: tuple[Tensor, ...], channels: Sequence[Tensor], variance: Tensor
) -> Tensor:
    """HIB: Σ p · KL(message ‖ N(0, 1)) for each label and target, with the channels counted as if apart."""
    sizes = torch.stack([channel.detach().square().mean(dim=1) for channel in channels])
    square = (torch.stack(mixes).square() * sizes.index_select(1, block.source)).sum(dim=0)
    divergence = 0.5 * (square + variance - 1 - variance.log())
    return (probability * block.from_neighbour * divergence).sum() / block.num_targets
