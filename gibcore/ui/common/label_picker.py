"""Choosing a label by its name or id, and by its place in an ontology. The choice is the URL's `label`."""

from collections.abc import Callable

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gibcore.graph.graph import Graph
from gibcore.graph.ontology import Ontology
from gibcore.ui.common import url
from gibcore.ui.common.text import plain

MOST_BUTTONS = 40  # in a list of the browser


def choose(
    bar: DeltaGenerator,
    graph: Graph,
    default: str | None = None,
    title: str = "Label",
    none: str = "",
    width: int = 380,
) -> str:
    """Returns the label's id. If `none` is given, it is the first option, and stands for ""."""
    options = [*[""] * bool(none), *graph.label_names]
    shown = option_text(graph)
    label = url.choice(
        bar.selectbox,
        title,
        "label",
        options,
        default,
        width=width,
        format_func=lambda name: shown(name) or none,
    )
    if graph.ontology is not None:
        with bar.popover("Browse", icon=":material/account_tree:", key="label_browser"):
            _browser(graph, graph.ontology, graph.label_number(label) if label else None)
    return label


def option_text(graph: Graph) -> Callable[[str], str]:
    """A label as a select box shows it: with both name and id, so that typing either finds it."""
    texts = {
        label: title if title == label or title.endswith(f"({label})") else f"{title} ({label})"
        for label, title in zip(graph.label_names, graph.label_titles, strict=True)
    }
    return lambda label: texts.get(label, label)


def _browser(graph: Graph, ontology: Ontology, label: int | None) -> None:
    children, parents = ontology.links.T
    above = parents[children == label]
    lists = {
        "Broader": above,
        "Narrower": children[parents == label],
        "Top-level": np.setdiff1d(np.arange(graph.num_labels), children) if not len(above) else above[:0],
    }
    with st.container(width=420, gap="xsmall"):
        if label is not None:
            st.markdown(f"**{plain(graph.label_titles[label])}** · {graph.labels[:, label].sum():,} nodes")
        for kind, labels in lists.items():
            if len(labels):
                _buttons(graph, kind, labels)


def _buttons(graph: Graph, kind: str, labels: np.ndarray) -> None:
    sizes = graph.labels[:, labels].sum(axis=0)
    st.caption(
        f"{kind} terms" + f": the {MOST_BUTTONS} largest of {len(labels):,}" * (len(labels) > MOST_BUTTONS)
    )
    with st.container(gap=None):
        for row in np.argsort(-sizes, kind="stable")[:MOST_BUTTONS]:
            st.button(
                f"{plain(graph.label_titles[labels[row]])} :gray[{sizes[row]:,}]",
                key=f"browse_{kind}_{labels[row]}",
                type="tertiary",
                on_click=url.put,
                kwargs={"label": graph.label_names[labels[row]]},
            )
