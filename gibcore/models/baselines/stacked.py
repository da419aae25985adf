"""Training a `Classifier`, whose layers are stacked on hidden states and learn end to end."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from scipy.special import expit
from torch import Tensor, nn

from gibcore.features import nodes as node_columns
from gibcore.features.edges import weighted_edges
from gibcore.graph.graph import Graph
from gibcore.models.baselines.frame import Classifier
from gibcore.models.mlgib.cross_fitting import CrossFitting
from gibcore.models.mlgib.inputs import derive
from gibcore.ops.blocks import Block, blocks_for
from gibcore.ops.dense import label_prior
from gibcore.training.classifier import cross_fitted, passes
from gibcore.training.classifier.batch import BasePrediction, NodeBatch, NodeInputs
from gibcore.training.classifier.cross_fitted import CrossFitted
from gibcore.training.classifier.inference import Computed, Predictor
from gibcore.training.classifier.task import ClassifierTask, with_predictions
from gibcore.training.task import Outcome, Problem, choose_batch_size

BASE_GAIN_SPEED = 6.0  # one number that steers the whole model, and can move fast
HEAD_SPEED = 0.2  # the head overfits first
Arguments = tuple[NodeBatch, list[Block], NodeBatch]  # of the model: sources, blocks and targets


class Stacked(ClassifierTask):
    """BCE on the training nodes, plus β times the layers' bottleneck terms.

    With `inputs=rich` it gets what the default MLGIB gets. With `raw`, no label is an input.
    """

    model: Classifier
    floats_an_edge = 4  # times the width, for each layer of a training step

    def __init__(self, problem: Problem, settings: Any) -> None:
        super().__init__(problem, settings, np.arange(problem.graph.num_labels))
        graph, device, rich = problem.graph, problem.device, settings.inputs == "rich"
        edges = weighted_edges(graph, self.trust.transform(graph), device)
        self.features, self.cross_fitting = node_columns.features(graph, rich, device), None
        if rich:
            derived = derive(graph, edges, self.labelled, rich, baseline=True)
            edges, self.encodings = derived.edges, derived.encodings
            self.cross_fitting = CrossFitting.of_training(derived.design, graph, self.key, self.is_train)
            inputs, fold = self._rich_inputs(self.cross_fitting), self.cross_fitting.fold
        else:
            inputs, fold = [self._raw_inputs()], self.train.new_zeros(graph.num_nodes)
        edges, self.extras = self.edges(edges), self.fit_extras()
        self.model = self.network(settings, edges, inputs[0], self.extras).to(device)
        self.predictor = Predictor(self.model, edges)
        self.held_out = CrossFitted(self.predictor, inputs, fold)
        self.batch_size = choose_batch_size(settings.batch_size, 4 * self.step_floats(edges), device)
        self._kept: dict[str, list[Arguments]] = {}  # for the steps and the validation on the whole graph

    @classmethod
    def restore(cls, graph: Graph, settings: Any, tensors: Mapping[str, Tensor]) -> CrossFitted:
        features = node_columns.features(graph, settings.inputs == "rich", torch.device("cpu"))
        edges, inputs, fold = cross_fitted.restore(graph, graph.labels, features, tensors)
        return CrossFitted(
            Predictor(cls.network(settings, edges, inputs[0], {**tensors}), edges), inputs, fold
        )

    def abilities(self, outcome: Outcome) -> list[str]:
        return ["model"] if outcome.inputs else []

    @abstractmethod
    def edges(self, graph: Block) -> Block:
        """The edges that the layers use, with only the attributes that they read."""

    def fit_extras(self) -> dict[str, Tensor]:
        """What else the network needs from the training labels."""
        return {}

    @classmethod
    @abstractmethod
    def layer(cls, settings: Any, edges: Block, extras: dict[str, Tensor]) -> nn.Module: ...

    @classmethod
    def frame(cls, settings: Any) -> type[Classifier]:
        return Classifier

    @classmethod
    def stack(cls, settings: Any, edges: Block, extras: dict[str, Tensor]) -> list[nn.Module]:
        """A module for each hop."""
        return [cls.layer(settings, edges, extras) for _ in range(settings.layers)]

    @classmethod
    def network(
        cls, settings: Any, edges: Block, inputs: NodeInputs, extras: dict[str, Tensor]
    ) -> Classifier:
        return cls.frame(settings)(
            cls.stack(settings, edges, extras),
            len(inputs.base.prior),
            0 if inputs.features is None else inputs.features.shape[1],
            0 if inputs.encodings is None else inputs.encodings.shape[1],
            settings.width,
            settings.dropout,
            settings.residual,
        )

    def with_scalars(self, graph: Block) -> Block:
        """With the edges' `features`, for layers that read scalars. Of raw inputs, those are any weights."""
        if self.cross_fitting is None and self.problem.graph.edge_attributes.networks:
            graph = graph.with_attr(features=graph.attr["weight"].log()[:, None])
        return graph.only("features")

    def step_floats(self, edges: Block) -> int:
        """About how many numbers a step on the whole graph holds."""
        width, labels = self.settings.width, self.labels.shape[1]
        per_layer = (
            edges.num_targets * 12 * (width + labels) + len(edges.source) * self.floats_an_edge * width
        )
        return int(max(1, self.settings.layers) * per_layer)

    def speeds(self) -> dict[Tensor, float]:
        if not self.settings.residual:
            return {}
        return {
            self.model.base_gain: BASE_GAIN_SPEED,
            **dict.fromkeys(self.model.head.parameters(), HEAD_SPEED),
        }

    def losses(self) -> Iterator[dict[str, Tensor]]:
        for batch in self._sampled() if self.batch_size else self.whole():
            logits, terms = self.model(*batch)
            bce = F.binary_cross_entropy_with_logits(logits, self.labels[batch[2].nodes].float())
            yield {"loss": bce + getattr(self.settings, "beta", 0) * sum(terms.values()), "bce": bce, **terms}

    def validation_logits(self) -> Tensor:
        if self.batch_size == 0:
            if "val" not in self._kept:
                self._kept["val"] = [self.batch(self.val, -1)]
            return self.model(*self._kept["val"][0])[0]
        torch.manual_seed(self.problem.seed)  # the same neighbours in every epoch, so that scores compare
        parts, fanout = self.val.split(self.batch_size), 4 * self.settings.fanout
        return torch.cat([self.model(*self.batch(nodes, -1, fanout))[0] for nodes in parts])

    @torch.no_grad()
    def finish(self) -> Outcome:
        """Scores and embeddings come from the training labels alone, and the rest from any final pass."""
        self._kept.clear()
        self.model.eval()
        nodes, states = [], []

        def keep_states(computed: Computed) -> None:
            nodes.append(computed.batch.targets.nodes.cpu().numpy())
            states.append(computed.output.state.cpu().numpy())

        found = passes.outputs(self.held_out, edges=True, watch=keep_states)
        state, predictions = (
            np.concatenate(states)[np.concatenate(nodes).argsort()],
            expit(found.pop("logits")),
        )
        outcome = Outcome({"predictions": predictions, "embeddings": state})
        self.check_edges(outcome, found)
        if self.cross_fitting:
            # The state only corrects the base predictor, and alone would miss much.
            outcome.arrays["embeddings"] = with_predictions(state, predictions)
            self.held_out.inputs.clear()  # on a huge graph, there is no room for the inputs of both passes
            final = self.cross_fitting.of_known_nodes(self.problem.graph)
            self.add_final_pass(CrossFitted(self.predictor, self._rich_inputs(final), final.fold), outcome)
            outcome.facts["reads_nodes"] = True
        elif "probability" in found:
            outcome.arrays |= found
            outcome.inputs = {name: values.clone() for name, values in self.held_out.tensors().items()}
        if outcome.inputs:
            outcome.inputs |= self.extras
        outcome.arrays |= {name: values.cpu().numpy() for name, values in self.extras.items()}
        return outcome

    def batch(self, nodes: Tensor, masked_fold: int, fanout: int | None = None) -> Arguments:
        blocks, sources = blocks_for(self.predictor.graph, nodes, len(self.model.layers), fanout)
        inputs = self.held_out.inputs[masked_fold]
        return NodeBatch(inputs, sources), blocks, NodeBatch(inputs, nodes)

    def whole(self) -> list[Arguments]:
        if "train" not in self._kept:
            self._kept["train"] = [self.batch(nodes, k) for k, nodes in enumerate(self.folds())]
        return self._kept["train"]

    def _sampled(self) -> Iterator[Arguments]:
        self._kept.clear()
        for turn in zip_longest(*self.mini_batches()):
            for k, nodes in enumerate(turn):
                if nodes is not None:
                    yield self.batch(nodes, k, self.settings.fanout)

    def _rich_inputs(self, cross_fitting: CrossFitting) -> list[NodeInputs]:
        each_fold = cross_fitting.each_fold()
        return [replace(inputs, features=self.features, encodings=self.encodings) for inputs in each_fold]

    def _raw_inputs(self) -> NodeInputs:
        """The features as given, or random ones. Of the labels only their frequencies are known."""
        graph, known = self.problem.graph, self.labels[self.train].float()
        zeros = torch.zeros_like(self.labels, dtype=torch.half)
        base = BasePrediction(
            label_prior(known), known.sum(dim=0), zeros, zeros[None][:0], zeros, known.new_empty(0)
        )
        random = node_columns.random_features(graph, known.device) if self.features is None else None
        return NodeInputs(self.labels, self.labels.new_zeros(graph.num_nodes), base, self.features, random)
