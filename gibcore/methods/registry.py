"""Every method. One entry here puts it in the app, the command line and studies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gibcore.errors import unknown, validated
from gibcore.methods import settings as s

PRESETS = {
    "default": "Our recipe, with inputs derived from the graph's structure.",
    "paper": "The method as published, on the features as given.",
}


@dataclass(frozen=True)
class Method:
    title: str
    about: str
    settings: type[s.Settings]
    task: str  # "module:class" under gibcore.training; imported late, since it brings in torch
    needs_labels: bool = True
    default: dict[str, Any] = field(default_factory=dict)  # changes to the settings class's defaults
    paper: dict[str, Any] = field(default_factory=dict)  # further changes for the `paper` preset


_PLAIN = {"inputs": "raw", "residual": False, "learning_rate": 0.01, "epochs": 400, "patience": 50}
_UNSMOOTHED = {"inputs": "raw", "smoothing": 0, "self_weight": 0}
_DGI = {"width": 512, "layers": 1, "learning_rate": 0.001, "epochs": 200, "patience": 20, "drop_features": 0}

# fmt: off
METHODS = {
    "mlgib": Method(
        "MLGIB", "Predicts labels, and shows which neighbours each prediction rests on. Needs some labels.",
        s.MLGIBSettings, "supervised:MLGIB",
        paper={**_PLAIN, "learning_rate": 0.005, "scoring": "dictionary", "vote": False, "layers": 1,
               "message_width": 32, "samples": 16}),
    "sgib": Method(
        "SGIB", "Learns an embedding of every node without looking at labels.",
        s.SGIBSettings, "contrastive:SGIB", needs_labels=False,
        default={**_DGI, "epochs": 25},
        paper={**_DGI, **_UNSMOOTHED, "patience": 30, "drop_edges": 0.2, "orthogonal_start": False,
               "negatives": 0}),
    "vote": Method(
        "Neighbour vote", "Baseline: the share of a node's neighbours that carry each training label.",
        s.Settings, "propagation:NeighbourVote"),
    "propagation": Method(
        "Label propagation", "Baseline: spreads the training labels along edges (Zhou et al., 2004).",
        s.PropagationSettings, "propagation:LabelSpreading"),
    "logistic": Method(
        "Logistic regression", "Baseline: a linear model of each node's own inputs.",
        s.LinearSettings, "baselines:MLP", paper={**_PLAIN, "dropout": 0}),
    "mlp": Method(
        "MLP", "Baseline: a neural network on each node's own inputs, with no messages.",
        s.ClassifierSettings, "baselines:MLP", paper=_PLAIN),
    "gcn": Method(
        "GCN", "Baseline: weights neighbours by degree alone (Kipf and Welling, 2017).",
        s.ClassifierSettings, "baselines:GCN", paper=_PLAIN),
    "gat": Method(
        "GAT", "Baseline: learns attention over neighbours (Veličković et al., 2018).",
        s.ClassifierSettings, "baselines:GAT", paper=_PLAIN),
    "gib": Method(
        "GIB", "Baseline: attention with sampled neighbours and Gaussian states (Wu et al., 2020).",
        s.BottleneckSettings, "baselines:GIB", paper=_PLAIN),
    "dgi": Method(
        "DGI", "Label-free baseline: contrasts nodes with a summary of the graph (Veličković et al., 2019).",
        s.ViewSettings, "baselines:DGI", needs_labels=False,
        default={**_DGI, "drop_edges": 0}, paper={**_UNSMOOTHED, "patience": 50}),
    "dgi-dropedge": Method(
        "DGI + DropEdge", "Label-free baseline: DGI with edges dropped at random in each step.",
        s.ViewSettings, "baselines:DGI", needs_labels=False,
        default={**_DGI, "drop_edges": 0.2}, paper={**_UNSMOOTHED, "patience": 50}),
    "grace": Method(
        "GRACE", "Label-free baseline: contrasts each node with the others in two views (Zhu et al., 2020).",
        s.ViewSettings, "baselines:GRACE", needs_labels=False,
        default={**_DGI, "width": 128, "layers": 2, "drop_features": 0.3},
        paper=_UNSMOOTHED),
}
# fmt: on


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    return METHODS[name]


def settings_for(name: str, preset: str = "default", changes: Mapping[str, Any] | None = None) -> s.Settings:
    """A preset with the user's changes, checked."""
    method, changes = method_named(name), changes or {}
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    values = {**method.default, **(method.paper if preset == "paper" else {}), **changes}
    return validated(method.settings, values, f"{method.title} setting")


def changed(name: str, preset: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that differ from the preset's."""
    base = settings_for(name, preset).model_dump()
    return {key: value for key, value in values.items() if value != base.get(key)}
