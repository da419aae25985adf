"""What a classifier reads: the inputs of all nodes, and the batch of them that one layer needs."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from gibcore.ops.blocks import Block
from gibcore.ops.sparse import Sparse


@dataclass(frozen=True, eq=False)
class BasePrediction:
    """The base predictor's output for N nodes and C labels. Its tables are changes to the prior's logit."""

    prior: Tensor  # (C,) each label's smoothed frequency
    positives: Tensor  # (C,) how many nodes that rests on
    own: Tensor  # (N, C) from the node's own columns
    sent: Tensor  # (relations, N, C) what the node sends to its neighbours
    total: Tensor  # (N, C) asinh of the own part plus the averages of what it receives
    compatibility: Tensor  # (2, C, C) of the labels along and against arrows; empty if there are none

    def in_half_precision(self) -> "BasePrediction":
        """With its tables in half precision, since they are kept for every fold."""
        most = torch.finfo(torch.half).max
        own, sent, total = (table.half().clamp_(-most, most) for table in (self.own, self.sent, self.total))
        return replace(self, own=own, sent=sent, total=total)

    @cached_property
    def prior_logit(self) -> Tensor:
        return self.prior.logit()

    @cached_property
    def prior_variance(self) -> Tensor:
        return self.prior * (1 - self.prior)


@dataclass(frozen=True)
class NodeInputs:
    """The inputs of all nodes while some labels are masked. `base` was fitted on the visible ones alone."""

    labels: Tensor  # (N, C) bool; only visible rows are read
    visible: Tensor  # (N,) bool
    base: BasePrediction
    features: Tensor | Sparse | None = None  # (N, F)
    encodings: Tensor | None = None  # (N, R) positional encodings
    columns: slice | np.ndarray = field(default_factory=lambda: slice(0, None))  # among the graph's labels


@dataclass(frozen=True, eq=False)
class NodeBatch:
    """The inputs of n nodes, in single precision. Each is gathered when it is first read."""

    inputs: NodeInputs
    nodes: Tensor  # (n,) node numbers

    @cached_property
    def visible(self) -> Tensor:
        """(n, 1) bool"""
        return self.inputs.visible.index_select(0, self.nodes)[:, None]

    @cached_property
    def labels(self) -> Tensor:
        """(n, C) 0 or 1, and 0 where the node's labels are masked."""
        return self.gather(self.inputs.labels).mul_(self.visible)

    @cached_property
    def base(self) -> Tensor:
        """(n, C) the base predictor's total."""
        return self.gather(self.inputs.base.total)

    @cached_property
    def features(self) -> Tensor | Sparse | None:
        return None if self.inputs.features is None else self.inputs.features[self.nodes]

    @cached_property
    def encodings(self) -> Tensor | None:
        return None if self.inputs.encodings is None else self.gather(self.inputs.encodings)

    def gather(self, table: Tensor) -> Tensor:
        """These nodes' rows of a table with N rows."""
        rows = table.index_select(0, self.nodes)
        return (rows.view(torch.uint8) if rows.dtype == torch.bool else rows).float()  # bool converts slowly


@dataclass(frozen=True, eq=False)
class Batch:
    """What one layer needs to compute T target nodes: the E edges into them, from S source nodes."""

    block: Block
    sources: NodeBatch
    targets: NodeBatch

    @classmethod
    def of(cls, inputs: NodeInputs, block: Block, sources: Tensor, targets: Tensor) -> "Batch":
        return cls(block, NodeBatch(inputs, sources), NodeBatch(inputs, targets))

    @property
    def base(self) -> BasePrediction:
        return self.sources.inputs.base
