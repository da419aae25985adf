"""Logistic regression with a prior on each weight. It needs only NumPy, which loads quickly."""

import numpy as np
from numpy.typing import ArrayLike


def fit_logistic(
    x: np.ndarray,
    target: ArrayLike,
    prior_mean: ArrayLike = 0.0,
    prior_precision: ArrayLike = 1.0,
    sample_weight: ArrayLike = 1.0,
    *,
    degrees_of_freedom: float | None = None,
    start: np.ndarray | None = None,
    steps: int = 10,
    max_step: ArrayLike = np.inf,
) -> np.ndarray:
    """The (..., K) weights w that minimise this, by Newton's method:

        Σ_i sample_weight[i] · BCE(x[i] · w, target[i]) + ½ Σ_k prior_precision[k] · (w[k] − prior_mean[k])²

    Leading dimensions hold separate regressions. For an intercept, give x a column of ones.

    Args:
        x: (..., n, K) floats. The weights have the same precision.
        target: (..., n) between 0 and 1.
        prior_mean: (..., K), or one number for all.
        prior_precision: (..., K), or one number for all.
        sample_weight: (..., n), or one number for all.
        degrees_of_freedom: Makes the prior Student's t, with the scale 1 / √precision, instead of Gaussian.
        start: (..., K) where the search begins, by default at the prior's mean.
        steps: How many Newton steps to take.
        max_step: (K,), or one number for all. A step is shortened until no weight moves further than this.
            Set it if the start may be far off, since a full step can then overshoot.
    """
    size = x.shape[-1]
    mean, scale = np.asarray(prior_mean, x.dtype), np.asarray(prior_precision, np.float64)
    target, mass = np.asarray(target, x.dtype), np.asarray(sample_weight, x.dtype)
    weights = np.full((*x.shape[:-2], size), mean if start is None else start, x.dtype)
    for _ in range(steps):
        offset = weights - mean
        precision = np.broadcast_to(scale, weights.shape)
        if degrees_of_freedom:  # the Gaussian that pulls as hard as the t does at these weights
            precision = scale * (degrees_of_freedom + 1) / (degrees_of_freedom + scale * offset**2)
        p = 0.5 + 0.5 * np.tanh((x @ weights[..., None])[..., 0] / 2)
        gradient = x.mT @ (mass * (p - target))[..., None] + (precision * offset)[..., None]
        hessian = (x.mT * (mass * p * (1 - p))[..., None, :]) @ x + precision[..., None] * np.eye(size)
        step = np.linalg.solve(hessian, gradient)[..., 0]
        weights -= step / (np.abs(step) / max_step).max(axis=-1, keepdims=True).clip(min=1)
    return weights
