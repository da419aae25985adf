"""What makes a method: its settings, its presets, and the task that builds and trains it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gibcore.methods.settings import Settings

# Parts of presets that several methods share.
PLAIN = {"inputs": "raw", "residual": False, "learning_rate": 0.01, "epochs": 400, "patience": 50}
UNSMOOTHED = {"inputs": "raw", "smoothing": 0, "self_weight": 0}
AS_DGI = {
    "width": 512,
    "layers": 1,
    "learning_rate": 0.001,
    "epochs": 200,
    "patience": 20,
    "drop_features": 0,
}


@dataclass(frozen=True)
class Method:
    title: str
    about: str
    settings: type[Settings]
    task: Callable[[Any], str]  # settings → "module:class" under gibcore.training, which brings in torch
    needs_labels: bool = True
    default: dict[str, Any] = field(default_factory=dict)  # changes to the settings class's defaults
    paper: dict[str, Any] = field(default_factory=dict)  # further changes for the `paper` preset
