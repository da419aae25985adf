"""Positions for the nodes of a small graph: around its root, or else by distance in the graph."""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import laplacian, shortest_path
from scipy.spatial.distance import cdist

_ROOM = 3.2  # the picture's area over that of the boxes
_STEP = 6  # pixels between the positions tried
_ROUNDS = 100  # of stress majorisation


def angles_around_root(parents: pd.Series) -> pd.Series:
    """Each node's angle, clockwise from straight up. Children share their parent's wedge equally.

    `parents` is indexed by node, with the root first and each node after its parent.
    """
    siblings = parents.iloc[1:].groupby(parents.iloc[1:])
    root = parents.index[0]
    start, wedge = {root: -np.pi / max((parents.iloc[1:] == root).sum(), 1)}, {root: 2 * np.pi}
    for (node, parent), index, count in zip(
        parents.iloc[1:].items(), siblings.cumcount(), siblings.transform("size"), strict=True
    ):
        wedge[node] = wedge[parent] / count
        start[node] = start[parent] + index * wedge[node]
    return pd.Series(start) + pd.Series(wedge) / 2


def without_overlap(
    pairs: np.ndarray, boxes: np.ndarray, width: float, height: float = 0
) -> tuple[np.ndarray, float]:
    """The centres of (n, 2) `boxes` in a picture of this width, and the height that it needs.

    A `height` that is given grows only if the boxes find no room in it.
    """
    ideal = _stress_layout(pairs, len(boxes))
    order = np.argsort(-np.bincount(pairs.ravel(), minlength=len(boxes)), kind="stable")
    height = height or max(_ROOM * boxes.prod(axis=1).sum() / width, min(480, 140 + 10 * len(boxes)))
    while (points := _packed(ideal, boxes, order, np.array([width, height]))) is None:
        height *= 1.25
    return points, float(np.ceil(height))


def _stress_layout(pairs: np.ndarray, count: int) -> np.ndarray:
    """In the unit square, with distances that follow hops. Unconnected parts lie a little further out."""
    if count < 2:
        return np.full((count, 2), 0.5)
    hops = shortest_path(sp.csr_array((np.ones(len(pairs)), tuple(pairs.T)), (count, count)), directed=False)
    points = _least_stress(np.where(np.isfinite(hops), hops, min(hops[np.isfinite(hops)].max(), 4) + 1))
    points = points @ np.linalg.svd(points, full_matrices=False).Vh.T  # the long side lies across
    span = np.ptp(points, axis=0)
    scaled = (points - points.min(axis=0)) / span.clip(min=1e-9)
    evenly = points.argsort(axis=0, kind="stable").argsort(axis=0) / (count - 1)  # opens up crowded middles
    return np.where(span > 1e-6, (scaled + evenly) / 2, 0.5)


def _least_stress(distance: np.ndarray) -> np.ndarray:
    """Centred points that lower Σ (their distance / `distance` − 1)², by majorisation.

    They start from classical scaling, with a little noise to part the nodes that it puts in one place.
    """
    count = len(distance)
    centre = np.eye(count) - 1 / count
    spread, axes = np.linalg.eigh(-centre @ distance**2 @ centre / 2)
    points = axes[:, -2:] * spread[-2:].clip(min=0) ** 0.5
    points += np.random.default_rng(0).normal(0, 0.05, points.shape)
    closeness = np.divide(1, distance, out=np.zeros_like(distance), where=distance > 0)
    inverse = np.linalg.inv(laplacian(closeness**2) + 1 / count)
    for _ in range(_ROUNDS):
        points = inverse @ (laplacian(closeness / cdist(points, points).clip(min=1e-9)) @ points)
    return points


def _packed(ideal: np.ndarray, boxes: np.ndarray, order: np.ndarray, size: np.ndarray) -> np.ndarray | None:
    """Each box in turn takes the free position nearest to its ideal one. None if one finds no room."""
    xs, ys = (np.arange(0, side, _STEP) for side in size)
    points = np.zeros((len(boxes), 2))
    for turn, node in enumerate(order):
        half, before = boxes[node] / 2, order[:turn]
        near = [
            np.abs(axis[:, None] - points[before, k]) < boxes[before, k] / 2 + half[k]
            for k, axis in enumerate((xs, ys))
        ]
        inside = [(axis >= half[k]) & (axis <= size[k] - half[k]) for k, axis in enumerate((xs, ys))]
        free = np.outer(*inside) & (near[0].astype(np.float32) @ near[1].T.astype(np.float32) == 0)
        if not free.any():
            return None
        x, y = half + ideal[node] * (size - 2 * half)
        best = np.where(free, (xs[:, None] - x) ** 2 + (ys - y) ** 2, np.inf).argmin()
        points[node] = xs[best // len(ys)], ys[best % len(ys)]
    return points
