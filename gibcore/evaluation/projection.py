"""Two-dimensional pictures of an embedding, and how far to trust them. Closeness is cosine similarity."""

import warnings
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from gibcore.errors import GibError
from gibcore.evaluation.clusters import leading_axes, sample_rows, unit_rows
from gibcore.evaluation.edges import smallest

Report = Callable[[str, float], None]  # what is being done, and the share of the work behind us
NAMES = {"pca": "PCA", "tsne": "t-SNE", "umap": "UMAP"}
FEWEST_POINTS = 10
NEIGHBOURS = 10


class Projection(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: Literal["pca", "tsne", "umap"] = "pca"
    points: int = Field(40_000, ge=10, description="Most nodes to draw; a larger graph is sampled at random.")
    perplexity: float = Field(30, ge=2, le=500, description="About how many neighbours each node keeps near.")
    iterations: int = Field(500, ge=50, le=5000, description="Steps of optimisation after the warm-up.")
    neighbours: int = Field(15, ge=2, le=200, description="Larger keeps more of the overall shape.")
    min_distance: float = Field(0.1, ge=0, le=0.99, description="Smaller packs clusters more tightly.")
    clusters: int = Field(0, ge=0, le=1000, description="k for k-means; 0 chooses it from the label count.")
    seed: int = Field(0, ge=0, lt=2**31, description="The same seed gives the same picture.")


SETTINGS = {
    "pca": ("points", "seed"),
    "tsne": ("perplexity", "iterations", "points", "seed"),
    "umap": ("neighbours", "min_distance", "points", "seed"),
}


def project(embeddings: np.ndarray, how: Projection, report: Report) -> dict[str, np.ndarray]:
    """`nodes` (n,), their `xy` (n, 2), and the picture's `trustworthiness`."""
    nodes = sample_rows(len(embeddings), how.points, how.seed)
    if how.kind != "pca" and len(nodes) < FEWEST_POINTS:
        raise GibError(f"{NAMES[how.kind]} needs at least {FEWEST_POINTS} nodes. Use PCA.")
    points = unit_rows(embeddings[nodes].astype(np.float32))  # large ones are stored in half precision
    centre, axes = leading_axes(points, 2 if how.kind == "pca" else 50)
    reduced = _on_axes(points, centre, axes)
    if how.kind == "pca":
        xy = reduced
    else:  # Nodes with equal embeddings would break the neighbour search and the scaling of the start.
        reduced = reduced + np.random.default_rng(how.seed).normal(0, 1e-5, reduced.shape).astype(np.float32)
        xy = (_tsne if how.kind == "tsne" else _umap)(reduced, how, report)
    xy = np.asarray(xy, np.float32)
    return {"nodes": nodes, "xy": xy, "trustworthiness": np.array(trustworthiness(points, xy))}


def pca_of_all(embeddings: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """(N, 2) every node's place in the PCA picture of the `drawn` nodes."""
    centre, axes = leading_axes(unit_rows(embeddings[drawn]), 2)
    parts = np.array_split(embeddings, len(embeddings) // len(drawn))  # none much larger than the picture
    return np.concatenate([_on_axes(unit_rows(part), centre, axes) for part in parts])


def trustworthiness(points: np.ndarray, xy: np.ndarray, probes: int = 300) -> float:
    """Venna and Kaski's score for unit-length `points`, over a sample of probe nodes; NaN for under 4 nodes.

    1 means that a node's neighbours in the picture are its neighbours in the embedding; chance is near 0.5.
    Equal points count once, since a pile of them is drawn together by any picture.
    """
    key = np.einsum("ij,j->i", points, np.random.default_rng(0).normal(size=points.shape[1]))
    distinct = np.sort(np.unique(key, return_index=True)[1])
    points, xy, n = points[distinct], xy[distinct], len(distinct)
    if n < 4:
        return float("nan")
    k, rows = min(NEIGHBOURS, (n - 1) // 2), sample_rows(n, probes)
    penalty = 0
    for row, similarity in zip(rows, points[rows] @ points.T, strict=True):
        distance = np.square(xy[:, 0] - xy[row, 0]) + np.square(xy[:, 1] - xy[row, 1])
        distance[row], similarity[row] = np.inf, -np.inf
        closer = (similarity > similarity[smallest(distance, k), None]).sum(axis=1)
        penalty += np.maximum(closer + 1 - k, 0).sum()
    return float(1 - 2 * penalty / (len(rows) * k * (2 * n - 3 * k - 1)))


def nearest(
    embeddings: np.ndarray, node: int, left_out: np.ndarray, most: int = 10
) -> tuple[np.ndarray, np.ndarray]:
    """The nodes most like `node` in the full embedding, and their cosine similarities.

    The nodes that are `left_out` neither have nearest nodes nor are any.
    """
    length = np.sqrt(np.einsum("ij,ij->i", embeddings, embeddings)).clip(min=1e-12)
    similarity = embeddings @ embeddings[node] / (length * length[node])
    others = np.flatnonzero(~left_out & ~left_out[node])
    others = others[others != node]
    nodes = others[smallest(-similarity[others], most)]
    return nodes, similarity[nodes]


def _on_axes(points: np.ndarray, centre: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """With at least two columns."""
    return np.pad((points - centre) @ axes, ((0, 0), (0, max(0, 2 - axes.shape[1]))))


def _tsne(points: np.ndarray, how: Projection, report: Report) -> Any:
    report("Finding neighbours", 0.02)
    from openTSNE import TSNE

    warm_up, every, done = 250, 25, [0]

    def tick(*_: object) -> None:
        done[0] += every
        report("Moving the points", 0.1 + 0.9 * done[0] / (warm_up + how.iterations))

    return TSNE(
        perplexity=min(how.perplexity, (len(points) - 1) / 3),
        early_exaggeration_iter=warm_up,
        n_iter=how.iterations,
        neighbors="exact",
        ints_in_interval=1.5,  # a coarser grid: twice as fast from 10,000 points, and as trustworthy
        random_state=how.seed,
        n_jobs=1 if len(points) < 5000 else -1,  # on a busy machine, threads stall on short steps
        callbacks=tick,
        callbacks_every_iters=every,
    ).fit(points)


def _umap(points: np.ndarray, how: Projection, report: Report) -> Any:
    report("Loading UMAP; its first use on a machine takes about a minute", 0.02)
    from sklearn.neighbors import NearestNeighbors
    from umap import UMAP

    report("Finding neighbours", 0.3)
    # At these sizes an exact search is done before UMAP's approximate one has been compiled.
    k = min(how.neighbours, len(points) - 1)
    distances, indices = NearestNeighbors(n_neighbors=k).fit(points).kneighbors(points)
    report("Moving the points", 0.45)
    warnings.filterwarnings("ignore", r"precomputed_knn\[2\]")  # about placing new points, which we never do
    return UMAP(
        n_neighbors=k,
        min_dist=how.min_distance,
        precomputed_knn=(indices, distances.astype(np.float32)),
        init="pca",
        compatibility_layout=True,  # the newer layout keeps fewer neighbours on large graphs
        random_state=how.seed,
        n_jobs=1,
    ).fit_transform(points)
