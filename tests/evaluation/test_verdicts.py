import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import gibcore
from gibcore.evaluation.labels import paired_auc
from gibcore.runs import compare
from tests.helpers import make_graph


def test_only_clear_differences_are_wins_and_losses():
    rng = np.random.default_rng(0)
    truth = np.tile(rng.random((400, 1)) < 0.3, 4)
    truth[:, 3] = False
    good, poor = (truth[:, 0] + noise * rng.standard_normal(400) for noise in (0.5, 3))
    first, second = np.c_[good, poor, good + 0.01 * rng.random(400), good], np.c_[poor, good, good, poor]
    found = paired_auc(truth, first, second)
    assert found["verdict"].fillna("").tolist() == ["win", "loss", "tie", ""]
    assert found["difference"][0] == pytest.approx(
        roc_auc_score(truth[:, 0], good) - roc_auc_score(truth[:, 0], poor)
    )


def test_the_interval_covers_and_labels_of_pure_noise_are_ties():
    rng = np.random.default_rng(0)
    found = paired_auc(rng.random((200, 600)) < 0.1, *rng.random((2, 200, 600)))
    assert (found["difference"].abs() <= found["margin"]).mean() == pytest.approx(0.95, abs=0.025)
    assert (found["verdict"] == "tie").mean() > 0.97


def test_runs_are_paired_only_on_the_same_test_nodes():
    graph = make_graph(600, features=0)
    spread, blind, other = (
        gibcore.train(graph, method, preset="paper", seed=seed, epochs=1)
        for method, seed in (("propagation", 0), ("mlp", 0), ("mlp", 1))
    )
    assert set(compare.label_differences(spread, blind)["verdict"]) == {"win"}
    assert set(blind.label_scores()["against_vote"]) == {"loss"}
    assert "verdict" not in compare.label_differences(spread, other)
