"""Principal axes. It needs only NumPy, so that pages can use it without PyTorch."""

import numpy as np


def principal_axes(scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From xᵀx of a centred (n, F) x: its (F,) sums of squares along the (F, F) axes, largest first.

    Each axis has its largest entry positive, so that no library or order of columns decides its sign.
    """
    variance, axes = np.linalg.eigh(scatter)
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return variance[::-1].copy(), (axes * signs)[:, ::-1].copy()
