"""A stored run's model, rebuilt on the CPU whatever trained it. This is the one reader that needs torch."""

from functools import lru_cache

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from gibcore import storage
from gibcore.errors import GibError
from gibcore.models import pipeline
from gibcore.models.registry import METHODS, stored_settings
from gibcore.runs.applying import kept_split
from gibcore.runs.results import Run
from gibcore.training.classifier.cross_fitted import CrossFitted
from gibcore.training.classifier.task import ClassifierTask
from gibcore.training.task import Source


def without_edge(run: Run, source: int, target: int) -> np.ndarray:
    """(C,) the target's label probabilities when no layer passes a message from `source` to it."""
    removed, model = torch.tensor([run.graph.position(source, target)]), fitted(run)
    last = (c for c in model.run(*model.pass_of(target), removed) if c.depth == model.predictor.last)
    return torch.cat([model.predictor.read(computed)[0] for computed in last]).sigmoid().numpy()


@lru_cache(maxsize=2)
def fitted(run: Run) -> CrossFitted:
    """The model with the inputs of its final pass."""
    if why := run.lacks("model"):
        raise GibError(why)
    settings = stored_settings(run.spec.method, run.spec.preset, run.spec.settings)
    task = pipeline.task_class(run.spec.method, settings)
    assert issubclass(task, ClassifierTask)
    with torch.random.fork_rng([]):
        restored = task.restore(run.graph, settings, _tensors(run, "inputs"))
    restored.predictor.model.eval().load_state_dict(_tensors(run, "weights"))
    return restored


def as_source(run: Run) -> Source:
    """What applying the run to another graph takes from it."""
    if why := run.lacks("transfer"):
        raise GibError(why)
    transforms = not METHODS[run.spec.method].needs_labels and (run.folder / "inputs.safetensors").exists()
    split = kept_split(run)
    return Source(
        _tensors(run, "weights"), _tensors(run, "inputs") if transforms else {}, run.summary["facts"], split
    )


def _tensors(run: Run, name: str) -> dict[str, Tensor]:
    with storage.reading(storage.verified(run.folder / f"{name}.safetensors"), SafetensorError) as path:
        return load_file(path)
