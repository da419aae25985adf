"""The published MLGIB with a row for each edge throughout, and none of the fast form's algebra."""

import torch
import torch.nn.functional as F
from torch.distributions import Categorical, Independent, MixtureSameFamily, Normal
from torch_geometric.utils import degree, scatter, softmax


def forward(model, rows, edge_index, dictionary, draws=None, noises=None):
    """Logits of all nodes, the loss terms, and each layer's (probability, variance).

    `edge_index` has the self edges. In training, `draws` lists each layer's sampled edges (all, if None)
    and `noises` their ε.
    """
    context = [part for part in (rows.encodings, rows.base, rows.labels, rows.visible) if part is not None]
    h = model.from_context(torch.cat(context, dim=1))
    if rows.features is not None:
        x = model.scale_features(rows.features)
        h = h + F.dropout(x, model.dropout, model.training) @ model.from_features
    h = F.dropout(h, model.dropout, model.training)
    (u, v), n = edge_index, len(h)
    candidates = degree(v, n)
    terms, edges = {}, []

    for depth, layer in enumerate(model.layers):
        score = h.new_zeros(len(u))
        if layer.score:
            z = layer.score.pseudo_labels(h) @ dictionary  # Eq. 17
            score = (z[v] * z[u]).sum(dim=1)
        p = softmax(score, v, num_nodes=n)  # Eq. 18
        if model.training and layer.score:
            terms["aib"] = terms.get("aib", 0) + (p * (p * candidates[v] + 1e-30).log()).sum() / n  # Eq. 19

        source, target, weight, variance = u, v, p, None
        if model.training and draws is not None:
            source, target, weight = u[draws[depth]], v[draws[depth]], p[draws[depth]]
            weight = torch.where(candidates[target] > layer.k, weight / (layer.k * weight.detach()), weight)
        z = h[source]
        if layer.messages:
            pair = torch.cat([h[target], h[source]], dim=1)
            z = mean = mlp(layer.messages.mean, pair)  # Eq. 20
            variance = F.softplus(mlp(layer.messages.spread, pair)) + 1e-4
            if model.training:
                z = mean + variance.sqrt() * (torch.randn_like(mean) if noises is None else noises[depth])
                posterior = Independent(Normal(mean, variance.sqrt()), 1)
                information = posterior.log_prob(z) - mixture(layer.messages.prior).log_prob(z)  # Eq. 21
                terms["hib"] = terms.get("hib", 0) + (weight * information).sum() / n
        messages = weight[:, None] * F.linear(z, layer.combine.weight)
        received = scatter(messages, target, dim_size=n) + layer.combine.bias  # Eq. 15
        received = F.dropout(received.relu(), model.dropout, model.training)
        h = model.norms[depth](h + received) if model.residual else received
        edges.append((p, variance))
    return rows.inputs.base.prior.logit() + model.base_gain * rows.base + model.head(h), terms, edges


def mlp(pair_mlp, pair):
    first = torch.cat([pair_mlp.target.weight, pair_mlp.source.weight], dim=1)
    return pair_mlp.out(F.linear(pair, first, pair_mlp.target.bias).relu())


def mixture(prior):
    parts = Independent(Normal(prior.mean, (prior.log_variance / 2).exp()), 1)
    return MixtureSameFamily(Categorical(logits=prior.logits), parts)


def skip_gram(dictionary, label_sets):
    """Eq. 16, with each of the 5 negatives replaced by its mean over the labels outside the set."""
    total = pairs = 0
    for labels in label_sets:
        outside = [c for c in range(len(dictionary)) if c not in labels]
        for label in labels:
            for context in [c for c in labels if c != label] or [None]:
                if context is not None:
                    total, pairs = total - F.logsigmoid(dictionary[label] @ dictionary[context]), pairs + 1
                if outside:
                    total = total - 5 * F.logsigmoid(-dictionary[outside] @ dictionary[label]).mean()
                    pairs += 5
    return total / pairs
