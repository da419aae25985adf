"""Training a plain PyG model as a classifier, on the baselines' inputs, folds and loop."""

import inspect
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from gibcore.errors import GibError
from gibcore.models.baselines.stacked import Stacked
from gibcore.ops.blocks import Block
from gibcore.ops.sparse import Sparse
from gibcore.training.classifier.batch import NodeBatch, NodeInputs
from gibcore.training.classifier.network import Network


class WholeGraph(Network):
    """To the frame it has no graph layers: a node's state is what the model gives it on the whole graph."""

    def __init__(self, net: nn.Module, edges: Block, rich: bool) -> None:
        super().__init__()
        self.net, self.layers, self.rich = net, nn.ModuleList(), rich
        real = edges.from_neighbour
        self.edge_index = torch.stack([edges.source[real], edges.target[real]])
        weighted = "edge_weight" in inspect.signature(net.forward).parameters
        self.weights = {"edge_weight": edges.attr["weight"][real]} if weighted else {}

    def embed(self, rows: NodeBatch) -> Tensor:
        out = self.net(node_features(rows.inputs, self.rich), self.edge_index, **self.weights)
        if not isinstance(out, Tensor) or out.shape != rows.inputs.labels.shape:
            found = tuple(out.shape) if isinstance(out, Tensor) else type(out).__name__
            raise GibError(
                f"The model must return logits of shape {tuple(rows.inputs.labels.shape)}, a row for each "
                f"node and a column for each label, and returned {found}."
            )
        return out.index_select(0, rows.nodes)

    def read(self, hidden: Tensor, rows: NodeBatch) -> Tensor:
        return hidden + rows.inputs.base.prior_logit + rows.base if self.rich else hidden

    def forward(
        self, sources: NodeBatch, blocks: Sequence[Block], targets: NodeBatch
    ) -> tuple[Tensor, dict[str, Tensor]]:
        return self.read(self.embed(targets), targets), {}


class PyGClassifier(Stacked):
    """Subclass it and write `build`. The model that it returns is `self.model.net` afterwards."""

    @abstractmethod
    def build(self, features: int, labels: int) -> nn.Module:
        """A model whose `forward(x, edge_index)` gives (N, labels) logits. It may take `edge_weight` too."""

    def edges(self, graph: Block) -> Block:
        self._graph = graph
        rowptr = torch.arange(graph.num_targets + 1, device=graph.source.device)
        return Block(rowptr, graph.own, graph.num_sources, {})  # so that prediction takes few chunks

    def network(self, settings: Any, edges: Block, inputs: NodeInputs, extras: Any) -> Any:  # type: ignore[override]
        rich = settings.inputs == "rich"
        net = self.build(node_features(inputs, rich).shape[1], len(inputs.base.prior))
        return WholeGraph(net, self._graph, rich)

    @classmethod
    def layer(cls, settings: Any, edges: Block, extras: dict[str, Tensor]) -> nn.Module:
        raise TypeError("A whole model has no layer for the frame to stack.")

    def step_floats(self, edges: Block) -> int:
        return 0  # mini-batches would save nothing

    def shrink(self) -> bool:
        return False

    def speeds(self) -> dict[Tensor, float]:
        return {}


def node_features(inputs: NodeInputs, rich: bool) -> Tensor:
    """(N, F) features and encodings and, if `rich`, the base predictor's output and the visible labels."""
    every = NodeBatch(inputs, torch.arange(len(inputs.labels), device=inputs.labels.device))
    given = inputs.features.to_torch().to_dense() if isinstance(inputs.features, Sparse) else inputs.features
    parts = [given, inputs.encodings, *([every.base, every.labels, every.visible] if rich else [])]
    return torch.cat([part.float() for part in parts if part is not None], dim=1)
