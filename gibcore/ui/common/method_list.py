"""The methods that a form lists. The papers' rivals are there on request."""

from collections.abc import Container

import streamlit as st

from gibcore.models.registry import METHODS
from gibcore.ui.common import url
from gibcore.ui.common.text import plain


def offered(chosen: Container[str]) -> list[str]:
    """A rival that is `chosen` already, as by a link, is always among them."""
    return [name for name, method in METHODS.items() if not method.rival or name in chosen or _asked()]


def switch() -> None:
    titles = ", ".join(method.title for method in METHODS.values() if method.rival)
    about = f"The methods that the MLGIB and SGIB papers compare with: {plain(titles)}."
    st.toggle("List the papers' rivals too", help=about, **url.linked("rivals", _asked()))


def _asked() -> bool:
    return st.query_params.get("rivals") == "True"
