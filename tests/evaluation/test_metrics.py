import numpy as np
import pytest
from sklearn import manifold
from sklearn import metrics as sk

from gibcore.evaluation import candidates, clusters, labels, metrics, projection, slices, trust
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part


def scored(seed, digits):
    """Few digits make many ties."""
    rng = np.random.default_rng(seed)
    truth = rng.random((80, 6)) < 0.3
    return truth, (0.7 * rng.random((80, 6)) + 0.3 * truth).round(digits)


@pytest.mark.parametrize("digits", [0, 1, 6])
@pytest.mark.parametrize("seed", range(3))
def test_the_seven_metrics_match_scikit_learn(seed, digits):
    truth, score = scored(seed, digits)
    expected = {
        "macro_auc": sk.roc_auc_score(truth, score),
        "micro_auc": sk.roc_auc_score(truth, score, average="micro"),
        "ranking_loss": sk.label_ranking_loss(truth, score),
        "hamming_loss": sk.hamming_loss(truth, score > 0.5),
        "macro_ap": sk.average_precision_score(truth, score),
        "micro_ap": sk.average_precision_score(truth, score, average="micro"),
        "lrap": sk.label_ranking_average_precision_score(truth, score),
        "undefined_labels": 0,
    }
    assert metrics.summary(truth, score, single_label=False) == pytest.approx(expected)


def test_a_label_with_one_class_is_left_out_and_counted():
    truth, score = scored(0, 6)
    truth[:, 0], truth[:, 1] = False, True
    found = metrics.summary(truth, score, single_label=False)
    assert found["undefined_labels"] == 2
    assert found["macro_auc"] == pytest.approx(sk.roc_auc_score(truth[:, 2:], score[:, 2:]))


def test_grouped_auc_matches_scikit_learn():
    truth, score = scored(1, 1)
    found = metrics.grouped_auc(np.tile(np.arange(6), 80), truth.ravel(), score.ravel())
    assert found == pytest.approx(sk.roc_auc_score(truth, score, average=None))


def test_curves_match_scikit_learn():
    truth, score = (array[:, 0] for array in scored(2, 1))
    curve = labels.curves(truth, score)
    false, true, _ = sk.roc_curve(truth, score, drop_intermediate=False)
    np.testing.assert_allclose(curve[["false_positive_rate", "recall"]], np.c_[false, true][1:])
    np.testing.assert_allclose(curve["precision"][::-1], sk.precision_recall_curve(truth, score)[0][:-1])


def test_the_auc_interval_covers_the_true_auc():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(212)[:, None] < 12, 400, axis=1)
    auc, _ = metrics.auc_and_ap(truth, rng.normal(size=truth.shape) + 1.19 * truth)  # a true AUC of 0.8
    low, high = labels.auc_interval(auc, np.full(400, 12), np.full(400, 200))
    assert 0.93 < ((low <= 0.8) & (high >= 0.8)).mean() < 0.995


def test_precision_is_that_of_the_nodes_that_score_as_high_and_rests_on_ten_at_least():
    carries = (np.arange(28) % 2 == 0) & (np.arange(28) < 20)
    found = candidates.precision_at(carries, np.linspace(1, 0.1, 28), np.array([0.99, 0.05]))
    assert found[["precision", "nodes"]].to_numpy().tolist() == [[0.5, 10], [10 / 28, 28]]


def test_a_rare_label_is_not_diluted_and_one_without_both_classes_has_no_precision():
    score, top = np.linspace(0.9, 0, 29), np.ones(1)
    lone = candidates.precision_at(np.arange(29) == 0, score, top).iloc[0]
    assert lone.tolist() == pytest.approx([1, 1, 0.207, 1], abs=1e-3)
    for truth in (np.zeros(29, bool), np.ones(29, bool)):
        assert candidates.precision_at(truth, score, top).drop(columns="nodes").isna().all(axis=None)


def test_neighbour_vote_and_jaccard_by_hand():
    graph = Graph.build([*"abcd"], [[0, 1], [0, 2], [0, 3]], None, [[1, 1], [1, 0], [1, 1], [0, 0]])
    split = np.array([Part.TEST, Part.TRAIN, Part.TRAIN, Part.NONE])
    assert labels.neighbour_vote(graph, split == Part.TRAIN)[0].tolist() == [1, 0.5]
    np.testing.assert_allclose(slices.neighbour_jaccard(graph, np.arange(4)), [0.75, 0.5, 1, np.nan])


def test_trustworthiness_matches_scikit_learn():
    points = clusters.unit_rows(np.random.default_rng(0).normal(size=(120, 6)))
    expected = manifold.trustworthiness(points, points[:, :2], n_neighbors=projection.NEIGHBOURS)
    assert projection.trustworthiness(points, points[:, :2]) == pytest.approx(expected)


def test_cluster_f1_takes_the_best_match():
    found = clusters.cluster_scores(np.array([0, 0, 0, 1, 1, 2]), np.array([2, 2, 1, 0, 0, 1]))
    assert found["cluster_f1"] == pytest.approx(5 / 6)


def test_enrichment_ignores_unlabelled_members():
    graph = Graph.build(
        range(25), [(i, i + 1) for i in range(24)], None, np.eye(3)[[0] * 5 + [1] * 15 + [2] * 5][:, :2]
    )
    top = clusters.enrichment(graph, np.array([0, 1, 2, 3, 22, 23])).iloc[0]
    assert (top["label"], top["share"], top["fold"]) == ("Label 0", 1, 4)
    assert top["q"] == pytest.approx(2 * 5 / 4845)


@pytest.mark.parametrize(
    ("found", "grades"),
    [
        ({}, ["unknown"] * 3),
        (
            {"agreement": 0.56, "agreement_error": 0.04, "top_removal": 1, "random_removal": 1},
            ["chance", "chance", "unknown"],
        ),
        (
            {"agreement": 0.58, "agreement_error": 0.01, "top_removal": 3, "random_removal": 1},
            ["weak", "good", "unknown"],
        ),
    ],
)
def test_weights_at_chance_are_called_so(found, grades):
    assert [check.grade for check in trust.in_words(found)] == grades
