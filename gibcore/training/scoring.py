"""A finished method's scores on the validation and test nodes."""

from dataclasses import replace
from typing import Any

import numpy as np

from gibcore.evaluation import clusters, labels, metrics, trust
from gibcore.graph.splits import Part
from gibcore.training.task import Outcome, Problem, nothing_to_learn

SCORED = {"val": Part.VAL, "test": Part.TEST}


def score(problem: Problem, outcome: Outcome, supervised: bool) -> dict[str, Any]:
    """Metrics for each part. Adds the probe's predictions to `outcome`, and makes all obey any ontology."""
    graph, arrays = problem.graph, outcome.arrays
    nodes = {name: np.flatnonzero(problem.split == part) for name, part in SCORED.items()}
    if not supervised and (why := nothing_to_learn(graph, problem.split)):
        outcome.facts["unscored"] = why
    elif not supervised:
        from gibcore.training.probe import Probe  # it brings in torch

        probe = Probe(problem, arrays["embeddings"])
        arrays |= probe.arrays()
        outcome.facts["probe_penalty"] = probe.strength
    if "predictions" not in arrays:
        return {name: {} for name in nodes}
    if graph.ontology:
        for table in (arrays["predictions"], arrays.get("final"), arrays.get("control")):
            if table is not None:
                graph.ontology.raise_parents(table)
    scores = {
        name: metrics.summary(graph.labels[rows], arrays["predictions"][rows], graph.single_label)
        for name, rows in nodes.items()
    }
    if "control" in arrays:
        test = nodes["test"]
        scores["test"] |= labels.graph_gain(
            graph.labels[test], arrays["predictions"][test], arrays["control"]
        )
    if not supervised and graph.single_label:
        own, classes = arrays.get("clusters"), graph.labels.argmax(axis=1)
        found = clusters.kmeans(arrays["embeddings"], graph.num_labels) if own is None else own
        for name, rows in {**nodes, "all": graph.known}.items():
            scores[name] = scores.get(name, {}) | clusters.cluster_scores(classes[rows], found[rows])
    edges = outcome.held_out
    for name, rows in nodes.items():
        scores[name] |= outcome.metrics.get(name, {})
        if "probability" in edges:
            scores[name] |= trust.edge_checks(graph, edges["probability"], rows)
        if "belief" in edges:
            believed = (
                replace(graph, labels=graph.labels[:, arrays["key_labels"]])
                if "key_labels" in arrays
                else graph
            )
            scores[name] |= trust.variance_checks(believed, edges["variance"], edges["belief"], rows)
    return scores
