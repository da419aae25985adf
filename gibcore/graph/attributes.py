"""What is known about each edge: its weight in each network, its direction, and further named values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

HEAVY_TAIL = 20  # the largest weight over the median one, beyond which weights count as their logarithm


@dataclass(frozen=True, eq=False)
class EdgeAttributes:
    """Each array has a row for each of `Graph.edges`. With no `networks`, every edge counts the same."""

    networks: Mapping[str, np.ndarray] = field(default_factory=dict)  # (E,) float32 as given; 0 is absent
    direction: np.ndarray | None = None  # (E, 2) bool: given from the first end to the second, and back
    values: Mapping[str, np.ndarray] = field(default_factory=dict)  # (E,) float32, such as PyG's edge_attr

    def mapped(self, change: Callable[[np.ndarray], np.ndarray]) -> "EdgeAttributes":
        """With `change` applied to the rows of every array."""
        return EdgeAttributes(
            {name: change(weight) for name, weight in self.networks.items()},
            None if self.direction is None else change(self.direction),
            {name: change(value) for name, value in self.values.items()},
        )


def is_heavy_tailed(weight: np.ndarray) -> bool:
    """Whether a few edges would drown the others, as with counts."""
    size = np.abs(weight[weight != 0])
    return len(size) > 0 and bool(size.max() > HEAVY_TAIL * np.median(size))


def strength(weight: np.ndarray) -> np.ndarray:
    """One network's weights as sizes from 0 to 1, the same whatever their unit."""
    size = np.abs(weight, dtype=np.float64)
    if is_heavy_tailed(weight):
        size = np.log1p(size / np.median(size[size > 0]))
    return (size / (size.max(initial=0) or 1)).astype(np.float32)
