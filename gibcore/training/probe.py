"""The linear probe: logistic regression on frozen embeddings."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from gibcore.evaluation import metrics
from gibcore.graph.splits import Part
from gibcore.training.task import Problem
from gibcore.transforms.base_predictor import label_prior

STRENGTHS = (30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01)  # of the L2 penalty, on embeddings of mean length 1
MOST_NODES = 50_000


def probe(problem: Problem, embeddings: np.ndarray) -> tuple[np.ndarray, float]:
    """(N, C) label probabilities, and the penalty that did best on the validation nodes."""
    graph, rng = problem.graph, np.random.default_rng(problem.seed)
    train, val = (
        rng.permutation(np.flatnonzero(problem.split == p))[:MOST_NODES] for p in (Part.TRAIN, Part.VAL)
    )
    centre = embeddings[train].mean(axis=0)
    length = max(float(np.linalg.norm(embeddings[train] - centre, axis=1).mean()), 1e-12)
    # Classes exclude each other. Only training labels may say so: others must not shape the predictions.
    classes = graph.num_labels > 1 and bool((graph.labels[train].sum(axis=1) == 1).all())

    def design(rows: np.ndarray) -> Tensor:
        return torch.as_tensor((rows - centre) / length, device=problem.device)

    def predict(x: Tensor, weights: Tensor) -> np.ndarray:
        logits = torch.addmm(weights[0], x, weights[1:])
        return (logits.softmax(dim=1) if classes else logits.sigmoid()).cpu().numpy()

    x, x_val = design(embeddings[train]), design(embeddings[val])
    y = torch.as_tensor(graph.labels[train], device=problem.device).float()
    weights = F.pad(label_prior(y).logit()[None], (0, 0, 0, x.shape[1]))
    fits: list[tuple[float, float, Tensor]] = []
    for strength in STRENGTHS if len(val) else (1.0,):
        weights = _fit(x, y, weights, strength, classes)
        fits.append((_quality(graph.labels[val], predict(x_val, weights), classes), strength, weights))
        if len(fits) > 3 and max(fit[0] for fit in fits[-2:]) < max(fit[0] for fit in fits) - 0.01:
            break
    _, strength, weights = max(fits, key=lambda fit: fit[0])
    parts = np.array_split(embeddings, len(embeddings) // MOST_NODES + 1)
    return np.concatenate([predict(design(part), weights) for part in parts]), strength


def _quality(truth: np.ndarray, score: np.ndarray, classes: bool) -> float:
    if len(truth) == 0:
        return 0.0
    brier = float(np.square(score - truth).mean())  # breaks ties towards honest probabilities
    if classes:
        return float(truth[np.arange(len(truth)), score.argmax(axis=1)].mean()) - 0.1 * brier
    return (metrics.mean(np.add(*metrics.auc_and_ap(truth, score)) / 2) or 0.0) - 0.1 * brier


def _fit(x: Tensor, y: Tensor, start: Tensor, strength: float, classes: bool) -> Tensor:
    """Weights with the biases in row 0."""
    weights = start.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([weights], max_iter=30, history_size=6, line_search_fn="strong_wolfe")
    error = F.cross_entropy if classes else F.binary_cross_entropy_with_logits
    damping = len(x) ** -0.5  # the biases' curvature is n times the weights'; this evens them out

    def closure() -> Tensor:
        optimiser.zero_grad()
        logits = torch.addmm(start[0] + damping * (weights[0] - start[0]), x, weights[1:])
        loss = error(logits, y, reduction="sum") + 0.5 * strength * weights[1:].square().sum()
        loss.backward()
        return loss.detach()

    optimiser.step(closure)
    fitted = weights.detach()
    fitted[0] = start[0] + damping * (fitted[0] - start[0])
    return fitted
