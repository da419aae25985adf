"""A page's state lives in its URL, so that a link, a reload and the browser's Back all restore the view.

Widgets are drawn from that state, and only ever write to it. Streamlit's own binding forbids other code to
change a parameter, and clicks on charts must.
"""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, Self, TypeVar, get_origin

import streamlit as st
from pydantic import BaseModel, ConfigDict, ValidationError
from streamlit.runtime.scriptrunner import get_script_run_ctx

from gibcore.ui.common.text import plain

T = TypeVar("T")
Query = dict[str, list[str]]
NAMING = ("label",)  # to show another of these in silence would mislead


class State(BaseModel):
    """A field for each parameter of a page. A value that does not fit its field gives way to the default."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @classmethod
    def read(cls) -> Self:
        parameters = {
            name: list(filter(None, texts)) if _is_list(cls.model_fields[name].annotation) else texts[-1]
            for name, texts in _query().items()
            if name in cls.model_fields
        }
        try:
            return cls(**parameters)
        except ValidationError as error:
            unfit = {fault["loc"][0] for fault in error.errors()}
            return cls(**{name: value for name, value in parameters.items() if name not in unfit})

    def among(self, name: str, options: Sequence[Any], default: Any = None) -> Self:
        """With `name` held to `options`, which depend on the data. The default is the first."""
        value = getattr(self, name)
        if _is_list(type(self).model_fields[name].annotation):
            asked = value if name in self.model_fields_set else default
            value = [option for option in dict.fromkeys(asked) if option in options]
        else:
            value = _one_of(name, value if name in self.model_fields_set else None, options, default)
        return self.model_copy(update={name: value})

    def bind(self, name: str) -> dict[str, Any]:
        """The arguments that make a widget show this field, and write to it."""
        return linked(name, getattr(self, name))


def put(**values: object) -> None:
    """Set parameters. None removes one."""
    before = _query()
    parameters = {
        name: (value or [""]) if isinstance(value, list) else [value] for name, value in values.items()
    }
    after = {name: [str(v) for v in texts if v is not None] for name, texts in (before | parameters).items()}
    after = {name: texts for name, texts in after.items() if texts}
    if after != before:
        st.session_state["url_history"] = [*st.session_state["url_history"][-20:], after]
        st.query_params.from_dict(after)


def replace(**values: object) -> None:
    """Set these parameters, and remove all others."""
    put(**dict.fromkeys(_query()) | values)


def catch_up() -> None:
    """Restore what was last put, if this rerun came with an address from before that.

    It does after a double click, or a click straight after typing: the browser had not yet heard back.
    """
    _query()


def leave() -> None:
    """The next address is a new one, even if this page has had it before."""
    st.session_state.pop("url_history", None)


def keep_choices(page: str, but: Container[str] = ()) -> None:
    """The menu's links have no parameters. Opened by one, this page gets those that it was left with."""
    context, session, key = get_script_run_ctx(), st.session_state, f"url_kept_{page}"
    arrived = not _query() and len(session["url_history"]) == 1
    if arrived and not (context and context.is_history_navigation):
        put(**session.get(key, {}))
    session[key] = {name: texts for name, texts in _query().items() if name not in but}


def linked(name: str, value: object) -> dict[str, Any]:
    """The arguments that make a widget show `value`, and write to the parameter `name`."""
    # Changed from elsewhere, it is a new widget: one in a closed popover would send its old value again.
    if st.session_state.get(_key(name), value) != value:
        versions = st.session_state.setdefault("url_versions", {})
        versions[name] = versions.get(name, 0) + 1
    st.session_state[key := _key(name)] = value
    return {"key": key, "on_change": lambda: put(**{name: st.session_state[key]})}


def choice(
    widget: Callable[..., Any],
    label: str,
    name: str,
    options: Sequence[T],
    default: T | None = None,
    **more: Any,
) -> T:
    """A select box or the like, for a view with one choice and so no `State`. The default is the first."""
    value = _one_of(name, st.query_params.get(name), options, default)
    widget(label, options=options, **linked(name, value), **more)
    return value


def gone(name: str, options: Container[str]) -> bool:
    """Whether what the URL names, or the page last showed, has ceased to exist. If so, the page says it."""
    asked = st.query_params.get(name) or st.session_state.get(_key(name))
    if asked is None or asked in options:
        return False
    st.warning(plain(f"The {name} {asked} does not exist; it may have been deleted."))
    forget(name)
    return True


def forget(name: str) -> None:
    st.session_state.pop(_key(name), None)
    put(**{name: None})


def _one_of(name: str, asked: object, options: Iterable[T], default: T | None) -> T:
    by_text = {str(option): option for option in options}
    if asked is not None and str(asked) in by_text:
        return by_text[str(asked)]
    value = next(iter(by_text.values())) if default is None else default
    if asked and name in NAMING:
        st.warning(plain(f"There is no {name} “{asked}” here." + f" This is “{value}”." * bool(value)))
    return value


def _query() -> Query:
    query = {name: st.query_params.get_all(name) for name in st.query_params}
    context, session = get_script_run_ctx(), st.session_state
    page = context and context.page_script_hash
    stayed = context and not context.is_history_navigation and session.get("url_page") == page
    history: list[Query] = session.get("url_history", []) if stayed else []
    if query not in history:
        session["url_page"], session["url_history"] = page, [query]
    elif query != history[-1]:
        st.query_params.from_dict(query := history[-1])
    return query


def _key(name: str) -> str:
    version = st.session_state.get("url_versions", {}).get(name)
    return f"url_{name}" + f"#{version}" * bool(version)


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is list
