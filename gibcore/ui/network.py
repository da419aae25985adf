"""The node-link view, as an ECharts option. Its links follow the rows of the edge table that it is given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gibcore.ui.charts import BLUE, GREY, ORANGE
from gibcore.ui.text import clipped, in_label, in_tooltip

HEIGHT = 520
RADIUS = 200  # about its size on screen: ECharts snaps upright lines to whole units
RAMP = np.array([(33, 102, 172), (146, 160, 178), (230, 140, 0)])  # blue to orange; shows on light and dark
NAMED = 32  # with more nodes, only the first ring is named
_FORMS = {"contribution": "{:+.3f}", "probability": "{:.3g}", "variance": "{:.3g}"}
_BOXED = {"color": "#222", "backgroundColor": "#f2f3f5e0", "padding": [1, 3], "borderRadius": 3}
_TEXT = {"fill": GREY, "fontSize": 12, "verticalAlign": "middle"}


def option(
    nodes: pd.DataFrame,
    edges: pd.DataFrame,
    kinds: dict[str, str],
    measure: str,
    largest: float,
    variances: tuple[float, float] | None,
) -> dict[str, Any]:
    """`nodes` has x, y, hop, name, labels, a note, visible and a `kind`, whose colour is in `kinds`.

    An edge's width is its `measure` against the `largest`. Colour is the sign of a contribution, or with
    probabilities the variance.
    """
    row_of = {node: row for row, node in enumerate(nodes.index)}
    shown = set(edges["source"]) | set(edges["target"]) | {nodes.index[0]}
    crowded = len(nodes) > NAMED or nodes["hop"].max() > 1
    widest, margin = (6.0, 70) if crowded else (9.0, 135)
    rings = max(int(nodes["hop"].max()), 1)
    data = [
        _node(row, kinds, row.Index in shown, crowded, len(nodes) <= NAMED, rings)
        for row in nodes.itertuples()
    ]
    # Unseen corners fix the frame, so that hiding edges or a lopsided sample cannot move or stretch it.
    data += [
        {"x": side * RADIUS, "y": side * RADIUS, "symbolSize": 0, "label": {"show": False}}
        for side in (-1, 1)
    ]
    pairs = set(zip(edges["source"], edges["target"], strict=True))
    links = []
    for edge in edges.itertuples():
        source, target = nodes["name"][edge.source], nodes["name"][edge.target]
        value = getattr(edge, measure)
        width = _width(abs(value) / largest, widest) if pd.notna(value) and largest else 1.5
        colour = GREY
        if pd.notna(value) and measure == "contribution":
            colour = BLUE if value > 0 else ORANGE
        elif pd.notna(value) and variances:
            colour = _colour(np.interp(edge.variance, variances, (0, 1)))
        values = [
            f"{name} {form.format(v)}"
            for name, form in _FORMS.items()
            if pd.notna(v := getattr(edge, name, None))
        ]
        context = pd.isna(value) and pd.notna(largest)
        links.append(
            {
                "source": row_of[edge.source],
                "target": row_of[edge.target],
                "symbolSize": 0 if context else 5 + 1.5 * width,
                "lineStyle": {
                    "width": width,
                    "color": colour,
                    "type": "dashed" if edge.random else "dotted" if context else "solid",
                    "curveness": 0.12 * ((edge.target, edge.source) in pairs),
                },
                "tooltip": {
                    "formatter": f"{in_tooltip(source)} → {in_tooltip(target)}<br>{', '.join(values)}"
                },
            }
        )
    series = {
        "type": "graph",
        "layout": "none",
        "roam": "move",
        "preserveAspect": True,
        "top": 30 if crowded else 44,
        "bottom": 98 if crowded else 112,
        "left": margin,
        "right": margin,
        "selectedMode": "single",
        "edgeSymbol": ["none", "arrow"],
        "lineStyle": {"opacity": 0.9},
        "emphasis": {"label": {"show": True}},
        "data": data,
        "links": links,
    }
    used = {kind: colour for kind, colour in kinds.items() if kind in set(nodes["kind"])}
    legend = [_node_legend(used, edges["random"].any()), _edge_legend(measure, largest, widest, variances)]
    return {"animation": False, "tooltip": {"confine": True}, "series": [series], "graphic": legend}


def _node(
    row: Any, kinds: dict[str, str], shown: bool, crowded: bool, named: bool, rings: int
) -> dict[str, Any]:
    seen = "The model saw these labels." if row.visible else "The model did not see its labels."
    side = (
        "right"
        if row.x > 0.2 * row.hop
        else "left"
        if row.x < -0.2 * row.hop
        else "top"
        if row.y < 0
        else "bottom"
    )
    noted = row.note and row.hop and not crowded
    text = clipped(row.name, 20) + (f"\n{clipped(row.note, 21)}" if noted else "")
    return {
        "x": row.x * RADIUS / rings,
        "y": row.y * RADIUS / rings,
        "symbol": "circle" if row.visible else "diamond",
        "symbolSize": shown * (34 if row.hop == 0 else 10 if crowded and row.hop > 1 else 20),
        "itemStyle": {"color": kinds[row.kind]},
        "label": {
            "show": bool(shown and (row.hop <= 1 or named)),
            "position": side,
            "fontSize": 12 if crowded else 13,
            "lineHeight": 14,
            "formatter": in_label(text),
            **(_BOXED if crowded or row.hop == 0 else {}),
            **({"fontWeight": "bold"} if row.hop == 0 else {}),
        },
        "tooltip": {
            "formatter": f"<b>{in_tooltip(row.name)}</b><br>{in_tooltip(clipped(row.labels, 200))}<br>{seen}"
        },
    }


def _width(share: float, widest: float) -> float:
    return float(max(0.7, widest * share**0.5))


def _colour(share: float) -> str:
    return "rgb({:.0f},{:.0f},{:.0f})".format(*(np.interp(share, (0, 0.5, 1), column) for column in RAMP.T))


def _line(bottom: int, items: Sequence[tuple[dict[str, Any] | None, int, str]]) -> dict[str, Any]:
    """A row of the legend: for each item a shape, the room that it takes, and the words after it."""
    children, x = [], 0
    for shape, room, words in items:
        children += [shape | {"x": x}] if shape else []
        children.append({"type": "text", "x": x + room, "style": {"text": words, **_TEXT}})
        x += room + 6 * len(words) + 16
    return {"type": "group", "left": 4, "bottom": bottom, "silent": True, "children": children}


def _node_legend(kinds: dict[str, str], dashed: bool) -> dict[str, Any]:
    def mark(colour: str, round_: bool = True) -> dict[str, Any]:
        if round_:
            return {"type": "circle", "shape": {"cx": 6, "r": 6}, "style": {"fill": colour}}
        return {
            "type": "polygon",
            "shape": {"points": [[0, 0], [7, 7], [14, 0], [7, -7]]},
            "style": {"fill": colour},
        }

    colours = _line(48, [(mark(colour), 17, clipped(kind, 36)) for kind, colour in kinds.items()])
    shapes = [(mark(GREY), 17, "The model saw its labels"), (mark(GREY, False), 19, "It did not")]
    dash = {
        "type": "line",
        "shape": {"x2": 24},
        "style": {"stroke": GREY, "lineWidth": 3, "lineDash": [6, 3]},
    }
    second = _line(0, shapes + [(dash, 30, "Edge added at random")] * int(dashed))
    colours["children"] += [child | {"y": 22} for child in second["children"]]
    return colours | {"bottom": 26}


def _edge_legend(
    measure: str, largest: float, widest: float, variances: tuple[float, float] | None
) -> dict[str, Any]:
    def bar(length: int, width: float, fill: Any) -> dict[str, Any]:
        return {
            "type": "rect",
            "shape": {"y": -width / 2, "width": length, "height": width},
            "style": {"fill": fill},
        }

    items: list[tuple[dict[str, Any] | None, int, str]] = []
    if pd.notna(largest):
        items.append((None, 0, "Adds to the logit" if measure == "contribution" else "Probability"))
        items += [
            (bar(22, _width(share, widest), GREY), 27, f"{share * largest:.2g}") for share in (1, 0.25, 0.04)
        ]
    if measure == "contribution":
        items += [(bar(22, 5, BLUE), 27, "Raises it"), (bar(22, 5, ORANGE), 27, "Lowers it")]
    elif variances:
        stops = [{"offset": share, "color": _colour(share)} for share in (0, 0.5, 1)]
        ramp = {"type": "linear", "x": 0, "y": 0, "x2": 1, "y2": 0, "colorStops": stops}
        items += [(None, 16, f"Variance {variances[0]:.3g}"), (bar(90, 9, ramp), 96, f"{variances[1]:.3g}")]
    return _line(4, items)
