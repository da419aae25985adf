"""What a graph is like, before any model sees it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gibcore.evaluation import slices
from gibcore.evaluation.clusters import sample_rows
from gibcore.graph.graph import Graph

MOST_LABELS = 30
MOST_NODES = 20_000


@dataclass(frozen=True)
class Profile:
    degrees: pd.Series  # nodes in each range of degree
    frequency: pd.Series  # nodes with each of the commonest labels
    together: np.ndarray  # Jaccard index of the nodes with each two of those labels; NaN on the diagonal
    jaccard: np.ndarray  # of a sample of labelled nodes: mean label overlap with their labelled neighbours


def profile(graph: Graph) -> Profile:
    counts = graph.labels.sum(axis=0)
    common = commonest_labels(graph)
    labelled = np.flatnonzero(graph.labelled)
    carried = graph.labels[labelled][:, common].astype(np.float32)
    both = carried.T @ carried
    together = both / np.maximum(counts[common] + counts[common, None] - both, 1)
    np.fill_diagonal(together, np.nan)
    jaccard = slices.neighbour_jaccard(graph, labelled[sample_rows(len(labelled), MOST_NODES)])
    return Profile(
        slices.degree_bins(graph.degree).value_counts(),
        pd.Series(counts[common], [graph.label_names[c] for c in common]),
        together,
        jaccard[~np.isnan(jaccard)],
    )


def commonest_labels(graph: Graph) -> np.ndarray:
    return np.argsort(-graph.labels.sum(axis=0), kind="stable")[:MOST_LABELS]
