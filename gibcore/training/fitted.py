"""A trained classifier with the inputs of its passes. Each node is predicted in the pass that hides it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from gibcore.graph.graph import Graph
from gibcore.nn.rows import BasePrediction, NodeInputs
from gibcore.nn.sampling import Block
from gibcore.nn.sparse import Sparse
from gibcore.training.predictor import Predictor


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    masks: list[NodeInputs]  # one for each fold, and a last one that hides none
    fold: Tensor  # (N,) the mask under which each node is predicted

    def passes(self) -> Iterator[tuple[NodeInputs, Tensor]]:
        """Each mask, with the nodes that it predicts."""
        for k, inputs in enumerate(self.masks):
            if len(nodes := (self.fold == k).nonzero().squeeze(1)):
                yield inputs, nodes

    def inputs_for(self, node: int) -> NodeInputs:
        return self.masks[int(self.fold[node])]

    def tensors(self) -> dict[str, Tensor]:
        """What `restore` needs, beside the graph and the features."""
        found = {f"edge.{name}": values for name, values in self.predictor.graph.attr.items()}
        for k, inputs in enumerate(self.masks):
            found |= {
                f"base.{k}.{name}": part.clone() if len(self.masks) == 1 else part
                for name, part in inputs.base._asdict().items()
            }
        encodings = self.masks[0].encodings
        return found | {"fold": self.fold} | ({} if encodings is None else {"encodings": encodings})


def restore(
    graph: Graph, features: Tensor | Sparse | None, tensors: Mapping[str, Tensor]
) -> tuple[Block, list[NodeInputs], Tensor]:
    """The edges, masks and folds of a `Fitted`, on the CPU."""
    attr = {
        name.removeprefix("edge."): values for name, values in tensors.items() if name.startswith("edge.")
    }
    fold, labels = tensors["fold"], torch.as_tensor(graph.labels, device="cpu")
    folds = sum(name.endswith(".prior") for name in tensors) - 1
    masks = [
        NodeInputs(
            labels,
            (fold != k) & (fold < folds),
            BasePrediction(*(tensors[f"base.{k}.{name}"] for name in BasePrediction._fields)),
            features,
            tensors.get("encodings"),
        )
        for k in range(folds + 1)
    ]
    return Block.of(graph, fold.device).with_attr(**attr), masks, fold
