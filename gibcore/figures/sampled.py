"""The figure of a sampled subgraph: a few hundred nodes, and the model's values on the edges among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from gibcore.evaluation.edges import EdgeValues
from gibcore.evaluation.labels import label_lists
from gibcore.figures import layout, svg
from gibcore.figures.figure import Figure
from gibcore.figures.neighbourhood import GREEN, PALE, PURPLE, Scale
from gibcore.figures.sampling import edges_among
from gibcore.figures.svg import MARGIN, Key
from gibcore.figures.text import clipped, shortened, text_width, told_apart
from gibcore.graph.graph import Graph

WIDTH, HEIGHT = 840, 400
MOST_EDGES = 1500  # any more would hide each other
MOST_NAMES, NAME_FONT, LONGEST_NAME = 40, 11, 24
LABEL_COLOURS = (GREEN, PURPLE, "#d4c21c", "#7b6fd0", "#56b4e9", "#d9412b", "#f2a0c8")
OTHER = "#6b6f78"
SHAPES = ("circle", "square", "diamond")  # for the types of node
DIRECTION = "Half of a line is the edge into the node at that end."


@dataclass(frozen=True)
class Layout:
    """Where a sample's nodes lie. It does not depend on any model, so that runs can share one."""

    places: pd.DataFrame  # by node number: x, y, and the `text` of its name, and whether that is `named`
    radius: float
    width: float
    height: float

    @property
    def nodes(self) -> np.ndarray:
        return self.places.index.to_numpy()

    @classmethod
    def of(cls, graph: Graph, nodes: np.ndarray, width: float = WIDTH) -> "Layout":
        """The first node is named if any is, and then those with the most edges here."""
        pairs = _pairs(graph, nodes)
        radius = float(np.clip(np.sqrt(width * HEIGHT / len(nodes)) / 8, 3.5, 8))
        boxes = np.full((len(nodes), 2), 2 * radius + 4)
        xy, height = layout.without_overlap(pairs, boxes, width - 2 * MARGIN, HEIGHT - NAME_FONT)
        xy[:, 0] += MARGIN

        texts = told_apart(graph.titles[nodes], LONGEST_NAME)
        order = np.lexsort((-np.bincount(pairs[:, 0], minlength=len(nodes)), nodes != nodes[0]))
        named = _names_with_room(xy, radius, texts, order, width)
        places = pd.DataFrame({"x": xy[:, 0], "y": xy[:, 1], "text": texts, "named": named}, nodes)
        return cls(places, radius, width, height + NAME_FONT)


def figure(
    values: EdgeValues,
    placed: Layout,
    title: str,
    layer: int,
    threshold: float = 0.0,
    label: int | None = None,
    same_scale: Sequence[EdgeValues] = (),
) -> Figure:
    """Width is an edge's probability, and colour its variance. Those below the `threshold` are left out.

    Nodes are coloured by one `label`, or else by the commonest. A width or a colour means the same as in
    the figures of `same_scale`, if those are given this figure's values in turn.
    """
    graph, numbers = values.graph, placed.nodes
    among = _edges(values, numbers, layer)
    probable = among[~(among["probability"] < threshold)]
    edges = _most_probable(probable)
    scale = _scale([values, *same_scale], numbers, layer, placed.radius)

    kinds, colours = _kinds(graph, numbers, label)
    shapes, shape_keys = _shapes(graph, numbers)
    nodes = pd.DataFrame({"node": graph.node_ids[numbers], "name": graph.titles[numbers]}, numbers)
    nodes["labels"] = label_lists(graph, numbers, first=label) if graph.num_labels else ""
    if graph.node_types is not None:
        nodes["type"] = graph.node_types[numbers].astype(str)
    looks = nodes.join(placed.places).assign(colour=[colours[kind] for kind in kinds], shape=shapes)
    drawn = {node.Index: _node(node, placed.radius) for node in looks.itertuples()}

    pairs, names = set(zip(edges["source"], edges["target"], strict=True)), nodes["name"].to_dict()
    lines = [_line(edge, names, scale, (edge.target, edge.source) in pairs) for edge in edges.itertuples()]
    node_keys = [Key(kind, "circle", colour) for kind, colour in colours.items() if kind and kind in kinds]
    edge_keys = scale.legend() + [Key("Random edge", "line", dash="dotted")] * bool(edges["random"].any())
    about = _about_nodes(graph, numbers) + _about_edges(len(among), len(probable), len(edges), threshold)
    if values.layers and len(edges):
        about += f" Layer {layer}. {DIRECTION}"
    return Figure(
        title,
        about,
        nodes.join(placed.places[["x", "y"]]),
        edges.join(values.attributes(edges.index.to_numpy())),
        svg.Drawing(placed.width, placed.height, drawn, lines, [node_keys + shape_keys, edge_keys]),
        directed=True,
    )


def _pairs(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """(E, 2) the edges among `nodes`, by the positions of their ends in it."""
    positions, targets = edges_among(graph, nodes)
    rows = pd.Index(nodes)
    return np.column_stack([rows.get_indexer(graph.incoming[1][positions]), rows.get_indexer(targets)])


def _edges(values: EdgeValues, nodes: np.ndarray, layer: int) -> pd.DataFrame:
    return values.at(edges_among(values.graph, nodes)[0], layer)


def _most_probable(edges: pd.DataFrame) -> pd.DataFrame:
    """Each node's best edge, then each node's second best, and so on. The most probable come last."""
    edges = edges.sort_values("probability", ascending=False, kind="stable")
    turn = edges.groupby("target").cumcount().to_numpy()
    return edges.iloc[np.sort(np.argsort(turn, kind="stable")[:MOST_EDGES])[::-1]]


def _scale(runs: list[EdgeValues], nodes: np.ndarray, layer: int, radius: float) -> Scale:
    largest = pd.Series([_edges(values, nodes, layer)["probability"].max() for values in runs]).max()
    ends = [end for values in runs for end in values.variance_range(layer) or ()]
    variances = (min(ends), max(ends)) if ends and runs[0].variance is not None else None
    return Scale("probability", largest, radius, variances)


def _kinds(graph: Graph, nodes: np.ndarray, label: int | None) -> tuple[list[str], dict[str, str]]:
    """What each node's colour says, and the colours.

    Without a `label`, each colour in turn goes to the label that most of the remaining nodes have.
    """
    if graph.num_labels == 0:
        return [""] * len(nodes), {"": OTHER}
    kinds = np.full(len(nodes), "Other labels" if label is None else "Not known to have it", object)
    colours, left = {}, graph.labels[nodes]
    if label is not None:
        left = left & (np.arange(graph.num_labels) == label)
    elif graph.ontology is not None:
        left = graph.ontology.most_specific(sp.csr_array(left)).toarray()
    rest = {kinds[0]: OTHER, "Unlabelled": PALE}
    titles = told_apart(graph.label_titles, 36 if label is None else 60)
    kinds[~graph.labelled[nodes]] = "Unlabelled"
    for colour in LABEL_COLOURS:
        if left.any():
            commonest = int(left.sum(axis=0).argmax())
            title = titles[commonest] + " (a label)" * (titles[commonest] in rest)
            kinds[left[:, commonest]], colours[title] = title, colour
            left = left & ~left[:, [commonest]]
    return kinds.tolist(), colours | rest


def _shapes(graph: Graph, nodes: np.ndarray) -> tuple[list[str], list[Key]]:
    """Each node's shape, and their part of the legend. The last shape stands for all further types."""
    if graph.node_types is None:
        return [SHAPES[0]] * len(nodes), []
    shapes = np.array(SHAPES)[graph.node_types.codes[nodes].clip(0, len(SHAPES) - 1)]
    types = pd.Series(graph.node_types[nodes].astype(str)).groupby(shapes).unique()
    keys = [Key(shortened(", ".join(names), 30), str(shape), PALE) for shape, names in types.items()]
    return shapes.tolist(), [Key("Type"), *keys]


def _names_with_room(
    xy: np.ndarray, radius: float, texts: list[str], order: np.ndarray, width: float
) -> np.ndarray:
    """(n,) bool: the names that fit below their nodes, taken in this `order`, and cover nothing."""
    centres, halves = xy, np.full(xy.shape, radius - 1)
    named = np.zeros(len(xy), bool)
    for node in order:
        half = np.array([text_width(texts[node], NAME_FONT) / 2, NAME_FONT / 2])
        centre = xy[node] + (0, radius + 2 + half[1])
        covers = (np.abs(centres - centre) < halves + half).all(axis=1).any()
        if half[0] <= centre[0] <= width - half[0] and named.sum() < MOST_NAMES and not covers:
            centres, halves, named[node] = np.vstack([centres, centre]), np.vstack([halves, half]), True
    return named


def _node(node: Any, radius: float) -> svg.Node:
    name = svg.Name(node.text, font_size=NAME_FONT, hidden=not node.named)
    tooltip = f"{node.name}\n{clipped(node.labels, 200)}".strip()
    return svg.Node(node.x, node.y, node.shape, radius, node.colour, name, tooltip)


def _line(edge: Any, names: dict[Any, str], scale: Scale, has_reverse: bool) -> svg.Edge:
    values = {"probability": edge.probability, "variance": edge.variance}
    facts = [f"{name} {value:.3g}" for name, value in values.items() if not np.isnan(value)]
    facts += ["known to be random"] * edge.random
    weighted = not np.isnan(edge.probability)
    return svg.Edge(
        edge.source,
        edge.target,
        scale.width(edge.probability) if weighted else 1.0,
        scale.colour(edge.probability, edge.variance),
        opacity=0.45 + 0.45 * (edge.probability / (scale.largest or 1)) ** 0.5 if weighted else 0.5,
        bend=0,
        tooltip=f"{names[edge.source]} → {names[edge.target]}\n{', '.join(facts)}".strip(),
        arrow=weighted and not has_reverse,
        dash="dotted" if edge.random else "solid",
        half=has_reverse,
    )


def _about_nodes(graph: Graph, nodes: np.ndarray) -> str:
    pairs, count = _pairs(graph, nodes), len(nodes)
    pieces, _ = connected_components(sp.csr_array((np.ones(len(pairs)), tuple(pairs.T)), (count, count)))
    return f"{count:,} node{'s' * (count != 1)}" + f" in {pieces} separate pieces" * (pieces > 1)


def _about_edges(among: int, probable: int, drawn: int, threshold: float) -> str:
    if among == 0:
        return ", without edges."
    text = f" and {among:,} edges, counting each direction."
    if probable < among:
        text += f" {among - probable:,} below a probability of {threshold:g} are hidden."
    if drawn < probable:
        text += f" {drawn:,} are drawn, shared evenly among the nodes."
    return text
