"""The node-link view, as an ECharts option. Its links follow the rows of the edge table that it is given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gibcore.ui.common.charts import BLUE, GREY, ORANGE
from gibcore.ui.common.text import clipped, in_label, in_tooltip, told_apart

RADIUS = 200  # about its size on screen: ECharts snaps upright lines to whole units
RAMP = np.array([(33, 102, 172), (146, 160, 178), (230, 140, 0)])  # blue to orange; shows on light and dark
LEVEL_NAMES = 14  # with more neighbours, or further rings, names run outwards like spokes
NAME_ROOM = 11  # along a ring, at `RADIUS`
CLEARANCE = 50  # how far from the centre an edge between two other nodes passes, at `RADIUS`
BOW = 0.12  # the curveness that parts an edge from its reverse
LEGEND, LETTER = 46, 6  # pixels
_FORMS = {"contribution": "{:+.3f}", "probability": "{:.3g}", "variance": "{:.3g}"}
_BOXED = {"color": "#222", "backgroundColor": "#f2f3f5", "padding": [1, 3], "borderRadius": 3}
_TEXT = {"fill": "currentColor", "fontSize": 12, "verticalAlign": "middle"}


def height(nodes: pd.DataFrame) -> int:
    return 680 if _crowded(nodes) else 480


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
    crowded, rings = _crowded(nodes), max(int(nodes["hop"].max()), 1)
    names = told_apart(nodes["name"], 14 if crowded else 20)
    margin = 22 + min(7 * max(map(len, names if crowded else [*names, *nodes["note"]])), 130)
    widest = 6.0 if crowded else 9.0
    # Rings lie far enough apart for the names that run from one towards the next.
    gap = min(max(LETTER * max(map(len, names)) + 18, 76), RADIUS / rings)
    inner = told_apart(nodes["name"], int((gap - 18) / LETTER))
    nodes = nodes.assign(
        angle=np.arctan2(nodes["x"], -nodes["y"]),
        reach=(RADIUS - gap * (rings - nodes["hop"])) * (nodes["hop"] > 0),
        text=np.where(nodes["hop"].between(1, rings - 1), inner, names),
    )
    nodes = nodes.assign(drawn=nodes.index.isin(shown)).assign(named=_named)
    data = [_node(row, kinds[row.kind], crowded) for row in nodes.itertuples()]
    # Unseen corners fix the frame, so that hiding edges or a lopsided sample cannot move or stretch it.
    data += [
        {"x": side * RADIUS, "y": side * RADIUS, "symbolSize": 0, "label": {"show": False}}
        for side in (-1, 1)
    ]
    pairs = set(zip(edges["source"], edges["target"], strict=True))
    points = {node: np.array([data[row]["x"], data[row]["y"]]) for node, row in row_of.items()}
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
        context = bool(pd.isna(value) and pd.notna(largest))
        ends = f"{in_tooltip(source)} → {in_tooltip(target)}" + f", in layer {edge.layer}" * bool(values)
        figures = ", ".join(values) or "It carries nothing here." * context
        reversed_too = (edge.target, edge.source) in pairs
        links.append(
            {
                "source": row_of[edge.source],
                "target": row_of[edge.target],
                "symbol": ["none", "none" if context else "arrow"],
                "symbolSize": 5 + 1.5 * width,
                "lineStyle": {
                    "width": width,
                    "color": colour,
                    "opacity": 0.9 if edge.hop == 1 else 0.55,
                    "type": "dashed" if edge.random else "dotted" if context else "solid",
                    "curveness": _curveness(points[edge.source], points[edge.target], reversed_too),
                },
                "tooltip": {"formatter": f"{ends}<br>{figures}"},
            }
        )
    series = {
        "type": "graph",
        "layout": "none",
        "roam": "move",
        "preserveAspect": True,
        "top": margin if crowded else 44,
        "bottom": LEGEND + (margin if crowded else 44),
        "left": margin,
        "right": margin,
        "selectedMode": "single",
        "edgeSymbol": ["none", "arrow"],
        "emphasis": {"label": {"show": True}},
        "data": data,
        "links": links,
    }
    used = {kind: colour for kind, colour in kinds.items() if kind in set(nodes["kind"])}
    legend = [
        _node_legend(used, edges["random"].any()),
        _edge_legend(measure, largest, widest, variances),
    ]
    return {"animation": False, "tooltip": {"confine": True}, "series": [series], "graphic": legend}


def _curveness(start: np.ndarray, end: np.ndarray, reversed_too: bool) -> float:
    """Bend an edge around the centre, where it would lie on the arrows that lead there.

    ECharts moves the middle of an edge to its left, by half of its curveness times its length.
    """
    along = end - start
    length = np.hypot(*along)
    left_of_centre = (start[0] * along[1] - start[1] * along[0]) / length
    passes_centre = start @ along < 0 < end @ along
    if not passes_centre or abs(left_of_centre) >= CLEARANCE:
        return BOW * (reversed_too or not start.any())
    if left_of_centre >= 0:
        return float(2 * (CLEARANCE - left_of_centre) / length + BOW * reversed_too)
    return float(-2 * (CLEARANCE + left_of_centre) / length)


def _crowded(nodes: pd.DataFrame) -> bool:
    return bool(len(nodes) > LEVEL_NAMES + 1 or nodes["hop"].max() > 1)


def _named(nodes: pd.DataFrame) -> pd.Series:
    """Whether each name has room on its ring. The others show under the pointer."""
    named = pd.Series(False, nodes.index)
    for _, ring in nodes[nodes["drawn"]].sort_values("angle", kind="stable").groupby("hop"):
        taken: list[float] = []
        for node, along in (ring["angle"] * ring["reach"]).items():
            around = 2 * np.pi * ring["reach"].iloc[0]
            if not taken or min(along - taken[-1], taken[0] + around - along) >= NAME_ROOM:
                taken.append(along)
                named[node] = True
    return named


def _node(row: Any, colour: str, crowded: bool) -> dict[str, Any]:
    size = 34 if row.hop == 0 else 20 if not crowded else 13 if row.hop == 1 else 9
    right, up = np.sin(row.angle), np.cos(row.angle)
    label: dict[str, Any] = {"show": row.named, "formatter": in_label(row.text), "fontSize": 13}
    if row.hop == 0:
        label |= _BOXED | {"position": "bottom", "fontWeight": "bold", "fontSize": 14}
    elif crowded:
        side = 1 if right >= 0 else -1  # names on the left are turned, so that none is upside down
        label |= {
            "position": ["50%", "50%"],
            "rotate": float(np.degrees(np.arctan2(side * up, side * right))),
            "offset": [side * (size / 2 + 4), 0],
            "align": "left" if side > 0 else "right",
            "verticalAlign": "middle",
            "fontSize": 12 if row.hop == 1 else 11,
        }
    else:
        upright = "top" if up > 0 else "bottom"
        label |= {"position": "right" if right > 0.1 else "left" if right < -0.1 else upright}
        if row.note:
            label |= {"formatter": in_label(f"{row.text}\n{clipped(row.note, 19)}"), "lineHeight": 14}
    seen = "The model saw these labels." if row.visible else "The model did not see its labels."
    return {
        "x": row.reach * right,
        "y": -row.reach * up,
        "symbol": "circle" if row.visible else "diamond",
        "symbolSize": row.drawn * size,
        "itemStyle": {"color": colour},
        "label": label,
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
    children, x = [], 0.0
    for shape, room, words in items:
        children += [shape | {"x": x}] if shape else []
        children.append({"type": "text", "x": x + room, "style": {"text": words, **_TEXT}})
        x += room + 5.6 * len(words) + 16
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

    colours = [(mark(colour), 17, kind) for kind, colour in kinds.items()]
    shapes = [(mark(GREY), 17, "Labels seen"), (mark(GREY, False), 19, "Not seen")]
    dash = {
        "type": "line",
        "shape": {"x2": 24},
        "style": {"stroke": GREY, "lineWidth": 3, "lineDash": [6, 3]},
    }
    return _line(26, colours + shapes + [(dash, 30, "Random")] * int(dashed))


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
