"""The default MLGIB with a message of C numbers on every edge, on the whole graph at once."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch_geometric.utils import degree, scatter, softmax


class Layer(NamedTuple):
    probability: torch.Tensor
    variance: torch.Tensor | None
    contribution: torch.Tensor  # (E, C)
    own: torch.Tensor
    belief: torch.Tensor
    logits: torch.Tensor
    channels: list[torch.Tensor]  # each (E, C); they add up to the message


def forward(model, inputs, graph, without=None):
    """Logits of all nodes, and each `Layer`. The edge at the position `without` is left out."""
    kept = torch.arange(len(graph.source)) != (-1 if without is None else without)
    u, v, attr = graph.source[kept], graph.target[kept], {name: a[kept] for name, a in graph.attr.items()}
    base, visible, n = inputs.base, inputs.visible[:, None], graph.num_targets
    prior, other = base.prior, (u != v).float()
    spread, shift, layers = prior * (1 - prior), base.total.float(), []

    for layer in model.layers:
        shift = shift.detach()  # each layer learns from its own loss
        q = torch.where(visible, inputs.labels.float(), (prior.logit() + shift).sigmoid())
        overlap = (q[v] * q[u]).sum(dim=1)
        related = torch.einsum("ec,cd,ed->e", q[v], model.relatedness, q[u])
        error = (q[v] * (1 - q[u]) ** 2 + (1 - q[v]) * q[u] ** 2).sum(dim=1) + 1e-3
        lift = ((overlap + 0.01) / (prior @ prior + 0.01)).log()
        z, log_count = (q - prior) / spread.sqrt(), (q.sum(dim=1) / prior.sum() + 0.05).log()
        scalars = [
            lift / 2,
            scatter(attr["average"] * lift, v)[v] / 2,
            ((related + 0.01) / (overlap + 0.01)).log() / 2,
            2 * F.cosine_similarity(z[v], z[u]),
            (error / prior.sum() + 0.05).log() / 2,
            log_count[u],
            log_count[v],
            2 * (q[v] ** 2).sum(dim=1) / (q[v].sum(dim=1) + 1e-3) - 1,
            2 * visible[u, 0].float() - 1,
        ]
        x = torch.cat([attr["features"].float(), torch.stack(scalars, dim=1)], dim=1)
        x = model.scalar_offset + model.scalar_scale * x

        score = torch.zeros(len(u))
        if layer.score_mlp:
            weight = torch.where(u != v, attr["average"] * (degree(v, n)[v] - 1), 0.1)
            score = (weight * (overlap + layer.related_credit.sigmoid() * related + 0.01).sqrt()).log()
            score = score + mlp(layer.score_mlp, x)[:, 0]
        p = softmax(score, v)

        constant, sent, relayed, compressed, linear, *arrows, gain = mlp(layer.message_mlp, x).split(1, dim=1)
        channels = [(1 + sent) * base.sent[0, u], relayed * shift[u] * ~visible[u]]
        channels += [constant * (prior / prior.mean()) ** layer.prevalence_power]
        if layer.vote:
            odds = (q[u] - prior) / spread
            channels += [compressed * odds.asinh(), linear * 0.3 * odds]
        for i, arrow in enumerate(name for name in ("forward", "backward") if name in attr):
            implied = layer.vote * z[u] @ base.compatibility[i] / spread.sqrt()
            along = (1 + arrows[2 * i]) * base.sent[1 + i, u], arrows[2 * i + 1] * implied
            channels += [attr[arrow][:, None] * channel for channel in along]
        support = attr["support"][:, None]
        channels = [gain.clamp(-5, 5).exp() * support * channel for channel in channels]
        received = (p * other)[:, None] * sum(channels)

        size = degree(v, n)[:, None]
        own = (
            layer.own_gain
            * (layer.low_degree_gain / size).exp()
            * size ** (layer.degree_power / 2)
            * base.own.float()
        )
        total = own + scatter(received, v)
        shift = (layer.steepness * base.positives / (base.positives + 10)).exp() * total.asinh()
        variance = error * mlp(layer.variance_mlp, x)[:, 0].clamp(-5, 5).exp() if layer.variance_mlp else None
        parts = received * (shift / total)[v], own * shift / total
        layers.append(Layer(p, variance, *parts, q, prior.logit() + shift, channels))
    return prior.logit() + shift, layers


def mlp(net, x):
    return net.direct(x) + net.out(net.hidden(x).relu())
