"""What makes a method: its settings, its presets, and the task that builds and trains it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gibcore.graph.graph import Graph
from gibcore.training.settings import Settings

# Parts of presets that several methods share.
PLAIN = {"inputs": "raw", "residual": False, "learning_rate": 0.01, "epochs": 400, "patience": 50}
AS_GCN = {**PLAIN, "dropout": 0.5}
UNSMOOTHED = {"inputs": "raw", "smoothing": 0, "self_weight": 0}
AS_DGI = {
    "width": 512,
    "layers": 1,
    "learning_rate": 0.001,
    "epochs": 200,
    "patience": 20,
    "drop_features": 0,
}
AS_GRACE = {**AS_DGI, "width": 128, "layers": 2, "drop_features": 0.3}


class Kind(NamedTuple):
    """What a result says of its method, so that it can be shown without it."""

    title: str
    label_free: bool
    abilities: list[str]  # of explanations, model and transfer; each runs the model again


@dataclass(frozen=True)
class Method:
    title: str
    about: str
    settings: type[Settings]
    task: str | type  # built-in methods give "module:class", since the class brings in torch
    needs_labels: bool = True
    default: dict[str, Any] = field(default_factory=dict)  # changes to the settings class's defaults
    paper: dict[str, Any] = field(default_factory=dict)  # further changes for the `paper` preset
    rival: bool = False  # it is here for a paper's table, and is listed only on request
    memory: Callable[[Graph, Any], int] = lambda graph, settings: 0  # bytes beyond what any method needs
    refusal: Callable[[Graph, Any], str] = lambda graph, settings: ""  # why else a graph is too large for it
    published: "Method | None" = None  # if the `paper` preset is a model of its own

    def model_for(self, preset: str) -> "Method":
        return self.published if self.published and preset == "paper" else self

    def model_of(self, settings: Settings) -> "Method":
        """The model that these settings belong to."""
        return self.published if self.published and isinstance(settings, self.published.settings) else self
