"""What the Embeddings page concludes, without a signal and with a planted one."""

import numpy as np
import pytest

from gibcore.evaluation import clusters, projection
from gibcore.graph.graph import Graph

CHAIN = [(i, i + 1) for i in range(299)]


def enriched(graph, members):
    return clusters.enrichment(graph, members).query("q < 0.05")["label"].tolist()


def test_random_groups_of_the_network_are_seldom_enriched_whatever_lies_outside_it():
    rng = np.random.default_rng(0)
    labels = rng.random((600, 10)) < np.where(np.arange(600) < 300, 0.4, 0.05)[:, None]
    graph = Graph.build(range(600), CHAIN, None, labels, labelled=np.ones(600, bool))
    assert enriched(graph, np.arange(300)) == enriched(graph, np.arange(300, 600)) == []
    assert sum(bool(enriched(graph, rng.choice(300, 60, replace=False))) for _ in range(100)) <= 9
    assert enriched(graph, np.flatnonzero(labels[:300, 3])[:30]) == ["Label 3"]


def test_nodes_of_which_nothing_is_known_have_no_nearest_nodes_and_are_none():
    points, blank = np.random.default_rng(0).normal(size=(40, 4)), np.arange(40) >= 20
    points[blank] = points[0]
    points[1] = points[0] + 0.01
    assert len(projection.nearest(points, 25, blank)[0]) == 0
    nodes, _ = projection.nearest(points, 0, blank)
    assert nodes[0] == 1 and len(nodes) == 10 and (nodes < 20).all()


@pytest.mark.parametrize("piled", [0, 300])
def test_trustworthiness_is_a_half_for_a_random_picture_and_one_for_a_true_one(piled):
    rng = np.random.default_rng(0)
    rows = np.r_[np.arange(300), np.zeros(piled, int)]
    points, random = clusters.unit_rows(rng.normal(size=(300, 2)))[rows], rng.normal(size=(300, 2))[rows]
    assert projection.trustworthiness(points, random) == pytest.approx(0.5, abs=0.04)
    assert projection.trustworthiness(points, points) > 0.999
