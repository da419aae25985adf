"""The fitted network, rebuilt on the CPU whatever device trained it."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import torch
from scipy.special import expit

from gibcore.graph.splits import Part
from gibcore.models.mlgib import rank_ranges
from gibcore.models.mlgib.attribution import Attribution
from gibcore.models.mlgib.explanation import FinalModel
from gibcore.models.mlgib.missing_labels import KnownLabels
from gibcore.models.registry import stored_settings, task_class
from gibcore.results.output import Output
from gibcore.training.classifier.cross_fitted import CrossFitted
from gibcore.training.classifier.task import ClassifierTask


def without_edge(output: Output, source: int, target: int) -> np.ndarray:
    """(C,) the target's label probabilities when no layer passes a message from `source` to it."""
    position = torch.tensor([output.graph.position(source, target)])
    return expit(final(output).without_edges(target, position))


def repeats(output: Output, progress: Callable[[float], None]) -> np.ndarray:
    """(repeats, N, C) the logits from which rank ranges come."""
    is_train, rich = output.array("split") == Part.TRAIN, output.settings["inputs"] == "rich"
    probability = output.array("probability")[-1].astype(np.float32)
    return rank_ranges.repeats(final(output), is_train, rich, probability, progress)


@lru_cache(maxsize=2)
def final(output: Output) -> FinalModel:
    model, graph = fitted(output), output.graph
    mix = output.array("missing_mix") if output.has("missing_mix") else None
    logits = output.array("final" if output.has("final") else "predictions")
    known = KnownLabels(graph, graph.known, model.fold.numpy())
    return FinalModel(model, known, mix, logits, Attribution.restore(graph, output.tensors("inputs")))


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
