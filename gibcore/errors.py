"""The error that users see without a traceback."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")


class GibError(Exception):
    """A fault that the user can put right. Its message names the cause and the next step."""


def unknown(kind: str, value: str, known: Iterable[str]) -> GibError:
    """The error for a name that is not among `known`, with the nearest match or the choices."""
    choices = list(known)
    close = get_close_matches(str(value), choices, n=1) or get_close_matches(str(value).lower(), choices, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(choices[:40])}."
    return GibError(f"Unknown {kind} {value!r}. {hint}")


def validated(model: type[Model], values: Mapping[str, Any], kind: str) -> Model:
    """Settings from the user's values, which may be text, as the command line gives them."""
    from pydantic import ValidationError

    for key in values:
        if key not in model.model_fields:
            raise unknown(kind, key, model.model_fields)
    try:
        return model(**values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise GibError(f"Cannot set {fault['loc'][0]} to {fault['input']!r}. {fault['msg']}.") from error
