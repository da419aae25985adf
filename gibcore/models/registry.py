"""Every method, built in or a user's own. The app, the command line and studies offer what is here."""

import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from gibcore.errors import GibError, unknown, validated
from gibcore.models.baselines.settings import BASELINES
from gibcore.models.extensions import outside
from gibcore.models.method import Method
from gibcore.models.mlgib.settings import DEFAULT, MLGIBSettings
from gibcore.models.mlgib_paper.settings import PAPER, PublishedSettings
from gibcore.models.sgib.settings import SGIB
from gibcore.training.settings import Settings

if TYPE_CHECKING:
    from gibcore.training.task import Task

PRESETS = {
    "default": "Our recipe, with inputs derived from the graph's structure.",
    "paper": "The method as published, with no inputs but the features.",
}
MLGIB = Method(
    "MLGIB",
    "Predicts labels, and shows which neighbours each prediction rests on. Needs some labels.",
    MLGIBSettings,
    "gibcore.models.mlgib.task:MLGIBTask",
    default=DEFAULT,
    published=Method(
        "MLGIB", "As published.", PublishedSettings, "gibcore.models.mlgib_paper.task:Published", paper=PAPER
    ),
)
BUILT_IN = {"mlgib": MLGIB, "sgib": SGIB, **BASELINES}


class _Methods(Mapping[str, Method]):
    """Asking for a built-in method loads no outside code."""

    def __getitem__(self, name: str) -> Method:
        return BUILT_IN[name] if name in BUILT_IN else outside.entries()[name].method

    def __iter__(self) -> Iterator[str]:
        return iter([*BUILT_IN, *outside.entries()])

    def __len__(self) -> int:
        return len(BUILT_IN) + len(outside.entries())


METHODS = _Methods()


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise GibError(f"{unknown('method', name, METHODS)}{_faults()}")
    return METHODS[name]


def task_class(method: str, settings: Settings) -> "type[Task]":
    task = METHODS[method].model_of(settings).task
    return pkgutil.resolve_name(task) if isinstance(task, str) else task


def not_installed(name: str) -> GibError:
    """The error for a method that a stored run or study names."""
    advice = "Install its package, or add its file with “gibcore methods add”."
    return GibError(f"The method {name!r} is not installed here. {advice}{_faults()}")


def _faults() -> str:
    return f" This may be why: {' '.join(found)}" if (found := outside.faults()) else ""


def settings_for(name: str, preset: str = "default", changes: Mapping[str, Any] | None = None) -> Settings:
    """A preset with the user's changes, checked. Those that would have no effect are left out."""
    method, changes = method_named(name), changes or {}
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    if method.published and "scoring" in changes:
        raise GibError("MLGIB has no setting `scoring`. For the published model, use the preset paper.")
    model, kind = method.model_for(preset), f"{method.title} setting"
    values = model.default | (model.paper if preset == "paper" else {})
    of_other_model = setting_names(name) - model.settings.model_fields.keys()
    changes = {key: value for key, value in changes.items() if key not in of_other_model}
    unused = validated(model.settings, values | changes, kind).unused()
    return model.settings(**values | {key: value for key, value in changes.items() if key not in unused})


def setting_names(name: str) -> set[str]:
    """Of a method, in either preset."""
    method = method_named(name)
    return {key for preset in PRESETS for key in method.model_for(preset).settings.model_fields}


def ignored(name: str, preset: str, changes: Mapping[str, Any]) -> list[str]:
    """The changes that have no effect on the chosen model."""
    settings = settings_for(name, preset, changes)
    return [key for key in changes if key in settings.unused() or key not in type(settings).model_fields]


def ignored_note(name: str, preset: str, keys: Iterable[str]) -> str:
    """What to tell the user about the `ignored` changes, if there are any."""
    listed = ", ".join(keys)
    return (
        listed and f"{title_of(name, preset)} ignores these settings here, so they were left out: {listed}."
    )


def title_of(name: str, preset: str) -> str:
    return method_named(name).title + ("" if preset == "default" else f" ({preset})")


def stored_preset(name: str, preset: str, values: Mapping[str, Any]) -> str:
    """The preset that has a run's model. Up to format 3, the setting `scoring` chose between the MLGIBs."""
    if name in METHODS and METHODS[name].published:
        return {"overlap": "default", "dictionary": "paper"}.get(values.get("scoring", ""), preset)
    return preset


def stored_settings(name: str, preset: str, values: Mapping[str, Any]) -> Settings:
    """A run's settings, as far as its model still has them."""
    kind = METHODS[name].model_for(stored_preset(name, preset, values)).settings
    return kind(**{key: value for key, value in values.items() if key in kind.model_fields})


def changed(name: str, preset: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that differ from the preset's. Without the method, that may be any of them."""
    if name not in METHODS:
        return dict(values)
    base = settings_for(name, preset).model_dump()
    return {key: value for key, value in values.items() if key in base and value != base[key]}
