"""Figures of a fitted model's predictions."""

from dataclasses import replace

import numpy as np

from gibcore.figures.diagram import Diagram
from gibcore.results.tables import Results

NEIGHBOURS = 20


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
