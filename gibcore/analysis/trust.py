"""Whether a model's edge probabilities mean anything."""

import numpy as np

from gibcore.analysis import metrics
from gibcore.analysis.clusters import sample_rows
from gibcore.data.graph import Graph

MOST_NODES = 50_000


def edge_checks(graph: Graph, probability: np.ndarray, nodes: np.ndarray) -> dict[str, float]:
    """Two ROC AUCs over one node's incoming edges, averaged over the `nodes` that have both kinds of edge.

    `agreement`: neighbours that share a true label against labelled neighbours that share none.
    `noise_rejection`: real edges against those known to be random. Each comes with its standard error.
    """
    edges, target = graph.edges_into(nodes[sample_rows(len(nodes), MOST_NODES)])
    source, score = graph.incoming[1][edges], probability[edges]
    known = graph.labelled[source]
    shares = (graph.labels[source] & graph.labels[target]).any(axis=1)
    aucs = {"agreement": metrics.grouped_auc(target[known], shares[known], score[known])}
    if graph.noise is not None:
        aucs["noise_rejection"] = metrics.grouped_auc(
            target, ~graph.both_ways(graph.noise, False)[edges], score
        )
    checks = {}
    for name, values in aucs.items():
        if len(values) > 1:
            checks[name] = float(values.mean())
            checks[f"{name}_error"] = float(values.std(ddof=1) / len(values) ** 0.5)
    return checks
