import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

import gibcore
from gibcore.evaluation import transfer
from gibcore.evaluation.labels import auc_interval, macro_difference, paired_auc
from gibcore.evaluation.metrics import auc_and_ap
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part, make_split
from gibcore.runs import compare
from tests.helpers import epochs_for, make_graph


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
        gibcore.train(graph, method, preset="paper", seed=seed, **epochs_for(method, 1))
        for method, seed in (("propagation", 0), ("mlp", 0), ("mlp", 1))
    )
    assert set(compare.label_differences(spread, blind)["verdict"]) == {"win"}
    assert set(blind.label_scores()["against_vote"]) == {"loss"}
    assert "verdict" not in compare.label_differences(spread, other)


def test_a_label_with_one_positive_has_no_margin_and_is_a_tie():
    truth = np.eye(50, 1, dtype=bool)
    found = paired_auc(truth, truth.astype(float), -truth.astype(float))
    assert found["margin"].isna().all() and found["verdict"].tolist() == ["tie"]


def test_a_stopped_run_is_marked_and_not_judged(graph):
    whole, cut = (gibcore.train(graph, "mlp", preset="paper", epochs=epochs) for epochs in (3, 1))
    assert "verdict" in compare.label_differences(whole, cut)
    cut.record = cut.record.save(status="stopped")
    assert "verdict" not in compare.label_differences(whole, cut)
    assert compare.scores({"a": whole, "b": cut})["Status"].tolist() == ["finished", "stopped"]


@pytest.mark.parametrize("positives", [4, 40])
def test_the_interval_of_a_labels_auc_covers_the_truth_and_leaves_out_chance_given_enough(positives):
    rng = np.random.default_rng(0)
    truth = np.tile(np.arange(200)[:, None] < positives, 500)
    for shift in (0, 1.5):
        auc = auc_and_ap(truth, shift * truth + rng.standard_normal(truth.shape))[0]
        low, high = auc_interval(auc, positives, 200 - positives)
        true = norm.cdf(shift / 2**0.5)
        assert 0.93 < ((low <= true) & (true <= high)).mean() < 0.995
    assert (low > 0.5).mean() > (0.99 if positives == 40 else 0.6)


@pytest.mark.parametrize(("labels", "copies", "share"), [(1, 1, 0.05), (1, 10, 0.3), (20, 1, 0.02)])
def test_a_gain_in_macro_auc_is_seldom_found_by_chance(labels, copies, share):
    """Copies of one label are no further evidence, and rare labels have a single positive or none."""
    rng, gains = np.random.default_rng(0), {0: [], 2: []}
    for shift in [0] * 200 + [2] * 20:
        truth, noise = rng.random((150, labels)) < share, rng.standard_normal((2, 150, labels))
        arrays = truth, shift * truth + noise[0], noise[1]
        gains[shift].append(macro_difference(*(np.tile(each, copies) for each in arrays)))
    assert np.mean([abs(gain.value) > gain.margin for gain in gains[0]]) < 0.085
    assert np.mean([gain.is_positive for gain in gains[2]]) >= 0.6


def test_the_gain_is_the_difference_of_the_macro_aucs():
    rng = np.random.default_rng(0)
    truth, (first, second) = rng.random((90, 3)) < 0.3, rng.integers(5, size=(2, 90, 3))
    assert macro_difference(truth, first, second).value == pytest.approx(
        roc_auc_score(truth, first) - roc_auc_score(truth, second)
    )


def test_an_applied_model_is_doubted_only_for_a_reason():
    rng = np.random.default_rng(0)

    def doubts(claim, control=False):
        chance = expit(rng.normal(-1, 2, (600, 3)))
        graph = Graph.build(range(600), rng.integers(600, size=(900, 2)), None, rng.random((600, 3)) < chance)
        split = make_split(graph, 0)
        return transfer.doubts(graph, split, claim(chance), chance[split == Part.TEST] if control else None)

    assert sum(bool(doubts(lambda p: p)) for _ in range(40)) <= 1
    assert "not clearly above chance" in doubts(lambda p: 1 - p)[0]
    assert ["surest" in text for text in doubts(lambda p: p**0.05)] == [True]
    noisy = doubts(lambda p: (p + rng.random(p.shape)) / 3, control=True)
    assert ["without edges" in text for text in noisy] == [True]
