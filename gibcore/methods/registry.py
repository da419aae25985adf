"""Every method. One entry here puts it in the app, the command line and studies."""

from collections.abc import Mapping
from typing import Any

from gibcore.errors import unknown, validated
from gibcore.methods.baselines import BASELINES
from gibcore.methods.method import Method
from gibcore.methods.mlgib import MLGIB
from gibcore.methods.settings import Settings
from gibcore.methods.sgib import SGIB

PRESETS = {
    "default": "Our recipe, with inputs derived from the graph's structure.",
    "paper": "The method as published, on the features as given.",
}


METHODS = {"mlgib": MLGIB, "sgib": SGIB, **BASELINES}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    return METHODS[name]


def settings_for(name: str, preset: str = "default", changes: Mapping[str, Any] | None = None) -> Settings:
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
