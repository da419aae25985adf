"""Charts with a mark for each label: a row each for a few, and an overview of many."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from gibcore.figures.text import told_apart
from gibcore.ui.common import charts, states
from gibcore.ui.common.text import in_chart, plain

MOST_ROWS = 20
LONGEST_NAME = 64
VERDICTS = {
    "win": {"color": charts.BLUE, "symbol": "triangle-up", "size": 10},
    "tie": {"color": charts.GREY, "size": 7},
    "loss": {"color": charts.ORANGE, "symbol": "triangle-down", "size": 10},
}
DOTS = {"type": "scatter", "mode": "markers"}


def search(table: pd.DataFrame, state: states.Search) -> pd.DataFrame:
    """With many labels, a search box. Returns the rows whose label or description has its words."""
    if len(table) <= MOST_ROWS:
        return table
    st.text_input(
        "Find labels", placeholder=f"Find among {len(table):,} labels", icon=":material/search:",
        label_visibility="collapsed", width=320, **state.bind("find"),
    )  # fmt: skip
    found = table[(table["label"] + " " + table.get("description", "")).map(state.matches)]
    if found.empty:
        st.caption(plain(f"No label has “{state.find}”."))
    return found


def overview(
    labels: pd.Series, x: pd.Series, y: pd.Series, titles: tuple[str, str], verdict: pd.Series | None = None
) -> charts.Figure:
    """A point for each label, and the diagonal on which the two scores are equal."""
    groups: list[tuple[str, Any, dict[str, Any]]] = [("", labels.notna(), {"color": charts.BLUE, "size": 7})]
    if verdict is not None:
        names = {"win": "Clear win", "tie": "Tie", "loss": "Clear loss"}
        groups = [(names[kind], verdict == kind, VERDICTS[kind]) for kind in ("tie", "win", "loss")]
    traces = [
        DOTS
        | {"x": x[rows], "y": y[rows], "name": name, "marker": marker}
        | {"hovertext": labels[rows].map(in_chart)}
        | {"hovertemplate": "%{hovertext}<br>%{y:.3f} against %{x:.3f}<extra></extra>"}
        for name, rows, marker in groups
        if rows.any()
    ]
    figure = charts.figure(traces, *titles, 330, showlegend=verdict is not None)
    low, high = max(x.min(), y.min()), min(x.max(), y.max())
    low, high = min(low, high, x.min()), max(low, high)
    figure.add_shape(type="line", x0=low, y0=low, x1=high, y1=high, line=charts.DOTTED)
    return figure


def similarities(unit_vectors: np.ndarray, names: Sequence[str]) -> charts.Figure:
    """The cosine of each two labels, with alike ones side by side.

    Rows are named and numbered. Columns have only the numbers, since long names can't be read sideways.
    """
    from scipy.cluster.hierarchy import leaves_list, linkage

    order = leaves_list(linkage(unit_vectors, "average", optimal_ordering=True))
    ordered, names = unit_vectors[order], [names[label] for label in order]
    cosine = np.where(np.eye(len(order)), np.nan, ordered @ ordered.T)
    figure = charts.heatmap(cosine, names, "Cosine similarity", colorscale="RdBu", zmid=0)
    numbers = [str(number) for number in range(1, len(order) + 1)]
    rows = zip(told_apart(names, LONGEST_NAME), numbers, strict=True)
    figure.update_yaxes(ticktext=[f"{in_chart(name)}  <b>{number}</b>" for name, number in rows])
    figure.update_xaxes(ticktext=numbers, tickangle=0, tickfont_size=10)
    return figure.update_layout(height=100 + 17 * max(len(order), 12))
