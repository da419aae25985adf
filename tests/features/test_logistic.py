import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.decomposition import PCA

from gibcore.features.axes import principal_axes
from gibcore.features.logistic import fit_logistic


@pytest.mark.parametrize("freedom", [None, 3])
def test_each_regression_of_a_batch_minimises_its_objective(freedom):
    rng = np.random.default_rng(0)
    x, mass = rng.normal(size=(2, 60, 3)), rng.random((2, 60))
    target = expit(x @ [2, -1, 0] + rng.normal(size=(2, 60)))
    mean, precision = np.array([0.5, 0, -1]), np.array([1, 4, 0.1])

    def objective(w, i):
        logit, distance = x[i] @ w, precision * (w - mean) ** 2
        prior = (freedom + 1) * np.log1p(distance / freedom) if freedom else distance
        return mass[i] @ (np.logaddexp(0, logit) - target[i] * logit) + prior.sum() / 2

    found = fit_logistic(x, target, mean, precision, mass, degrees_of_freedom=freedom, steps=30)
    np.testing.assert_allclose(found, [minimize(objective, mean, (i,)).x for i in range(2)], atol=1e-4)


def test_no_weight_moves_further_than_its_limit():
    x = np.random.default_rng(0).normal(size=(200, 2))
    assert np.abs(fit_logistic(x, x[:, 0] > 0, steps=2, max_step=0.1)).max() == pytest.approx(0.2)


def test_principal_axes_are_scikit_learns():
    x = np.random.default_rng(0).normal(size=(50, 4)) * [1, 5, 2, 3]
    x -= x.mean(axis=0)
    (variance, axes), expected = principal_axes(x.T @ x), PCA().fit(x)
    np.testing.assert_allclose(axes.T, expected.components_, atol=1e-8)
    np.testing.assert_allclose(variance / 49, expected.explained_variance_)
