"""A dataset's size, networks, shape and names."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gibcore.data import naming, store
from gibcore.evaluation.profile import MOST_LABELS, Profile, profile
from gibcore.graph.attributes import EdgeAttributes, is_heavy_tailed
from gibcore.graph.graph import Graph
from gibcore.ui.common import charts, widgets

SHOWN = 200  # rows in the tables of names and of columns
SIZES = {
    "nodes": "The things in the network.",
    "edges": "Distinct pairs of nodes, whatever their direction, without self-loops.",
    "networks": "Sources of edges on the same nodes. An edge may be in several.",
    "labels": "Different labels or classes.",
    "labelled": "Nodes whose labels are known. The others get predictions, and enter no score.",
    "features": "Numbers that describe each node. With none, the graph's structure is used.",
}


def counts(values: Mapping[str, int | None]) -> None:
    shown = {name: values[name] for name in SIZES if values.get(name) is not None}
    if shown.get("networks") == 1:
        del shown["networks"]
    grid = st.grid(max(len(shown), len(SIZES) - 1), min_column_width=120)
    for name, count in shown.items():
        grid.metric(name.capitalize(), f"{count:,}", help=SIZES[name], border=True)


def show(dataset: str, fingerprint: str) -> DeltaGenerator:
    """Returns the place between the graph's size and its charts."""
    graph = naming.named(store.load(fingerprint), dataset, fingerprint)
    counts(graph.counts() | {"networks": len(graph.edge_attributes.networks) or 1})
    _types(graph)
    _edges(graph.edge_attributes)
    if graph.ontology is not None:
        st.caption("The labels are terms of an ontology. Each node also has the ancestors of its terms.")
    place = st.container()
    _shape(graph, _profile(fingerprint))
    _columns(graph)
    _names(graph)
    return place


def _types(graph: Graph) -> None:
    if graph.node_types is None:
        return
    described = graph.features is not None and (True if graph.featureless is None else ~graph.featureless)
    nodes = pd.DataFrame({"type": graph.node_types, "labelled": graph.labelled, "described": described})
    table = (
        nodes.assign(degree=graph.degree)
        .groupby("type", as_index=False)
        .agg(
            nodes=("degree", "size"),
            labelled=("labelled", "sum"),
            described=("described", "sum"),
            degree=("degree", "median"),
        )
    )
    columns = {
        "type": "Type of node",
        "nodes": widgets.number("Nodes", form="localized"),
        "labelled": widgets.number("Labelled", form="localized"),
        "described": widgets.number("With features", form="localized"),
        "degree": widgets.number("Median degree", form="%g"),
    }
    widgets.table(table.astype({"type": "str"}), columns, "node_types")


def _edges(attributes: EdgeAttributes) -> None:
    if attributes.direction is not None:
        st.caption(
            f"Direction is kept: {(~attributes.direction.all(axis=1)).sum():,} edges run one way only."
        )
    rows = []
    for name, weight in attributes.networks.items():
        present = weight[weight != 0]
        scale = "logarithm" if is_heavy_tailed(weight) else "linear" if np.ptp(present) else "unweighted"
        rows.append((name, len(present), *np.quantile(present, [0, 0.5, 1]), scale))
    if rows:
        columns = {
            "network": "Network",
            "edges": widgets.number("Edges", form="localized"),
            **{
                c: widgets.number(f"{c.capitalize()} weight", form="%.4g")
                for c in ("lowest", "median", "highest")
            },
            "scale": st.column_config.TextColumn("Scale", help="How models bring the weights to 0–1."),
        }
        widgets.table(pd.DataFrame(rows, columns=list(columns)), columns, "networks")


def _columns(graph: Graph) -> None:
    if not (columns := graph.feature_columns):
        return
    charts.heading("Feature columns", "The columns of the table, and the features that each became.")
    rows = [
        (
            c.name,
            c.kind.capitalize(),
            len(c.terms),
            ", ".join(filter(None, c.terms[:: len(c.terms) // 8 + 1])),
        )
        for c in columns[:SHOWN]
    ]
    titles = {
        "column": "Column",
        "kind": "Holds",
        "features": widgets.number("Features", form="localized"),
        "examples": "Such as",
    }
    widgets.table(pd.DataFrame(rows, columns=list(titles)), titles, "feature_columns", most=6)


def _names(graph: Graph) -> None:
    if graph.names.nodes is not None:
        table = graph.names.nodes.assign(node=graph.node_ids)
        charts.heading("Names", f"{(table['name'] != '').sum():,} of {graph.num_nodes:,} nodes have a name.")
        text = st.text_input("Find a node", placeholder="Part of an id, name or alias", width=360)
        rows = graph.search(text, SHOWN) if text.strip() else np.argsort(table["name"] == "", kind="stable")
        table = table.iloc[rows[:SHOWN]]
        columns = {name: name.capitalize() for name in ("node", "name", "aliases", "description")}
        widgets.table(table, columns, "node_names", most=5)
    if described := graph.names.labels:
        charts.heading("Label descriptions", f"{len(described):,} of {graph.num_labels:,} labels have one.")
        st.dataframe(
            pd.DataFrame(described.items(), columns=["Label", "Description"]),
            hide_index=True,
            height=widgets.height(len(described), 5),
        )


def _shape(graph: Graph, found: Profile) -> None:
    grid = st.grid(2, min_column_width=380, gap="medium")
    with grid.container(gap=None):
        degree = graph.degree
        about = (
            f"Median {np.median(degree):g}, largest {degree.max(initial=0):,}; "
            f"{(degree == 0).sum():,} isolated nodes."
        )
        charts.heading("Degrees", about)
        bars = {"": (list(found.degrees.index), found.degrees)}
        charts.show(charts.columns(bars, "Neighbours", "Nodes", 260, xaxis={"type": "category"}), "degrees")
    if graph.num_labels == 0:
        grid.info("This graph has no labels. SGIB can embed and cluster it; MLGIB needs some labelled nodes.")
        return
    if len(found.jaccard):
        with grid.container(gap=None):
            about = "Shared labels over all labels of a node and a neighbour, averaged over its neighbours."
            charts.heading("Neighbours' label Jaccard", f"{about} Mean {found.jaccard.mean():.2f}.")
            nodes, ends = np.histogram(found.jaccard, 20, (0, 1))
            bars = {"": ((ends[1:] + ends[:-1]) / 2, nodes / nodes.sum())}
            charts.show(charts.columns(bars, "Jaccard index", "Share of labelled nodes", 260), "jaccard")
    names = [graph.label_titles[graph.label_number(label)] for label in found.frequency.index]
    some = f" The {MOST_LABELS} commonest of {graph.num_labels} labels." * (graph.num_labels > MOST_LABELS)
    with grid.container(gap=None):
        charts.heading("Label frequency", f"How many nodes carry each label.{some}")
        charts.show(charts.rows(names, [{"x": found.frequency}], "Nodes"), "label_frequency")
    if not graph.single_label and graph.num_labels > 1:
        with grid.container(gap=None):
            charts.heading("Label co-occurrence", f"Nodes with both labels, over nodes with either.{some}")
            charts.show(charts.heatmap(found.together, names, "Jaccard index"), "label_cooccurrence")


@st.cache_data(max_entries=20, show_spinner="Measuring the graph…")
def _profile(fingerprint: str) -> Profile:
    return profile(store.load(fingerprint))
