"""A later release of a stored graph's labels, read and matched as an import would."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.graph.ontology import marks
from gibcore.importer.join.nodes import Nodes
from gibcore.importer.options import Options
from gibcore.importer.parts import NodeParts
from gibcore.importer.report import Report, quoted


def read_later_labels(graph: Graph, source: Any, options: Options, report: Report) -> np.ndarray:
    """(N, C) bool for the graph's own nodes and labels, passed up its ontology."""
    options = replace(options, keep_unmatched=False)
    parts = NodeParts({"labels": source}, options, report)
    parts.nodes = Nodes.of_graph(graph, "the run's graph", options, report)
    parts.nodes.names = graph.names
    labels = parts.labels()
    assert labels is not None  # a source that holds none is refused

    own = pd.Index(graph.label_names, dtype="str").get_indexer(labels.names)
    if graph.ontology is not None:
        own = np.where(own >= 0, own, pd.Index(graph.label_titles, dtype="str").get_indexer(labels.names))
    known = own >= 0
    meant = marks(np.column_stack([np.flatnonzero(known), own[known]]), len(own), graph.num_labels)
    if graph.ontology is not None:
        meant = graph.ontology.passed_up(meant + graph.ontology.implied_by(labels.names))
        known |= labels.names.isin(graph.ontology.other_terms)
    if not meant.nnz:
        raise GibError(
            f"{labels.source} has none of the run's labels: it has {quoted(labels.names)}; the run has "
            f"{quoted(graph.label_names)}. Give a later release of those labels."
        )
    owner = "the run" if graph.ontology is None else "the run's ontology"
    sentence = f"Left out {{}} of {labels.source} that {owner} lacks"
    report.tally("unknown_terms", (~known).sum(), "label", sentence, labels.names[~known], warn=True)
    rows = np.arange(len(parts.nodes.ids))
    return (labels.matrix(rows)[: graph.num_nodes] @ meant).toarray()
