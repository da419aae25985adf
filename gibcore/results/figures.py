"""Figures of a fitted model's predictions and edges."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral

import numpy as np

from gibcore.errors import GibError
from gibcore.figures import sampled, sampling
from gibcore.figures.diagram import Diagram
from gibcore.figures.figure import Figure
from gibcore.graph.graph import Graph
from gibcore.graph.matching import match_nodes
from gibcore.results.tables import Results

NEIGHBOURS = 20
USUAL_NODES, MOST_NODES = 100, 500  # of a subgraph


def explanation(results: Results, node: str, label: str) -> Diagram:
    """One node, with the edges that change its logit for a label most."""
    graph, parts = results.graph, results.explain(node, label)
    centre, column = graph.number_of(node), results.label_number(label)
    edges = parts[parts["part"] == "neighbour"]
    shown = edges.loc[edges["contribution"].abs().nlargest(NEIGHBOURS).index]
    sources = graph.node_ids.get_indexer(shown["source"])
    carries = graph.labels[sources, column]
    scores = results.probabilities((slice(None), column))
    diagram = Diagram.of(
        graph,
        f"{graph.titles[centre]}: probability {scores[centre]:.2f} for {label}",
        members=sources[carries],
        candidates=np.r_[centre, sources[~carries]],
        scores=scores,
        contributions=lambda _: shown.assign(node=centre, source=sources),
    )
    about = (
        f"{graph.titles[centre]} is number 1. Its logit is {parts['contribution'].sum():.2f}, of which its "
        f"neighbours bring {edges['contribution'].sum():.2f}. The {len(shown)} of {len(edges):,} "
        f"that change it most are shown, and bring {shown['contribution'].sum():.2f} of that."
    )
    return replace(diagram, about=about, edges=diagram.edges.dropna(subset="contribution"))


def subgraph(
    results: Results,
    size: int = USUAL_NODES,
    *,
    node: object = None,
    label: str | None = None,
    nodes: Iterable[object] | None = None,
    layer: int | None = None,
    threshold: float = 0.0,
    seed: int = 0,
) -> Figure:
    """A sampled subgraph, with each edge's probability as its width and its variance as its colour.

    The figure shows itself in a notebook. It has the tables `nodes` and `edges`, and `save(path)`.

    Args:
        size: The most nodes to sample.
        node: Walk from this node. By default the walk starts anywhere.
        label: Colour by this label. Without `node` or `nodes`, also sample from its members.
        nodes: Sample from these ids or names.
        layer: Counted from 1. By default the last.
        threshold: Leave out the edges with a lower probability.
        seed: Another seed gives another sample.
    """
    graph, layers = results.graph, results.edge_values.layers
    if not isinstance(size, Integral) or not 1 <= size <= MOST_NODES:
        raise GibError(f"A subgraph has 1 to {MOST_NODES} nodes, and cannot have {size!r}.")
    if layer is not None and layer not in range(1, layers + 1):
        results.require("probability")
        raise GibError(f"The layers are numbered 1 to {layers}, so there is no layer {layer!r}.")
    if not 0 <= threshold <= 1:
        raise GibError(f"The threshold is a probability, from 0 to 1, and cannot be {threshold!r}.")
    if node is not None and nodes is not None:
        raise GibError("Give either a node to walk from, or the nodes to sample from.")
    column = None if label is None else graph.label_number(label)
    start = None if node is None else graph.number_of(str(node))
    members = None if nodes is None else _numbers(graph, nodes)
    taken, title = sample_of(graph, size, seed, start, members, column)
    placed = sampled.Layout.of(graph, taken)
    return sampled.figure(results.edge_values, placed, title, layer or max(layers, 1), threshold, column)


def sample_of(
    graph: Graph,
    size: int,
    seed: int,
    start: int | None = None,
    members: np.ndarray | None = None,
    label: int | None = None,
) -> tuple[np.ndarray, str]:
    """A sample's nodes and its title. It comes from the first of the last three arguments that is given."""
    if start is not None:
        return sampling.sample_nodes(graph, size, seed, start), f"A walk from {graph.titles[start]}"
    if members is not None:
        source = f"{len(members):,} chosen node{'s' * (len(members) != 1)}"
    elif label is not None:
        members = np.flatnonzero(graph.labels[:, label])
        source = f"the {len(members):,} node{'s' * (len(members) != 1)} with {graph.label_titles[label]}"
    else:
        return sampling.sample_nodes(graph, size, seed), "A random subgraph"
    if len(members) == 0:
        raise GibError(f"A subgraph cannot be sampled from {source}.")
    nodes = sampling.sample_nodes(graph, size, seed, members=members)
    others = int((~np.isin(nodes, members)).sum())
    return nodes, f"{len(nodes) - others:,} of {source}" + f", and {others:,} that link them" * bool(others)


def _numbers(graph: Graph, nodes: Iterable[object]) -> np.ndarray:
    texts = [nodes] if isinstance(nodes, str) else list(map(str, nodes))
    numbers = match_nodes(texts, graph.node_ids, graph.names).nodes
    for unclear in np.flatnonzero(numbers < 0)[:1]:
        graph.number_of(texts[unclear])  # it says what is wrong
    return np.unique(numbers)
