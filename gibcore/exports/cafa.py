"""Predictions in the format of CAFA, the Critical Assessment of Function Annotation."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from gibcore.evaluation import node_types
from gibcore.evaluation.cafa import DECIMALS, STEP, as_written
from gibcore.exports.tables import inert
from gibcore.graph.graph import Graph


def lines(graph: Graph, probabilities: np.ndarray) -> Iterator[str]:
    """A node, a label that it is not known to have, and a score that reaches the lowest threshold."""
    labels = _words(graph.label_names)
    for node, node_id in enumerate(_words(graph.node_ids)):
        scores = as_written(probabilities[node])
        open_to = node_types.may_have(graph, node) & ~graph.labels[node] & ~graph.blank[node]
        listed = np.flatnonzero((scores >= STEP) & open_to)
        for label in listed[np.argsort(-scores[listed], kind="stable")]:
            yield f"{node_id}\t{labels[label]}\t{scores[label]:.{DECIMALS}f}\n"


def _words(ids: Iterable[str]) -> list[str]:
    """The format has no quoting, and its readers split a line at any space."""
    return inert(pd.Series(["_".join(text.split()) for text in ids], dtype="str")).tolist()
