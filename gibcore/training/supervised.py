"""Training on labels: what all classifiers share, and MLGIB."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gibcore.evaluation import metrics
from gibcore.graph.splits import Part
from gibcore.methods.settings import ClassifierSettings, MLGIBSettings
from gibcore.nn.classifier import Classifier, Rows
from gibcore.nn.label_dictionary import learn_dictionary
from gibcore.nn.messages import GaussianMessages
from gibcore.nn.mlgib import MLGIBLayer, Vote
from gibcore.nn.sampling import Block
from gibcore.nn.selection import DictionaryScore, OverlapScore
from gibcore.training.predictor import Predictor
from gibcore.training.task import BATCHES_AN_EPOCH, NetworkTask, Outcome, Problem, choose_batch_size
from gibcore.transforms import inputs
from gibcore.transforms.base_predictor import label_prior
from gibcore.transforms.reliability import edge_evidence

VALIDATION_NODES = 10_000  # the most that an epoch scores; the final scores use all
Batch = tuple[Tensor, Rows, list[Block]]


class Supervised(NetworkTask):
    """BCE on the training nodes, plus β times the layers' bottleneck terms.

    Each step learns from one fold of the training nodes, while the other folds' labels are inputs.
    """

    model: Classifier
    settings: ClassifierSettings
    floats_an_edge = 4  # times the width, for each layer of a training step

    def __init__(self, problem: Problem, settings: ClassifierSettings) -> None:
        super().__init__(problem, settings)
        graph, device, rich = problem.graph, problem.device, settings.inputs == "rich"
        self.train, self.val = problem.nodes(Part.TRAIN), problem.nodes(Part.VAL)
        self.labels = torch.as_tensor(graph.labels & (problem.split == Part.TRAIN)[:, None], device=device)
        self.prior = label_prior(self.labels[self.train].float())
        x = inputs.given_features(graph, rich, device)
        self.derived = problem.stored or {
            **inputs.derive(graph, x, self.labels, self.train, rich),
            **self.extras(),
        }
        structure, guess, fold = (self.derived[name] for name in ("structure", "guess", "fold"))
        self.model = Classifier(
            [self.layer(depth) for depth in range(settings.layers)],
            self.prior,
            0 if x is None else x.shape[1],
            structure.shape[1],
            settings.width,
            settings.dropout,
            settings.residual,
        ).to(device)
        edges = self.edges(Block.of(graph, device))
        self.predictor = Predictor(
            self.model, inputs.NodeInputs(x, structure, guess, self.labels, fold), edges
        )
        self.folds = [self.train[fold[self.train] == k] for k in range(max(1, len(guess) - 1))]
        self.val = self.val[torch.randperm(len(self.val), device=device)[:VALIDATION_NODES]]
        self.batch_size = choose_batch_size(settings.batch_size, 4 * self.step_floats(edges), device)
        self._kept: dict[object, list[Batch]] = {}

    @abstractmethod
    def layer(self, depth: int) -> nn.Module: ...

    def extras(self) -> dict[str, Tensor]:
        """What else is derived once from the graph and the training labels."""
        return {}

    def edges(self, graph: Block) -> Block:
        """The edges that the layers use, with their `attr`."""
        return graph

    def step_floats(self, edges: Block) -> int:
        """About how many numbers a full-graph training step holds."""
        width, labels = self.settings.width, len(self.prior)
        per_layer = (
            edges.num_targets * 12 * (width + labels) + len(edges.source) * self.floats_an_edge * width
        )
        return int(max(1, self.settings.layers) * per_layer)

    def parameter_groups(self) -> list[dict[str, Any]]:
        # A few scalar gains steer the whole model and can move fast; the head overfits first.
        groups: dict[float, list[nn.Parameter]] = {}
        for name, parameter in self.model.named_parameters():
            speed = 6.0 if "gain" in name else 0.2 if name.startswith("head") else 1.0
            groups.setdefault(speed if self.settings.residual else 1.0, []).append(parameter)
        return [{"params": parameters, "speed": speed} for speed, parameters in groups.items()]

    def losses(self) -> Iterator[dict[str, Tensor]]:
        for nodes, rows, blocks in self._sampled() if self.batch_size else self._whole():
            logits, terms = self.model(rows, blocks)
            bce = F.binary_cross_entropy_with_logits(logits, self.labels[nodes].float())
            loss = bce + getattr(self.settings, "beta", 0) * sum(terms.values())
            yield {"loss": loss, "bce": bce, **terms}

    def validate(self, terms: dict[str, float]) -> dict[str, float]:
        if len(self.val) == 0:
            return super().validate(terms)
        logits = torch.cat([self.model(rows, blocks)[0] for _, rows, blocks in self._validation()]).cpu()
        truth = self.problem.graph.labels[self.val.cpu().numpy()]
        bce = F.binary_cross_entropy_with_logits(logits, torch.as_tensor(truth, device="cpu").float()).item()
        auc, ap = map(metrics.mean, metrics.auc_and_ap(truth, logits.numpy()))
        if auc is None or ap is None:
            return {"val_bce": bce, "score": -bce}
        # Once the ranking is perfect, the small BCE term lets the probabilities go on improving.
        return {
            "val_bce": bce,
            "val_macro_auc": auc,
            "val_macro_ap": ap,
            "score": (auc + ap) / 2 - 0.05 * bce,
        }

    def finish(self) -> Outcome:
        self._kept.clear()
        arrays = {name: value.numpy() for name, value in self.predictor.everything().items()}
        if self.predictor.inputs.passes > 1:
            arrays["embeddings"] = with_beliefs(arrays["embeddings"], arrays["predictions"])
            arrays["fold"] = self.derived["fold"].cpu().numpy().astype(np.int8)
        facts = {}
        if "probability" in arrays:
            facts = self.predictor.removal_effects(arrays["probability"][-1], self.problem.nodes(Part.TEST))
        return Outcome(arrays, facts, self.derived)

    def _batch(self, nodes: Tensor, masked_fold: int, fanout: int | None = None) -> Batch:
        return nodes, *self.predictor.batch(nodes, masked_fold, fanout)

    def _whole(self) -> list[Batch]:
        if "train" not in self._kept:
            self._kept["train"] = [self._batch(nodes, k) for k, nodes in enumerate(self.folds)]
        return self._kept["train"]

    def _sampled(self) -> Iterator[Batch]:
        self._kept.pop("train", None)
        turns = min(math.ceil(len(self.folds[0]) / self.batch_size), BATCHES_AN_EPOCH // len(self.folds))
        shuffled = [nodes[torch.randperm(len(nodes), device=nodes.device)] for nodes in self.folds]
        for turn in range(turns):
            for k, nodes in enumerate(shuffled):
                if len(batch := nodes[turn::turns][: self.batch_size]):
                    yield self._batch(batch, k, self.settings.fanout)

    def _validation(self) -> Iterator[Batch]:
        last = self.predictor.inputs.passes - 1
        if self.batch_size == 0:
            if "val" not in self._kept:
                self._kept["val"] = [self._batch(self.val, last)]
            yield from self._kept["val"]
            return
        self._kept.clear()
        torch.manual_seed(self.problem.seed)  # the same neighbours in every epoch, so that scores compare
        for nodes in self.val.split(self.batch_size):
            yield self._batch(nodes, last, 4 * self.settings.fanout)


def with_beliefs(hidden: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """(N, H + C) a node's whole state, centred. The beliefs spread twice as far as the hidden part.

    With rich inputs the hidden part only corrects a first guess, and alone would miss much that is known.
    """
    state = np.concatenate([hidden, np.sqrt(predictions)], axis=1)
    state -= state.mean(axis=0, dtype=np.float64).astype(np.float32)
    for part, spread in zip(np.split(state, [hidden.shape[1]], axis=1), (1, 2), strict=True):
        part *= spread / max(np.einsum("ij,ij->i", part, part).mean() ** 0.5, 1e-6)
    return state


class MLGIB(Supervised):
    settings: MLGIBSettings

    def extras(self) -> dict[str, Tensor]:
        labels = self.labels[self.train].float()
        extras = {"dictionary": learn_dictionary(labels, self.settings.dictionary_width)}
        if self.settings.aib and self.settings.scoring == "overlap":
            evidence = edge_evidence(self.problem.graph, self.problem.seed)
            extras["evidence"] = torch.as_tensor(evidence, device=labels.device)
        return extras

    def edges(self, graph: Block) -> Block:
        return graph.with_attr(self.derived["evidence"]) if "evidence" in self.derived else graph

    def layer(self, depth: int) -> nn.Module:
        s, dictionary = self.settings, self.derived["dictionary"]
        score: nn.Module | None = None
        if s.aib and s.scoring == "overlap":
            score = OverlapScore(dictionary, last=depth == s.layers - 1)
        elif s.aib:
            score = DictionaryScore(dictionary, s.width)
        messages = GaussianMessages(s.width, s.message_width, s.components) if s.hib else None
        return MLGIBLayer(s.width, s.samples, score, messages, Vote(self.prior) if s.vote else None)

    def step_floats(self, edges: Block) -> int:
        s = self.settings
        heard = min(len(edges.source), s.samples * edges.num_targets) if s.aib else len(edges.source)
        nodes = edges.num_targets * 12 * (s.width + len(self.prior))
        return s.layers * (nodes + 30 * len(edges.source) + 14 * heard * s.message_width)

    def finish(self) -> Outcome:
        outcome = super().finish()
        outcome.arrays["dictionary"] = self.derived["dictionary"].cpu().numpy()
        return outcome
