"""Random edges, added on purpose to see whether a model ignores them."""

from dataclasses import replace

import numpy as np

from gibcore.errors import GibError
from gibcore.graph.graph import Graph, canonical_edges, edge_keys

MOST_MISSES = 5  # draws without a new pair, after which none is taken to be left


def random_edges(graph: Graph, ratio: float, seed: int, between: str = "any") -> np.ndarray:
    """`ratio` × E pairs that have no edge yet: of uniformly random nodes, or of nodes `two-hops` apart.

    Random nodes have types that real edges join, so that the types don't give the added edges away.
    """
    n, wanted = graph.num_nodes, round(ratio * len(graph.edges))
    if wanted == 0:
        return np.empty((0, 2), np.int32)
    typed = between == "any" and graph.node_types is not None
    free = (_pairs_of_joined_types(graph) if typed else n * (n - 1) // 2) - len(graph.edges)
    if wanted > free:
        raise GibError(f"Cannot add {wanted:,} random edges: only {free:,} pairs of nodes have no edge.")
    rng = np.random.default_rng([seed, 1])
    draw = _like_real_edges if typed else _any_nodes if between == "any" else _two_steps
    added, misses = np.empty(0, np.int64), 0
    while len(added) < wanted:
        pairs = draw(graph, 2 * wanted, rng)
        drawn = edge_keys(canonical_edges(pairs, n), n)
        taken = np.concatenate([edge_keys(graph.edges, n), added])
        fresh = drawn[~np.isin(drawn, taken, assume_unique=True)]
        added = np.concatenate([added, rng.permutation(fresh)[: wanted - len(added)]])
        if between != "any" and (misses := misses + (len(fresh) == 0)) > MOST_MISSES:
            raise GibError(
                f"Cannot add {wanted:,} edges: only {len(added):,} pairs two hops apart were found."
            )
    return np.column_stack(np.divmod(added, n)).astype(np.int32)


def _any_nodes(graph: Graph, count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.integers(graph.num_nodes, size=(count, 2))


def _like_real_edges(graph: Graph, count: int, rng: np.random.Generator) -> np.ndarray:
    """Pairs of random nodes, each with the types of a random edge's ends."""
    assert graph.node_types is not None
    codes = graph.node_types.codes
    sizes, by_type = np.bincount(codes), np.argsort(codes, kind="stable")
    types = codes[graph.edges[rng.integers(len(graph.edges), size=count)]]
    return by_type[(sizes.cumsum() - sizes)[types] + rng.integers(sizes[types])]


def _pairs_of_joined_types(graph: Graph) -> int:
    assert graph.node_types is not None
    codes = graph.node_types.codes
    sizes = np.bincount(codes)
    first, second = np.divmod(np.unique(edge_keys(codes[graph.edges], len(sizes))), len(sizes))
    pairs = sizes[first] * sizes[second]
    return int(np.where(first == second, (pairs - sizes[first]) // 2, pairs).sum())


def _two_steps(graph: Graph, walks: int, rng: np.random.Generator) -> np.ndarray:
    """The ends of random walks of two steps, from nodes that have an edge."""
    start = end = rng.choice(np.flatnonzero(graph.degree), walks)
    for _ in range(2):
        end = graph.adjacency.indices[graph.adjacency.indptr[end] + rng.integers(graph.degree[end])]
    return np.column_stack([start, end])


def with_noise(graph: Graph, added: np.ndarray) -> Graph:
    """The graph with the `added` edges, marked in its `noise`."""
    if len(added) == 0:
        return graph
    edges = np.concatenate([graph.edges, added])
    known = np.zeros(len(graph.edges), bool) if graph.noise is None else graph.noise
    order = np.argsort(edge_keys(edges, graph.num_nodes))
    # Each added edge copies a real one's attributes, so that they don't give it away.
    like = np.random.default_rng(0).integers(len(graph.edges), size=len(added))
    rows = np.concatenate([np.arange(len(graph.edges)), like])[order]
    return replace(
        graph,
        edges=edges[order],
        noise=np.concatenate([known, np.ones(len(added), bool)])[order],
        edge_attributes=graph.edge_attributes.mapped(lambda values: values[rows]),
    )
