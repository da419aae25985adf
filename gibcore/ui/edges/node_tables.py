"""Beside the picture of one node: who it is, its neighbours and its labels."""

from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp
import streamlit as st

from gibcore.evaluation import candidates, node_types
from gibcore.evaluation.edges import smallest
from gibcore.evaluation.labels import label_lists
from gibcore.figures.text import clipped
from gibcore.graph.graph import Graph
from gibcore.graph.splits import part_names
from gibcore.runs.results import Run
from gibcore.ui.common import pickers, url, widgets
from gibcore.ui.common.text import plain
from gibcore.ui.common.widgets import number
from gibcore.ui.edges import edge_view, explanation_view

LISTED_NEIGHBOURS = 5000
TERMS = (
    f"New: the {candidates.NEW_LABELS} most probable terms that the node is not known to have. A term gives "
    "way to a more specific one that is at least half as probable. Known: its most specific terms."
)
PARTS = {
    "train": "A training node",
    "val": "A validation node",
    "test": "A test node",
    "unused": "Not used in training",
    "unlabelled": "Unlabelled",
}


def heading(run: Run, node: int) -> None:
    graph = run.graph
    degree, named = graph.degree[node], graph.titles[node] != graph.node_ids[node]
    about = [graph.node_ids[node]] * named + [f"{degree:,} neighbour{'s' * int(degree != 1)}"]
    if graph.node_types is not None:
        about.insert(0, str(graph.node_types[node]))
    with st.container(gap=None):
        st.header(plain(graph.titles[node]), anchor=False)
        st.caption(plain(" · ".join(about)))


def facts(run: Run, node: int) -> None:
    graph = run.graph
    parts = [PARTS[part_names(run.array("split")[[node]], graph.labelled[[node]])[0]]]
    if graph.names.nodes is not None:
        parts.append(clipped(graph.names.nodes["description"].iloc[node], 160))
    st.caption(plain(" · ".join(filter(None, parts))))


def labels(run: Run, node: int, label: int | None) -> None:
    graph = run.graph
    if not run.has("predictions") or not (possible := node_types.may_have(graph, node)).any():
        return
    probability = run.probabilities(node)
    table = pd.DataFrame(
        {"label": graph.label_titles, "probability": probability, "known": _known(graph, node, slice(None))}
    )
    # What the user came for stays in view, however improbable: the chosen label and the true ones.
    order = np.lexsort((-probability, ~graph.labels[node], np.arange(graph.num_labels) != label))
    order = order[possible[order]]
    columns = {"label": "Label", "probability": widgets.probability("Predicted"), "known": "Known to have it"}
    if graph.ontology is not None:
        shown = url.choice(
            st.segmented_control, "Terms", "terms", ["New", "Known", "All"], required=True, help=TERMS
        )
        if shown == "New":
            order = candidates.new_labels(graph, node, probability, candidates.NEW_LABELS)
        elif shown == "Known":
            order = graph.ontology.most_specific(sp.csr_array(graph.labels[[node]])).indices
    widgets.table(table.iloc[order], columns, "node_labels", most=5)


def neighbours(run: Run, node: int, edges: pd.DataFrame, label: int | None, own_part: float = 0) -> None:
    """The node's edge to itself carries nothing, so its row shows the `own_part` of the logit."""
    if "contribution" in edges:
        edges = edges.assign(contribution=edges["contribution"].mask(edges["source"] == node, own_part))
    if not run.has("probability"):  # a node's edge to itself has only that to show
        edges = edges[edges["source"] != node]
    graph, size = run.graph, edges.get("contribution", edges["probability"]).abs().fillna(0)
    table = edges.iloc[smallest(-size.to_numpy(), LISTED_NEIGHBOURS)]
    source = table["source"].to_numpy()
    table = table.assign(
        name=np.where(
            source == node, "(itself)", graph.titles[source] + np.where(table["random"], " (random)", "")
        ),
        labels=label_lists(graph, source, first=label),
        go=[None if other == node else "Go" for other in source],
        visible=run.visible(source, node),
        sources=edge_view.sources(graph, table.index.to_numpy()),
    )
    go = widgets.key_for("neighbour_go", table[["source"]])
    columns: dict[str, object] = {"go": widgets.buttons(go), "name": "Neighbour"}
    if "contribution" in table:
        columns["contribution"] = number(
            "Contribution",
            "What it adds to the logit of the chosen label. The node itself adds its features and degree.",
            "%+.2f",
        )
    if run.has("probability"):
        columns["probability"] = number("Probability", "How likely the model is to select this edge.", "%.2g")
    if run.has("variance"):
        columns["variance"] = number("Variance", explanation_view.variance_means(run), "%.2f")
    others = source[source != node]
    if label is not None and node_types.may_have(graph, others, label).any():
        table["member"], columns["member"] = (
            _known(graph, source, label),
            st.column_config.TextColumn(
                "Has label", help="Whether it is known to have the chosen label. An unlabelled node: unknown."
            ),
        )
    have_labels = node_types.labelled_types(graph)[others].any()
    if have_labels:
        about = "Whether the model read this neighbour's labels to make the prediction."
        columns["visible"] = st.column_config.CheckboxColumn("Labels used", help=about)
    if any(table["sources"]):
        columns["sources"] = "In the data"
    if have_labels:
        columns["labels"] = "Labels"
    if (row := widgets.table(table, columns, "neighbours", "Edge", most=7)) is not None:
        edge_view.select(graph, source[row], node)
        st.rerun()
    if (row := widgets.clicked(go)) is not None:
        edge_view.move(graph, source[row], label)
        st.rerun()
    if titles := pickers.node_titles(graph, others.tolist()):
        with st.container(horizontal=True):
            widgets.jump("Go to a neighbour", titles, partial(edge_view.move, graph, label=label))
            widgets.jump("Open the edge from", titles, partial(edge_view.select, graph, target=node))
    if graph.degree[node] >= LISTED_NEIGHBOURS:
        st.caption(f"The first {LISTED_NEIGHBOURS:,}. The export of the edges has them all.")


def _known(graph: Graph, nodes: int | np.ndarray, labels: int | slice) -> np.ndarray:
    return np.where(graph.labelled[nodes], np.where(graph.labels[nodes, labels], "yes", "no"), "unknown")
