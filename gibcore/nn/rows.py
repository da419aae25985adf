"""What a classifier reads about each node."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from torch import Tensor

from gibcore.nn.sparse import Sparse


class BasePrediction(NamedTuple):
    """The base predictor's output. Near the prior, each part is a change of the labels' logits."""

    prior: Tensor  # (C,) each label's smoothed frequency
    positives: Tensor  # (C,) how many nodes that rests on
    own: Tensor  # (N, C) from the node's own columns
    sent: Tensor  # (relations, N, C) what the node sends to its neighbours
    total: Tensor  # (N, C) asinh of the own part plus the averages of what it receives
    compatibility: Tensor  # (2, C, C) of the labels along and against arrows; empty if there are none


@dataclass(frozen=True)
class NodeInputs:
    """The inputs of all nodes under one label mask. `base` was fitted on the `visible` labels alone."""

    labels: Tensor  # (N, C) bool; only visible rows are read
    visible: Tensor  # (N,) bool
    base: BasePrediction
    features: Tensor | Sparse | None = None  # (N, F)
    encodings: Tensor | None = None  # (N, R) positional encodings


@dataclass(frozen=True, eq=False)
class Rows:
    """The inputs of S nodes. Each part is gathered when it is first read."""

    inputs: NodeInputs
    nodes: Tensor
    memo: dict[object, Any] = field(default_factory=dict)  # constants made from them

    @cached_property
    def visible(self) -> Tensor:
        """(S, 1) bool"""
        return self.inputs.visible.index_select(0, self.nodes)[:, None]

    @cached_property
    def labels(self) -> Tensor:
        """(S, C) 0 or 1; 0 where not visible"""
        return (self.inputs.labels.index_select(0, self.nodes) & self.visible).float()

    @cached_property
    def base(self) -> Tensor:
        """(S, C)"""
        return self.inputs.base.total.index_select(0, self.nodes).float()

    @cached_property
    def sent(self) -> list[Tensor]:
        """For each relation, (S, C)"""
        return [vectors.index_select(0, self.nodes).float() for vectors in self.inputs.base.sent]

    @cached_property
    def features(self) -> Tensor | Sparse | None:
        return None if self.inputs.features is None else self.inputs.features[self.nodes]

    @cached_property
    def encodings(self) -> Tensor | None:
        return None if self.inputs.encodings is None else self.inputs.encodings.index_select(0, self.nodes)
