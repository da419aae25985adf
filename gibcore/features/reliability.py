"""How much each edge looks like a real one and not like a pair of random nodes. No label is used."""

import numpy as np

from gibcore.features.logistic import fit_logistic
from gibcore.graph.graph import Graph

_SAMPLE = 30_000
_MOST_NODES_FOR_BITS = 40_000  # 200 MB
_BITS_A_STEP = 1000  # that can be compared in the time of one step along a row
_FLOOR = 0.02  # structure alone never rules an edge out


def shared_neighbours(graph: Graph, pairs: np.ndarray) -> np.ndarray:
    """How many neighbours the two nodes of each pair have in common."""
    # Walking the row of the end with fewer neighbours keeps hubs cheap.
    swap = graph.degree[pairs[:, 0]] > graph.degree[pairs[:, 1]]
    small, large = np.where(swap[:, None], pairs[:, ::-1], pairs).T
    work = graph.degree[small]
    if graph.num_nodes <= _MOST_NODES_FOR_BITS and len(pairs) * graph.num_nodes < _BITS_A_STEP * work.sum():
        return _shared_bits(graph, pairs)
    cuts = np.searchsorted(work.cumsum(), np.arange(0, work.sum(), 1 << 20)[1:])
    counts = np.zeros(len(pairs), np.float32)
    for chunk in np.split(np.arange(len(pairs)), cuts):
        rows = graph.adjacency[small[chunk]]
        if rows.nnz:
            rows.data = graph.adjacency[np.repeat(large[chunk], work[chunk]), rows.indices]
            counts[chunk] = rows.sum(axis=1)
    return counts


def _shared_bits(graph: Graph, pairs: np.ndarray) -> np.ndarray:
    """The same from a bit for each pair of nodes, which is quicker on a dense graph."""
    rows, columns = graph.adjacency.nonzero()
    bits = np.zeros((graph.num_nodes, graph.num_nodes // 64 + 1), np.uint64)
    np.add.at(bits, (rows, columns // 64), np.uint64(1) << (columns % 64).astype(np.uint64))
    chunks = np.array_split(pairs, len(pairs) * bits.shape[1] // 50_000 + 1)
    return np.concatenate(
        [np.bitwise_count(bits[c[:, 0]] & bits[c[:, 1]]).sum(axis=1) for c in chunks], dtype=np.float32
    )


def reliability(graph: Graph, shared: np.ndarray) -> np.ndarray:
    """P(edge is not random | its shared neighbours and end degrees), by positive-unlabelled learning.

    Edges are taken as a mix of real ones and a share π of random pairs. A classifier gives the density
    ratio of random pairs to edges. π is at most the share of edges, relative to random pairs, that fall
    where pairs look most random. On a graph where few edges look random, every edge gets about 1.
    """
    if len(graph.edges) < 200:
        return np.ones(len(graph.edges))
    rng = np.random.default_rng(2)
    pairs = rng.integers(graph.num_nodes, size=(_SAMPLE, 2))
    random = _describe(shared_neighbours(graph, pairs), graph.degree[pairs])
    edges = _describe(shared, graph.degree[graph.edges] - 1)  # as the ends were before this edge joined them
    both = np.concatenate([random, edges[rng.integers(len(edges), size=_SAMPLE)]], dtype=np.float64)
    weights = fit_logistic(both, np.arange(len(both)) < len(random))
    log_ratio = edges @ weights
    bar = np.median(random @ weights)
    share = min(1.0, np.mean(log_ratio >= bar) / np.mean(random @ weights >= bar))
    share *= (
        min(1.0, 2 * share) ** 2
    )  # the bound is loose on sparse clean graphs, so a small one is discounted
    return np.maximum(1 - share * np.exp(log_ratio.clip(max=20)), _FLOOR)


def _describe(shared: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    low, high = np.log1p(np.sort(degrees, axis=1)).T
    log, none = np.log1p(shared), shared == 0
    columns = [np.ones(len(log)), log, none, low, high, low * high, low**2, high**2, none * low, none * high]
    return np.column_stack(columns).astype(np.float32)
