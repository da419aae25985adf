"""CorGCN (Bei et al., 2025): beside the given graph, a learned graph for each label.

Each label has a prototype. A node's view for a label is its state, scaled by how like the prototype it is.
The label's graph joins nodes whose neighbours' views are alike. After each convolution over those graphs,
the prototypes attend to a node's views, which is how labels inform each other.
"""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gibcore.models.baselines.frame import Classifier
from gibcore.models.baselines.layers import GCNLayer
from gibcore.models.baselines.tasks import Convolved
from gibcore.models.rivals.settings import CorGCNSettings
from gibcore.models.rivals.whole import Unbatched
from gibcore.ops.blocks import Block
from gibcore.ops.dense import dropout, xavier
from gibcore.ops.sparse import CSRIndex, Sparse
from gibcore.training.classifier.batch import NodeBatch, NodeInputs

GROUP = 1024  # a node's nearest are sought in a random group of at most this many, as in the authors' batches
FOCUS = 2  # the focal loss's exponent
SIDE_SHARE = 1 / 3  # of the BCE, to which each of the two other losses is scaled


@torch.no_grad()
def label_graphs(places: Tensor, nearest: int, order: Tensor) -> Sparse:
    """From (N, C, H), the (N·C, N·C) matrix that averages each view with its nearest of the same label."""
    nodes, labels, _ = places.shape
    groups = order.tensor_split(-(-nodes // GROUP))
    taken, label = min(nearest + 1, len(groups[-1])), torch.arange(labels, device=places.device)
    source = order.new_empty(nodes, labels, taken)
    for group in groups:
        for c, points in enumerate(F.normalize(places[group], dim=2).unbind(dim=1)):
            source[group, c] = group[(points @ points.T).fill_diagonal_(2).topk(taken, sorted=False).indices]
    source = (source * labels + label[:, None]).flatten()
    rowptr = torch.arange(nodes * labels + 1, device=places.device) * taken
    return Sparse(CSRIndex(rowptr, source, nodes * labels), places.new_full(source.shape, 1 / taken))


def likeness(views: Tensor, prototypes: Tensor) -> Tensor:
    """(N, C, 1) cosines with the unit prototypes, mapped to [0, 1]."""
    return ((F.normalize(views, dim=2) * prototypes).sum(dim=2, keepdim=True) + 1) / 2


class Correlated(Classifier):
    """The frame's layers run over the given graph, and `read` runs them over the labels' graphs too."""

    def add_views(self, graph: Block, nearest: int) -> None:
        labels, width = self.head.weight.shape
        self.adjacency, self.nearest = graph.weighted("given"), nearest
        self.labels = xavier(labels, width)
        self.query, self.value = nn.Linear(width, width), nn.Linear(width, width)
        self.join = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Dropout(self.dropout))
        self.decoder = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, labels))

    @property
    def prototypes(self) -> Tensor:
        return F.normalize(self.labels, dim=1)

    def read(self, hidden: Tensor, rows: NodeBatch) -> Tensor:
        views = self.views(rows.inputs).index_select(0, rows.nodes)
        share = F.normalize(likeness(views, self.prototypes), p=1, dim=1)
        return super().read(self.join(torch.cat([hidden, (share * views).sum(dim=1)], dim=1)), rows)

    def views(self, inputs: NodeInputs) -> Tensor:
        """(N, C, H) after the last layer."""
        nodes, device, prototypes = len(inputs.visible), inputs.visible.device, self.prototypes
        states = self.embed(NodeBatch(inputs, torch.arange(nodes, device=device)))
        views = states[:, None] * (F.normalize(states, dim=1) @ prototypes.T + 1)[..., None] / 2
        fixed = None if self.training else torch.Generator().manual_seed(0)
        order = torch.randperm(nodes, generator=fixed, device="cpu").to(device)
        graphs = label_graphs(
            (self.adjacency @ views.detach().flatten(1)).view_as(views), self.nearest, order
        )
        query = self.query(prototypes) / states.shape[1] ** 0.5  # a linear map of the keys would add nothing
        for depth, layer in enumerate(self.layers):
            assert isinstance(layer, GCNLayer)
            views = dropout(F.relu(views), self.dropout, self.training) if depth else views
            views = layer.conv(views.flatten(0, 1), graphs).view_as(views)
            views = self.value((views @ query.T).softmax(dim=1).mT @ views)
        return views

    def side_losses(self, rows: NodeBatch, truth: Tensor, rarity: Tensor) -> dict[str, Tensor]:
        """States are drawn to their labels' prototypes, and one decoder finds the labels in either."""
        states, shares = self.embed(rows), F.normalize(truth, p=1, dim=1)
        logits = self.decoder(torch.stack([states, shares @ self.prototypes]))
        error = F.binary_cross_entropy_with_logits(logits, truth.expand_as(logits), reduction="none")
        return {
            "contrast": F.cross_entropy(states @ self.prototypes.T, shares),
            "focal": (rarity * (1 - (-error).exp()) ** FOCUS * error).mean(),
        }


class CorGCN(Unbatched, Convolved):
    model: Correlated
    settings: CorGCNSettings

    @classmethod
    def frame(cls, settings: Any) -> type[Classifier]:
        return Correlated

    @classmethod
    def network(
        cls, settings: Any, edges: Block, inputs: NodeInputs, extras: dict[str, Tensor]
    ) -> Classifier:
        network = super().network(settings, edges, inputs, extras)
        assert isinstance(network, Correlated)
        network.add_views(edges, settings.nearest)
        return network

    def edges(self, graph: Block) -> Block:
        return super().edges(graph).with_attr(given=graph.attr["weight"])

    def losses(self) -> Iterator[dict[str, Tensor]]:
        rarity = self.labels.sum(dim=0).clamp(min=1).rsqrt()
        for terms, (*_, rows) in zip(super().losses(), self.whole(), strict=True):
            side = self.model.side_losses(rows, self.labels[rows.nodes].float(), rarity)
            scaled = sum(loss * (terms["bce"] / (loss + 1e-9)).detach() for loss in side.values())
            yield terms | side | {"loss": terms["bce"] + SIDE_SHARE * scaled}
