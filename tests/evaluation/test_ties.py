"""Ties go to the earlier row, and not to whichever a CPU's sort happens to leave first."""

import numpy as np
import pytest

from gibcore.evaluation.edges import smallest


@pytest.mark.parametrize("most", [1, 7, 100, 999, 2000])
def test_the_smallest_of_equal_values_are_the_first(most):
    values = np.random.default_rng(0).integers(5, size=1000).astype(float)
    expected = sorted(range(1000), key=lambda row: (values[row], row))
    assert smallest(values, most).tolist() == expected[:most]


def test_missing_values_come_last():
    assert smallest(np.array([np.nan, 2, np.nan, 1, np.nan]), 3).tolist() == [3, 1, 0]
