"""The app's Plotly style, and the kinds of chart that several pages draw. Text given here may be a user's."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from gibcore.figures.text import told_apart
from gibcore.ui.common.text import in_chart

# The first seven follow Okabe and Ito's, which stay apart under the common kinds of colour blindness.
PALETTE = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#c9bc1f",
    "#aa3377",
    "#7b6fd0",
    "#8c6d31",
)
BLUE, ORANGE, GREY = PALETTE[0], PALETTE[1], "#8b909a"
DOTTED = {"color": GREY, "dash": "dot", "width": 1.5}
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "triangle-down", "star")
Figure = go.Figure
Series = tuple[Any, ...]  # x and y, then optionally how far each bar reaches below and above y


def look(index: int) -> dict[str, str]:
    """A marker's colour and shape. When the colours run out, the shape changes."""
    return {"color": PALETTE[index % len(PALETTE)], "symbol": SYMBOLS[index // len(PALETTE) % len(SYMBOLS)]}


def figure(traces: Sequence[dict[str, Any]], x: str, y: str, height: int = 300, **layout: Any) -> go.Figure:
    axes = {
        name: {"title": {"text": in_chart(title)}, "automargin": True, **layout.pop(name, {})}
        for name, title in (("xaxis", x), ("yaxis", y))
    }
    usual = {
        "height": height,
        "margin": {"l": 0, "r": 10, "t": 24, "b": 0},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "showlegend": sum(bool(trace.get("name")) for trace in traces) > 1,
    }
    return go.Figure(list(traces), usual | axes | layout)


def show(chart: go.Figure, name: str, **more: Any) -> None:
    """Draw a chart. Its camera button saves it as `name`.png."""
    config = {"displaylogo": False, "toImageButtonOptions": {"filename": name, "scale": 3}}
    st.plotly_chart(chart, key=name, config=config, **more)


def heading(title: str, about: str) -> None:
    st.markdown(f"**{title}**  \n:gray[:small[{about}]]")


def rule(chart: go.Figure, **at: float) -> None:
    """A dotted line right across the chart, at `x` or at `y`."""
    ((axis, value),) = at.items()
    other = "y" if axis == "x" else "x"
    ends = {f"{axis}0": value, f"{axis}1": value, f"{other}0": 0, f"{other}1": 1, f"{other}ref": "paper"}
    chart.add_shape(type="line", line=DOTTED, **ends)


def named_axis(names: Iterable[object], down: bool = False, most: int = 42) -> dict[str, Any]:
    """An axis with a name at 0, 1, 2, …, so that names which look like numbers or dates stay as they are."""
    text = [in_chart(name) for name in told_apart(map(str, names), most)]
    ends = [-0.6, len(text) - 0.4]
    return {
        "tickvals": list(range(len(text))),
        "ticktext": text,
        "range": ends[::-1] if down else ends,
        "zeroline": False,
    }


def lines(series: Mapping[str, Series], x: str, y: str, height: int = 300, **layout: Any) -> go.Figure:
    traces = []
    for index, (name, (xs, ys, *reach)) in enumerate(series.items()):
        trace = {"type": "scatter", "x": xs, "y": ys, "name": in_chart(name), "marker": look(index)}
        if reach:
            trace["error_y"] = {"arrayminus": reach[0], "array": reach[-1], "thickness": 1.2, "width": 3}
        traces.append(trace | {"mode": "lines+markers" if len(xs) <= 20 else "lines"})
    if x == "Epoch" and all(len(trace["x"]) < 7 for trace in traces):
        layout["xaxis"] = {"dtick": 1}  # no half epochs
    return figure(traces, x, y, height, **layout)


def columns(series: Mapping[str, Series], x: str, y: str, height: int = 300, **layout: Any) -> go.Figure:
    traces = [
        {"type": "bar", "x": xs, "y": ys, "name": in_chart(name), "marker": {"color": look(index)["color"]}}
        for index, (name, (xs, ys)) in enumerate(series.items())
    ]
    return figure(traces, x, y, height, **layout)


def rows(names: Sequence[object], traces: Sequence[dict[str, Any]], x: str, most: int = 42) -> go.Figure:
    """A row for each name. Each trace gives `x`, and is a horizontal bar unless it says otherwise."""
    shared = {
        "type": "bar",
        "orientation": "h",
        "y": list(range(len(names))),
        "marker": {"color": BLUE},
        "hovertext": [in_chart(name) for name in names],
        "hovertemplate": "%{hovertext}: %{x:.3~f}<extra></extra>",
    }
    height = 100 + 23 * len(names)
    return figure([shared | t for t in traces], x, "", height, yaxis=named_axis(names, True, most))


def heatmap(matrix: np.ndarray, names: Sequence[str], value: str, **scale: Any) -> go.Figure:
    text = [in_chart(name) for name in names]
    trace = {
        "type": "heatmap",
        "z": matrix,
        "hovertext": [[f"{row} and {column}" for column in text] for row in text],
        "hovertemplate": "%{hovertext}: %{z:.2f}<extra></extra>",
        "hoverongaps": False,
        "colorscale": "Cividis",
        "colorbar": {"title": {"text": value, "side": "right"}, "thickness": 12},
        **scale,
    }
    axes = {
        "xaxis": named_axis(names, most=24) | {"tickangle": -90 if len(names) > 12 else -40},
        "yaxis": named_axis(names, True, 24) | {"showgrid": False},
    }
    return figure([trace], "", "", 240 + 16 * max(len(names), 8), **axes)
