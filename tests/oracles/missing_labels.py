"""The final logit of one node and label, from the network's logits and the node's other labels, by loops."""

import numpy as np
from scipy.special import logit


def parts(graph, above, visible, mix, network_logits, probability, node, label):
    """What each term adds. `above[c]` is the set of c and its ancestors."""
    y, count = graph.labels[visible].astype(float), graph.num_labels
    prior = (y.sum(axis=0) + 0.5) / (len(y) + 1)

    def most_specific(row):
        held = set(np.flatnonzero(row))
        return [c for c in held if not any(c in above[d] for d in held - {c})]

    def z_scores(x):
        share = (x.sum(axis=0) + 0.5) / (len(x) + 1)
        return (x - x.mean(axis=0)) / np.sqrt(share * (1 - share)), np.sqrt(share * (1 - share))

    def ridge(x):
        (z, deviation), rest = z_scores(x), np.arange(count) != label
        gram, weights = z[:, rest].T @ z[:, rest] / len(x) + 2 * np.eye(count - 1), np.zeros(count)
        weights[rest] = np.linalg.solve(gram, z[:, rest].T @ z_scores(y)[0][:, label] / len(x))
        return weights / deviation

    others = [d for d in most_specific(graph.labels[node]) if label not in above[d]]
    shift = network_logits[node] - logit(prior)
    correlation = (z_scores(y)[0].T @ z_scores(y)[0][:, label] / len(y)).clip(min=0) * (
        np.arange(count) != label
    )
    correlation[correlation < np.sort(correlation)[-8:][0] - 1e-9] = 0

    rowptr, source = graph.incoming
    voters = [
        (source[e], probability[e]) for e in range(rowptr[node], rowptr[node + 1]) if visible[source[e]]
    ]
    votes = [
        p * graph.labels[u, others].sum() / np.sqrt(graph.labels[u].sum() * max(len(others), 1))
        for u, p in voters
        if graph.labels[u, label]
    ]
    direct = ridge(np.array([np.isin(range(count), most_specific(row)) for row in y], float))[others].sum()
    implied = sum(ridge(y)[list(above[d])].sum() for d in others) if graph.ontology else 0
    terms = {
        "constant": 1,
        "prior": logit(prior[label]),
        "network": shift[label],
        "related": shift @ correlation / (correlation.sum() + 0.1),
        "vote": sum(votes) / (sum(p for _, p in voters) + 0.1),
        "direct strong": np.arcsinh(4 * direct),
        "direct weak": np.arcsinh(50 * direct),
        "implied strong": np.arcsinh(4 * implied),
        "implied weak": np.arcsinh(50 * implied),
    }
    weights = mix @ [1, len(others) == 0, np.log1p(len(others))]
    return {name: weight * value for (name, value), weight in zip(terms.items(), weights, strict=True)}
