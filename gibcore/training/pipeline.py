"""From a graph and settings to scores. Every run, wherever it is started, goes through `train`."""

import pkgutil
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gibcore.errors import GibError
from gibcore.evaluation import clusters, metrics, trust
from gibcore.graph.graph import Graph
from gibcore.graph.noise import random_edges, with_noise
from gibcore.graph.splits import Part, make_split
from gibcore.methods.registry import METHODS
from gibcore.methods.settings import Settings
from gibcore.training import devices
from gibcore.training.loop import Hooks, Progress, fit
from gibcore.training.probe import probe
from gibcore.training.task import NetworkTask, Outcome, Problem, Task

SCORED = {"val": Part.VAL, "test": Part.TEST}


@dataclass
class Trained:
    graph: Graph  # with any added edges
    outcome: Outcome
    progress: Progress
    metrics: dict[str, metrics.Metrics]
    seconds: float
    device: str
    weights: dict[str, Tensor] = field(default_factory=dict)


def task_class(method: str) -> type[Task]:
    return pkgutil.resolve_name(f"gibcore.training.{METHODS[method].task}")


def train(
    graph: Graph,
    method: str,
    settings: Settings,
    seed: int = 0,
    device: str = "auto",
    hooks: Hooks | None = None,
) -> Trained:
    hooks, place, kind = hooks or Hooks(), devices.resolve(device), task_class(method)
    started = time.perf_counter()
    added = random_edges(graph, settings.added_edges, seed)
    problem = Problem(with_noise(graph, added), make_split(graph, seed, settings.label_rate), seed, place)
    progress, weights = Progress(), {}
    with devices.repeatable(place):
        hooks.on_stage("Preparing the inputs")
        torch.manual_seed(seed)
        task = kind(problem, settings)
        if isinstance(task, NetworkTask):
            hooks.on_stage("Training")
            progress = fit(task, task.settings, seed, hooks)
            weights = progress.best_weights
        hooks.on_stage("Scoring")
        torch.manual_seed(seed)
        outcome = task.finish()
        outcome.facts["batch_size"] = task.batch_size if isinstance(task, NetworkTask) else 0
        del task
        _require_finite(outcome)
        scores = _score(problem, outcome, METHODS[method].needs_labels)
    outcome.arrays |= {"split": problem.split, "added_edges": added}
    seconds = time.perf_counter() - started
    return Trained(problem.graph, outcome, progress, scores, seconds, devices.describe(place), weights)


def _require_finite(outcome: Outcome) -> None:
    for name, array in outcome.arrays.items():
        if array.size and not np.isfinite([array.min(), array.max()]).all():
            raise GibError(f"Training diverged: the {name} are not finite numbers. Lower learning_rate.")


def _score(problem: Problem, outcome: Outcome, supervised: bool) -> dict[str, Any]:
    """Metrics for each part. Adds the probe's predictions and the edge checks to `outcome`."""
    graph, arrays = problem.graph, outcome.arrays
    nodes = {name: np.flatnonzero(problem.split == part) for name, part in SCORED.items()}
    if not supervised and graph.num_labels and (problem.split == Part.TRAIN).any():
        arrays["predictions"], outcome.facts["probe_penalty"] = probe(problem, arrays["embeddings"])
    if "predictions" not in arrays:
        return {name: {} for name in nodes}
    scores = {
        name: metrics.summary(graph.labels[rows], arrays["predictions"][rows], graph.single_label)
        for name, rows in nodes.items()
    }
    if not supervised and graph.single_label:
        found, classes = clusters.kmeans(arrays["embeddings"], graph.num_labels), graph.labels.argmax(axis=1)
        for name, rows in {**nodes, "all": graph.labelled}.items():
            scores[name] = scores.get(name, {}) | clusters.cluster_scores(classes[rows], found[rows])
    if "probability" in arrays:
        for name, rows in nodes.items():
            scores[name] |= trust.edge_checks(graph, arrays["probability"][-1], rows)
    return scores
