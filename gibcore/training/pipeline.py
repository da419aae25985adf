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
from gibcore.training.capacity import nothing_to_learn
from gibcore.training.loop import Hooks, Progress, fit
from gibcore.training.probe import Probe
from gibcore.training.task import NetworkTask, Outcome, Problem, Source, Task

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


def task_class(method: str, settings: Settings) -> type[Task]:
    return pkgutil.resolve_name(f"gibcore.training.{METHODS[method].task(settings)}")


def train(
    graph: Graph,
    method: str,
    settings: Settings,
    seed: int = 0,
    device: str = "auto",
    hooks: Hooks | None = None,
    source: Source | None = None,
) -> Trained:
    """With a `source`, its weights are used as they are, and only what has a closed form is fitted."""
    hooks, place, kind = hooks or Hooks(), devices.resolve(device), task_class(method, settings)
    started = time.perf_counter()
    added = random_edges(graph, settings.added_edges, seed, settings.added_between)
    split = make_split(graph, seed, settings.label_rate, source.split if source else None)
    problem = Problem(with_noise(graph, added), split, seed, place, source)
    progress, weights = Progress(), {}
    with devices.repeatable(place):
        hooks.on_stage("Preparing the inputs")
        torch.manual_seed(seed)
        task = kind(problem, settings)
        if isinstance(task, NetworkTask) and source:
            task.model.load_state_dict(weights := source.weights)
        elif isinstance(task, NetworkTask):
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
    """Metrics for each part. Adds the probe's predictions to `outcome`."""
    graph, arrays = problem.graph, outcome.arrays
    nodes = {name: np.flatnonzero(problem.split == part) for name, part in SCORED.items()}
    if not supervised and (why := nothing_to_learn(graph, problem.split)):
        outcome.facts["unscored"] = why
    elif not supervised:
        probe = Probe(problem, arrays["embeddings"])
        arrays |= probe.arrays()
        outcome.facts["probe_penalty"] = probe.strength
    if "predictions" not in arrays:
        return {name: {} for name in nodes}
    scores = {
        name: metrics.summary(graph.labels[rows], arrays["predictions"][rows], graph.single_label)
        for name, rows in nodes.items()
    }
    if not supervised and graph.single_label:
        found, classes = clusters.kmeans(arrays["embeddings"], graph.num_labels), graph.labels.argmax(axis=1)
        for name, rows in {**nodes, "all": graph.known}.items():
            scores[name] = scores.get(name, {}) | clusters.cluster_scores(classes[rows], found[rows])
    edges = outcome.held_out
    for name, rows in nodes.items():
        if "probability" in edges:
            scores[name] |= trust.edge_checks(graph, edges["probability"], rows)
        if "belief" in edges:
            scores[name] |= trust.variance_checks(graph, edges["variance"], edges["belief"], rows)
    return scores
