"""Features, labels and graphs that once gave a wrong result without a word."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit

import gibcore
from gibcore.data.builtin import planted_modules
from gibcore.errors import GibError
from gibcore.evaluation import clusters
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part, make_split
from tests.helpers import make_graph, train

N = 600
SPOILERS = {
    "one-hot columns": lambda x, rng: np.c_[x, np.eye(99)[rng.integers(99, size=N)]],
    "one huge cell": lambda x, rng: np.where(np.arange(N) == 5, 99999, x),
    "a code for missing": lambda x, rng: np.where(rng.random(N) < 0.02, -9999, x),
    "a long tail": lambda x, rng: np.exp(3 * x),
    "an offset": lambda x, rng: x + 1.7e9,
    "a column near overflow": lambda x, rng: np.c_[x, rng.choice([-3e38, 3e38], N)],
}


@cache
def auc_with(spoiler, method):
    """One informative column, and edges that say nothing."""
    rng = np.random.default_rng(0)
    x, pairs = rng.standard_normal(N), rng.integers(N, size=(N, 2))
    labels = (x + 0.3 * rng.standard_normal(N) > 0.3)[:, None]
    features = (SPOILERS[spoiler](x, rng) if spoiler else x).reshape(N, -1)
    graph = Graph.build(range(N), pairs, features, labels, labelled=np.ones(N, bool))
    return train(graph, method, width=64).metrics["test"]["macro_auc"]


@pytest.mark.parametrize("method", ["mlgib", "sgib"])
@pytest.mark.parametrize("spoiler", SPOILERS)
def test_an_informative_column_survives(spoiler, method):
    assert auc_with("", method) > 0.95
    assert auc_with(spoiler, method) > auc_with("", method) - 0.04


def test_positives_alone_give_embeddings_and_say_why():
    graph = make_graph(labels=1)
    run = gibcore.train(replace(graph, labelled=graph.labels[:, 0]), "sgib", epochs=1)
    assert len(run.embeddings()) == 150
    assert run.metrics["test"] == {}
    with pytest.raises(GibError, match="same labels"):
        run.candidates("Label 0")


@pytest.mark.parametrize("method", ["mlgib", "sgib"])
def test_probabilities_are_not_overconfident_with_few_labels(method):
    shown, true, lone = [], [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        pairs, x, y = planted_modules(1500, 6500, 16, 8, rng)
        known = rng.random(1500) < 0.04
        graph = Graph.build(range(1500), pairs, x, np.c_[y, np.zeros(1500)] * known[:, None], labelled=known)
        graph.labels[np.flatnonzero((make_split(graph, seed) == Part.TRAIN) & (graph.degree > 2))[0], -1] = (
            True
        )
        probability = expit(train(graph, method, seed=seed, epochs=12).outcome.arrays["final"][~known])
        top = np.argsort(-probability[:, :-1], axis=0)[:20]
        shown.append(np.take_along_axis(probability[:, :-1], top, 0).mean())
        true.append(np.take_along_axis(y[~known], top, 0).mean())
        lone.append(probability[:, -1].max())
    assert 0.4 < np.mean(shown) < np.mean(true) + 0.05
    assert max(lone) < 0.7


def test_k_means_finds_clusters_behind_many_equal_nodes():
    groups = np.r_[np.zeros(2500, int), np.repeat([1, 2, 3], 100)]
    embeddings = np.eye(4)[groups] + 0.01 * np.random.default_rng(0).random((2800, 4)) * (groups > 0)[:, None]
    assert clusters.cluster_scores(groups, clusters.kmeans(embeddings.astype(np.float32), 4))["nmi"] == 1


@pytest.mark.parametrize("features", [0, 8])
def test_ids_with_neither_edges_nor_features_are_left_out(features):
    graph = make_graph(features=features)
    lone = np.arange(150) >= 147
    graph = replace(graph, labelled=graph.labelled | lone, featureless=lone if features else None)
    run = gibcore.train(graph, epochs=1)
    assert set(run.predictions()["split"][lone]) == {"unused"}
    assert set(run.candidates(most=150)["node"]).isdisjoint(graph.node_ids[lone])
    if features:
        assert make_split(replace(graph, featureless=None), 0)[lone].all()


def test_a_sparse_column_with_an_offset_keeps_its_precision():
    x = np.c_[1.7e9 + np.random.default_rng(0).standard_normal(99), np.eye(99)]
    assert (Graph.build(range(99), [], sp.csr_array(x)).features.toarray() == x).all()
    assert Graph.build(range(99), [], sp.csr_array(x[:, 1:])).features.dtype == np.float32


def test_raw_features_that_overflow_are_refused(graph):
    with pytest.raises(GibError, match="inputs=rich"):
        train(replace(graph, features=np.sign(graph.features) * np.float32(3e38)), inputs="raw")


def test_added_edges_make_no_candidates_of_ids_with_nothing_to_go_by():
    run = gibcore.train(make_graph(features=0), epochs=1, added_edges=2)
    assert run.graph.degree[147:].all()
    assert set(run.candidates(most=150)["node"]).isdisjoint(run.graph.node_ids[147:])


@pytest.mark.parametrize(("method", "share"), [("mlgib", 0.008), ("logistic", 0.3)])
def test_the_cross_validated_auc_of_random_labels_is_chance(method, share):
    rng = np.random.default_rng(0)
    words, labels = rng.random((600, 1000)) < 0.02, rng.random((600, 80 if share < 0.1 else 8)) < share
    graph = Graph.build(range(600), rng.integers(600, size=(2000, 2)), words, labels, labelled=np.ones(600))
    run = gibcore.train(
        replace(graph, split=np.where(np.arange(600) < 400, Part.TRAIN, Part.TEST)), method, epochs=10
    )
    assert run.label_scores()["cv_auc"].mean() == pytest.approx(0.5, abs=0.06)


def test_many_neighbours_that_each_say_a_little_are_not_sampled_away(monkeypatch):
    rng = np.random.default_rng(0)
    labels = rng.random((1500, 12)) < 0.15
    linked = rng.random((1500, 1500)) < 0.4 + 0.05 * (labels @ labels.T)
    graph = Graph.build(range(1500), np.argwhere(np.triu(linked, 1)), None, labels)
    ours = train(graph, epochs=5).metrics["test"]["macro_auc"]
    monkeypatch.setattr("gibcore.models.mlgib.network.USUAL_DEGREE", 10**6)
    assert ours > train(graph, epochs=5).metrics["test"]["macro_auc"] + 0.02
