"""A label-free embedding keeps what the features know, and still gains from the edges."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import gibcore
from benchmarks import homophily as h
from gibcore.graph.graph import Graph
from tests.helpers import train


def embedded(graph, method="sgib", **changes):
    return train(graph, method, **{"width": 128} | changes).outcome.arrays["embeddings"]


def few_labels(*arguments, **options):
    return h.with_few_labels(h.generate(*arguments, **{"nodes": 1200} | options), 0)


@pytest.mark.parametrize(
    ("features", "method"),
    [*((each, "sgib") for each in (h.gaussian, h.words, h.few_columns, h.nuisance)), (h.gaussian, "dgi")],
)
def test_where_linked_nodes_differ_the_features_survive(features, method):
    graph = few_labels(features, 0.1)
    alone = h.probed(graph, graph.features)
    assert h.probed(graph, embedded(graph, method)) > alone - 1
    assert h.probed(graph, embedded(graph, method, blend=False)) < alone - 10


def test_where_linked_nodes_agree_the_neighbourhood_leads():
    graph = few_labels(h.gaussian, 0.8, degree=10)
    assert h.probed(graph, graph.features) < 90
    assert train(graph, "sgib", width=128).metrics["all"]["nmi"] > 0.95


def test_communities_are_found_though_the_features_are_noise():
    graph = few_labels(lambda classes, rng: rng.standard_normal((len(classes), 32)), 0.9, degree=10)
    assert h.probed(graph, embedded(graph)) > 60


def test_one_dominant_direction_does_not_drown_the_others():
    def with_length(classes, rng):
        return h.gaussian(classes, rng) + 8 * rng.standard_normal((len(classes), 1))

    assert train(few_labels(with_length, 0.9, degree=10), "sgib", width=128).metrics["all"]["nmi"] > 0.8


def test_the_embedding_of_many_features_stays_small():
    words = sp.random_array((600, 3000), density=0.01, rng=0, format="csr")
    assert embedded(replace(h.generate(h.gaussian, 0.5, 600), features=words), width=512).shape[1] <= 512


def test_an_applied_run_keeps_the_lengths_of_its_parts():
    graph = h.generate(h.gaussian, 1, 600, degree=10)
    run = gibcore.train(graph, "sgib", epochs=1, width=64)
    rewired = Graph.build(graph.node_ids, h.generate(h.gaussian, 0, 600).edges, graph.features)
    before, after = (each.array("embeddings") for each in (run, run.predict(rewired)))
    np.testing.assert_allclose(after[:, -32:], before[:, -32:], atol=1e-5)
    assert not np.allclose(after, before, atol=0.01)


@pytest.mark.filterwarnings("ignore:Don't trust")  # it has too few test nodes to be sure of
def test_a_run_from_before_the_blend_is_applied_with_its_own_recipe(home):
    shutil.unpack_archive(Path(__file__).parents[1] / "runs" / "workspace-v2.zip", home)
    run = gibcore.open_run("sgib")
    np.testing.assert_allclose(run.predict(run.graph).array("embeddings"), run.array("embeddings"), atol=1e-4)
