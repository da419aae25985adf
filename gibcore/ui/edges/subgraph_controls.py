"""The bar over a sampled subgraph: where the sample comes from, and what of it is drawn."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import streamlit as st
from pydantic import Field
from streamlit.delta_generator import DeltaGenerator

from gibcore.figures import sampled
from gibcore.results import figures
from gibcore.runs.results import Run
from gibcore.ui.common import label_picker, pickers, states, url, widgets
from gibcore.ui.edges import subgraph_link

SOURCES = {"random": "Anywhere", "node": "A node", "label": "A label", "group": "Your selection"}
SIZES = (30, 50, 100, 200, 300)
THRESHOLDS = (0.0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


class Subgraphs(url.State):
    """What the Subgraphs and Bottleneck pages keep in their URL, beside `label` and `layer`."""

    sample: Literal["random", "node", "label", "group"] = "random"
    node: str | None = None
    group: str = ""  # nodes that were selected on another page, packed
    size: int = figures.USUAL_NODES
    seed: int = Field(0, ge=0, lt=states.MOST_SEED)
    threshold: float = 0.0


@dataclass(frozen=True)
class Choice:
    """A sample, and how to draw it."""

    nodes: np.ndarray
    title: str
    layer: int
    threshold: float = 0.0
    label: int | None = None

    def layout(self, run: Run, width: int = sampled.WIDTH) -> sampled.Layout:
        return _layout(run.id, run.graph.titles[self.nodes].tolist(), self.nodes, width, run)


def show(run: Run, bar: DeltaGenerator, matches: DeltaGenerator) -> Choice:
    """`bar` is a row for the controls. `matches` takes what a search for a node finds."""
    graph, state = run.graph, Subgraphs.read()
    group = subgraph_link.unpack(state.group, graph.num_nodes)
    possible = {"label": graph.labels.size > 0, "group": len(group) > 0}
    sources = [source for source in SOURCES if possible.get(source, True)]
    state = state.among("sample", sources).among("size", SIZES, figures.USUAL_NODES)
    about = "To draw a cluster or a lasso, select it on the Embeddings page."
    bar.selectbox(
        "Sample from", sources, format_func=SOURCES.__getitem__, help=about, width=140, **state.bind("sample")
    )
    start = None
    if state.sample == "node":
        pickers.node_search(
            graph, bar.container(width=150), matches, lambda node: url.put(node=graph.node_ids[node])
        )
        if (start := pickers.node_named(graph, state)) is None:
            start = int(graph.degree.argmax())
    label = _label(run, bar, state.sample == "label")
    bar.selectbox("Nodes", SIZES, width=85, **state.bind("size"))
    bar.button("Sample again", icon=":material/casino:", on_click=url.put, kwargs={"seed": state.seed + 1})

    layers = run.edge_values.layers
    state = state.among("threshold", THRESHOLDS if layers else [0.0])
    with bar:
        layer = widgets.layer_switch(layers)
        if layers:
            title, form = "Hide below probability", "{:g}".format
            st.select_slider(title, THRESHOLDS, format_func=form, width=160, **state.bind("threshold"))
    nodes, title = figures.sample_of(
        graph,
        state.size,
        state.seed,
        start,
        group if state.sample == "group" else None,
        label if state.sample == "label" else None,
    )
    return Choice(nodes, title, layer, state.threshold, label)


def _label(run: Run, bar: DeltaGenerator, needed: bool) -> int | None:
    graph = run.graph
    if graph.num_labels == 0:
        return None
    box = bar.container(horizontal=True, vertical_alignment="bottom", width=490 if graph.ontology else 260)
    if needed:
        label = label_picker.choose(box, graph, graph.label_names[graph.labels.sum(axis=0).argmax()])
    else:
        label = label_picker.choose(box, graph, title="Colour nodes by", none="The commonest labels")
    return graph.label_names.index(label) if label else None


@st.cache_resource(max_entries=8, show_spinner=False)
def _layout(run_id: str, names: list[str], nodes: np.ndarray, width: int, _run: Run) -> sampled.Layout:
    """Kept, so that a slider redraws at once. The `names` are in the key, since they can be changed."""
    return sampled.Layout.of(_run.graph, nodes, width)
