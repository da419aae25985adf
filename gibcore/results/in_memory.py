"""The results of a model that has just been fitted."""

from typing import TYPE_CHECKING

import numpy as np

from gibcore.graph.graph import Graph
from gibcore.models.method import Kind
from gibcore.models.pipeline import Trained
from gibcore.models.registry import METHODS
from gibcore.results.tables import Results
from gibcore.training.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor


class InMemory(Results):
    """It holds all that a run stores."""

    subject = "This model"

    def __init__(self, trained: Trained, method: str, preset: str, settings: Settings, note: str) -> None:
        """`note` says why another device was used than was asked for, if one was."""
        self.method, self.preset, self.settings = method, preset, settings.model_dump()
        self.kind = Kind(METHODS[method].title, not METHODS[method].needs_labels, trained.abilities)
        self.epoch_rows, best = trained.progress.history, trained.progress.best_epoch
        self._graph, self._arrays = trained.graph, trained.outcome.arrays
        self._tensors = {
            name: {key: value.cpu().contiguous() for key, value in tensors.items()}
            for name, tensors in (("weights", trained.weights), ("inputs", trained.outcome.inputs))
        }
        self.summary = {
            "method": self.kind._asdict(),
            "metrics": trained.metrics,
            "seconds": trained.seconds,
            "epochs": len(self.epoch_rows),
            "best_epoch": best,
            "best": self.epoch_rows[best - 1] if self.epoch_rows else {},
            "stopped": trained.progress.stopped,
            "arrays": list(self._arrays),
            "facts": trained.outcome.facts,
            "device": trained.device,
            "note": note,
        }

    @property
    def graph(self) -> Graph:
        return self._graph

    def tensors(self, name: str) -> dict[str, "Tensor"]:
        return self._tensors[name]

    def as_kept(self, name: str) -> np.ndarray:
        return self._arrays[name]
