"""Which of a graph's networks get credit for a label, and how much."""

import numpy as np
from scipy.special import ndtr

FALSE_DISCOVERIES = 0.025


def credited(lift: np.ndarray, error: np.ndarray) -> np.ndarray:
    """(K, C) the positive lifts, but 0 for every network and every label that has no clear one.

    A lift is clear if it stands out from its standard `error` after Benjamini–Hochberg correction.
    """
    from scipy.stats import false_discovery_control  # slow to import

    q = false_discovery_control(ndtr(-lift / error.clip(min=1e-12)), axis=None).reshape(lift.shape)
    clear = q <= FALSE_DISCOVERIES
    return lift.clip(min=0) * np.outer(clear.any(axis=1), clear.any(axis=0))


def shares(lift: np.ndarray) -> np.ndarray:
    """Each network's part of the sum over the first axis, or 0 where that sum is."""
    return lift / lift.sum(axis=0).clip(min=1e-12)
