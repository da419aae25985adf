"""From a graph and settings to scores. Every estimator, and so every run, goes through `train`."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from gibcore.errors import GibError
from gibcore.evaluation import metrics
from gibcore.graph.graph import Graph
from gibcore.graph.noise import random_edges, with_noise
from gibcore.graph.splits import make_split
from gibcore.models.registry import BUILT_IN, METHODS, task_class
from gibcore.training import threads
from gibcore.training.hooks import Hooks, Progress, checkpoint_facts
from gibcore.training.scoring import score
from gibcore.training.settings import Settings
from gibcore.training.task import NetworkTask, Outcome, Problem, Source, nothing_to_learn

if TYPE_CHECKING:
    from torch import Tensor


@dataclass
class Trained:
    graph: Graph  # with any added edges
    outcome: Outcome
    progress: Progress
    metrics: dict[str, metrics.Metrics]
    seconds: float
    device: str
    weights: dict[str, "Tensor"] = field(default_factory=dict)
    abilities: list[str] = field(default_factory=list)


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
    hooks, kind = hooks or Hooks(), task_class(method, settings)
    used: Any = "cpu"
    reseed: Callable[[], None] = lambda: None  # noqa: E731
    with ExitStack() as stack:
        if kind.needs_torch(graph, settings):
            from gibcore.training import devices, loop

            used = devices.resolve(device)
            # A resumed run ends as an unbroken one would only on as many threads as it began with.
            earlier = checkpoint_facts(hooks.checkpoint).get("threads", 0)
            stack.enter_context(threads.limited(min(earlier, threads.usable())))
            stack.enter_context(devices.repeatable(used))
            reseed = partial(devices.seed, seed, used)
        started = time.perf_counter()
        added = random_edges(graph, settings.added_edges, seed, settings.added_between)
        split = make_split(graph, seed, settings.label_rate, source.split if source else None)
        problem = Problem(with_noise(graph, added), split, seed, used, source, hooks.on_first_result)
        progress, weights = Progress(), {}
        hooks.on_stage("Preparing the inputs")
        reseed()
        # Scoring and later runs read this graph too, and outside code may write into its arrays.
        task = kind(problem if method in BUILT_IN else deepcopy(problem), settings)
        if isinstance(task, NetworkTask) and source:
            task.model.load_state_dict(weights := source.weights)
        elif isinstance(task, NetworkTask):
            hooks.on_stage("Training")
            progress = loop.fit(task, task.settings, seed, hooks)
            weights = progress.best_weights
        hooks.on_stage("Scoring")
        reseed()
        outcome = task.finish()
        outcome.facts["batch_size"] = task.batch_size if isinstance(task, NetworkTask) else 0
        able = task.abilities(outcome)
        del task
        _require_complete(outcome, problem.graph, METHODS[method].needs_labels)
        _require_finite(outcome)
        if not isinstance(used, str):  # a method that runs without torch is spared the import
            _add_control(problem, outcome)
        scores = score(problem, outcome, METHODS[method].needs_labels)
    if method in BUILT_IN:
        outcome.halve_large()
    outcome.arrays |= {"split": problem.split, "added_edges": added}
    seconds = time.perf_counter() - started
    where = used if isinstance(used, str) else devices.describe(used)
    return Trained(problem.graph, outcome, progress, scores, seconds, where, weights, able)


def _add_control(problem: Problem, outcome: Outcome) -> None:
    from gibcore.models.mlgib import control

    if "control" not in outcome.arrays and not nothing_to_learn(problem.graph, problem.split):
        outcome.arrays["control"] = control.predict(problem)


def _require_complete(outcome: Outcome, graph: Graph, supervised: bool) -> None:
    """Pages rely on these, and a user's own task may lack them."""
    if supervised:
        found = outcome.arrays.get("predictions")
        if not isinstance(found, np.ndarray) or found.shape != graph.labels.shape:
            raise GibError(f"The task must leave `predictions`, a NumPy array of shape {graph.labels.shape}.")
        if found.min() < 0 or found.max() > 1:
            raise GibError("The task's `predictions` must be probabilities, between 0 and 1.")
        outcome.arrays.setdefault("embeddings", found)
    found = outcome.arrays.get("embeddings")
    if not isinstance(found, np.ndarray) or found.ndim != 2 or len(found) != graph.num_nodes:
        raise GibError(f"The task must leave `embeddings`, a NumPy array with {graph.num_nodes:,} rows.")


def _require_finite(outcome: Outcome) -> None:
    """Only a score of each label, named `label_…`, may be undefined."""
    for name, array in outcome.arrays.items():
        if array.size and not name.startswith("label_") and not np.isfinite([array.min(), array.max()]).all():
            raise GibError(f"Training diverged: the {name} are not finite numbers. Lower learning_rate.")
