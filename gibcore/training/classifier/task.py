"""Training on labels: the steps that all classifiers share."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from gibcore.evaluation import metrics
from gibcore.graph.graph import Graph
from gibcore.graph.networks import NetworkTrust
from gibcore.graph.splits import Part
from gibcore.training.classifier import passes
from gibcore.training.classifier.cross_fitted import CrossFitted
from gibcore.training.classifier.inference import Computed
from gibcore.training.classifier.network import Network
from gibcore.training.task import BATCHES_AN_EPOCH, NetworkTask, Outcome, Problem

VALIDATION_NODES = 10_000  # the most that an epoch scores; the final scores use all


class ClassifierTask(NetworkTask):
    """Each step learns from one fold of the training nodes, while the other folds' labels are inputs."""

    model: Network
    held_out: CrossFitted  # the model with the training labels as its only inputs

    def __init__(self, problem: Problem, settings: Any, key: np.ndarray) -> None:
        """It learns and validates the labels with the numbers `key`."""
        super().__init__(problem, settings)
        graph, self.is_train = problem.graph, problem.split == Part.TRAIN
        self.train, val = problem.nodes(Part.TRAIN), problem.nodes(Part.VAL)
        self.val = val[torch.randperm(len(val), device=val.device)[:VALIDATION_NODES]]
        self.key, self.val_labels = key, graph.labels[self.val.cpu().numpy()][:, key]
        self.labels = torch.as_tensor(
            graph.labels[:, key] & self.is_train[:, None], device=problem.device
        ).contiguous()
        self.trust = NetworkTrust.fit(graph, self.is_train)

    @classmethod
    @abstractmethod
    def restore(cls, graph: Graph, settings: Any, tensors: Mapping[str, Tensor]) -> CrossFitted:
        """The model of a final pass, from the `inputs` of its `Outcome`. The caller loads its weights."""

    @abstractmethod
    def validation_logits(self) -> Tensor:
        """(n, C) for the nodes `self.val`."""

    @property
    def labelled(self) -> tuple[np.ndarray, np.ndarray]:
        """The training nodes, and their key labels."""
        return np.flatnonzero(self.is_train), self.problem.graph.labels[self.is_train][:, self.key]

    def folds(self) -> list[Tensor]:
        """The training nodes of each fold."""
        fold = self.held_out.fold[self.train]
        return [self.train[fold == k] for k in range(max(1, len(self.held_out.inputs) - 1))]

    def mini_batches(self) -> list[list[Tensor]]:
        """For each fold, the nodes of this epoch's mini-batches."""
        folds = [nodes[torch.randperm(len(nodes), device=nodes.device)] for nodes in self.folds()]
        turns = min(math.ceil(len(folds[0]) / self.batch_size), BATCHES_AN_EPOCH // len(folds))
        return [
            [nodes[turn::turns][: self.batch_size] for turn in range(min(turns, len(nodes)))]
            for nodes in folds
        ]

    def validate(self, terms: dict[str, float]) -> dict[str, float]:
        if len(self.val) == 0:
            return super().validate(terms)
        logits, truth = self.validation_logits().cpu(), self.val_labels
        bce = F.binary_cross_entropy_with_logits(logits, torch.as_tensor(truth, device="cpu").float()).item()
        auc, ap = map(metrics.mean, metrics.auc_and_ap(truth, logits.numpy()))
        if auc is None or ap is None:
            return {"val_bce": bce, "score": -bce}
        # Once the ranking is perfect, the small BCE term lets the probabilities go on improving.
        score = (auc + ap) / 2 - 0.05 * bce
        return {"val_bce": bce, "val_macro_auc": auc, "val_macro_ap": ap, "score": score}

    def check_edges(self, outcome: Outcome, found: dict[str, np.ndarray]) -> None:
        """Add what the edge checks need, given the edge values `found` in the held-out pass."""
        outcome.held_out |= {name: found[name][-1] for name in passes.EDGE_VALUES if name in found}
        if "probability" in found:
            predictor, inputs, test = (
                self.held_out.predictor,
                self.held_out.inputs[-1],
                self.problem.nodes(Part.TEST),
            )
            outcome.facts |= passes.removal_effects(predictor, inputs, found["probability"][-1], test)

    def add_final_pass(
        self,
        fitted: CrossFitted,
        outcome: Outcome,
        watch: Callable[[Computed], None] = lambda computed: None,
    ) -> None:
        """Add the `final` logits, each node's `fold` and any edge values, with the inputs that gave them."""
        found = passes.outputs(fitted, edges=True, watch=watch)
        fold = fitted.fold.cpu().numpy().astype(np.int8)
        outcome.arrays |= {"final": found.pop("logits"), "fold": fold, **found}
        if "probability" in found:
            outcome.inputs |= fitted.tensors()


def with_predictions(state: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """(N, H + C) an embedding: both side by side and centred, with the predictions spread twice as far."""
    both = np.concatenate([state, np.sqrt(predictions)], axis=1)
    both -= both.mean(axis=0, dtype=np.float64).astype(np.float32)
    for part, spread in zip(np.split(both, [state.shape[1]], axis=1), (1, 2), strict=True):
        part *= spread / max(np.einsum("ij,ij->i", part, part).mean() ** 0.5, 1e-6)
    return both
