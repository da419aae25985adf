"""The figure of one node: the edges that lead into it, with the model's values on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gibcore.evaluation import node_types
from gibcore.evaluation.edges import EdgeValues
from gibcore.evaluation.labels import label_lists
from gibcore.evaluation.subgraph import Subgraph, undrawn
from gibcore.figures import layout, svg, tree
from gibcore.figures.figure import Figure
from gibcore.figures.svg import BLUE, GREY, ORANGE, Key
from gibcore.figures.text import clipped, text_width, told_apart
from gibcore.graph.graph import Graph

WIDTH = 600
REST = -1  # the number of the node that stands for all of the centre's undrawn neighbours
LEVEL_NAMES = 14  # with more neighbours in one ring, names run outwards like spokes
FURTHER_EDGES = 48  # beyond the first hop; about as many as leave room for the legend on a small screen
LETTER = 5.5  # the usual width of a small letter
TREE_HEIGHT, ROW_HEIGHTS = 290, (12.5, 40)  # a tree's rows spread over that height, within these bounds
CLEARANCE = 50  # how far from the centre an edge between two other nodes passes
BOW = 0.12  # the bend that parts an edge from its reverse
GREEN, PURPLE, PALE, SAND = "#009e73", "#aa3377", "#b4b8c0", "#b59f6b"
RAMP = np.array([(33, 102, 172), (146, 160, 178), (230, 140, 0)])  # blue to orange; shows on light and dark
FORMATS = {"contribution": "{:+.3f}", "probability": "{:.3g}", "variance": "{:.3g}"}


def figure(
    values: EdgeValues,
    subgraph: Subgraph,
    facts: pd.DataFrame,
    measure: str = "probability",
    label: int | None = None,
    edges: pd.DataFrame | None = None,
) -> Figure:
    """Width is the `measure`. Colour is the sign of a "contribution", or beside "probability" the variance.

    `facts` has a row for each node, with `labels_visible` and any other attributes for GraphML.
    `edges` are those of the subgraph to draw, by default all. Hiding some moves and rescales nothing.
    The contributions of the centre's other edges are drawn as one, since together they can outweigh these.
    """
    graph, numbers = values.graph, subgraph.nodes.index.to_numpy()
    edges = subgraph.edges if edges is None else edges
    nodes = facts.assign(
        node=graph.node_ids[numbers],
        name=graph.titles[numbers],
        hop=subgraph.nodes["hop"],
        labels=label_lists(graph, numbers, first=label) if graph.num_labels else "",
    )
    as_tree = nodes["hop"].max() > 1
    crowded = len(nodes) > LEVEL_NAMES + 1 or as_tree
    notes = graph.num_labels > 0 and label is None and not crowded
    rest, placed, parents = undrawn(subgraph, edges), nodes, subgraph.nodes["parent"]
    if has_rest := measure == "contribution" and len(undrawn(subgraph, subgraph.edges)) > 0:
        stand_in = pd.DataFrame({"name": f"{len(rest):,} more", "hop": 1, "labels": ""}, [REST])
        placed, parents = pd.concat([nodes, stand_in]), pd.concat([parents, pd.Series({REST: numbers[0]})])
    every_place, height = _as_tree(placed, parents) if as_tree else _on_ring(placed, parents, crowded, notes)
    kinds, colours = _kinds(graph, numbers, label)
    rings = every_place.loc[numbers].assign(colour=[colours[kind] for kind in kinds])
    rings = rings[(rings["hop"] == 0) | rings.index.isin(edges["source"])]
    drawn = {node.Index: _node(node, crowded, height) for node in rings.itertuples()}

    layers = subgraph.edges["layer"]
    variances = values.variance_range(layers.max()) if len(layers) else None
    scale = Scale(measure, subgraph.edges[measure].abs().max(), 6.0 if crowded else 9.0, variances)
    pairs = set(zip(edges["source"], edges["target"], strict=True))
    # The arrows into the centre come last, so that they lie on top and take the click.
    edges = edges.sort_values("hop", ascending=False, kind="stable")
    lines = [_edge(edge, rings, scale, (edge.target, edge.source) in pairs) for edge in edges.itertuples()]

    if has_rest:
        drawn[REST], line = _rest(every_place.loc[REST], rest, scale, height)
        lines.append(line)

    keys = [Key(kind, "circle", colour) for kind, colour in colours.items() if kind in kinds]
    keys += [Key("Labels used", "circle"), Key("Not used", "diamond")]
    if edges["random"].any():
        keys.append(Key("Random", "line", dash="dashed"))
    edges = edges.join(values.attributes(edges.index.to_numpy()))
    return Figure(
        f"Edges into {nodes['name'].iloc[0]}",
        "" if label is None else f"Label: {graph.label_titles[label]}",
        nodes.join(rings[["x", "y"]], how="inner"),
        _with_names(edges, graph).rename(columns={"hop": "edge_hop"}),
        svg.Drawing(WIDTH, height, drawn, lines, [keys, scale.legend()]),
        directed=True,
    )


@dataclass(frozen=True)
class Scale:
    """From an edge's values to its width and colour."""

    measure: str
    largest: float  # NaN if the method has no values on edges
    widest: float
    variances: tuple[float, float] | None

    def width(self, value: float) -> float:
        if pd.isna(value) or not self.largest:
            return 1.5
        return float(max(0.7, self.widest * (abs(value) / self.largest) ** 0.5))

    def colour(self, value: float, variance: float) -> str:
        if pd.notna(value) and self.measure == "contribution":
            return BLUE if value > 0 else ORANGE
        if pd.isna(value) or not self.variances:
            return GREY
        share = np.interp(variance, self.variances, (0, 1))
        return "#" + "".join(f"{round(np.interp(share, (0, 0.5, 1), channel)):02x}" for channel in RAMP.T)

    def legend(self) -> list[Key]:
        if pd.isna(self.largest):
            return []
        sizes = self.largest * np.array([1, 0.25, 0.04])
        widths = [Key(f"{size:.2g}", "line", width=self.width(size)) for size in sizes]
        if self.measure == "contribution":
            signs = [Key("Raises it", "line", BLUE, 5), Key("Lowers it", "line", ORANGE, 5)]
            return [Key("Adds to the logit"), *widths, *signs]
        keys = [Key("Probability"), *widths]
        if self.variances:
            steps = np.linspace(*self.variances, 3)
            keys += [
                Key("Variance"),
                *(Key(f"{step:.3g}", "line", self.colour(1, step), 7) for step in steps),
            ]
        return keys


def _with_names(edges: pd.DataFrame, graph: Graph) -> pd.DataFrame:
    if graph.names.nodes is None:
        return edges
    return edges.assign(
        **{f"{end}_name": graph.titles[edges[end].to_numpy()] for end in ("source", "target")}
    )


def _kinds(graph: Graph, nodes: np.ndarray, label: int | None) -> tuple[np.ndarray, dict[str, str]]:
    """What each node's colour says, and the colours."""
    if label is not None:
        yes, no = "Has the label", "Not known to have it"
        kind = np.where(graph.labels[nodes, label], yes, no)
    elif graph.labelled[nodes[0]]:
        yes, no = "Shares a label with the centre", "Shares none"
        kind = np.where((graph.labels[nodes] & graph.labels[nodes[0]]).any(axis=1), yes, no)
    else:
        yes, no = "Labelled", ""
        kind = np.full(len(nodes), yes)
    kind = np.where(graph.labelled[nodes], kind, "Unlabelled")
    colours = {yes: GREEN, no: PURPLE, "Unlabelled": PALE}
    alike = (
        graph.of_same_type(nodes[:1])[nodes] if label is None else node_types.may_have(graph, nodes, label)
    )
    if not alike.all():
        others = f"Type: {clipped(node_types.names(graph, nodes[~alike]), 30)}"
        kind, colours = np.where(alike, kind, others), colours | {others: SAND}
    return kind, colours


def _on_ring(nodes: pd.DataFrame, parents: pd.Series, spokes: bool, notes: bool) -> tuple[pd.DataFrame, int]:
    """The nodes with positions around (0, 0) and what to write where, and the picture's height."""
    names = told_apart(nodes["name"], 14 if spokes else 20)
    note = [clipped(labels, 19) if notes else "" for labels in nodes["labels"]]
    longest = min(max(text_width(text, 11) for text in [*names, *note]), 130)
    outer = min(WIDTH / 2 - 20 - longest, 250 if spokes else 146)
    radius, angle = outer * nodes["hop"], layout.angles_around_root(parents)
    ring = nodes.assign(
        x=radius * np.sin(angle), y=-radius * np.cos(angle), text=names, note=note, angle=angle, spoke=spokes
    )
    margin = 20 + longest if spokes else 44 if notes else 32
    return ring, round(2 * (outer + margin))


def _as_tree(nodes: pd.DataFrame, parents: pd.Series) -> tuple[pd.DataFrame, int]:
    """Like `_on_ring`, with a column on either side for each hop. Rings would be twice as high."""
    place, hops = tree.on_both_sides(parents), nodes["hop"].max()
    names = _level_names(nodes["name"], 24)
    longest = min(max(text_width(text, 11) for text in names), 130)
    gap = (WIDTH / 2 - 12 - longest) / hops
    row_height = np.clip(TREE_HEIGHT / max(np.ptp(place["row"]), 1), *ROW_HEIGHTS)
    outermost = nodes["hop"] == hops
    placed = nodes.assign(
        x=place["side"] * nodes["hop"] * gap,
        y=place["row"] * row_height,
        text=np.where(outermost, names, _level_names(nodes["name"], int(1.2 * gap / LETTER))),
        note="",
        # A name stands above its node if children are in the way, and otherwise beyond it.
        angle=(place["side"] * np.pi / 2).mask(nodes.index.isin(parents), 0),
        spoke=False,
    )
    return placed, round(2 * max(placed["y"].abs().max() + 30, CLEARANCE + 20))


def _level_names(names: pd.Series, most: int) -> list[str]:
    """A long title is known by its start. Only those that start alike lose their middle instead."""
    starts = names.map(lambda name: clipped(name, most))
    return starts.mask(starts.duplicated(keep=False), told_apart(names, most)).tolist()


def _node(node: Any, crowded: bool, height: float) -> svg.Node:
    if node.hop == 0:
        radius, name = 17.0, svg.Name(node.text, font_size=14, bold=True)
    elif crowded:
        radius, font_size = (6.5, 12) if node.hop == 1 else (4.5, 11)
        name = svg.Name(node.text, angle=node.angle, spoke=node.spoke, font_size=font_size)
    else:
        radius, name = 10, svg.Name(node.text, node.note, node.angle)
    used = "The model used these labels." if node.labels_visible else "The model used no label of this node."
    tooltip = f"{node.name}\n{clipped(node.labels, 200)}\n{used}" if node.labels else node.name
    shape = "circle" if node.labels_visible else "diamond"
    return svg.Node(WIDTH / 2 + node.x, height / 2 + node.y, shape, radius, node.colour, name, tooltip)


def _rest(place: pd.Series, edges: pd.DataFrame, scale: Scale, height: float) -> tuple[svg.Node, svg.Edge]:
    """One node and one arrow for all of these `edges`."""
    total, centre = float(edges["contribution"].sum()), int(edges["target"].iloc[0])
    tooltip = f"The neighbours that are not drawn: {len(edges):,}\ncontribution {total:+.3f}"
    note = "" if place["spoke"] else f"{total:+.2f}"
    name = svg.Name(place["text"], note, place["angle"], place["spoke"], bold=True)
    node = svg.Node(WIDTH / 2 + place["x"], height / 2 + place["y"], "square", 12, GREY, name, tooltip)
    width = min(scale.width(total), 2.5 * scale.widest)  # any wider, and it would cover the centre
    return node, svg.Edge(REST, centre, width, scale.colour(total, np.nan), 0.9, 0, tooltip, arrow=True)


def _edge(edge: Any, nodes: pd.DataFrame, scale: Scale, has_reverse: bool) -> svg.Edge:
    value = getattr(edge, scale.measure)
    context = pd.isna(value) and pd.notna(scale.largest)  # drawn, though no message passes along it
    tooltip = f"{nodes.at[edge.source, 'name']} → {nodes.at[edge.target, 'name']}"
    known = {name: number for name in FORMATS if pd.notna(number := getattr(edge, name, None))}
    if known:
        numbers = ", ".join(f"{name} {FORMATS[name].format(number)}" for name, number in known.items())
        tooltip += f", in layer {edge.layer}\n{numbers}"
    elif context:
        tooltip += "\nIt carries nothing here."
    start, end = (np.array([nodes.at[end, "x"], nodes.at[end, "y"]]) for end in (edge.source, edge.target))
    return svg.Edge(
        edge.source,
        edge.target,
        scale.width(value),
        scale.colour(value, edge.variance),
        opacity=0.9 if edge.hop == 1 else 0.55,
        bend=_bend(start, end, has_reverse),
        tooltip=tooltip,
        arrow=not context,
        dash="dashed" if edge.random else "dotted" if context else "solid",
    )


def _bend(start: np.ndarray, end: np.ndarray, has_reverse: bool) -> float:
    """Bend an edge around the centre, where it would lie on the arrows that lead there."""
    along = end - start
    length = np.hypot(*along)
    left_of_centre = (start[0] * along[1] - start[1] * along[0]) / length
    passes_centre = start @ along < 0 < end @ along
    if abs(along[0]) < 1 and abs(start[0]) >= CLEARANCE:
        # In one column, a straight line would cross the nodes in between.
        outwards = np.sign(start[0] * along[1])
        return float(outwards * (3 + outwards * has_reverse) * min(BOW, 20 / length))
    if not passes_centre or abs(left_of_centre) >= CLEARANCE:
        return BOW if end.any() and (has_reverse or not start.any()) else 0
    if left_of_centre >= 0:
        return float(2 * (CLEARANCE - left_of_centre) / length + BOW * has_reverse)
    return float(-2 * (CLEARANCE + left_of_centre) / length)
