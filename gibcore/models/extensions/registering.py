"""`gibcore.register`, by which users add a method of their own."""

import re
import sys
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from pydantic import create_model
from pydantic.fields import FieldInfo

from gibcore.errors import GibError, unknown, validated
from gibcore.models.extensions import outside
from gibcore.models.method import Method
from gibcore.models.registry import BUILT_IN, setting_names
from gibcore.training.settings import Settings

# Arguments of `gibcore.train` and `gibcore.study`, which take settings as further keywords.
RESERVED = {"dataset", "datasets", "method", "methods", "preset", "seed", "seeds", "device", "name"}
RESERVED |= {"kind", "grid", "ray", "labels", "features"}


def register(
    name: str,
    task: type | str | None = None,
    *,
    like: str,
    settings: Mapping[str, Any] | None = None,
    default: Mapping[str, Any] | None = None,
    **more: Any,
) -> None:
    """Add a method that is `like` a built-in one, except for what is given.

    `task` is the class that trains it. `settings` adds settings, each with a default or a pydantic `Field`,
    and `default` changes the defaults of the others. `more` sets other fields of `Method`, such as `title`.
    """
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", str(name)):
        raise GibError(f"A method's name is up to 40 small letters, digits, - and _, and not {name!r}.")
    if name in BUILT_IN or name == "import":
        raise GibError(f"The method name {name!r} is taken by GIB Studio itself. Choose another.")
    if like not in BUILT_IN:
        raise unknown("built-in method", like, BUILT_IN)
    for key in more.keys() - (known := [field.name for field in fields(Method)]):
        raise unknown("argument of register", key, known)
    base = BUILT_IN[like]
    of_other_model = setting_names(like) - base.settings.model_fields.keys() - set(settings or {})
    own: dict[str, Any] = {
        "title": name,
        "about": (isinstance(task, type) and task.__doc__) or f"Your own method, like {base.title}.",
        "settings": _extended(base.settings, settings or {}),
        "default": base.default | {k: v for k, v in (default or {}).items() if k not in of_other_model},
        "rival": False,
    }
    if task is not None:
        own["task"] = _checked(task)
    if task is not None or "paper" in more:
        own["published"] = None  # that is another task, with a preset of its own
    method = replace(base, **own | more)
    for preset in (method.default, method.default | method.paper):
        validated(method.settings, preset, f"{name} setting")
    outside.enter(name, method, sys._getframe(1).f_globals)


def _checked(task: type | str) -> type | str:
    if isinstance(task, str):
        return task
    from gibcore.training.task import Task

    if not (isinstance(task, type) and issubclass(task, Task)):
        raise GibError(
            f"{task!r} is no task class. For a model, subclass gibcore.PyGClassifier and build it."
        )
    if missing := sorted(task.__abstractmethods__):
        raise GibError(f"{task.__name__} must define {' and '.join(missing)}.")
    return task


def _extended(base: type[Settings], added: Mapping[str, Any]) -> type[Settings]:
    definitions: dict[str, Any] = {}
    for key, given in added.items():
        kind = type(given.default if isinstance(given, FieldInfo) else given)
        if key in base.model_fields:
            raise GibError(f"The setting {key} exists already. Change its default with default={{…}}.")
        if key in RESERVED or hasattr(base, key) or not re.fullmatch(r"[a-z]\w*", key):
            raise GibError(f"A setting cannot be named {key!r}. Choose another name.")
        if kind not in (bool, int, float, str):
            raise GibError(f"The setting {key} needs a default that is a number, a bool or text.")
        definitions[key] = kind, given
    return create_model(base.__name__, __base__=base, **definitions) if definitions else base
