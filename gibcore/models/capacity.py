"""What can be known to go wrong before a run starts, without loading torch."""

import re
from numbers import Integral

from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.graph.splits import make_split
from gibcore.models.registry import METHODS
from gibcore.training.memory import memory_allowed
from gibcore.training.settings import Settings
from gibcore.training.task import nothing_to_learn


class TooLarge(GibError):
    """A run that would not fit here."""


def check(graph: Graph, method: str, settings: Settings, seed: int, device: str) -> None:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**31:
        raise GibError(f"The seed must be a whole number between 0 and {2**31 - 1}, not {seed!r}.")
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise GibError(f"Unknown device {device!r}. Choose from: auto, cpu, cuda, cuda:N.")
    title = METHODS[method].title
    if graph.num_nodes < 2:
        raise GibError(f"{title} needs at least 2 nodes, and this graph has {graph.num_nodes}.")
    if METHODS[method].needs_labels and (
        why := nothing_to_learn(graph, make_split(graph, seed, settings.label_rate))
    ):
        raise GibError(f"{title} learns from labels. {why} Use SGIB for embeddings without labels.")
    needed, total = memory_needed(graph, method, settings), memory_allowed()
    if needed > total:
        raise TooLarge(
            f"This run needs at least {needed / 2**30:.1f} GB of memory, and may use "
            f"{total / 2**30:.1f} GB here. Lower width or layers, or use a larger machine or allocation."
        )
    if why := METHODS[method].refusal(graph, settings):
        raise TooLarge(why)


def memory_needed(graph: Graph, method: str, settings: Settings) -> int:
    """A lower bound in bytes: what is held for every node and edge, however small the batches get."""
    width, layers = getattr(settings, "width", 0), getattr(settings, "layers", 0)
    edges = graph.num_nodes + 2 * len(graph.edges) * (1 + settings.added_edges)
    features = 0 if graph.features is None else graph.features.size
    per_node = 3 * width + (16 * graph.num_labels if METHODS[method].needs_labels else 0)
    usual = 4 * (features + graph.num_nodes * per_node + edges * (8 + 2 * layers))
    return int(usual + METHODS[method].memory(graph, settings))
