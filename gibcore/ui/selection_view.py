"""What is selected on the Embeddings page: a node and its nearest, or a group and its labels."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import streamlit as st

from gibcore.evaluation import clusters, projection
from gibcore.evaluation.labels import label_lists
from gibcore.exports import tables
from gibcore.graph.graph import Graph
from gibcore.runs.results import Run
from gibcore.ui import charts, pickers, shell, url, widgets
from gibcore.ui.text import plain
from gibcore.ui.widgets import number

LISTED = 1000


@dataclass(frozen=True)
class Selection:
    kind: str = ""  # node, lasso or cluster
    members: np.ndarray = field(default_factory=lambda: np.empty(0, int))


def choose_node(run: Run, node: int) -> None:
    _clear()
    url.put(node=run.graph.node_ids[node])


def choose_group(run: Run, members: np.ndarray) -> None:
    _clear()
    st.session_state["lasso"] = run.spec.fingerprint, members


def current(run: Run, k: int) -> Selection:
    if (cluster := st.query_params.get("cluster", "")) in [str(i) for i in range(k)]:
        st.session_state.pop("lasso", None)
        return Selection("cluster", np.flatnonzero(run.clusters(k) == int(cluster)))
    if (node := pickers.node_in_url(run.graph)) is not None:
        return Selection("node", np.array([node]))
    fingerprint, members = st.session_state.get("lasso", ("", None))
    return Selection("lasso", members) if fingerprint == run.spec.fingerprint else Selection()


def show(run: Run, selection: Selection, k: int) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = ["", *map(str, range(k))]
        url.choice(
            st.selectbox,
            "Pick a k-means cluster",
            "cluster",
            names,
            format_func=lambda c: f"Cluster {c}" if c else "None",
        )
        st.button("Clear selection", on_click=_clear, disabled=not selection.kind)
    if selection.kind == "node":
        _nearest(run, selection.members[0])
    elif selection.kind:
        _group(run.graph, selection.members)
    else:
        st.info(
            "Click a point to list its nearest nodes. To see which labels are enriched in a group, select "
            "**A group** and draw around it, or pick a cluster."
        )


def _clear() -> None:
    st.session_state.pop("lasso", None)
    url.put(node=None, cluster=None)


def _members(graph: Graph, nodes: np.ndarray) -> pd.DataFrame:
    table = graph.table(nodes).reset_index(drop=True)
    return table.assign(labels=label_lists(graph, nodes)) if graph.num_labels else table


def _nearest(run: Run, node: int) -> None:
    graph = run.graph
    with st.container(gap=None):
        st.subheader(plain(graph.titles[node]), anchor=False)
        if graph.num_labels:
            st.caption(plain(label_lists(graph, np.array([node]))[0]))
    shell.link("edges", "See this node's edges", run=run.id, node=graph.node_ids[node])
    charts.heading("Nearest nodes", "By cosine similarity in the full embedding, not in the picture.")
    nodes, similarity = projection.nearest(run.array("embeddings"), node)
    table = _members(graph, nodes).assign(similarity=similarity)
    columns = {"name" if "name" in table else "node": "Node", "similarity": number("Similarity")} | (
        {"labels": "Labels"} if graph.num_labels else {}
    )
    if (row := widgets.table(table, columns, "nearest", "Select")) is not None:
        choose_node(run, nodes[row])
        st.rerun()


def _group(graph: Graph, members: np.ndarray) -> None:
    st.subheader(f"{len(members):,} nodes selected", anchor=False)
    if graph.labelled[members].any():
        charts.heading(
            "Enriched labels",
            f"Among the {graph.labelled[members].sum():,} labelled members, against all labelled nodes.",
        )
        columns = {
            "label": "Label",
            "share": number("Here", "Share of the labelled members that carry it.", "%.2f"),
            "expected": number("Overall", "Its share among all labelled nodes.", "%.2f"),
            "fold": number("Fold", "Here over overall.", "%.1f"),
            "q": number(
                "q",
                "Hypergeometric p-value, corrected for the number of labels. "
                "It flatters a group that was picked by its labels.",
                "%.2g",
            ),
        }
        table = clusters.enrichment(graph, members)
        widgets.table(table, columns, "enrichment", most=6)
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
