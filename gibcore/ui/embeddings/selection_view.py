"""What is selected on the Embeddings page: a node and its nearest, or a group and its labels."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from gibcore.evaluation import clusters, node_types
from gibcore.evaluation.labels import label_lists
from gibcore.exports import tables
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part
from gibcore.runs.results import Run
from gibcore.ui.common import charts, pickers, shell, states, url, widgets
from gibcore.ui.common.text import plain
from gibcore.ui.common.widgets import number
from gibcore.ui.edges import subgraph_link

LISTED = 1000


@dataclass(frozen=True)
class Selection:
    kind: str = ""  # node, lasso or cluster
    members: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    nearest: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # to one node
    similarity: np.ndarray = field(default_factory=lambda: np.empty(0))


def choose_node(run: Run, node: int) -> None:
    _choose(node=run.graph.node_ids[node])


def choose_group(run: Run, members: np.ndarray) -> None:
    """The URL holds a bit for each node, so the group outlasts a reload and a change of projection."""
    _choose(group=subgraph_link.pack(members, run.graph.num_nodes))


def current(run: Run, state: states.Embeddings, k: int) -> Selection:
    if state.cluster in map(str, range(k)):
        return Selection("cluster", np.flatnonzero(run.clusters(k) == int(state.cluster)))
    if (node := pickers.node_named(run.graph, state)) is not None:
        nearest = run.nearest(run.graph.node_ids[node])
        return Selection("node", np.array([node]), nearest.index.to_numpy(), nearest["similarity"].to_numpy())
    members = subgraph_link.unpack(state.group, run.graph.num_nodes)
    return Selection("lasso", members) if len(members) else Selection()


def show(run: Run, selection: Selection, state: states.Embeddings, k: int) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = ["", *map(str, range(k))]
        key = state.among("cluster", names).bind("cluster")["key"]
        st.selectbox(
            "Pick a k-means cluster",
            names,
            format_func=lambda c: f"Cluster {c}" if c else "None",
            key=key,
            on_change=lambda: _choose(cluster=st.session_state[key] or None),
        )
        st.button("Clear selection", on_click=_choose, disabled=not selection.kind)
    if selection.kind == "node":
        _nearest(run, selection)
    elif selection.kind:
        _group(run, selection.members)
    else:
        st.info(
            "Click a point to list its nearest nodes. To see which labels are enriched in a group, select "
            "**A group** and draw around it, or pick a cluster."
        )


def _choose(**selected: str | None) -> None:
    url.put(**{"node": None, "cluster": None, "group": None} | selected)


def _members(graph: Graph, nodes: np.ndarray) -> pd.DataFrame:
    table = graph.table(nodes).reset_index(drop=True)
    if graph.node_types is not None:
        table["type"] = graph.node_types[nodes].astype(str)
    return table.assign(labels=label_lists(graph, nodes)) if graph.num_labels else table


def _nearest(run: Run, selection: Selection) -> None:
    graph, node, nodes = run.graph, selection.members[0], selection.nearest
    with st.container(gap=None):
        st.subheader(plain(graph.titles[node]), anchor=False)
        if graph.num_labels:
            st.caption(plain(label_lists(graph, np.array([node]))[0]))
    if graph.blank[node]:
        st.info("It has neither edges nor features, so nothing says which nodes it is like.")
        return
    shell.link("edges", "See this node's edges", run=run.id, node=graph.node_ids[node])
    kind = "" if graph.node_types is None else f" of type {plain(node_types.names(graph, selection.members))}"
    charts.heading(
        f"Nearest nodes{kind}", "Ringed in the picture, but found by cosine similarity in the full embedding."
    )
    table = _members(graph, nodes).assign(similarity=selection.similarity).set_axis(nodes)
    columns = {"name" if "name" in table else "node": "Node", "similarity": number("Similarity")} | (
        {"labels": "Labels"} if graph.num_labels else {}
    )
    if (row := widgets.table(table, columns, "nearest", "Select")) is not None:
        choose_node(run, nodes[row])
        st.rerun()


def _group(run: Run, members: np.ndarray) -> None:
    graph = run.graph
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(f"{len(members):,} nodes selected", anchor=False)
        subgraph_link.browse_button(run, members)
    if isolated := (graph.degree[members] == 0).sum():
        st.caption(f"{isolated:,} of them have no edges, and so may lie on top of each other.")
    if graph.labelled[members].any():
        _enriched(run, members)
    widgets.downloads(
        "members",
        (".csv", ".parquet"),
        lambda ending: tables.to_bytes(_members(graph, members), ending),
        "Members:",
    )
    table = _members(graph, members[:LISTED])
    widgets.table(table, {name: name.capitalize() for name in table}, "members", most=6)
    if len(members) > LISTED:
        st.caption(f"The first {LISTED:,}. The download has them all.")


def _enriched(run: Run, members: np.ndarray) -> None:
    # A model that predicts labels places its training nodes by them, so these would prove nothing.
    trained = run.array("split") == Part.TRAIN if run.has("predictions") else None
    counted = clusters.testable(run.graph, trained)
    left_out = "Nodes without labels, or with neither edges nor features, are left out."
    if trained is not None:
        left_out += " So are the training nodes, which the model may have placed by their labels."
    if run.graph.node_types is not None:
        left_out += " Each label counts only the types of node that have it."
    charts.heading(
        "Enriched labels",
        f"In {counted[members].sum():,} of these nodes against {counted.sum():,} overall, with q below "
        f"{clusters.SIGNIFICANT}. {left_out}",
    )
    table = clusters.enrichment(run.graph, members, trained)
    enriched = table[table["q"] < clusters.SIGNIFICANT]
    if enriched.empty:
        st.info("No label is enriched in this group.")
        return
    columns = {
        "label": "Label",
        "share": number("Here", "Its share among the group's nodes that count.", "%.2f"),
        "expected": number("Overall", "Its share among all nodes that count.", "%.2f"),
        "fold": number("Fold", "Here over overall.", "%.1f"),
        "q": number(
            "q",
            "Hypergeometric p-value, corrected for the number of labels. "
            "It flatters a group that was picked by its labels.",
            "%.2g",
        ),
    }
    titles = dict(zip(run.graph.label_names, run.graph.label_titles, strict=True))
    widgets.table(enriched.assign(label=enriched["label"].map(titles)), columns, "enrichment", most=6)
    widgets.downloads("enriched", (".csv",), partial(tables.to_bytes, enriched), "Enriched labels:")
