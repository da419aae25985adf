"""One weight for each edge, from all of a graph's networks."""

from dataclasses import dataclass

import numpy as np

from gibcore.graph.attributes import strength
from gibcore.graph.graph import Graph

LEAST_TRUST = 0.001  # of the most trusted network's; no edge is ruled out
STANDARD_ERRORS = 3  # that a network must clear before it is trusted
RIDGE = 0.01  # a slight penalty, which divides the trust evenly among networks that say the same
SAME = 0.9  # the cosine from which two networks count as copies
_PAIRS = 200_000


@dataclass(frozen=True)
class NetworkTrust:
    """weight = Σ trust · strength over the networks. Negative weights have a trust of their own."""

    trust: np.ndarray  # (K, 2) for the positive and the negative weights of each network; the largest is 1

    @classmethod
    def equal(cls, graph: Graph) -> "NetworkTrust":
        return cls(np.ones((len(graph.edge_attributes.networks), 2)))

    @classmethod
    def fit(cls, graph: Graph, known: np.ndarray) -> "NetworkTrust":
        """Non-negative least squares of the label similarity of `known` nodes on the edges between them.

        This is GeneMANIA's weighting (Mostafavi et al., 2008), with one set of weights for all labels.
        """
        edges = np.flatnonzero(known[graph.edges].all(axis=1))
        edges = edges[:: len(edges) // _PAIRS + 1]
        if not graph.edge_attributes.networks or len(edges) == 0:
            return cls.equal(graph)
        x = np.concatenate([_by_sign(w)[edges] for w in graph.edge_attributes.networks.values()], axis=1)
        used = x.any(axis=0)
        if used.sum() < 2:
            return cls.equal(graph)
        from scipy.optimize import nnls  # a tenth of a second that most runs are spared

        x = x[:, used].astype(np.float64)
        labels = graph.labels.astype(np.float32) - graph.labels[known].mean(axis=0, dtype=np.float32)
        labels /= np.linalg.norm(labels, axis=1, keepdims=True).clip(min=1e-9)
        labels -= labels[known].mean(axis=0)  # so that a random pair's similarity is 0 on average
        parts = np.array_split(graph.edges[edges], len(edges) // 10_000 + 1)
        similarity = np.concatenate([np.einsum("ij,ij->i", *labels[part.T]) for part in parts])
        size = np.linalg.norm(x, axis=0)
        fitted = nnls(np.r_[x, np.diag(RIDGE**0.5 * size)], np.r_[similarity, np.zeros(len(size))])[0]
        copies = (x.T @ x >= SAME * np.outer(size, size)).sum(axis=0)  # they clear the bar together
        found = (fitted - STANDARD_ERRORS * similarity.std() / size / copies).clip(min=0)
        if not found.any():
            return cls.equal(graph)
        trust = np.full(np.size(used), LEAST_TRUST)
        trust[used] = (found / found.max()).clip(min=LEAST_TRUST)
        return cls(trust.reshape(-1, 2))

    def parts(self, graph: Graph) -> list[np.ndarray]:
        """For each network, (E,) what it adds to the weight of each of `graph.edges`."""
        weights = graph.edge_attributes.networks.values()
        return [_by_sign(w) @ trust.astype(np.float32) for w, trust in zip(weights, self.trust, strict=True)]

    def transform(self, graph: Graph) -> np.ndarray:
        """(E,) positive weights. A typical one is 1, as in a graph without weights."""
        if not graph.edge_attributes.networks or len(graph.edges) == 0:
            return np.ones(len(graph.edges), np.float32)
        weight = np.sum(self.parts(graph), axis=0).clip(min=1e-12)
        # Typical of the total weight, so that many worthless edges don't inflate the others.
        return (weight * (weight.sum() / (weight @ weight))).clip(min=1e-4)


def _by_sign(weight: np.ndarray) -> np.ndarray:
    return strength(weight)[:, None] * np.column_stack([weight > 0, weight < 0])
