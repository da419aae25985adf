"""MLGIB's `paper` preset against the paper's Appendix C.4, and what it adds."""

from dataclasses import replace

import numpy as np
import torch
from numpy.testing import assert_allclose

from gibcore.models.registry import stored_settings
from tests.helpers import make_task, train


def test_it_follows_the_appendix(graph):
    task = make_task(graph, "mlgib", "paper")
    s = task.settings
    assert (s.learning_rate, s.weight_decay, s.rate_decay, task.speeds()) == (0.001, 0, 1, {})
    assert (s.fanout, s.components, task.extras["dictionary"].shape[1]) == (1024, 6, 128)
    assert 0 < s.beta <= 0.001
    for name, weight in task.model.named_parameters():
        if weight.dim() == 2 and not name.endswith("log_variance"):
            assert 0.9 < weight.abs().max() / (6 / sum(weight.shape)) ** 0.5 <= 1, name


def test_selection_starts_spread_over_the_neighbours(graph):
    """With skip-gram's own lengths each node starts on one edge, and AIB is near log(degree)."""
    task = make_task(graph, "mlgib", "paper", layers=1)
    assert next(task.losses())["aib"] < 0.3 * np.log1p(graph.degree).mean()


def test_the_features_units_do_not_matter(graph):
    units = np.float32([1e4, 1e-4, 1, 1e25, 3, 3, 3, 0])
    graph = replace(graph, features=graph.features * (units > 0))
    other = replace(graph, features=(graph.features + 5) * units + 7 * (units == 0).astype(np.float32))
    first, second = (train(g, preset="paper").outcome.arrays["predictions"] for g in (graph, other))
    assert_allclose(first, second, atol=1e-3)


def test_settings_stored_before_standardising_existed_read_the_features_as_they_are(graph):
    task = make_task(graph, "mlgib", "paper")
    stored = stored_settings("mlgib", "paper", task.settings.model_dump(exclude={"standardise"}))
    model = task.network(stored, task.predictor.graph, task.held_out.inputs[0], task.extras)
    assert torch.equal(model.scale_features(x := torch.randn(3, 8)), x)
    assert not [name for name in model.state_dict() if name.startswith("scale_features")]
