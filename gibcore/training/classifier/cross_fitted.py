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


@dataclass(frozen=True)
class CrossFitted:
    predictor: Predictor
    inputs: list[NodeInputs]  # with each fold masked in turn, and at last with none
    fold: Tensor  # (N,) which of those a node is predicted from

    @property
    def num_labels(self) -> int:
        return len(self.inputs[0].base.prior)

    def passes(self) -> Iterator[tuple[int, Tensor]]:
        """The number of each of the `inputs`, with the nodes that it predicts."""
        for k in range(len(self.inputs)):
            if len(nodes := (self.fold == k).nonzero().squeeze(1)):
                yield k, nodes

    def pass_of(self, node: int) -> tuple[int, Tensor]:
        return int(self.fold[node]), self.fold.new_tensor([node])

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
    inputs = [
        NodeInputs(
            known,
            (fold != k) & (fold < folds),
            BasePrediction(*(tensors[f"base.{k}.{name}"] for name in _BASE_PARTS)),
            features,
            tensors.get("encodings"),
        )
        for k in range(folds + 1)
    ]
    return Block.of(graph, fold.device).with_attr(**attr), inputs, fold
