"""A dataset's size and shape."""

from collections.abc import Mapping

import numpy as np
import streamlit as st

from gibcore.data import store
from gibcore.evaluation.profile import MOST_LABELS, Profile, profile
from gibcore.ui import charts

SIZES = {
    "nodes": "The things in the network.",
    "edges": "Distinct and undirected, without self-loops.",
    "labels": "Different labels or classes.",
    "labelled": "Nodes whose labels are known. The others get predictions, and enter no score.",
    "features": "Numbers that describe each node. With none, the graph's structure is used.",
}


def counts(values: Mapping[str, int | None]) -> None:
    grid = st.grid(len(SIZES), min_column_width=120)
    for name, about in SIZES.items():
        if values.get(name) is not None:
            grid.metric(name.capitalize(), f"{values[name]:,}", help=about, border=True)


def show(fingerprint: str) -> None:
    graph, found = store.load(fingerprint), _profile(fingerprint)
    counts(graph.counts())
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
    names = list(found.frequency.index)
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
