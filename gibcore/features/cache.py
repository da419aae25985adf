"""What follows from a graph alone, kept while the graph lives so that other seeds and methods reuse it."""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import torch
import xxhash
from torch import Tensor

from gibcore.graph.graph import Graph

T = TypeVar("T")
MOST_NODES, MOST_EDGES = 50_000, 2_000_000  # on larger graphs, memory is shorter than time
_kept: WeakKeyDictionary[Graph, dict[str, tuple[object, Any]]] = WeakKeyDictionary()


def cached(graph: Graph, name: str, reads: Tensor, make: Callable[[], T]) -> T:
    """`make()`, which may depend on the graph and on `reads` only. The caller must not change the result."""
    if graph.num_nodes > MOST_NODES or len(graph.edges) > MOST_EDGES:
        return make()
    # The thread count moves the last digit, and a result must not depend on what ran before.
    key = xxhash.xxh3_128_digest(reads.cpu().contiguous().numpy().data), reads.device, torch.get_num_threads()
    kept = _kept.setdefault(graph, {})
    if name not in kept or kept[name][0] != key:
        kept[name] = key, make()
    return kept[name][1]
