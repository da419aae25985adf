"""What can be known to go wrong before a run starts, without loading torch."""

import re
from numbers import Integral

import psutil

from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part, make_split
from gibcore.methods.registry import METHODS
from gibcore.methods.settings import Settings


def check(graph: Graph, method: str, settings: Settings, seed: int, device: str) -> None:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**31:
        raise GibError(f"The seed must be a whole number between 0 and {2**31 - 1}, not {seed!r}.")
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise GibError(f"Unknown device {device!r}. Choose from: auto, cpu, cuda, cuda:N.")
    title = METHODS[method].title
    if graph.num_nodes < 2:
        raise GibError(f"{title} needs at least 2 nodes, and this graph has {graph.num_nodes}.")
    if METHODS[method].needs_labels:
        if graph.num_labels == 0:
            raise GibError(
                f"{title} learns from labels, and this graph has none. Use SGIB, or import labels."
            )
        train = graph.labels[make_split(graph, seed, settings.label_rate) == Part.TRAIN]
        if len(train) < 2:
            raise GibError(f"{title} needs at least 2 labelled training nodes, and has {len(train)}.")
        if (train == train[0]).all():
            raise GibError(
                f"All {len(train):,} training nodes have the same labels, so there is nothing to learn. "
                "Add nodes that are known to lack a label (a 0 in a column for each label), or use SGIB."
            )
    needed, total = memory_needed(graph, method, settings), psutil.virtual_memory().total
    if needed > total:
        raise GibError(
            f"This run needs at least {needed / 2**30:.1f} GB of memory, and the machine has "
            f"{total / 2**30:.1f} GB. Lower width or layers, or use a larger machine."
        )


def memory_needed(graph: Graph, method: str, settings: Settings) -> int:
    """A lower bound in bytes: what is held for every node and edge, however small the batches get."""
    width, layers = getattr(settings, "width", 0), getattr(settings, "layers", 0)
    edges = graph.num_nodes + 2 * len(graph.edges) * (1 + settings.added_edges)
    features = 0 if graph.features is None else graph.features.size
    per_node = 3 * width + (8 * graph.num_labels if METHODS[method].needs_labels else 0)
    return int(4 * (features + graph.num_nodes * per_node + edges * (8 + 2 * layers)))
