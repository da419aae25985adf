"""A run's edge probabilities and variances over the whole graph."""

import numpy as np
import pandas as pd
import streamlit as st

from gibcore.evaluation.clusters import unit_rows
from gibcore.evaluation.edges import FEWEST_NEIGHBOURS, smallest
from gibcore.evaluation.profile import MOST_LABELS
from gibcore.runs.results import Run
from gibcore.ui.common import charts, label_charts, shell, widgets
from gibcore.ui.edges import edge_view, subgraph_view

GROUPINGS = {
    "overlap": ("label overlap", "Jaccard index of the two ends' labels"),
    "degree": ("degree", "Neighbours of the source"),
}
VALUES = {"lift": ("Probability", "Probability over uniform"), "variance": ("Variance", "Variance")}
QUARTILES = "Medians, with bars over the middle half"


def show(run: Run) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        layer = widgets.layer_switch(run.edge_values.layers)
        shell.link("subgraphs", "Browse sampled subgraphs", run=run.id, layer=layer)
    subgraph_view.preview(run, layer)
    grid, bins = st.grid(2, min_column_width=380, gap="medium"), run.edge_bins()
    for value, (name, axis) in VALUES.items():
        for by, (against, about) in GROUPINGS.items():
            rows = bins[(bins["layer"] == layer) & (bins["by"] == by) & (bins["value"] == value)].dropna()
            if len(rows):
                with grid.container(gap=None):
                    charts.heading(f"{name} against {against}", f"{QUARTILES} of the edges into test nodes.")
                    figure = charts.lines(
                        _quartiles(rows, "bin"),
                        about,
                        axis,
                        270,
                        xaxis={"type": "category"},
                        yaxis={"rangemode": "tozero"},
                    )
                    if value == "lift":
                        charts.rule(figure, y=1)
                    charts.show(figure, f"{value}_by_{by}")
    with grid.container(gap=None):
        charts.heading(
            "Selectivity by layer",
            f"0: a node selects all alike. 1: just one. {QUARTILES} of the nodes.",
        )
        layout = {"xaxis": {"type": "category"}, "yaxis": {"rangemode": "tozero"}}
        charts.show(
            charts.lines(_quartiles(run.selectivity(), "layer"), "Layer", "Selectivity", 300, **layout),
            "selectivity",
        )
    if run.has("dictionary") and run.graph.num_labels > 1:
        with st.container(gap=None, width=950):  # half a page has no room for the names
            graph = run.graph
            held = run.array("key_labels") if run.has("key_labels") else np.arange(graph.num_labels)
            some = f" The {MOST_LABELS} commonest." * (len(held) > MOST_LABELS)
            charts.heading("The label dictionary", f"Labels that occur together in training lie close.{some}")
            common = smallest(-graph.labels[:, held].sum(axis=0), MOST_LABELS)
            unit, names = (
                unit_rows(run.array("dictionary")[common]),
                [graph.label_titles[c] for c in held[common]],
            )
            charts.show(label_charts.similarities(unit, names), "label_dictionary")
    _extremes(run, layer)


def _quartiles(rows: pd.DataFrame, x: str) -> dict[str, charts.Series]:
    return {
        "": (rows[x].tolist(), rows["median"], rows["median"] - rows["low"], rows["high"] - rows["median"])
    }


def _extremes(run: Run, layer: int) -> None:
    table = run.edge_extremes()
    for container, trusted in zip(st.columns(2, gap="medium"), (True, False), strict=True):
        rows = table[(table["layer"] == layer) & (table["trusted"] == trusted)]
        with container:
            title, side = ("Most", "above") if trusted else ("Least", "below")
            charts.heading(
                f"{title} favoured edges",
                f"Furthest {side} uniform, into nodes with {FEWEST_NEIGHBOURS} neighbours or more.",
            )
            shown = edge_view.titled(run.graph, rows).assign(lift=rows["probability"] / rows["uniform"])
            columns = {
                k: v for k, v in edge_view.edge_columns(run).items() if k not in ("uniform", "variance")
            }
            if (row := widgets.table(shown, columns, f"extremes_{trusted}", "Open", most=8)) is not None:
                source, target = rows[["source", "target"]].iloc[row]
                edge_view.move(run.graph, target)
                edge_view.select(run.graph, source, target)
                st.rerun()
