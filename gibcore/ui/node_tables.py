"""Beside the picture of one node: who it is, its neighbours and its labels."""

import numpy as np
import pandas as pd
import streamlit as st

from gibcore.evaluation.edges import smallest
from gibcore.evaluation.labels import label_lists
from gibcore.graph.graph import Graph
from gibcore.graph.splits import part_names
from gibcore.runs.results import Run
from gibcore.ui import edge_view, explanation_view, widgets
from gibcore.ui.text import clipped, plain
from gibcore.ui.widgets import number

LISTED_NEIGHBOURS = 5000


def heading(run: Run, node: int) -> None:
    graph = run.graph
    facts = [
        f"{graph.degree[node]:,} neighbours",
        part_names(run.array("split")[[node]], graph.labelled[[node]])[0],
    ]
    if graph.names.nodes is not None:
        facts = [graph.node_ids[node], *facts, clipped(graph.names.nodes["description"].iloc[node], 160)]
    with st.container(gap=None):
        st.subheader(plain(graph.titles[node]), anchor=False)
        st.caption(plain(" · ".join(filter(None, facts))))


def labels(run: Run, node: int, label: int | None) -> None:
    if not run.has("predictions"):
        return
    graph, probability = run.graph, run.probabilities(node)
    table = pd.DataFrame(
        {"label": graph.label_names, "probability": probability, "known": _known(graph, node, slice(None))}
    )
    # What the user came for stays in view, however improbable: the chosen label and the true ones.
    order = np.lexsort((-probability, ~graph.labels[node], np.arange(graph.num_labels) != label))
    columns = {"label": "Label", "probability": widgets.probability("Predicted"), "known": "Known to have it"}
    widgets.table(table.iloc[order], columns, "node_labels", most=5)


def neighbours(run: Run, node: int, edges: pd.DataFrame, label: int | None) -> None:
    graph, size = run.graph, edges.get("contribution", edges["probability"]).abs().fillna(0)
    table = edges.iloc[smallest(-size.to_numpy(), LISTED_NEIGHBOURS)]
    source = table["source"].to_numpy()
    table = table.assign(
        name=np.where(
            source == node, "(itself)", graph.titles[source] + np.where(table["random"], " (random)", "")
        ),
        labels=label_lists(graph, source),
        visible=run.visible(source, node),
        sources=edge_view.sources(graph, table.index.to_numpy()),
    )
    columns: dict[str, object] = {"name": "Neighbour"}
    if "contribution" in table:
        columns["contribution"] = number(
            "Adds", "Its contribution to the logit of the chosen label.", "%+.2f"
        )
    if run.has("probability"):
        columns["probability"] = number("Prob.", "How likely the model is to select this edge.", "%.2g")
    if run.has("variance"):
        columns["variance"] = number("Var.", explanation_view.variance_means(run), "%.2f")
    if label is not None:
        table["member"], columns["member"] = _known(graph, source, label), "Has it"
    if graph.num_labels:
        columns["visible"] = st.column_config.CheckboxColumn("Seen", help="Whether the model saw its labels.")
    if any(table["sources"]):
        columns["sources"] = "In the data"
    if graph.num_labels:
        columns["labels"] = "Labels"
    if (row := widgets.table(table, columns, "neighbours", "Edge", most=9)) is not None:
        edge_view.select(graph, source[row], node)
    if graph.degree[node] >= LISTED_NEIGHBOURS:
        st.caption(f"The first {LISTED_NEIGHBOURS:,}. The export of the edges has them all.")
    if run.has("variance"):
        st.caption(explanation_view.variance_means(run))


def _known(graph: Graph, nodes: int | np.ndarray, labels: int | slice) -> np.ndarray:
    return np.where(graph.labelled[nodes], np.where(graph.labels[nodes, labels], "yes", "no"), "unknown")
