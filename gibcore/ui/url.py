"""Widgets whose value lives in the URL, so that a link or a reload restores the view.

Streamlit's own binding forbids other code to change the parameter, and clicks on charts must.
"""

from collections.abc import Callable, Container, Sequence
from typing import Any, TypeVar

import streamlit as st

from gibcore.ui.text import plain

T = TypeVar("T")


def put(**values: object) -> None:
    """Set parameters in one step of the browser's history. None removes one."""
    before = {name: st.query_params.get_all(name) for name in st.query_params}
    given = {name: value if isinstance(value, list) else [value] for name, value in values.items()}
    after = {name: [str(v) for v in texts if v is not None] for name, texts in (before | given).items()}
    after = {name: texts for name, texts in after.items() if texts}
    if after != before:
        st.query_params.from_dict(after)


def choice(
    widget: Callable[..., Any],
    label: str,
    name: str,
    options: Sequence[T],
    default: T | None = None,
    **more: Any,
) -> T:
    """One of `options`, from a select box, segmented control or select slider. The default is the first."""
    by_text = {str(option): option for option in options}
    value = by_text.get(st.query_params.get(name, ""), options[0] if default is None else default)
    widget(label, options=options, **_linked(name, value), **more)
    return value


def gone(name: str, options: Container[str]) -> bool:
    """Whether what the URL names, or the page last showed, has ceased to exist. If so, the page says it."""
    asked = st.query_params.get(name) or st.session_state.get(f"url_{name}")
    if asked is None or asked in options:
        return False
    st.warning(plain(f"The {name} {asked} does not exist; it may have been deleted."))
    forget(name)
    return True


def forget(name: str) -> None:
    st.session_state.pop(f"url_{name}", None)
    put(**{name: None})


def several(label: str, name: str, options: Sequence[str], default: Sequence[str], **more: Any) -> list[str]:
    asked = st.query_params.get_all(name) if name in st.query_params else default
    chosen = [value for value in dict.fromkeys(asked) if value in options]

    def remember() -> None:
        put(**{name: st.session_state[f"url_{name}"] or ""})  # an empty choice is not the default

    st.multiselect(label, options, key=_linked(name, chosen)["key"], on_change=remember, **more)
    return chosen


def whole(label: str, name: str, default: int, least: int, most: int, **more: Any) -> int:
    text = st.query_params.get(name, "")
    value = min(max(int(text[:12]) if text.isdecimal() else default, least), most)
    st.number_input(label, least, most, **_linked(name, value), **more)
    return value


def _linked(name: str, value: object) -> dict[str, Any]:
    key = f"url_{name}"
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: put(**{name: st.session_state[key]})}
