"""A figure on a page. It takes clicks, zooms, and saves as SVG, PNG and GraphML."""

import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import streamlit as st

from gibcore.figures.diagram import CANDIDATES
from gibcore.figures.figure import Figure
from gibcore.ui.common import url

_SCRIPT, _STYLE = (Path(__file__).with_suffix(ending).read_text("utf-8") for ending in (".js", ".css"))


class Click(NamedTuple):
    """What was just clicked, by node number."""

    node: int | None
    edge: tuple[int, int] | None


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


def show(
    figure: Figure,
    chosen: int | None = None,
    heading: bool = True,
    opens_edges: bool = False,
    key: str = "diagram",
    chart: str = "",
) -> Click:
    """The `chosen` node is outlined. Saved files have the heading even if the page does not.

    `chart` is the key of a linked chart, whose points have `edge_ids` as their custom data. The edge under
    the pointer is pointed out there, and a selection there fades the other edges.
    """
    selected = st.session_state[chart]["selection"]["points"] if chart else []
    component = st.components.v2.component("diagram", js=_SCRIPT, css=_STYLE)
    data = {
        "svg": figure.to_svg(),
        "graphml": figure.to_graphml().decode(),
        "file": file_name(figure.title),
        "chosen": chosen,
        "heading": heading,
        "opensEdges": opens_edges,
        "chart": chart,
        "selected": [point["customdata"] for point in selected],
    }
    sent = component(key=key, data=data, on_node_change=lambda: None, on_edge_change=lambda: None)
    # A click may have been on an earlier figure.
    node, edge = sent.get("node"), tuple(sent.get("edge") or ())
    drawn = {(line.source, line.target) for line in figure.drawing.edges}
    return Click(node if node in figure.drawing.nodes else None, edge if edge in drawn else None)


def edge_ids(edges: pd.DataFrame) -> list[str]:
    return [f"{source}>{target}" for source, target in zip(edges["source"], edges["target"], strict=True)]


def file_name(title: str) -> str:
    return re.sub(r"\W+", "-", title).strip("-")[:80]
