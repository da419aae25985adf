"""One node on the Edges page: which node and label, and the picture of its edges."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gibcore.evaluation import subgraph as sampling
from gibcore.evaluation.labels import label_lists
from gibcore.exports import exports
from gibcore.graph.graph import Graph
from gibcore.runs import abilities
from gibcore.runs.results import Run
from gibcore.ui import (
    charts,
    edge_view,
    explanation_view,
    monitor,
    network,
    node_tables,
    pickers,
    shell,
    url,
    widgets,
)

THRESHOLDS = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5)


MEASURES = {"contribution": "Contribution", "probability": "Probability, variance"}


@dataclass(frozen=True)
class View:
    layer: int
    hops: int
    fanout: int
    seed: int | None  # None takes the edges that matter most
    threshold: float
    label: int | None  # None colours by labels shared with the centre
    measure: str


def show(run: Run) -> None:
    graph, explained = run.graph, not run.lacks("explanations")
    bar, matches = st.container(horizontal=True, vertical_alignment="bottom"), st.container()
    _back(run, bar)
    pickers.node_search(graph, bar, matches, partial(move, graph))
    if (node := pickers.node_in_url(graph)) is None:
        node = _first_node(graph, run.node_lists()["Random"])
    st.session_state["node_shown"] = graph.node_ids[node]
    view = _controls(run, node, bar, explained)
    why = explanation_view.load(run, node, view.label) if explained and view.label is not None else None
    into = explanation_view.rings(why) if why else sampling.stored_rings(run.edge_values, view.layer)
    subgraph = sampling.sample(node, into, view.hops, view.fanout, view.seed)
    edges = sampling.above(subgraph, view.threshold)
    picture, beside = st.columns([6, 5], gap="medium")
    with picture:
        _picture(run, subgraph, edges, view)
        st.caption(_left_out(run, node, subgraph, edges, view.layer))
        with st.container(horizontal=True, vertical_alignment="center"):
            content = partial(
                exports.graphml, run, sampling.Subgraph(subgraph.nodes, edges, subgraph.available)
            )
            st.download_button(
                "GraphML", content, "subgraph.graphml", icon=":material/download:", on_click="ignore"
            )
            st.caption("This subgraph, for Cytoscape and Gephi.")
    with beside:
        node_tables.heading(run, node)
        if why:
            explanation_view.total(why)
        elif run.lacks("explanations") == abilities.AGAIN:
            monitor.offer_again(run.record, "It has no contributions, which say what each neighbour adds.")
        node_tables.neighbours(
            run, node, why.edges if why else run.edge_values.into(node, view.layer), view.label
        )
        node_tables.labels(run, node, view.label)
    source, target = (pickers.node_in_url(graph, end) for end in ("source", "target"))
    if source is not None and target is not None:
        edge_view.show(run, source, target, why)


def move(graph: Graph, node: int) -> None:
    """Go to a node, and keep the way back."""
    if (here := st.session_state.get("node_shown")) not in (None, graph.node_ids[node]):
        st.session_state.setdefault("trail", []).append(here)
    url.put(node=graph.node_ids[node], source=None, target=None, tab=None)


def _back(run: Run, bar: DeltaGenerator) -> None:
    trail = st.session_state["trail"] = [
        n for n in st.session_state.get("trail", [])[-20:] if run.graph.find(n) is not None
    ]
    if bar.button(
        "Back", icon=":material/arrow_back:", disabled=not trail and "label" not in st.query_params
    ):
        if not trail:
            shell.go("results", run=run.id, tab="candidates", label=st.query_params["label"])
        url.put(node=trail.pop())
        st.rerun()


def _node_lists(run: Run, node: int) -> None:
    graph, lists = run.graph, run.node_lists()
    names = [name for name in ("Most selective", "Worst errors", "Hubs", "Random") if name in lists]
    about = (
        "Most selective: nodes that listen to few of their neighbours. Worst errors: test nodes furthest "
        "from their true labels. Hubs: nodes with the most neighbours."
    )
    listed = lists[url.choice(st.selectbox, "Nodes worth a look", "list", names, help=about)].tolist()

    def picked() -> None:
        if st.session_state["listed_node"] is not None:
            move(graph, st.session_state["listed_node"])

    st.session_state["listed_node"] = node if node in listed else None
    titles = dict(zip(listed, graph.titles[listed], strict=True))
    st.selectbox("Node in that list", listed, None, titles.__getitem__, key="listed_node", on_change=picked)


def _first_node(graph: Graph, random: np.ndarray) -> int:
    """An ordinary node with enough neighbours to make a picture."""
    return int(random[np.abs(graph.degree[random] - 10).argmin()])


def _controls(run: Run, node: int, bar: DeltaGenerator, explained: bool) -> View:
    names, layers = run.graph.label_names, run.edge_values.layers
    label, measure, layer, seed, threshold = "", "probability", layers, None, 0.0
    if explained:
        label = url.choice(bar.selectbox, "Label", "label", names, names[run.probabilities(node).argmax()])
        measure = url.choice(
            bar.segmented_control,
            "Edges show",
            "show",
            list(MEASURES),
            format_func=MEASURES.get,
            required=True,
        )
    else:
        if names:
            label = url.choice(
                bar.selectbox, "Colour nodes by", "label", ["", *names],
                format_func=lambda name: name or "Labels shared with the centre",
            )  # fmt: skip
        layer = widgets.layer_switch(bar, layers)
    reach = range(1, min(max(layer, 2 * explained) if layers else 3, 3) + 1)  # no message comes from further
    hops = url.choice(bar.segmented_control, "Hops", "hops", reach, required=True) if len(reach) > 1 else 1
    with bar.popover("More", icon=":material/tune:"):
        _node_lists(run, node)
        fanout = url.whole("Fan-out", "fanout", 12, 1, 60, help="Most edges drawn into each node.")
        if (
            not layers
            or url.choice(st.selectbox, "Draw edges", "draw", ["Strongest", "At random"]) == "At random"
        ):
            seed = url.whole("Seed", "seed", 0, 0, 10**9)
        if layers:
            about = "Hide edges whose probability is below this multiple of an equal share."
            threshold = url.choice(
                st.select_slider, "Threshold", "threshold", THRESHOLDS, format_func="{:g}×".format, help=about
            )
    return View(layer, hops, fanout, seed, threshold, names.index(label) if label else None, measure)


def _kinds(graph: Graph, nodes: np.ndarray, label: int | None) -> tuple[np.ndarray, dict[str, str]]:
    if label is not None:
        yes, no = "Has the label", "Lacks it"
        kind = np.where(graph.labels[nodes, label], yes, no)
    elif graph.labelled[nodes[0]]:
        yes, no = "Shares a label with the centre", "Shares none"
        kind = np.where((graph.labels[nodes] & graph.labels[nodes[0]]).any(axis=1), yes, no)
    else:
        yes, no = "Labelled", ""
        kind = np.full(len(nodes), yes)
    colours = {yes: charts.PALETTE[2], no: charts.PALETTE[7], "Unlabelled": "#b4b8c0"}
    return np.where(graph.labelled[nodes], kind, "Unlabelled"), colours


def _picture(run: Run, subgraph: sampling.Subgraph, edges: pd.DataFrame, view: View) -> None:
    graph, nodes = run.graph, subgraph.nodes.index.to_numpy()
    kind, colours = _kinds(graph, nodes, view.label)
    table = sampling.radial_layout(subgraph).assign(
        hop=subgraph.nodes["hop"],
        name=graph.titles[nodes],
        labels=label_lists(graph, nodes) if graph.num_labels else "",
        note=label_lists(graph, nodes) if graph.num_labels and view.label is None else "",
        visible=run.visible(nodes, nodes[0]),
        kind=kind,
    )
    variances = run.edge_values.variance_range(view.layer)
    option = network.option(
        table, edges, colours, view.measure, subgraph.edges[view.measure].abs().max(), variances
    )
    # A fresh widget after each click, so that the same edge can be clicked again.
    key = f"network_{st.session_state.setdefault('network_clicks', 0)}"

    def clicked() -> None:
        st.session_state["network_clicks"] += 1
        for hit in st.session_state[key]["selection"]["selected"]:
            row = hit["data_indices"][0]
            if hit["data_type"] == "edge":
                edge_view.select(graph, *edges[["source", "target"]].iloc[row])
            elif row < len(nodes):
                move(graph, nodes[row])

    with st.container(key="network"):
        st.echarts_chart(option, height=network.HEIGHT, key=key, on_select=clicked, renderer="svg")


def _left_out(run: Run, node: int, subgraph: sampling.Subgraph, edges: pd.DataFrame, layer: int) -> str:
    degree, inner = run.graph.degree[node], edges[edges["hop"] == 1]
    if degree == 0:
        return "This node has no neighbours, so its result rests on its own inputs."
    text = (
        f"{len(inner):,} of the {degree:,} edges into the centre are drawn, "
        f"and {degree - len(inner):,} left out."
    )
    if run.has("probability"):
        own, drawn = run.edge_values.into(node, layer)["probability"].iloc[0], inner["probability"].sum()
        text += (
            f" Of its probability, {drawn:.0%} is drawn, {max(1 - own - drawn, 0):.0%} left out, "
            f"and {own:.0%} on itself."
        )
    if outer := subgraph.available - degree:
        text += f" Further out, {len(edges) - len(inner):,} of {outer:,} edges are drawn."
        if run.has("probability"):
            text += " Each ring is in the layer that carries it to the centre."
        if "contribution" in edges and edges["contribution"].isna().any():
            text += " A node whose labels were seen relays nothing; dotted lines join it to known members."
    return f"{text} Click a node to move there, or an edge for where its message came from."
