"""Groups of nodes in an embedding: k-means, its agreement with the classes, and enriched labels."""

import warnings

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.evaluation import node_types
from gibcore.features.axes import principal_axes
from gibcore.graph.graph import Features, Graph

FIT_NODES = 20_000  # directions and centres come from a sample of this size
SIGNIFICANT = 0.05  # a p-value or q-value below this counts


def sample_rows(total: int, most: int, seed: int = 0) -> np.ndarray:
    """All row numbers, or a sorted random sample if there are more than `most`."""
    if total <= most:
        return np.arange(total)
    return np.sort(np.random.default_rng(seed).choice(total, most, replace=False))


def leading_axes(x: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """The centre of x and its `rank` leading directions (H, rank), each with a fixed sign."""
    sample = x[sample_rows(len(x), FIT_NODES)]
    centre = sample.mean(axis=0)
    sample = sample - centre
    return centre, principal_axes(sample.T @ sample)[1][:, :rank]


def unit_rows(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)


def kmeans(embeddings: np.ndarray, k: int, seed: int = 0) -> np.ndarray:
    """(N,) cluster numbers, 0 for the largest: k-means on directions in the leading principal components."""
    centre, axes = leading_axes(embeddings, max(2 * k, 64))
    points = unit_rows(embeddings @ axes - centre @ axes)
    sample = points[sample_rows(len(points), FIT_NODES), :8]
    distinct = len(pd.DataFrame(sample.round(5) + 0.0).drop_duplicates())  # + 0.0: -0 is 0
    return partition(points, min(k, distinct), seed)


def partition(points: Features, k: int, seed: int) -> np.ndarray:
    """(N,) cluster numbers, 0 for the largest: k-means on the points as they are."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    if sp.issparse(points):  # scikit-learn takes only 32-bit indices
        points = sp.csr_array((points.data, *sp.safely_cast_index_arrays(points)), points.shape)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # under k distinct points
        model = KMeans(k, n_init=10, random_state=seed).fit(points[sample_rows(points.shape[0], FIT_NODES)])
    found = model.predict(points)
    return np.argsort(np.argsort(-np.bincount(found, minlength=k), kind="stable"))[found]


def cluster_scores(classes: np.ndarray, clusters: np.ndarray) -> dict[str, float | None]:
    """NMI, ARI, and micro-F1 under the best one-to-one match of clusters to classes."""
    from scipy.optimize import linear_sum_assignment
    from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
    from sklearn.metrics.cluster import contingency_matrix

    if len(classes) == 0:
        return {}
    table = contingency_matrix(classes, clusters)
    return {
        "nmi": float(normalized_mutual_info_score(classes, clusters)),
        "ari": float(adjusted_rand_score(classes, clusters)),
        "cluster_f1": float(table[linear_sum_assignment(table, maximize=True)].sum() / len(classes)),
    }


def testable(graph: Graph, learned_from: np.ndarray | None = None) -> np.ndarray:
    """(N,) bool: the nodes that a test of enrichment may count, in the group and in the background.

    A node with neither edges nor features has no place in a ranking or an embedding. A node whose labels
    a model has `learned_from` was placed by those labels, however random they are.
    """
    usable = graph.labelled & ~graph.blank
    return usable if learned_from is None else usable & ~learned_from


def enrichment(graph: Graph, members: np.ndarray, learned_from: np.ndarray | None = None) -> pd.DataFrame:
    """Each label's share among the `testable` members against all testable nodes, most enriched first.

    Only the types of node that may have a label count for it, or any group of drugs would be enriched for
    every label of drugs. `q` is a one-sided hypergeometric p-value after Benjamini–Hochberg correction.
    """
    from scipy.stats import false_discovery_control, hypergeom

    counted = testable(graph, learned_from)
    members = members[counted[members]]
    drawn, labelled = (node_types.may_have(graph, nodes).sum(axis=0) for nodes in (members, counted))
    inside, overall = graph.labels[members].sum(axis=0), graph.labels[counted].sum(axis=0)
    share, expected = inside / drawn.clip(min=1), overall / labelled.clip(min=1)
    p = np.nan_to_num(hypergeom.sf(inside - 1, labelled, overall, drawn), nan=1.0).clip(0, 1)
    table = pd.DataFrame(
        {
            "label": graph.label_names,
            "members": inside,
            "share": share,
            "expected": expected,
            "fold": share / np.maximum(expected, 1e-12),
            "q": false_discovery_control(p),
        }
    )
    return table[table["members"] > 0].sort_values(["q", "fold"], ascending=[True, False], ignore_index=True)
