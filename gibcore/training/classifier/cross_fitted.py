"""A trained classifier with its inputs for each fold. A node is predicted while its own fold is masked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor

from gibcore.graph.graph import Graph
from gibcore.ops.blocks import Block
from gibcore.ops.sparse import Sparse
from gibcore.training.classifier.batch import BasePrediction, NodeInputs
from gibcore.training.classifier.inference import Computed, Predictor

_BASE_PARTS = [field.name for field in fields(BasePrediction)]
_STATES = ("own", "total")  # some models read these only for nodes whose labels are masked


@dataclass(frozen=True)
class CrossFitted:
    predictor: Predictor
    inputs: list[NodeInputs]  # with each fold masked in turn, and at last with none
    fold: Tensor  # (N,) which of those a node is predicted from

    @property
    def num_labels(self) -> int:
        return len(self.inputs[0].base.prior)

    def passes(self, nodes: np.ndarray | None = None) -> Iterator[tuple[int, Tensor]]:
        """The number of each of the `inputs`, with those of `nodes`, by default all, that it predicts."""
        among = torch.as_tensor(
            np.arange(len(self.fold)) if nodes is None else nodes, device=self.fold.device
        )
        fold = self.fold[among]
        for k in fold.unique().tolist():
            yield k, among[fold == k]

    def run(
        self,
        k: int,
        nodes: Tensor,
        without: Tensor | None = None,
        detail: bool = False,
        labels: np.ndarray | None = None,
    ) -> Iterator[Computed]:
        """Every layer's output on the way to `nodes`. With `labels`, the others may be left out."""
        return self.predictor.run(self.predictor.batches(self.inputs[k], nodes, without), detail)

    def tensors(self) -> dict[str, Tensor]:
        """What `restore` needs, beside the graph and the features."""
        found = {f"edge.{name}": values for name, values in self.predictor.graph.attr.items()}
        for k, inputs in enumerate(self.inputs):
            found |= {f"base.{k}.{name}": getattr(inputs.base, name) for name in _BASE_PARTS}
            if not self.predictor.model.reads_every_state:
                found |= {f"base.{k}.{name}": getattr(inputs.base, name)[~inputs.visible] for name in _STATES}
        encodings = self.inputs[0].encodings
        return found | {"fold": self.fold} | ({} if encodings is None else {"encodings": encodings})


def restore(
    graph: Graph, labels: np.ndarray, features: Tensor | Sparse | None, tensors: Mapping[str, Tensor]
) -> tuple[Block, list[NodeInputs], Tensor]:
    """The edges, inputs and folds of a `CrossFitted`, on the CPU."""
    attr = {
        name.removeprefix("edge."): values for name, values in tensors.items() if name.startswith("edge.")
    }
    fold, known = tensors["fold"], torch.tensor(labels, device="cpu")
    folds = sum(name.startswith("base.") and name.endswith(".prior") for name in tensors) - 1
    inputs = []
    for k in range(folds + 1):
        visible, parts = (
            (fold != k) & (fold < folds),
            {name: tensors[f"base.{k}.{name}"] for name in _BASE_PARTS},
        )
        for name in _STATES:
            if len(rows := parts[name]) < len(fold):
                parts[name] = rows.new_zeros(len(fold), rows.shape[1]).index_put_((~visible,), rows)
        inputs.append(NodeInputs(known, visible, BasePrediction(**parts), features, tensors.get("encodings")))
    return Block.of(graph, fold.device).with_attr(**attr), inputs, fold
