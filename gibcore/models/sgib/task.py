"""Training without labels, on randomly thinned views of the graph: what the methods share, and SGIB."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gibcore.features.diffusion import FEW, Diffusion, Similar
from gibcore.features.edges import weighted_edges
from gibcore.features.saving import holds, restored, tensors_of
from gibcore.graph.networks import NetworkTrust
from gibcore.models.sgib import blend
from gibcore.models.sgib import network as sgib
from gibcore.models.sgib.inputs import label_free_inputs
from gibcore.models.sgib.settings import SGIBSettings
from gibcore.ops.blocks import block_for, blocks_for, chunks
from gibcore.ops.dense import drop_features
from gibcore.ops.sparse import Sparse
from gibcore.training.settings import ViewSettings
from gibcore.training.task import NetworkTask, Outcome, Problem, choose_batch_size

CHUNK_FLOATS = 1 << 26
BATCHES_AN_EPOCH = 10  # the loss is the only score, so short epochs cost nothing


class Contrastive(NetworkTask):
    """Only the edges and the features are read; the labels and the split never are."""

    settings: ViewSettings
    views = 2
    floats_an_edge = 0  # times the width, for each layer of a training step

    def __init__(self, problem: Problem, settings: ViewSettings) -> None:
        super().__init__(problem, settings)
        graph, device = problem.graph, problem.device
        self.graph = weighted_edges(graph, NetworkTrust.equal(graph).transform(graph), device)
        self.adjacency = Sparse(self.graph, self.graph.normalised(self.graph.attr["weight"]))
        kept = problem.source.inputs if problem.source else None
        self.x, self.fitted = label_free_inputs(graph, self.graph, settings.inputs == "rich", kept)
        self.fitted |= kept or {}
        # An applied model keeps its recipe, which may be from before there was a blend.
        asked = settings.blend if kept is None else holds(kept, "Blend")
        self.blends = asked and settings.inputs == "rich" and graph.features is not None
        if self.blends:
            assert isinstance(self.x, Tensor)
            self.x = F.normalize(self.x, dim=1)  # each neighbour counts alike; the own part keeps the lengths
        self.pair = torch.as_tensor(graph.edge_rows + 1, device=device)
        self.model = self.build(self.x.shape[1]).to(device)
        per_layer = graph.num_nodes * 16 + len(self.pair) * self.floats_an_edge
        self.batch_size = choose_batch_size(
            settings.batch_size, 4 * settings.layers * settings.width * per_layer, device
        )

    @abstractmethod
    def build(self, features: int) -> nn.Module: ...

    @abstractmethod
    def step(self, xs: list[Tensor | Sparse], views: list[list[Sparse]]) -> dict[str, Tensor]:
        """The loss and its terms, given each view's features and layers."""

    @abstractmethod
    def encoders(self) -> list[Any]:
        """The modules whose outputs add up to the embedding. Each has `layer(depth, h, view)`."""

    def losses(self) -> Iterator[dict[str, Tensor]]:
        s, nodes = self.settings, self.graph.num_targets
        weights = [self._drop_edges() for _ in range(self.views)]
        if self.batch_size == 0:
            yield self._step(self.x, [[Sparse(self.graph, weight)] * s.layers for weight in weights])
            return
        graph = self.graph.only().with_attr(**{f"view {i}": weight for i, weight in enumerate(weights)})
        steps = min(math.ceil(nodes / self.batch_size), BATCHES_AN_EPOCH)
        order = torch.randperm(nodes, device=self.problem.device)
        for step in range(steps):
            blocks, sources = blocks_for(graph, order[step::steps][: self.batch_size], s.layers, s.fanout)
            yield self._step(self.x[sources], [[b.weighted(view) for b in blocks] for view in graph.attr])

    @torch.no_grad()
    def finish(self) -> Outcome:
        self.model.eval()
        graph, z = self.problem.graph, self._embed()
        if self.blends:
            assert graph.features is not None
            z = blend.leading(z, graph, self.fitted)
            z = self._smoothed(z, Similar.wide(len(z)))
            z = blend.blended(z, graph.features, self.graph, self.adjacency, self.fitted)
        else:
            z = self._smoothed(z, FEW)
        facts = {"features": graph.counts()["features"]}
        return Outcome({"embeddings": z.cpu().numpy()}, facts, self.fitted)

    def abilities(self, outcome: Outcome) -> list[str]:
        return ["transfer"] if "features" in outcome.facts else []

    def _smoothed(self, z: Tensor, similar: Similar) -> Tensor:
        if not self.settings.smoothing:
            return z
        if self.problem.source:
            return restored(Diffusion, self.fitted, z.device).transform(z, self.adjacency, similar)
        diffusion, z = Diffusion.fit_transform(z, self.adjacency, self.settings.smoothing, similar)
        self.fitted |= tensors_of(diffusion)
        return z

    def _embed(self) -> Tensor:
        """(N, H) from the whole graph, layer by layer and chunk by chunk."""
        graph = self.graph.with_attr(weight=self._with_own(self.adjacency.values))
        parts, layers = chunks(graph, CHUNK_FLOATS // self.settings.width), self.settings.layers
        total = self.adjacency.values.new_zeros(graph.num_targets, self.settings.width)
        for encoder in self.encoders():
            h = self.x
            for depth in range(layers):
                out = total if depth == layers - 1 else torch.zeros_like(total)
                for targets in parts:
                    block, sources = block_for(graph, targets)
                    out.index_add_(0, targets, encoder.layer(depth, h[sources], block.weighted()))
                h = out
        return total

    def _drop_edges(self) -> Tensor:
        """GCN weights after DropEdge. An edge goes in both directions or in neither; self edges stay."""
        present = F.pad(self._kept_edges(), (1, 0), value=1.0).index_select(0, self.pair)
        return self._with_own(self.graph.normalised(present * self.graph.attr["weight"]))

    def _kept_edges(self) -> Tensor:
        """1 for each of the graph's edges that stays in a view, and 0 for the others."""
        draws = torch.rand(len(self.problem.graph.edges), device=self.problem.device)
        return (draws >= self.settings.drop_edges).float()

    def _with_own(self, weights: Tensor) -> Tensor:
        return weights.lerp((self.pair == 0).float(), self.settings.self_weight)

    def _step(self, x: Tensor | Sparse, views: list[list[Sparse]]) -> dict[str, Tensor]:
        return self.step([drop_features(x, self.settings.drop_features) for _ in views], views)


class SGIB(Contrastive):
    model: sgib.SGIB
    settings: SGIBSettings

    def build(self, features: int) -> nn.Module:
        return sgib.SGIB(features, self.settings.width, self.settings.layers, self.settings.orthogonal_start)

    def step(self, xs: list[Tensor | Sparse], views: list[list[Sparse]]) -> dict[str, Tensor]:
        sources, targets = views[0][0].shape[1], views[0][-1].shape[0]
        order, pairs = (torch.randperm(n, device=self.problem.device) for n in (sources, targets))
        terms = self.model(xs, views, order, pairs[: sgib.PAIRS], self.settings.negatives)
        return {"loss": self.settings.beta * terms["node_node"] - terms["node_graph"], **terms}

    def validate(self, terms: dict[str, float]) -> dict[str, float]:
        # The node–node term is a game: its value moves with the critic's skill, and cannot rank epochs.
        return {"score": terms["node_graph"]}

    def encoders(self) -> list[Any]:
        return [self.model.first, self.model.second]
