"""Training the default MLGIB: its inputs, the steps of an epoch, and their loss."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from gibcore.features.edges import weighted_edges
from gibcore.graph.splits import Part
from gibcore.models.mlgib import constants, first_result
from gibcore.models.mlgib.calibration import calibrate
from gibcore.models.mlgib.cross_fitting import CrossFitting
from gibcore.models.mlgib.inputs import derive
from gibcore.models.mlgib.label_dictionary import learn_dictionary
from gibcore.models.mlgib.losses import Supervision, layer_terms
from gibcore.models.mlgib.many_labels import key_labels
from gibcore.models.mlgib.network import MLGIBNetwork
from gibcore.models.mlgib.settings import MLGIBSettings
from gibcore.training.classifier.batch import Batch, NodeInputs
from gibcore.training.classifier.cross_fitted import CrossFitted
from gibcore.training.classifier.inference import Predictor
from gibcore.training.classifier.task import ClassifierTask
from gibcore.training.task import Problem, choose_batch_size


class Step(NamedTuple):
    batch: Batch
    supervision: Supervision


class FoldSteps(NamedTuple):
    """One fold's part of an epoch."""

    senders: list[Iterable[Batch]]  # for each layer but the last, the batches that give the senders' states
    steps: Iterable[Step]


class MLGIBTraining(ClassifierTask):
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
            self.labelled,
            rich=settings.inputs == "rich",
            wanted=problem.source.facts["edge_features"] if problem.source else None,
        )
        self.edge_features, attr = derived.edge_features, derived.edges.attr
        self.views, self.without_edges = derived.views, derived.without_edges
        # Random edges share labels often enough that reliability must count twice to outweigh it.
        edges = derived.edges.with_attr(credible=attr["reliable"] * attr["reliability"])
        edges = edges.only("average", "credible", "support", "features", "forward", "backward")

        self.cross_fitting = CrossFitting.of_training(derived.design, graph, key, self.is_train)
        if problem.on_first_result:
            problem.on_first_result(first_result.summary(problem, self.cross_fitting))
        compares = not self.cross_fitting.has_other_labels
        if problem.source:  # its weights fit only the scalars that it was trained on
            compares = problem.source.facts.get("compares_beliefs", True)
        width = settings.dictionary_width
        self.dictionary = learn_dictionary(self.labels[self.train], width) if compares else None
        self.model = MLGIBNetwork(edges, self.dictionary, settings).to(device)
        self.predictor = Predictor(self.model, edges)
        self.held_out = self.fitted(self.cross_fitting)

        # Training on the whole graph keeps every fold's batches, and a step adds its gradients to those.
        sampled_edges = int(edges.count.clamp(max=settings.fanout + 1).sum())
        floats = 170 * sampled_edges + 30 * len(edges.source) + 150 * self.labels.numel()
        self.batch_size = choose_batch_size(settings.batch_size, 4 * floats, device)
        self.kept_steps: list[FoldSteps] = []

        if not problem.source:
            self._start()

    def _start(self) -> None:
        """Fit what needs no training to a sample of the training nodes."""
        sampler, batches = self._sampler(), []
        for inputs, nodes in zip(self.held_out.inputs, self.folds(), strict=False):
            batches.append(
                self._step(sampler, inputs, nodes[:: len(nodes) // constants.START_NODES + 1]).batch
            )
        self.model.standardise(batches)
        calibrate(self.model, batches, self.labels)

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

    def fitted(self, cross_fitting: CrossFitting) -> CrossFitted:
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
        if not self.kept_steps:
            sampler, (fewest, most), folds = self._sampler(), constants.STEPS_A_FOLD, []
            for inputs, nodes in zip(self.held_out.inputs, self.folds(), strict=False):
                count = min(max(fewest, round(len(nodes) / constants.STEP_NODES)), most, len(nodes))
                senders: list[Iterable[Batch]] = [list(each) for each in sampler.batches(inputs, nodes)[:-1]]
                steps = [self._step(sampler, inputs, nodes[i::count]) for i in range(count)]
                folds.append(FoldSteps(senders, steps))
            self.kept_steps = folds
        return self.kept_steps

    def _mini_batch_steps(self) -> Iterator[FoldSteps]:
        self.kept_steps.clear()
        sampler = replace(self.predictor, fanout=self.settings.fanout)
        for inputs, batches in zip(self.held_out.inputs, self.mini_batches(), strict=False):
            steps = (self._step(sampler, inputs, nodes) for nodes in batches)
            yield FoldSteps([*sampler.batches(inputs, torch.cat(batches))[:-1]], steps)
