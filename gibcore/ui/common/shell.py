"""What every page shares: navigation, its heading, and faults in plain words."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gibcore import storage
from gibcore.errors import GibError
from gibcore.ui.common import url
from gibcore.ui.common.text import plain

ASSETS = storage.APP / "assets"
# By what users do, in the order in which they do it. The first group's pages stand in the bar itself.
SECTIONS = {
    "": ("home", "datasets", "rank"),
    "Train a model": ("train", "runs"),
    "Explore a run": ("results", "edges", "subgraphs", "bottleneck", "embeddings", "export"),
    "Compare methods": ("compare", "studies"),
}
PAGES = tuple(name for names in SECTIONS.values() for name in names)


def draw() -> None:
    """The frame, and in it the page that the address names."""
    st.set_page_config(page_icon=ASSETS / "icon.svg", layout="wide")
    st.logo(ASSETS / "logo.svg", size="large")
    st.html(ASSETS / "app.css")
    script = f"<script>{(ASSETS / 'app.js').read_text(encoding='utf-8')}</script>"
    st.container(key="script").html(script, unsafe_allow_javascript=True)
    url.catch_up()
    page = navigation()
    st.set_page_config(page_title=f"{page.title} · GIB Studio")
    with faults_shown():
        page.run()


def navigation() -> Any:
    st.session_state["routed"] = True
    sections = {title: [_page(name) for name in names] for title, names in SECTIONS.items()}
    return st.navigation(sections, position="top")


def begin(title: str, about: str) -> DeltaGenerator:
    """Head a page. Returns the container beside its title."""
    if "routed" not in st.session_state:  # a deep link on a cold server runs the page without app.py
        navigation()
        st.rerun()
    heading, beside = st.columns([3, 2], vertical_alignment="center")
    with heading.container(gap=None):
        st.title(title, anchor=False)
        st.caption(about)
    return beside


def go(page: str, **parameters: Any) -> NoReturn:
    url.leave()
    st.switch_page(_page(page), query_params=parameters)


def link(page: str, label: str, **parameters: Any) -> None:
    st.page_link(
        _page(page),
        label=label,
        icon=":material/arrow_forward:",
        icon_position="right",
        query_params=parameters,
    )


def tabs(names: dict[str, str]) -> tuple[str, DeltaGenerator]:
    """Tabs of which only the open one is drawn, and kept in the URL. Returns its key and its container."""
    titles = {title: key for key, title in names.items()}
    opened = st.query_params.get("tab", "")
    opened = opened if opened in names else next(iter(names))
    widget = f"tabs_{'_'.join(names)}"
    st.session_state[widget] = names[opened]

    def remember() -> None:
        url.put(tab=titles[st.session_state[widget]])

    return opened, st.tabs(list(titles), key=widget, on_change=remember)[list(names).index(opened)]


@contextmanager
def faults_shown() -> Iterator[None]:
    try:
        yield
    except (GibError, OSError) as error:
        st.error(plain(error), icon=":material/error:")


def _page(name: str) -> Any:
    return st.Page(storage.APP / "pages" / f"{name}.py", title=name.capitalize(), default=name == "home")
