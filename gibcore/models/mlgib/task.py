"""Training the default MLGIB, and collecting its results."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy.special import expit
from torch import Tensor

from gibcore.features.edges import weighted_edges
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part
from gibcore.models.mlgib import constants, final_pass
from gibcore.models.mlgib.cross_fitting import CrossFitting
from gibcore.models.mlgib.inputs import derive
from gibcore.models.mlgib.label_dictionary import learn_dictionary
from gibcore.models.mlgib.layer import MLGIBOutput
from gibcore.models.mlgib.losses import Supervision, layer_terms
from gibcore.models.mlgib.many_labels import ManyLabels, key_labels
from gibcore.models.mlgib.network import MLGIBNetwork
from gibcore.models.mlgib.settings import MLGIBSettings
from gibcore.training import memory
from gibcore.training.classifier import cross_fitted, passes
from gibcore.training.classifier.batch import Batch, NodeInputs
from gibcore.training.classifier.cross_fitted import CrossFitted
from gibcore.training.classifier.inference import Computed, Predictor
from gibcore.training.classifier.task import ClassifierTask, with_predictions
from gibcore.training.task import Outcome, Problem, choose_batch_size


class Step(NamedTuple):
    batch: Batch
    supervision: Supervision


class FoldSteps(NamedTuple):
    """One fold's part of an epoch."""

    senders: list[Iterable[Batch]]  # for each layer but the last, the batches that give the senders' states
    steps: Iterable[Step]


class MLGIBTask(ClassifierTask):
    """Each layer has its own loss, so that its output is a calibrated belief for the next to read.

    That loss is BCE + β · (AIB + HIB), plus two terms that keep p and the variance meaningful. No gradient
    passes between layers, so the senders' states are computed once for each fold of an epoch, without one.
    """

    model: MLGIBNetwork
    settings: MLGIBSettings
    betas = constants.ADAM_BETAS

    def __init__(self, problem: Problem, settings: MLGIBSettings) -> None:
        graph, device = problem.graph, problem.device
        key = key_labels(graph.labels[problem.split == Part.TRAIN], graph.label_names)
        super().__init__(problem, settings, key)
        derived = derive(
            graph,
            weighted_edges(graph, self.trust.transform(graph), device),
            rich=settings.inputs == "rich",
            wanted=problem.source.facts["edge_features"] if problem.source else None,
        )
        self.edge_features, attr = derived.edge_features, derived.edges.attr
        # Random edges share labels often enough that reliability must count twice to outweigh it.
        edges = derived.edges.with_attr(credible=attr["reliable"] * attr["reliability"])
        edges = edges.only("average", "credible", "features", "forward", "backward")

        self.cross_fitting = CrossFitting.of_training(derived.design, graph, key, self.is_train)
        self.dictionary = learn_dictionary(self.labels[self.train], settings.dictionary_width)
        self.model = MLGIBNetwork(edges, self.dictionary, settings).to(device)
        self.predictor = Predictor(self.model, edges)
        self.held_out = self._fitted(self.cross_fitting)

        # Training on the whole graph keeps every fold's batches, and a step adds its gradients to those.
        sampled_edges = int(edges.count.clamp(max=settings.fanout + 1).sum())
        floats = 170 * sampled_edges + 30 * len(edges.source) + 150 * self.labels.numel()
        self.batch_size = choose_batch_size(settings.batch_size, 4 * floats, device)
        self._kept: list[FoldSteps] = []

        nodes = self.folds()[0]
        nodes = nodes[:: len(nodes) // constants.STANDARDISING_NODES + 1]
        self.model.standardise(self._step(self._sampler(), self.held_out.inputs[0], nodes).batch)

    @classmethod
    def restore(cls, graph: Graph, settings: MLGIBSettings, tensors: Mapping[str, Tensor]) -> CrossFitted:
        labels = graph.labels[:, tensors["key_labels"].numpy()] if "key_labels" in tensors else graph.labels
        edges, each_fold, fold = cross_fitted.restore(graph, labels, None, tensors)
        model = MLGIBNetwork(edges, tensors["dictionary"], settings)
        fitted = CrossFitted(Predictor(model, edges), each_fold, fold)
        if "key_labels" in tensors:
            return ManyLabels.restore(fitted, torch.tensor(graph.labels, device="cpu"), tensors)
        return fitted

    def abilities(self, outcome: Outcome) -> list[str]:
        return ["explanations", "model", "transfer"]

    def speeds(self) -> dict[Tensor, float]:
        """With few labels the weights stay near their start, or they would grow overconfident."""
        positives = float(self.labels.sum())
        mlps = min(1, positives / constants.POSITIVES_FOR_MLPS)
        gains = constants.GAIN_SPEED * min(1, positives / constants.POSITIVES_FOR_GAINS)
        return {weight: gains if weight.dim() == 0 else mlps for weight in self.model.parameters()}

    def losses(self) -> Iterator[dict[str, Tensor]]:
        for senders, steps in self._mini_batch_steps() if self.batch_size else self._whole_graph_steps():
            states = self.sender_states(senders)
            for step in steps:
                yield self.terms(states, step)

    def sender_states(self, senders: list[Iterable[Batch]]) -> list[Tensor | None]:
        """What each layer reads: an (N, C) table from the layer before, or None for the first."""
        states: list[Tensor | None] = [None] * len(self.model.layers)
        self.model.eval()
        for depth, batch, output in self.predictor.run(senders):
            states[depth + 1] = self.predictor.store(states[depth + 1], batch, output.state)
        self.model.train()
        return states

    def terms(self, states: list[Tensor | None], step: Step) -> dict[str, Tensor]:
        """One step's `loss`, its terms summed over the layers, and the last layer's `bce`."""
        layers = []
        for depth, table in enumerate(states):
            output = self.model.step(depth, self.predictor.source_states(table, step.batch), step.batch)
            layers.append(layer_terms(output, step.supervision, self.settings.aib))
        sums = {name: torch.stack([terms[name] for terms in layers]).sum() for name in layers[0]}
        loss = torch.stack([self._term_weights[name] * value for name, value in sums.items()]).sum()
        return {"loss": loss, **sums, "bce": layers[-1]["bce"]}

    def validation_logits(self) -> Tensor:
        return self.predictor.logits(self.held_out.inputs[-1], self.val)

    @torch.no_grad()
    def finish(self) -> Outcome:
        """Scores and embeddings come from the training labels alone, and the rest from the final pass."""
        self._kept.clear()
        self.model.eval()
        outcome = self._held_out_results()
        self.held_out.inputs.clear()  # on a huge graph, there is no room for the inputs of both passes
        self._add_final_pass(outcome)
        extras = {"dictionary": self.dictionary}
        if self.cross_fitting.has_other_labels:
            extras["key_labels"] = torch.as_tensor(self.key, device="cpu")
        outcome.inputs |= extras
        outcome.arrays |= {name: values.cpu().numpy() for name, values in extras.items()}
        outcome.facts |= {"edge_features": self.edge_features, "reads_nodes": False}
        return outcome

    def _held_out_results(self) -> Outcome:
        predictions = expit(passes.outputs(self.held_out)["logits"])
        # The state is only the logits, so the leading components of the node's inputs stand beside them.
        components = self.cross_fitting.design.components(self.cross_fitting.base, constants.EMBEDDING_RANK)
        embeddings = with_predictions(components.cpu().numpy(), predictions[:, self.key])
        outcome = Outcome({"predictions": predictions, "embeddings": embeddings})

        def keep_beliefs(computed: Computed) -> None:
            """The variance is checked against how far they really are from the receiver's labels."""
            assert isinstance(computed.output, MLGIBOutput)
            senders = computed.batch.sources.nodes.cpu().numpy()
            beliefs[senders] = computed.output.beliefs.probability.cpu().numpy()

        beliefs = np.zeros(self.labels.shape, np.float32)
        self.check_edges(outcome, keep_beliefs)
        if "variance" in outcome.held_out:
            outcome.held_out["belief"] = beliefs
        return outcome

    def _add_final_pass(self, outcome: Outcome) -> None:
        graph = self.problem.graph
        cross_fitting = self.cross_fitting.of_known_nodes(graph)
        if not cross_fitting.has_other_labels:
            outcome.arrays["repeats"] = final_pass.repeats(self.predictor, cross_fitting)
        if self.batch_size:  # then the graph is huge, and this is where memory peaks
            memory.give_back()
        fitted = self._fitted(cross_fitting)
        if not cross_fitting.has_other_labels:
            cross_fitting.design.clear()
        lift = final_pass.NetworkLift(graph, self.trust, self.predictor.graph)
        self.add_final_pass(fitted, outcome, lift.add)
        outcome.arrays |= lift.arrays()

    def _fitted(self, cross_fitting: CrossFitting) -> CrossFitted:
        # Each batch works through its senders' labels anew, so with many labels few batches are best.
        chunk_edges = 1 << 21 if cross_fitting.has_other_labels else 0
        return cross_fitting.fitted(replace(self.predictor, chunk_edges=chunk_edges))

    @cached_property
    def _term_weights(self) -> dict[str, float]:
        prior, beta = self.held_out.inputs[-1].base.prior, self.settings.beta
        selection = constants.SELECTION_WEIGHT * float(F.binary_cross_entropy(prior, prior))
        return {"bce": 1.0, "aib": beta, "selection": selection, "hib": beta, "forecast": 1.0}

    def _sampler(self) -> Predictor:
        """One that draws the same neighbours whenever it is made, as a resumed run must."""
        generator = torch.Generator(self.problem.device).manual_seed(self.problem.seed)
        return replace(self.predictor, fanout=self.settings.fanout, generator=generator)

    def _step(self, sampler: Predictor, inputs: NodeInputs, nodes: Tensor) -> Step:
        if (density := self.model.density) > 1:
            # Where many neighbours each say a little, a small sample is mostly noise, and teaches distrust.
            sampler = replace(sampler, fanout=round(self.settings.fanout * density))
            edges = len(nodes) * round(constants.USUAL_DEGREE * density)
            nodes = nodes[:: edges // constants.DENSE_STEP_EDGES + 1]
        batch = sampler.batch(inputs, nodes)
        return Step(batch, Supervision.of(batch, self.labels, self.held_out.inputs[-1].visible))

    def _whole_graph_steps(self) -> list[FoldSteps]:
        """They are built once, and serve every epoch."""
        if not self._kept:
            sampler, (fewest, most), folds = self._sampler(), constants.STEPS_A_FOLD, []
            for inputs, nodes in zip(self.held_out.inputs, self.folds(), strict=False):
                count = min(max(fewest, round(len(nodes) / constants.STEP_NODES)), most, len(nodes))
                senders: list[Iterable[Batch]] = [list(each) for each in sampler.batches(inputs, nodes)[:-1]]
                steps = [self._step(sampler, inputs, nodes[i::count]) for i in range(count)]
                folds.append(FoldSteps(senders, steps))
            self._kept = folds
        return self._kept

    def _mini_batch_steps(self) -> Iterator[FoldSteps]:
        self._kept.clear()
        sampler = replace(self.predictor, fanout=self.settings.fanout)
        for inputs, batches in zip(self.held_out.inputs, self.mini_batches(), strict=False):
            steps = (self._step(sampler, inputs, nodes) for nodes in batches)
            yield FoldSteps([*sampler.batches(inputs, torch.cat(batches))[:-1]], steps)
