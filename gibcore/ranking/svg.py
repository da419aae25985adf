"""A diagram as SVG. The app shows this same drawing, and the browser turns it into the PNG."""

import textwrap
import unicodedata
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

if TYPE_CHECKING:
    from gibcore.ranking.diagram import Diagram

WIDTH, MARGIN = 860, 16
INNER = WIDTH - 2 * MARGIN
FONT, RADIUS, WIDEST = 13, 10, 5.0
INK, FAINT, PAPER, LINK = "#1c2026", "#555b66", "#ffffff", "#8b909a"
MEMBER, CANDIDATE, LOWERS = "#0072b2", "#f0a91e", "#cc79a7"  # apart under colour blindness
ROLES = {"member": "Known member", "accepted": "Accepted", "candidate": "Candidate and rank"}


def text_width(text: str, size: float = FONT) -> float:
    """An upper estimate for the usual sans-serif fonts."""

    def em(letter: str) -> float:
        if letter in "MWmw@%…&+=<>" or unicodedata.east_asian_width(letter) in "WF":
            return 1.0
        return 0.38 if letter in " ijlftI.,:;'!|()-" else 0.75 if letter.isupper() else 0.63

    return size * sum(map(em, text))


def box(caption: str) -> tuple[float, float]:
    """The room for a node with its name below it."""
    return max(text_width(caption), 2 * RADIUS) + 6, 2 * RADIUS + FONT + 9


def draw(diagram: "Diagram") -> str:
    titles, abouts = _wrapped(diagram.title, 19), _wrapped(diagram.about, 0.9 * FONT)
    top = MARGIN + 23 * len(titles) + 17 * len(abouts) + 14
    height = top + diagram.height + 52
    root = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {height:.0f}")
    _set(root, width=WIDTH, height=height, font_family="Helvetica, Arial, sans-serif", font_size=FONT)
    _add(root, "title", diagram.title)
    _add(root, "rect", width=WIDTH, height=height, fill=PAPER, class_="paper")
    for line, text in enumerate(titles):
        _text(root, text, MARGIN, MARGIN + 16 + 23 * line, font_size=18, font_weight="bold")
    for line, text in enumerate(abouts):
        _text(root, text, MARGIN, MARGIN + 23 * len(titles) + 14 + 17 * line, fill=FAINT)

    nodes = diagram.nodes.assign(x=diagram.nodes["x"] + MARGIN, y=diagram.nodes["y"] + top - FONT / 2)
    values = diagram.edges[diagram.measure].to_numpy(float)
    sizes = np.nan_to_num(np.abs(values))
    largest, even = sizes.max(initial=0), len(np.unique(sizes)) < 2
    # The more links there are, the finer they must be for the nodes to show.
    widest = WIDEST * np.clip(120 / max(len(values), 1), 0.2, 1) ** 0.5
    links = _add(root, "g", fill="none", stroke_linecap="round")
    degree = diagram.edges[["source", "target"]].stack().value_counts()
    crowding = np.minimum(*(degree[diagram.edges[end]].to_numpy() for end in ("source", "target")))
    ends = [nodes.loc[diagram.edges[end], ["x", "y"]].to_numpy() for end in ("source", "target")]
    for row in np.argsort(sizes, kind="stable"):
        (x0, y0), (x1, y1) = ends[0][row], ends[1][row]
        # A slight bend keeps a link off the nodes in line with it.
        bend = f"{(x0 + x1) / 2 + (y1 - y0) / 14:.1f} {(y0 + y1) / 2 - (x1 - x0) / 14:.1f}"
        width = widest / 3 if even else _width(sizes[row] / largest, widest)
        colour = LOWERS if values[row] < 0 else LINK
        path = _add(links, "path", d=f"M{x0} {y0}Q{bend} {x1} {y1}", stroke=colour, stroke_width=width)
        _set(path, stroke_opacity=np.interp(crowding[row], (3, 20), (0.9, 0.3)))  # lighter where many cross
    for node in nodes.itertuples():
        group = _add(root, "g", class_="node", data_node=node.Index, text_anchor="middle")
        _add(group, "title", f"{node.name}: score {node.score:.3g}. {node.description}".strip())
        _marker(group, node.x, node.y, node.role, node.rank)
        below = node.y + RADIUS + FONT
        # A copy beneath the name, as not every drawing program knows paint-order.
        halo = {"fill": PAPER, "stroke": PAPER, "stroke_width": 3.5, "stroke_linejoin": "round"}
        _text(group, node.caption, node.x, below, class_="halo", aria_hidden="true", **halo)
        _text(group, node.caption, node.x, below, class_="ink name")

    x, y = float(MARGIN + RADIUS), height - 24
    for role in filter(set(nodes["role"]).__contains__, ROLES):
        _marker(root, x, y, role, 1)
        x = _entry(root, ROLES[role], x + RADIUS + 6, y) + RADIUS
    keys = [(widest / 3, LINK, "Link")] * bool(len(values))
    if not even:
        x = _entry(root, f"{diagram.measure.capitalize()}:", x - RADIUS, y) - 10
        least = sizes.min() if diagram.measure == "weight" else largest / 10
        keys = [(_width(size / largest, widest), LINK, f"{size:.2g}") for size in (largest, least)]
    for width, colour, words in keys + [(widest / 2, LOWERS, "Negative")] * bool((values < 0).any()):
        _add(root, "path", d=f"M{x:.1f} {y}h24", stroke=colour, stroke_width=width, stroke_opacity=0.7)
        x = _entry(root, words, x + 30, y)
    return tostring(root, encoding="unicode")


def _wrapped(text: str, size: float) -> list[str]:
    return textwrap.wrap(text, int(INNER / text_width(text, size) * len(text)))


def _width(share: float, widest: float) -> float:
    return max(0.5, widest * share)


def _marker(parent: Element, x: float, y: float, role: str, rank: int) -> None:
    """Members are squares and candidates circles, so that print in grey tells them apart too."""
    if role == "candidate":
        _add(parent, "circle", cx=x, cy=y, r=RADIUS, fill=CANDIDATE, class_="marker")
        _add(parent, "text", str(rank), x=x, y=y + 4, fill=INK, font_size=11, text_anchor="middle")
    else:
        colour = MEMBER if role == "member" else CANDIDATE
        _add(parent, "rect", x=x - 8, y=y - 8, width=16, height=16, rx=3, fill=colour, class_="marker")


def _entry(parent: Element, words: str, x: float, y: float) -> float:
    """Words of the legend. Returns where the next entry starts."""
    _text(parent, words, x, y + 4.5)
    return x + 0.9 * text_width(words) + 18


def _text(parent: Element, text: str, x: float, y: float, **more: Any) -> None:
    _add(parent, "text", text, x=x, y=y, **{"fill": INK, "class_": "ink"} | more)


def _add(parent: Element, tag: str, text: str | None = None, **attributes: Any) -> Element:
    element = SubElement(parent, tag)
    element.text = text
    _set(element, **attributes)
    return element


def _set(element: Element, **attributes: Any) -> None:
    for name, value in attributes.items():
        text = f"{round(value, 2):g}" if isinstance(value, float) else str(value)
        element.set(name.rstrip("_").replace("_", "-"), text)
