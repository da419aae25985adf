"""The linear probe: logistic regression on frozen embeddings, or on any other rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import minimize_scalar
from scipy.special import expit, softmax
from torch import Tensor

from gibcore.graph.splits import Part
from gibcore.ops.dense import label_prior
from gibcore.ops.sparse import Sparse, row_sum
from gibcore.training import cross_validation
from gibcore.training.cross_validation import TINY, cross_validated, quality
from gibcore.training.task import Problem

STRENGTHS = (30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01)  # of the L2 penalty, on rows of mean length 1
MOST_NODES = 50_000
MOST_CELLS = 300_000  # nodes × labels that a temperature is fitted on


class _Fit(NamedTuple):
    quality: float
    strength: float
    weights: Tensor  # with the biases in row 0


class Probe:
    """The penalty is the one that does best on the validation nodes."""

    def __init__(self, problem: Problem, rows: np.ndarray | Sparse) -> None:
        self.problem, self.rows, labels = problem, rows, problem.graph.labels
        train, val = (self._sample(problem.split == part) for part in (Part.TRAIN, Part.VAL))
        if isinstance(rows, Sparse):
            self.centre, lengths = 0.0, row_sum(rows.index, rows.values.square()).sqrt()
        else:
            self.centre = rows[train].mean(axis=0)
            lengths = np.linalg.norm(rows[train] - self.centre, axis=1)
        self.length = max(float(lengths.mean()), 1e-12)
        # Classes exclude each other. Only training labels may say so: others must not shape the predictions.
        self.classes = labels.shape[1] > 1 and bool((labels[train].sum(axis=1) == 1).all())

        x, x_val, y = self._design(train), self._design(val), self._targets(train)
        weights, fits = _start(x, y), list[_Fit]()
        for strength in STRENGTHS if len(val) else (1.0,):
            weights = _fit(x, y, weights, strength, self.classes, 30)
            fits.append(_Fit(self._quality(labels[val], self._apply(x_val, weights)), strength, weights))
            if (
                len(fits) > 3
                and max(fit.quality for fit in fits[-2:]) < max(fit.quality for fit in fits) - 0.01
            ):
                break
        _, self.strength, self.weights = max(fits, key=lambda fit: fit.quality)

    def predict(self, known: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """The label probabilities of `nodes`, from the labels of the nodes in the mask `known`."""
        train, weights = self._sample(known), self.weights
        if not np.array_equal(known, self.problem.split == Part.TRAIN):
            # From the start again: the chosen weights have seen labels that are now hidden.
            x, y = self._design(train), self._targets(train)
            weights = _fit(x, y, _start(x, y), self.strength, self.classes, 40)
        parts = np.array_split(nodes, len(nodes) // MOST_NODES + 1)
        return np.concatenate([self._apply(self._design(part), weights) for part in parts])

    def arrays(self) -> dict[str, np.ndarray]:
        """A run's `predictions`, `final` and `fold`.

        The penalty that ranks best is seldom the one whose probabilities are right, so they are calibrated.
        """
        graph, split = self.problem.graph, self.problem.split
        found = cross_validated(graph, self.predict)
        held_out = self.predict(split == Part.TRAIN, np.arange(graph.num_nodes))
        priors = [
            _prior(graph.labels[graph.known & (found["fold"] != k)]) for k in range(found["fold"].max() + 1)
        ]
        final = self._calibrated(
            expit(found["final"].astype(np.float64)), np.stack(priors)[found["fold"]], graph.known
        )
        prior = np.broadcast_to(_prior(graph.labels[split == Part.TRAIN]), held_out.shape)
        predictions = self._unbalanced(self._calibrated(held_out, prior, split == Part.VAL)).astype(
            np.float32
        )
        return found | {"predictions": predictions, "final": cross_validation.logits(final)}

    def _quality(self, truth: np.ndarray, probability: np.ndarray) -> float:
        """For classes, the Brier score at the best temperature: on few nodes it is steadier than accuracy."""
        if not self.classes or len(truth) == 0:
            return quality(truth, probability, self.classes)
        most = MOST_CELLS // truth.shape[1]
        truth, probability = truth[:most], probability[:most]
        gain = _log_gain(lambda log_gain: _sharpened(probability, log_gain)[truth])
        return -float(np.square(_sharpened(probability, gain) - truth).sum(axis=1).mean()) / 2

    def _unbalanced(self, probability: np.ndarray) -> np.ndarray:
        """A split that takes equally many nodes from each class hides how common the classes are.

        The mean prediction then stands in for that. This is one step of EM, whose further steps
        can wipe out a class that is hard to tell.
        """
        graph = self.problem.graph
        counts = graph.labels[self.problem.split == Part.TRAIN].sum(axis=0)
        if not self.classes or np.ptp(counts) > 0:
            return probability
        shifted = probability * probability[~graph.blank].mean(axis=0)
        return shifted / shifted.sum(axis=1, keepdims=True)

    def _calibrated(self, probability: np.ndarray, prior: np.ndarray, among: np.ndarray) -> np.ndarray:
        """At the temperature that suits the nodes in the mask `among`. A node's top class stays the same."""
        labels = self.problem.graph.labels
        scored = self._sample(among)[: MOST_CELLS // labels.shape[1]]

        def scaled(nodes: np.ndarray | slice, log_gain: float) -> np.ndarray:
            if self.classes:
                return _sharpened(probability[nodes], log_gain)
            return expit(
                prior[nodes] + np.exp(log_gain) * (cross_validation.logits(probability[nodes]) - prior[nodes])
            )

        def right(log_gain: float) -> np.ndarray:
            p, truth = scaled(scored, log_gain), labels[scored]
            return p[truth] if self.classes else np.where(truth, p, 1 - p)

        return scaled(slice(None), _log_gain(right))

    def _sample(self, mask: np.ndarray) -> np.ndarray:
        return np.random.default_rng(self.problem.seed).permutation(np.flatnonzero(mask))[:MOST_NODES]

    def _targets(self, nodes: np.ndarray) -> Tensor:
        return torch.as_tensor(self.problem.graph.labels[nodes], device=self.problem.device).float()

    def _design(self, nodes: np.ndarray) -> Tensor | Sparse:
        if isinstance(self.rows, Sparse):
            rows = self.rows[torch.as_tensor(nodes, device=self.problem.device)]
            return Sparse(rows.index, rows.values / self.length)
        return torch.as_tensor((self.rows[nodes] - self.centre) / self.length, device=self.problem.device)

    def _apply(self, x: Tensor | Sparse, weights: Tensor) -> np.ndarray:
        logits = weights[0] + x @ weights[1:]
        return (logits.softmax(dim=1) if self.classes else logits.sigmoid()).cpu().numpy()


def _sharpened(probability: np.ndarray, log_gain: float) -> np.ndarray:
    return softmax(np.exp(log_gain) * np.log(probability.clip(min=TINY)), axis=1)


def _log_gain(right: Callable[[float], np.ndarray]) -> float:
    """The one under which the truth is likeliest, given the probabilities of the `right` answers."""

    def loss(log_gain: float) -> float:
        return log_gain**2 / 8 - np.log(right(log_gain) + 1e-9).sum()  # with few nodes, the gain stays near 1

    return minimize_scalar(loss, bounds=(-3, 5), options={"xatol": 0.01}).x


def _prior(labels: np.ndarray) -> np.ndarray:
    """The logit of each label's frequency, which is what a fit with a strong penalty leaves in the bias."""
    return cross_validation.logits(
        labels.mean(axis=0).clip(1e-4, 1 - 1e-4) if len(labels) else np.full(labels.shape[1], 0.5)
    )


def _start(x: Tensor | Sparse, y: Tensor) -> Tensor:
    return F.pad(label_prior(y).logit()[None], (0, 0, 0, x.shape[1]))


def _fit(x: Tensor | Sparse, y: Tensor, start: Tensor, strength: float, classes: bool, steps: int) -> Tensor:
    weights = start.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([weights], max_iter=steps, history_size=6, line_search_fn="strong_wolfe")
    error = F.cross_entropy if classes else F.binary_cross_entropy_with_logits
    damping = len(y) ** -0.5  # the biases' curvature is n times the weights'; this evens them out

    def closure() -> Tensor:
        optimiser.zero_grad()
        logits = start[0] + damping * (weights[0] - start[0]) + x @ weights[1:]
        loss = error(logits, y, reduction="sum") + 0.5 * strength * weights[1:].square().sum()
        loss.backward()
        return loss.detach()

    optimiser.step(closure)
    fitted = weights.detach()
    fitted[0] = start[0] + damping * (fitted[0] - start[0])
    return fitted
