"""The fitted network, rebuilt on the CPU whatever device trained it."""

from functools import lru_cache

import numpy as np
import torch

from gibcore.models.registry import stored_settings, task_class
from gibcore.results.output import Output
from gibcore.training.classifier.cross_fitted import CrossFitted
from gibcore.training.classifier.task import ClassifierTask


def without_edge(output: Output, source: int, target: int) -> np.ndarray:
    """(C,) the target's label probabilities when no layer passes a message from `source` to it."""
    removed, model = torch.tensor([output.graph.position(source, target)]), fitted(output)
    last = (c for c in model.run(*model.pass_of(target), removed) if c.depth == model.predictor.last)
    return torch.cat([model.predictor.read(computed)[0] for computed in last]).sigmoid().numpy()


@lru_cache(maxsize=2)
def fitted(output: Output) -> CrossFitted:
    """The model with the inputs of its final pass."""
    output.require("model")
    settings = stored_settings(output.method, output.preset, output.settings)
    task = task_class(output.method, settings)
    assert issubclass(task, ClassifierTask)
    with torch.random.fork_rng([]):
        restored = task.restore(output.graph, settings, output.tensors("inputs"))
    restored.predictor.model.eval().load_state_dict(output.tensors("weights"))
    return restored
