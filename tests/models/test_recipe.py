"""Each part of the default recipe, on the kind of graph that needs it."""

import numpy as np
import pytest

from gibcore.data.builtin import planted_modules
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part
from gibcore.models.mlgib import training
from gibcore.training.hooks import Hooks
from tests.helpers import make_graph, make_task, train
from tests.training.test_leaks import relabelled

UNTRAINED = {"epochs": 1, "learning_rate": 1e-12}


def auc(graph, method="mlgib", **changes):
    return train(graph, method, **changes).metrics["test"]["macro_auc"]


def test_three_useful_columns_are_found_among_a_thousand():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((800, 1000), np.float32)
    graph = Graph.build(
        range(800), rng.integers(800, size=(2000, 2)), x, x[:, :3] > 0.5, labelled=np.ones(800, bool)
    )
    assert auc(graph) > 0.95


def test_where_many_neighbours_each_say_little_the_vote_is_not_ahead():
    rng = np.random.default_rng(0)
    pairs, _, labels = planted_modules(800, 5000, 1, 8, rng)
    graph = Graph.build(range(800), np.r_[pairs, rng.integers(800, size=(50_000, 2))], None, labels)
    assert auc(graph) > auc(graph, "vote") - 0.01


def test_calibration_makes_the_untrained_probabilities_better(monkeypatch):
    def loss():
        return train(make_graph(400), **UNTRAINED).progress.history[0]["val_bce"]

    calibrated = loss()
    monkeypatch.setattr(training, "calibrate", lambda *_: None)
    assert calibrated < 0.9 * loss()


def test_support_is_the_cube_root_of_the_number_of_equal_neighbours():
    star = Graph.build(range(28), [[0, leaf] for leaf in range(1, 28)], None, np.eye(2)[np.arange(28) % 2])
    edges = make_task(star).predictor.graph
    assert edges.attr["support"].tolist() == pytest.approx([3.0 if v == 0 else 1.0 for v in edges.target])


def test_the_first_result_comes_before_any_training_and_reads_no_test_label():
    def events(graph):
        seen = []
        train(graph, hooks=Hooks(on_first_result=seen.append, on_stage=seen.append), epochs=1)
        return seen

    seen = events(graph := make_graph(300))
    first = seen[seen.index("Training") - 1]
    assert first["macro_auc"] > 0.8
    shuffled = events(relabelled(graph, Part.TEST))
    assert shuffled[shuffled.index("Training") - 1]["macro_auc"] == first["macro_auc"]
