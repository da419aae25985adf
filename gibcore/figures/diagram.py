"""The figure of a list or a label: known members, top candidates and the links among them."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from gibcore.figures import layout, svg
from gibcore.figures.figure import Figure
from gibcore.figures.svg import BLUE, FONT, GREY, MARGIN, Key
from gibcore.figures.text import text_width, told_apart
from gibcore.graph.graph import Graph
from gibcore.graph.networks import NetworkTrust

CANDIDATES, MEMBERS = 20, 40  # drawn by default
WIDTH, RADIUS, WIDEST_EDGE = 860, 10, 5.0  # pixels
LONGEST_NAME = 28
AMBER, PINK = "#f0a91e", "#cc79a7"  # apart from each other and from blue under colour blindness
# Members are squares and candidates circles, so that print in grey tells them apart too.
ROLES = {
    "member": Key("Known member", "square", BLUE),
    "accepted": Key("Accepted", "square", AMBER),
    "candidate": Key("Candidate and rank", "circle", AMBER),
}


class Diagram(Figure):
    """Nodes have a `description`, `role`, `rank` and `score`; edges a `weight` and any `contribution`."""

    @classmethod
    def of(
        cls,
        graph: Graph,
        title: str,
        members: np.ndarray,
        candidates: np.ndarray,
        scores: np.ndarray,
        contributions: Callable[[np.ndarray], pd.DataFrame] | None = None,
        accepted: Sequence[int] | np.ndarray = (),
        note: str = "",
    ) -> "Diagram":
        """`candidates` come best first. `contributions` gives the `node`, `source` and `contribution` of the
        edges into some nodes; an edge shows what it brings to a candidate, or else to a member."""

        def most_linked(nodes: np.ndarray, most: int) -> np.ndarray:
            return nodes[
                np.lexsort((-scores[nodes], -graph.adjacency[candidates][:, nodes].sum(axis=0)))[:most]
            ]

        shown, taken = most_linked(members, MEMBERS), most_linked(np.asarray(accepted, int), CANDIDATES)
        numbers = np.concatenate([candidates, shown, taken])
        rows = np.flatnonzero(np.isin(graph.edges, numbers).all(axis=1))
        edges = pd.DataFrame(graph.edges[rows], columns=["source", "target"]).assign(
            weight=_weights(graph)[rows]
        )
        if contributions:
            edges["contribution"] = _edge_contributions(edges, contributions(numbers), candidates)

        descriptions = graph.names.column("description").reindex(numbers, fill_value="")
        nodes = pd.DataFrame(
            {
                "node": graph.node_ids[numbers],
                "name": graph.titles[numbers],
                "description": descriptions.array,
                "role": ["candidate"] * len(candidates) + ["member"] * len(shown) + ["accepted"] * len(taken),
                "rank": pd.Series(range(1, len(candidates) + 1), candidates, dtype="Int64"),
                "score": scores[numbers].astype(float),
            },
            numbers,
        )
        drawing = _drawing(nodes, edges, "contribution" if contributions else "weight")
        nodes[["x", "y"]] = np.array([(node.x, node.y) for node in drawing.nodes.values()])
        known = f"{len(members):,} known member{'s' * (len(members) != 1)}"
        if len(shown) < len(members):
            known = f"the {len(shown)} of {known} most linked to them"
        about = f"The top {len(candidates)} candidates and {known}. {note}".strip()
        return cls(title, about, nodes, edges, drawing)


def _drawing(nodes: pd.DataFrame, edges: pd.DataFrame, measure: str) -> svg.Drawing:
    names = told_apart(nodes["name"].mask(nodes["name"].duplicated(keep=False), nodes["node"]), LONGEST_NAME)
    # The room for each node, with its name below it.
    boxes = np.array([(max(text_width(name, FONT), 2 * RADIUS) + 6, 2 * RADIUS + FONT + 9) for name in names])
    pairs = nodes.index.get_indexer(edges[["source", "target"]].to_numpy().ravel()).reshape(-1, 2)
    centres, height = layout.without_overlap(pairs, boxes, WIDTH - 2 * MARGIN)
    drawn = {}
    for node, name, (x, y) in zip(nodes.itertuples(), names, centres, strict=True):
        key, badge = ROLES[node.role], "" if pd.isna(node.rank) else str(node.rank)
        tooltip = f"{node.name}: score {node.score:.3g}\n{node.description}".strip()
        drawn[node.Index] = svg.Node(
            x + MARGIN, y - FONT / 2, key.shape, RADIUS, key.colour, svg.Name(name), tooltip, badge
        )
    lines, keys = _edges(edges, nodes["name"], measure)
    roles = [key for role, key in ROLES.items() if (nodes["role"] == role).any()]
    return svg.Drawing(WIDTH, height, drawn, lines, [roles + keys])


def _edges(edges: pd.DataFrame, names: pd.Series, measure: str) -> tuple[list[svg.Edge], list[Key]]:
    """The lines, with the widest on top, and their part of the legend."""
    sizes = edges[measure].abs().fillna(0)
    largest, all_equal = sizes.max(), sizes.nunique() < 2
    # The more edges there are, the finer they must be for the nodes to show.
    widest = WIDEST_EDGE * np.clip(120 / max(len(edges), 1), 0.2, 1) ** 0.5
    degree = edges[["source", "target"]].stack().value_counts()

    def width(size: float) -> float:
        return float(widest / 3 if all_equal else max(0.5, widest * size / largest))

    lines = []
    for edge in edges.assign(size=sizes).sort_values("size", kind="stable").itertuples():
        value = getattr(edge, measure)
        tooltip = f"{names[edge.source]} – {names[edge.target]}"
        if pd.notna(value):
            tooltip += f"\n{measure} {value:.3g}"
        # Lighter where many cross. The slight bend keeps an edge off the nodes in line with it.
        opacity = np.interp(min(degree[edge.source], degree[edge.target]), (3, 20), (0.9, 0.3))
        colour = PINK if value < 0 else GREY
        lines.append(svg.Edge(edge.source, edge.target, width(edge.size), colour, opacity, 0.07, tooltip))

    if all_equal:
        keys = [Key("Link", "line", width=width(largest))] if lines else []
    else:
        least = sizes.min() if measure == "weight" else largest / 10
        keys = [Key(measure.capitalize())]
        keys += [Key(f"{size:.2g}", "line", width=width(size)) for size in (largest, least)]
    if (edges[measure] < 0).any():
        keys.append(Key("Negative", "line", PINK))
    return lines, keys


def _weights(graph: Graph) -> np.ndarray:
    """A single network's own weights. Several are each scaled to at most 1, and added."""
    networks = list(graph.edge_attributes.networks.values())
    if len(networks) > 1:
        return np.sum(NetworkTrust.equal(graph).parts(graph), axis=0)
    return networks[0] if networks else np.ones(len(graph.edges), np.float32)


def _edge_contributions(edges: pd.DataFrame, parts: pd.DataFrame, candidates: np.ndarray) -> np.ndarray:
    summed = parts.groupby(["node", "source"])["contribution"].sum()
    ends = edges["source"], edges["target"]
    both = np.column_stack([summed.reindex(pd.MultiIndex.from_arrays(e)) for e in (ends, ends[::-1])])
    is_candidate = np.column_stack([end.isin(candidates) for end in ends])
    counts = is_candidate | ~is_candidate.any(axis=1, keepdims=True)
    both = np.where(counts, both, np.nan)
    return both[np.arange(len(both)), np.nan_to_num(np.abs(both), nan=-1).argmax(axis=1)]
