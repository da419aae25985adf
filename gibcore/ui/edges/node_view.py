"""One node on the Edges page: which node and label, and the picture of its edges."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from gibcore.evaluation import subgraph as sampling
from gibcore.evaluation.labels import label_lists
from gibcore.exports import exports
from gibcore.graph.graph import Graph
from gibcore.runs import abilities
from gibcore.runs.results import Run
from gibcore.ui.common import charts, monitor, pickers, states, widgets
from gibcore.ui.edges import edge_view, explanation_view, network, node_controls, node_tables

FURTHER_EDGES = 60  # beyond the first ring; about as many as can be named


def show(run: Run) -> None:
    graph, state = run.graph, states.Edges.read()
    if (node := pickers.node_named(graph, state)) is None:
        node = _first_node(graph, run.node_lists()["Random"])
    state = node_controls.show(run, state, node)
    label = graph.label_names.index(state.label) if state.label else None
    why = None if label is None or run.lacks("explanations") else explanation_view.load(run, node, label)
    into = explanation_view.rings(why) if why else sampling.stored_rings(run.edge_values, state.layer)
    seed = state.seed if state.draw == "At random" else None
    subgraph = sampling.sample(node, into, state.hops, state.fanout, seed, FURTHER_EDGES)
    edges = sampling.above(subgraph, state.threshold)
    grid = st.grid(2, min_column_width=540, gap="medium")
    with grid.container():
        _picture(run, subgraph, edges, state, label)
        with st.container(horizontal=True):
            st.caption(_left_out(run, node, subgraph, edges, state.layer), width="stretch")
            drawn = sampling.Subgraph(subgraph.nodes, edges, subgraph.available)
            st.download_button(
                "GraphML", partial(exports.graphml, run, drawn), "subgraph.graphml", on_click="ignore",
                icon=":material/download:", help="This subgraph, for Cytoscape and Gephi.",
            )  # fmt: skip
    with grid.container():
        if why:
            explanation_view.total(why)
        node_tables.facts(run, node)
        if run.lacks("explanations") == abilities.AGAIN:
            monitor.offer_again(run.record, "It has no contributions, which say what each neighbour adds.")
        node_tables.neighbours(
            run, node, why.edges if why else run.edge_values.into(node, state.layer), label
        )
        node_tables.labels(run, node, label)
    source, target = (pickers.node_named(graph, state, end) for end in ("source", "target"))
    if source is not None and target is not None:
        hop = sampling.hop_of(subgraph, source, target)
        edge_view.show(run, node, source, target, hop, label, why)


def _first_node(graph: Graph, random: np.ndarray) -> int:
    """An ordinary node with enough neighbours to make a picture."""
    return int(random[np.abs(graph.degree[random] - 10).argmin()])


def _kinds(graph: Graph, nodes: np.ndarray, label: int | None) -> tuple[np.ndarray, dict[str, str]]:
    if label is not None:
        yes, no = "Has the label", "Not known to have it"
        kind = np.where(graph.labels[nodes, label], yes, no)
    elif graph.labelled[nodes[0]]:
        yes, no = "Shares a label with the centre", "Shares none"
        kind = np.where((graph.labels[nodes] & graph.labels[nodes[0]]).any(axis=1), yes, no)
    else:
        yes, no = "Labelled", ""
        kind = np.full(len(nodes), yes)
    colours = {yes: charts.PALETTE[2], no: charts.PALETTE[7], "Unlabelled": "#b4b8c0"}
    return np.where(graph.labelled[nodes], kind, "Unlabelled"), colours


def _picture(
    run: Run, subgraph: sampling.Subgraph, edges: pd.DataFrame, state: states.Edges, label: int | None
) -> None:
    graph, nodes = run.graph, subgraph.nodes.index.to_numpy()
    # Later edges lie on top and take the click, so the arrows into the centre come last.
    edges = edges.sort_values("hop", ascending=False, kind="stable")
    kind, colours = _kinds(graph, nodes, label)
    table = sampling.radial_layout(subgraph).assign(
        hop=subgraph.nodes["hop"],
        name=graph.titles[nodes],
        labels=node_tables.known_labels(graph, nodes, label) if graph.num_labels else "",
        note=label_lists(graph, nodes) if graph.num_labels and label is None else "",
        visible=run.visible(nodes, nodes[0]),
        kind=kind,
    )
    variances = run.edge_values.variance_range(state.layer)
    option = network.option(
        table, edges, colours, state.show, subgraph.edges[state.show].abs().max(), variances
    )
    # A fresh widget after each click, so that the same edge can be clicked again.
    key = f"network_{st.session_state.setdefault('network_clicks', 0)}"
    key = widgets.key_for(widgets.key_for(key, table[["name"]]), edges[["source", "target"]])

    def clicked() -> None:
        st.session_state["network_clicks"] += 1
        for hit in st.session_state[key]["selection"]["selected"]:
            row = hit["data_indices"][0]
            if hit["data_type"] == "edge":
                edge_view.select(graph, *edges[["source", "target"]].iloc[row])
            elif row < len(nodes):
                edge_view.move(graph, nodes[row], label)

    with st.container(key="network"):
        st.echarts_chart(option, height=network.height(table), key=key, on_select=clicked, renderer="svg")


def _left_out(run: Run, node: int, subgraph: sampling.Subgraph, edges: pd.DataFrame, layer: int) -> str:
    degree, inner = run.graph.degree[node], edges[edges["hop"] == 1]
    if degree == 0:
        return "This node has no neighbours, so its result rests on its own inputs."
    text = "Click a node to move there, or an edge to open it. "
    text += f"Edges into the centre that are drawn: {len(inner):,} of {degree:,}"
    if run.has("probability"):
        own = run.edge_values.into(node, layer)["probability"].iloc[0]
        text += f", with {inner['probability'].sum():.0%} of its probability; {own:.0%} is on itself"
    text += "."
    if subgraph.available > degree:
        text += f" Further out: {len(edges) - len(inner):,} of {subgraph.available - degree:,}."
        if run.has("probability"):
            text += " Each ring is in the layer that carries it to the centre."
    if "contribution" in edges and edges["contribution"].isna().any():
        text += (
            " A neighbour whose labels the model saw relays nothing from further out. Its dotted lines are "
            "context: they lead to more nodes that are known to have the label."
        )
    return text
