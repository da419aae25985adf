"""Random edges, added on purpose to see whether a model ignores them."""

from dataclasses import replace

import numpy as np

from gibcore.data.graph import Graph, canonical_edges, edge_keys
from gibcore.errors import GibError


def add_random_edges(graph: Graph, ratio: float, seed: int) -> Graph:
    """Add `ratio` × E new edges between uniformly random nodes, and mark them in `noise`."""
    n, wanted = graph.num_nodes, round(ratio * len(graph.edges))
    if wanted == 0:
        return graph
    free = n * (n - 1) // 2 - len(graph.edges)
    if wanted > free:
        raise GibError(f"Cannot add {wanted:,} random edges: only {free:,} pairs of nodes have no edge.")
    rng = np.random.default_rng([seed, 1])
    present = edge_keys(graph.edges, n)
    added = np.empty(0, np.int64)
    while len(added) < wanted:
        drawn = edge_keys(canonical_edges(rng.integers(n, size=(2 * wanted, 2)), n), n)
        fresh = drawn[~np.isin(drawn, np.concatenate([present, added]), assume_unique=True)]
        added = np.concatenate([added, rng.permutation(fresh)[: wanted - len(added)]])
    keys = np.concatenate([present, added])
    known = np.zeros(len(present), bool) if graph.noise is None else graph.noise
    order = np.argsort(keys)
    return replace(
        graph,
        edges=np.column_stack(np.divmod(keys[order], n)).astype(np.int32),
        noise=np.concatenate([known, np.ones(wanted, bool)])[order],
    )
