"""Draws nodes, edges and a legend as SVG. Lengths are in pixels, and y runs down.

The app shows this same drawing. It finds the parts by their classes, to theme them and to take clicks.
"""

import textwrap
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from gibcore.figures.text import text_width, xml_safe

FONT, MARGIN = 13, 16
LEGEND_FONT, LEGEND_ROW = 12, 22
INK, FAINT, PAPER = "#1c2026", "#555b66", "#ffffff"
BLUE, ORANGE, GREY = "#0072b2", "#e69f00", "#8b909a"
DASHES = {"solid": "none", "dashed": "8 5", "dotted": "2 3"}


@dataclass(frozen=True)
class Name:
    """The text beside a node."""

    text: str
    note: str = ""  # a second line
    angle: float = np.pi  # its direction from the node, clockwise from straight up
    spoke: bool = False  # whether it runs along that direction, and not level
    font_size: int = FONT
    bold: bool = False
    hidden: bool = False  # for want of room; the app shows it under the pointer


@dataclass(frozen=True)
class Node:
    x: float
    y: float
    shape: str  # circle, square or diamond
    radius: float
    colour: str
    name: Name
    tooltip: str
    badge: str = ""  # a few characters inside the shape


@dataclass(frozen=True)
class Edge:
    source: int
    target: int
    width: float
    colour: str
    opacity: float
    bend: float  # its middle moves to the left by half of this times its length
    tooltip: str
    arrow: bool = False
    dash: str = "solid"
    half: bool = False  # whether it begins halfway, which leaves the other half to its reverse


@dataclass(frozen=True)
class Key:
    """An entry of the legend: a node's shape, a "line" or nothing, and then words."""

    words: str
    shape: str = ""
    colour: str = GREY
    width: float = 3
    dash: str = "solid"


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    nodes: dict[int, Node]  # by node number
    edges: list[Edge]  # later ones lie on top
    legend: list[list[Key]]  # rows


def render(title: str, about: str, drawing: Drawing) -> str:
    width = drawing.width
    root = Element("svg", xmlns="http://www.w3.org/2000/svg")
    paper = _add(root, "rect", width=width, fill=PAPER, class_="paper")
    top = _heading(_add(root, "g", class_="heading"), title, about, width)

    # An inner picture, which the app zooms while the heading and the legend stay.
    plot = _add(root, "svg", y=top, width=width, height=drawing.height, class_="plot")
    edges = _add(plot, "g", class_="edges")
    for edge in drawing.edges:
        _edge(edges, edge, drawing.nodes[edge.source], drawing.nodes[edge.target])
    for number, node in drawing.nodes.items():
        group = _add(plot, "g", class_="node", data_node=number)
        _add(group, "title", node.tooltip)
        _shape(group, node.shape, node.x, node.y, node.radius, node.colour)
        if node.badge:
            _add(
                group,
                "text",
                node.badge,
                x=node.x,
                y=node.y + 4,
                fill=INK,
                font_size=11,
                text_anchor="middle",
            )
        _name(group, node)

    height = round(_legend(root, drawing.legend, top + drawing.height, width))
    _set(paper, height=height)
    _set(root, width=width, height=height, viewBox=f"0 0 {width} {height}", aria_label=title)
    _set(root, font_family="Helvetica, Arial, sans-serif", font_size=FONT)
    return tostring(root, encoding="unicode")


def _heading(parent: Element, title: str, about: str, width: float) -> int:
    """Returns its height."""
    y = MARGIN - 6
    for text, size, style in ((title, 18, {"font_weight": "bold"}), (about, FONT, {"fill": FAINT})):
        letter = text_width(text, size) / len(text) if text else 1
        for line in textwrap.wrap(text, int((width - 2 * MARGIN) / letter)):
            y += size + 5
            _text(parent, line, MARGIN, y, font_size=size, **style)
    return y + 10


def _edge(parent: Element, edge: Edge, source: Node, target: Node) -> None:
    group = _add(parent, "g", class_="edge", data_source=edge.source, data_target=edge.target)
    _set(group, opacity=edge.opacity)
    _add(group, "title", edge.tooltip)
    start, end = np.array([source.x, source.y]), np.array([target.x, target.y])
    if edge.half:
        start = (start + end) / 2
    control = (start + end) / 2 + edge.bend * _left_of(end - start)
    if edge.arrow:
        along = (end - control) / np.hypot(*(end - control))
        length = min(6, target.radius) + 1.3 * edge.width
        tip = end - along * (target.radius + 1)
        base, side = tip - along * length, _left_of(along) * 0.45 * length
        _add(group, "polygon", points=_points(tip, base + side, base - side), fill=edge.colour)
        end = base + along / 2
    path = _add(group, "path", d=f"M{_points(start)}Q{_points(control, end)}", fill="none")
    _set(path, stroke=edge.colour, stroke_width=edge.width, stroke_dasharray=DASHES[edge.dash])


def _shape(parent: Element, shape: str, x: float, y: float, radius: float, colour: str) -> None:
    if shape == "circle":
        marker = _add(parent, "circle", cx=x, cy=y, r=radius)
    elif shape == "square":
        half = 0.8 * radius
        marker = _add(parent, "rect", x=x - half, y=y - half, width=2 * half, height=2 * half, rx=half / 3)
    else:
        corners = np.array([x, y]) + 1.1 * radius * np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])
        marker = _add(parent, "polygon", points=_points(*corners))
    _set(marker, fill=colour, class_="marker")


def _name(parent: Element, node: Node) -> None:
    name, gap = node.name, node.radius + 4
    lines = [name.text, name.note] if name.note else [name.text]
    right, up = np.sin(name.angle), np.cos(name.angle)
    group = _add(parent, "g", class_="name", font_size=name.font_size)
    _set(group, font_weight="bold" if name.bold else "normal", display="none" if name.hidden else "inline")
    if name.spoke or abs(right) > 0.1:
        side = 1 if right >= 0 else -1  # spokes on the left are turned, so that none is upside down
        x, middle = node.x + side * gap, node.y
        _set(group, text_anchor="start" if side > 0 else "end")
        if name.spoke:
            _set(
                group, transform=f"rotate({np.degrees(name.angle) - side * 90:.1f} {node.x:.1f} {node.y:.1f})"
            )
    else:
        x, middle = node.x, node.y - np.sign(up) * (gap - 2 + len(lines) * name.font_size / 2)
        _set(group, text_anchor="middle")
    for row, line in enumerate(lines):
        y = middle + (name.font_size + 1) * (row - len(lines) / 2 + 0.82)
        # A copy beneath the name keeps edges off it. Not every drawing program knows paint-order.
        halo = _text(group, line, x, y, class_="halo", fill=PAPER, aria_hidden="true")
        _set(halo, stroke=PAPER, stroke_width=6 if name.bold else 3, stroke_linejoin="round")
        _text(group, line, x, y, **{"font_size": name.font_size - 2, "opacity": 0.8} if row else {})


def _legend(parent: Element, rows: list[list[Key]], top: float, width: float) -> float:
    """Returns where it ends. A row that is too long goes on in the next line."""
    group = _add(parent, "g", class_="legend", font_size=LEGEND_FONT)
    y = top - 8
    for row in filter(None, rows):
        x, y = float(MARGIN), y + LEGEND_ROW
        for key in row:
            indent = {"": 0, "line": 27}.get(key.shape, 18)
            length = indent + 0.82 * text_width(key.words, LEGEND_FONT)
            if x + length > width:
                x, y = MARGIN, y + LEGEND_ROW
            if key.shape == "line":
                line = _add(group, "path", d=f"M{x:.1f} {y}h22", stroke=key.colour)
                _set(line, stroke_width=key.width, stroke_dasharray=DASHES[key.dash])
            elif key.shape:
                _shape(group, key.shape, x + 6.5, y, 6.5, key.colour)
            _text(group, key.words, x + indent, y + 4)
            x += length + 14
    return y + MARGIN


def _left_of(vector: np.ndarray) -> np.ndarray:
    return np.array([vector[1], -vector[0]])


def _points(*points: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _text(parent: Element, text: str, x: float, y: float, **more: Any) -> Element:
    return _add(parent, "text", text, x=x, y=y, **{"fill": INK, "class_": "ink"} | more)


def _add(parent: Element, tag: str, text: str = "", **attributes: Any) -> Element:
    element = SubElement(parent, tag)
    element.text = xml_safe(text)
    _set(element, **attributes)
    return element


def _set(element: Element, **attributes: Any) -> None:
    for name, value in attributes.items():
        text = f"{round(value, 2):g}" if isinstance(value, float) else xml_safe(str(value))
        element.set(name.rstrip("_").replace("_", "-"), text)
