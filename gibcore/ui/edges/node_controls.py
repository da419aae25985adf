"""The bar over the picture of one node: the node, the label and what the edges show."""

from functools import partial

import numpy as np
import streamlit as st

from gibcore.evaluation import node_types
from gibcore.results import known_members
from gibcore.runs.results import Run
from gibcore.ui.common import label_picker, pickers, states, url, widgets
from gibcore.ui.edges import edge_view, node_tables

THRESHOLDS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 5.0)
MEASURES = {"contribution": "Contribution", "probability": "Probability, variance"}
LISTS = {
    "Most selective": "nodes that listen to few of their neighbours",
    "Worst errors": "test nodes furthest from their true labels",
    "Hubs": "nodes with the most neighbours",
    "Random": "any nodes",
}


def show(run: Run, state: states.Edges, node: int) -> states.Edges:
    """Returns the state, with each choice held to what this run can show."""
    graph, names = run.graph, run.graph.label_names
    bar, matches = st.container(horizontal=True, vertical_alignment="bottom"), st.container()
    with bar:
        node_tables.heading(run, node)
    usual_hops = 1
    if not run.lacks("explanations"):
        likeliest = np.argmax(run.probabilities(node) + node_types.may_have(graph, node))
        label = label_picker.choose(bar, graph, names[likeliest], width=290)
        usual_hops += known_members.through_other_type(graph, node, names.index(label))
        bar.segmented_control(
            "Edges show", list(MEASURES), format_func=MEASURES.__getitem__, required=True,
            **state.bind("show"),
        )  # fmt: skip
    else:
        state, shared = state.among("show", ["probability"]), "Labels shared with the centre"
        label = label_picker.choose(bar, graph, title="Colour nodes by", none=shared) if names else ""
    state = state.model_copy(update={"label": label})
    move = partial(edge_view.move, graph, label=names.index(state.label) if state.label else None)
    pickers.node_search(graph, bar.container(width=160), matches, move)
    with bar.popover("Options", icon=":material/tune:"):
        state = _options(run, state, usual_hops)
        lists = run.node_lists()
        about = "  \n".join(f"**{name}**: {about}" for name, about in LISTS.items())
        with st.container(horizontal=True):
            kinds = [name for name in LISTS if name in lists]
            listed = lists[url.choice(st.selectbox, "Nodes worth a look", "list", kinds, help=about)].tolist()
            widgets.jump("Go to one", pickers.node_titles(graph, listed), move)
    return state


def _options(run: Run, state: states.Edges, usual_hops: int) -> states.Edges:
    layers, explained = run.edge_values.layers, not run.lacks("explanations")
    with st.container(horizontal=True):
        layer = layers if explained else widgets.layer_switch(layers)
        reach = range(1, min(max(layer, 2 * explained) if layers else 3, 3) + 1)  # no message comes further
        state = state.among("layer", [layer]).among("hops", reach, usual_hops)
        if len(reach) > 1:
            st.segmented_control("Hops", reach, required=True, **state.bind("hops"))
    with st.container(horizontal=True, width=420):
        about = "Most edges drawn into each node."
        st.number_input("Fan-out", 1, states.MOST_FANOUT, help=about, **state.bind("fanout"))
        ways = ["Strongest"] * bool(layers) + ["At random"]
        state = state.among("draw", ways)
        if layers:
            st.selectbox("Draw edges", ways, **state.bind("draw"))
        if state.draw == "At random":
            st.number_input("Seed", 0, states.MOST_SEED, **state.bind("seed"))
    state = state.among("threshold", THRESHOLDS if layers else [0.0])
    if layers:
        about = "Hide edges whose probability is below this multiple of an equal share."
        st.select_slider(
            "Threshold", THRESHOLDS, format_func="{:g}×".format, help=about, **state.bind("threshold")
        )
    return state
