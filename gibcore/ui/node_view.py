"""One node on the Edges page: the edges into it, its labels and its neighbours."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from gibcore.evaluation import subgraph as sampling
from gibcore.evaluation.edges import smallest
from gibcore.evaluation.labels import label_lists
from gibcore.exports import exports
from gibcore.graph.graph import Graph
from gibcore.graph.splits import part_names
from gibcore.runs.results import Run
from gibcore.ui import charts, edge_view, network, pickers, shell, url, widgets
from gibcore.ui.text import plain
from gibcore.ui.widgets import number

LISTED_NEIGHBOURS = 5000
THRESHOLDS = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5)


@dataclass(frozen=True)
class View:
    layer: int
    hops: int
    fanout: int
    seed: int | None  # None takes the most probable edges
    threshold: float
    label: int | None  # None colours by labels shared with the centre


def show(run: Run) -> None:
    graph = run.graph
    node = _choose_node(run)
    view = _controls(run)
    subgraph = sampling.sample(run.edge_values, node, view.layer, view.hops, view.fanout, view.seed)
    edges = sampling.above(subgraph, view.threshold)
    picture, beside = st.columns([7, 5], gap="medium")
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
        _labels(run, node, view.label)
        _neighbours(run, node, view.layer)
    source, target = (pickers.node_in_url(graph, end) for end in ("source", "target"))
    if source is not None and target is not None:
        edge_view.show(run, source, target)


def move(graph: Graph, node: int) -> None:
    """Go to a node, and keep the way back."""
    if (here := st.session_state.get("node_shown")) not in (None, graph.node_ids[node]):
        st.session_state.setdefault("trail", []).append(here)
    url.put(node=graph.node_ids[node], source=None, target=None, tab=None)


def _choose_node(run: Run) -> int:
    graph, lists = run.graph, run.node_lists()
    names = [name for name in ("Most selective", "Worst errors", "Hubs", "Random") if name in lists]
    bar, matches = st.container(horizontal=True, vertical_alignment="bottom"), st.container()
    trail = st.session_state["trail"] = [
        n for n in st.session_state.get("trail", [])[-20:] if graph.find(n) is not None
    ]
    if bar.button(
        "Back", icon=":material/arrow_back:", disabled=not trail and "label" not in st.query_params
    ):
        if not trail:
            shell.go("results", run=run.id, tab="candidates", label=st.query_params["label"])
        url.put(node=trail.pop())
        st.rerun()
    pickers.node_search(graph, bar, matches, partial(move, graph))
    about = (
        "Most selective: nodes that listen to few of their neighbours. Worst errors: test nodes furthest "
        "from their true labels. Hubs: nodes with the most neighbours."
    )
    listed = lists[url.choice(bar.selectbox, "Or pick from a list", "list", names, help=about)].tolist()
    node = pickers.node_in_url(graph)
    if node is None:
        node = _first_node(graph, lists["Random"])
    st.session_state["node_shown"] = graph.node_ids[node]

    def picked() -> None:
        if st.session_state["listed_node"] is not None:
            move(graph, st.session_state["listed_node"])

    st.session_state["listed_node"] = node if node in listed else None
    titles = dict(zip(listed, graph.node_ids[listed], strict=True))
    bar.selectbox("Node in that list", listed, None, titles.__getitem__, key="listed_node", on_change=picked)
    return node


def _first_node(graph: Graph, random: np.ndarray) -> int:
    """An ordinary node with enough neighbours to make a picture."""
    return int(random[np.abs(graph.degree[random] - 10).argmin()])


def _controls(run: Run) -> View:
    graph, layers = run.graph, run.edge_values.layers
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    layer = widgets.layer_switch(bar, layers)
    hops = url.choice(bar.segmented_control, "Hops", "hops", [1, 2, 3], required=True)
    with bar:
        fanout = url.whole("Fan-out", "fanout", 12, 1, 60, help="Most edges drawn into each node.", width=130)
    seed, threshold, label = None, 0.0, ""
    if (
        not layers
        or url.choice(bar.selectbox, "Draw edges", "draw", ["Most probable", "At random"], width=160)
        == "At random"
    ):
        with bar:
            seed = url.whole("Seed", "seed", 0, 0, 10**9, width=130)
    if layers:
        about = "Hide edges whose probability is below this multiple of an equal share."
        threshold = url.choice(
            bar.select_slider, "Threshold", "threshold", THRESHOLDS, format_func="{:g}×".format, help=about
        )
    if graph.num_labels:
        label = url.choice(
            bar.selectbox, "Colour nodes by", "label", ["", *graph.label_names],
            format_func=lambda name: name or "Labels shared with the centre",
        )  # fmt: skip
    return View(layer, hops, fanout, seed, threshold, graph.label_names.index(label) if label else None)


def _kinds(graph: Graph, nodes: np.ndarray, label: int | None) -> tuple[np.ndarray, dict[str, str]]:
    if label is not None:
        yes, no = f"Has {graph.label_names[label]}", "Lacks it"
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
        name=graph.node_ids[nodes],
        labels=label_lists(graph, nodes) if graph.num_labels else "",
        visible=run.visible(nodes, nodes[0]),
        kind=kind,
    )
    variances = run.edge_values.variance_range(view.layer)
    option = network.option(table, edges, colours, subgraph.edges["probability"].max(), variances)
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
    return f"{text} Arrows follow the messages. Click a node to move there, or an edge for its details."


def _labels(run: Run, node: int, label: int | None) -> None:
    graph = run.graph
    split = part_names(run.array("split")[[node]], graph.labelled[[node]])[0]
    with st.container(gap=None):
        st.subheader(plain(graph.node_ids[node]), anchor=False)
        known = f" · known labels: {label_lists(graph, np.array([node]))[0]}" * bool(graph.labelled[node])
        st.caption(plain(f"{graph.degree[node]:,} neighbours · {split}{known}"))
    if not run.has("predictions"):
        return
    probability = run.array("predictions")[node]
    truth = np.where(graph.labels[node], "yes", "no") if graph.labelled[node] else "unknown"
    table = pd.DataFrame({"label": graph.label_names, "probability": probability, "known": truth})
    # What the user came for stays in view, however improbable: the chosen label and the true ones.
    first = (np.arange(graph.num_labels) == label) | graph.labels[node]
    columns = {"label": "Label", "probability": widgets.probability("Predicted"), "known": "Known to have it"}
    rows = table.iloc[np.lexsort((-probability, ~first))]
    widgets.table(rows, columns, "node_labels", most=5)


def _neighbours(run: Run, node: int, layer: int) -> None:
    graph, table = run.graph, run.edge_values.into(node, layer)
    table = table.iloc[smallest(-table["probability"].fillna(0).to_numpy(), LISTED_NEIGHBOURS)]
    source = table["source"].to_numpy()
    table = table.assign(
        name=np.where(
            source == node, "(itself)", graph.node_ids[source] + np.where(table["random"], " (random)", "")
        ),
        labels=label_lists(graph, source),
        visible=run.visible(source, node),
    )
    columns: dict[str, object] = {"name": "Neighbour"}
    if run.has("probability"):
        columns["probability"] = number("Prob.", "The share of the node's attention that it gets.", "%.2g")
    if run.has("variance"):
        columns["variance"] = number("Var.", "The message's variance, averaged over its dimensions.", "%.2f")
    if graph.num_labels:
        columns["visible"] = st.column_config.CheckboxColumn("Seen", help="Whether the model saw its labels.")
        columns["labels"] = "Labels"
    row = widgets.table(table, columns, "neighbours", "Edge", most=11)
    if row is not None:
        edge_view.select(graph, source[row], node)
    if graph.degree[node] >= LISTED_NEIGHBOURS:
        st.caption(f"The first {LISTED_NEIGHBOURS:,}. The export of the edges has them all.")
