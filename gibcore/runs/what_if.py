"""Questions that need the trained model itself. It is rebuilt on the CPU, whatever trained it."""

from functools import lru_cache

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from gibcore import storage
from gibcore.methods.registry import METHODS
from gibcore.runs.results import Run
from gibcore.training import pipeline
from gibcore.training.predictor import Predictor
from gibcore.training.supervised import Supervised
from gibcore.training.task import Problem


def without_edge(run: Run, source: int, target: int) -> np.ndarray:
    """(C,) the target's label probabilities when no layer passes a message from `source` to it."""
    removed = torch.tensor([run.graph.position(source, target)])
    return predictor(run).without(removed, torch.tensor([target]))[0].numpy()


def variances(run: Run, source: int, target: int) -> np.ndarray:
    """(layers, dimensions) of one edge's message."""
    return predictor(run).variances(run.graph.position(source, target)).numpy()


@lru_cache(maxsize=2)
def predictor(run: Run) -> Predictor:
    with storage.reading(run.folder, SafetensorError):
        stored, weights = (load_file(run.folder / f"{name}.safetensors") for name in ("inputs", "weights"))
    problem = Problem(run.graph, run.array("split"), run.spec.seed, torch.device("cpu"), stored)
    with torch.random.fork_rng([]):
        task = pipeline.task_class(run.spec.method)(
            problem, METHODS[run.spec.method].settings(**run.spec.settings)
        )
    assert isinstance(task, Supervised)
    task.model.load_state_dict(weights)
    return task.predictor
