"""Fields for a method's or a projection's settings, kept in the URL as `owner.setting`."""

import math
from collections.abc import Container, Iterable
from contextlib import suppress
from typing import Any, get_args

import streamlit as st
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from gibcore.ui.common import url

FINITE = ConfigDict(allow_inf_nan=False)
LARGEST = 2**53 - 1  # that a browser's number field can hold


def read(start: BaseModel, owner: str, shared: Container[str] = ()) -> dict[str, Any]:
    """`start` with the URL's changes. They have the right types, and the caller checks their ranges.

    The `shared` settings belong to no owner, and so outlast a change of it.
    """
    values = start.model_dump()
    for name, field in type(start).model_fields.items():
        if (text := st.query_params.get(_parameter(owner, name, shared))) is not None:
            with suppress(ValidationError):
                value = TypeAdapter[Any](field.annotation or str, config=FINITE).validate_python(text)
                values[name] = min(max(value, -LARGEST), LARGEST) if type(value) is int else value
    return values


def show(
    start: BaseModel, values: dict[str, Any], names: Iterable[str], owner: str, shared: Container[str] = ()
) -> None:
    grid = st.grid(2, min_column_width=120, vertical_alignment="bottom")
    for name in names:
        value, field = values[name], type(start).model_fields[name]
        value = float(value) if field.annotation is float else value
        usual = getattr(start, name)
        common = {"help": field.description, **_linked(_parameter(owner, name, shared), value, usual)}
        if field.annotation is bool:
            grid.toggle(title(name), **common)
        elif choices := get_args(field.annotation):
            grid.selectbox(title(name), choices, **common)
        elif field.annotation is str:
            grid.text_input(title(name), **common)
        elif field.annotation is int:
            grid.number_input(title(name), step=1, **common)
        else:
            step = 0.1 if usual == 0 or usual >= 0.1 else usual / 2
            grid.number_input(title(name), step=float(step), format="%g", **common)


def title(setting: str) -> str:
    return setting.upper() if setting in ("aib", "hib") else setting.replace("_", " ").capitalize()


def _linked(parameter: str, value: object, usual: Any) -> dict[str, Any]:
    """Like `url.linked`, but a value that is put back leaves the URL and so follows the preset again."""
    linked = url.linked(parameter, value)

    def write() -> None:
        chosen = st.session_state[linked["key"]]
        put_back = math.isclose(chosen, usual) if isinstance(chosen, float) else chosen == usual
        url.put(**{parameter: None if put_back else chosen})

    return linked | {"on_change": write}


def _parameter(owner: str, name: str, shared: Container[str]) -> str:
    return name if name in shared else f"{owner}.{name}"
