"""A diagram on a page. Its nodes can be clicked, and it saves as SVG, PNG and GraphML."""

import re
from pathlib import Path

import streamlit as st

from gibcore.ranking.diagram import CANDIDATES, Diagram
from gibcore.ui.common import url

_SCRIPT, _STYLE = (Path(__file__).with_suffix(ending).read_text("utf-8") for ending in (".js", ".css"))


def options(contributions: bool, by_weight: bool) -> tuple[int, bool]:
    """How many candidates to draw, and whether a link's width is its contribution."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        most = url.choice(
            st.segmented_control, "Candidates drawn", "drawn", (10, 20, 30, 50), CANDIDATES, required=True
        )
        if not contributions:
            return most, False
        about = "A contribution is what a link adds to the score of the node at its end."
        ways = ["Weight", "Contribution"]
        width = url.choice(
            st.segmented_control, "Link width", "links", ways, ways[not by_weight], required=True, help=about
        )
    return most, width == "Contribution"


def show(diagram: Diagram, chosen: int | None = None) -> int | None:
    """Returns the node that was just clicked."""
    component = st.components.v2.component("diagram", js=_SCRIPT, css=_STYLE)
    data = {
        "svg": diagram.to_svg(),
        "graphml": diagram.to_graphml().decode(),
        "file": file_name(diagram.title),
        "chosen": chosen,
    }
    node = component(key="diagram", data=data, on_node_change=lambda: None).get("node")
    return node if node in diagram.nodes.index else None


def file_name(title: str) -> str:
    return re.sub(r"\W+", "-", title).strip("-")[:80]
