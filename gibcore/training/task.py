"""What the training loop needs from a method, and what a method leaves behind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part

if TYPE_CHECKING:  # some methods run without it
    import torch
    from torch import Tensor, nn

BATCH_SIZE = 1024
BATCHES_AN_EPOCH = 40  # on a huge graph, so that validation, curves and Stop don't wait for a whole pass
CPU_BUDGET = 3 << 30  # bytes for one full-graph step; fixed, so that free memory never changes a result

HALF_PRECISION_CELLS = 15_000_000


@dataclass(frozen=True)
class Source:
    """A trained model that is to be applied to another graph."""

    weights: dict[str, Tensor]
    inputs: dict[str, Tensor]  # its `Outcome.inputs`
    facts: dict[str, Any]
    split: pd.Series  # `Part` codes by node id


@dataclass(frozen=True)
class Problem:
    graph: Graph
    split: np.ndarray
    seed: int
    device: torch.device
    source: Source | None = None
    on_first_result: Callable[[dict[str, Any]], None] | None = None  # as in `Hooks`

    def nodes(self, part: int) -> Tensor:
        import torch

        return torch.as_tensor(np.flatnonzero(self.split == part), device=self.device)


@dataclass
class Outcome:
    """`arrays` holds `embeddings` and, where the method has them, `predictions`, `probability` and more."""

    arrays: dict[str, np.ndarray]
    facts: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, Tensor] = field(default_factory=dict)  # with the weights, they run the model again
    held_out: dict[str, np.ndarray] = field(default_factory=dict)  # edge values to score, but not to store
    metrics: dict[str, dict[str, Any]] = field(
        default_factory=dict
    )  # scores of its own, for `val` and `test`

    def halve_large(self) -> None:
        """Keep huge tables in half precision. Explanations are computed from none of these."""
        for name in self.arrays.keys() & {"predictions", "embeddings", "probability", "variance"}:
            table = self.arrays[name]
            if (
                table.size >= HALF_PRECISION_CELLS
                and max(table.max(), -table.min()) < np.finfo(np.float16).max
            ):
                self.arrays[name] = table.astype(np.float16, copy=False)


class Task(ABC):
    """One method set up on one graph."""

    def __init__(self, problem: Problem, settings: Any) -> None:
        self.problem, self.settings = problem, settings

    @classmethod
    def needs_torch(cls, graph: Graph, settings: Any) -> bool:
        """If not, the run is spared the import, and `problem.device` is only the text `cpu`."""
        return True

    @abstractmethod
    def finish(self) -> Outcome:
        """The results, for every node."""

    def abilities(self, outcome: Outcome) -> list[str]:
        """What the stored weights can do later: `explanations`, run the `model` again, or `transfer`."""
        return []


class NetworkTask(Task):
    """A method with weights, which the loop trains before `finish`."""

    model: nn.Module
    batch_size = 0  # 0 is the whole graph
    betas = (0.9, 0.999)  # Adam's

    def speeds(self) -> dict[Tensor, float]:
        """The parameters whose learning rate differs from the others', and by what factor."""
        return {}

    @abstractmethod
    def losses(self) -> Iterator[dict[str, Tensor]]:
        """One epoch: for each step, `loss` to minimise and the terms to plot."""

    def validate(self, terms: dict[str, float]) -> dict[str, float]:
        """Scores after an epoch. The epoch with the highest `score` is kept."""
        return {"score": -terms["loss"]}

    def shrink(self) -> bool:
        """Move to smaller batches after running out of memory. False if they cannot get smaller."""
        if self.batch_size == 1:
            return False
        self.batch_size = self.batch_size // 2 or BATCH_SIZE
        return True


def choose_batch_size(asked: int, step_bytes: int, device: torch.device) -> int:
    """The user's batch size, or else mini-batches if a full-graph step would not fit."""
    import torch

    budget = (
        torch.cuda.get_device_properties(device).total_memory // 2 if device.type == "cuda" else CPU_BUDGET
    )
    return asked or (BATCH_SIZE if step_bytes > budget else 0)


def nothing_to_learn(graph: Graph, split: np.ndarray) -> str:
    """Why the training labels cannot give predictions, if they can't."""
    train = graph.labels[split == Part.TRAIN]
    if graph.num_labels == 0:
        return "This graph has no labels."
    if len(train) < 2:
        blank = " Nodes with neither edges nor features are left out." * bool(graph.blank.any())
        return f"Predictions need at least 2 labelled training nodes, and there are {len(train)}.{blank}"
    if (train == train[0]).all():
        return (
            f"All {len(train):,} training nodes have the same labels, so there is nothing to learn. "
            "To find more nodes like them, use the Rank page or `gibcore rank`, which need no negatives. To "
            "train, add nodes that are known to lack a label (a 0 in a column for each label)."
        )
    return ""
