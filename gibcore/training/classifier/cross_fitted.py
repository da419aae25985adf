"""A trained classifier with its inputs for each fold. A node is predicted while its own fold is masked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields

import torch
from torch import Tensor

from gibcore.graph.graph import Graph
from gibcore.ops.blocks import Block
from gibcore.ops.sparse import Sparse
from gibcore.training.classifier.batch import BasePrediction, NodeInputs
from gibcore.training.classifier.inference import Predictor

_BASE_PARTS = [field.name for field in fields(BasePrediction)]


@dataclass(frozen=True)
class CrossFitted:
    predictor: Predictor
    inputs: list[NodeInputs]  # with each fold masked in turn, and at last with none
    fold: Tensor  # (N,) which of those a node is predicted from

    def passes(self) -> Iterator[tuple[NodeInputs, Tensor]]:
        """Each of the `inputs`, with the nodes that it predicts."""
        for k, inputs in enumerate(self.inputs):
            if len(nodes := (self.fold == k).nonzero().squeeze(1)):
                yield inputs, nodes

    def inputs_for(self, node: int) -> NodeInputs:
        return self.inputs[int(self.fold[node])]

    def tensors(self) -> dict[str, Tensor]:
        """What `restore` needs, beside the graph and the features."""
        found = {f"edge.{name}": values for name, values in self.predictor.graph.attr.items()}
        for k, inputs in enumerate(self.inputs):
            found |= {f"base.{k}.{name}": getattr(inputs.base, name) for name in _BASE_PARTS}
        encodings = self.inputs[0].encodings
        return found | {"fold": self.fold} | ({} if encodings is None else {"encodings": encodings})


def restore(
    graph: Graph, features: Tensor | Sparse | None, tensors: Mapping[str, Tensor]
) -> tuple[Block, list[NodeInputs], Tensor]:
    """The edges, inputs and folds of a `CrossFitted`, on the CPU."""
    attr = {
        name.removeprefix("edge."): values for name, values in tensors.items() if name.startswith("edge.")
    }
    fold, labels = tensors["fold"], torch.tensor(graph.labels, device="cpu")
    folds = sum(name.endswith(".prior") for name in tensors) - 1
    inputs = [
        NodeInputs(
            labels,
            (fold != k) & (fold < folds),
            BasePrediction(*(tensors[f"base.{k}.{name}"] for name in _BASE_PARTS)),
            features,
            tensors.get("encodings"),
        )
        for k in range(folds + 1)
    ]
    return Block.of(graph, fold.device).with_attr(**attr), inputs, fold
