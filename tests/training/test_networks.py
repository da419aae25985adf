"""Weights, several networks and direction."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import gibcore
from gibcore.graph.attributes import EdgeAttributes
from gibcore.graph.graph import canonical_edges
from gibcore.graph.noise import random_edges
from gibcore.graph.splits import Part, make_split
from tests.helpers import directed, make_graph, train, with_networks

GRAPH = make_graph(400, features=0)
GRAPH = replace(GRAPH, split=make_split(GRAPH, 0))
RANDOM = random_edges(GRAPH, 4, 0)


def auc(graph, method="mlgib", **changes):
    return train(graph, method, **changes).metrics["test"]["macro_auc"]


@pytest.mark.parametrize("method", ["mlgib", "sgib", "gcn", "vote", "propagation", "walk", "adjacency"])
def test_weights_that_tell_real_edges_from_random_ones_are_used(method):
    weights = np.r_[np.full(len(GRAPH.edges), 900), np.full(len(RANDOM), 50)]
    graph = with_networks(GRAPH, scores=(np.r_[GRAPH.edges, RANDOM], weights))
    assert auc(graph, method) > auc(replace(graph, edge_attributes=EdgeAttributes()), method) + 0.02


def test_the_unit_of_the_weights_does_not_matter():
    weights = np.random.default_rng(0).uniform(0.2, 1, len(GRAPH.edges))
    small, large = (
        train(with_networks(GRAPH, w=(GRAPH.edges, unit * weights))).outcome.arrays for unit in (1, 1024)
    )
    np.testing.assert_array_equal(small["predictions"], large["predictions"])


@pytest.mark.parametrize(
    "networks",
    [
        {"real": (GRAPH.edges, 0.3), "random": (RANDOM, 800)},
        {
            "correlations": (
                np.r_[GRAPH.edges, RANDOM],
                np.r_[np.full(len(GRAPH.edges), 0.5), np.full(len(RANDOM), -0.9)],
            )
        },
    ],
    ids=["another network", "negative weights"],
)
def test_worthless_edges_cost_nothing(networks):
    assert auc(with_networks(GRAPH, **networks)) > auc(GRAPH) - 0.015


def test_each_label_is_credited_to_the_network_that_joins_its_members():
    rng = np.random.default_rng(0)
    labels = rng.random((500, 2)) < 0.3

    def within(label):
        pairs = canonical_edges(rng.integers(500, size=(4000, 2)), 500)
        return pairs[labels[pairs[:, 0], label] == labels[pairs[:, 1], label]], 1

    graph = replace(directed(np.empty((0, 2), int), labels), label_names=("x", "y"))
    random = canonical_edges(rng.integers(500, size=(2500, 2)), 500), 1
    graph = with_networks(graph, a=within(0), b=within(1), random=random)
    run = gibcore.train(graph)
    share = run.networks().set_index(["label", "network"])["share"]
    # What each network is really worth to a label: the AUC that it loses without that network.
    full, networks = run.label_scores().set_index("label")["cv_auc"], graph.edge_attributes.networks
    for label, needed, other in (("x", "a", "b"), ("y", "b", "a")):
        rest = {name: (graph.edges[weight > 0], 1) for name, weight in networks.items() if name != needed}
        without = gibcore.train(with_networks(graph, **rest)).label_scores().set_index("label")["cv_auc"]
        assert full[label] - without[label] > 0.2
        assert share[label, needed] > 2 * share[label, other]
    assert share[:, "random"].max() < 0.05
    assert run.array("network_trust")[2, 0] < 0.01


def test_exported_edges_carry_each_networks_weight_and_their_arrow():
    network = nx.DiGraph([("a", "b", {"weight": 2}), ("b", "c", {"weight": 5}), ("c", "b", {"weight": 5})])
    network.add_edges_from([("d", "c"), ("e", "d"), ("a", "e")], weight=1)
    nx.set_node_attributes(network, dict(zip("abcde", "xxyyx", strict=True)), "label")
    gibcore.import_graph("arrows", network)
    edges = gibcore.train("arrows", epochs=1).edges().query("layer == 1").set_index(["source", "target"])
    pairs = [("a", "b"), ("b", "a"), ("c", "b"), ("d", "c")]
    assert edges.loc[pairs, "arrow"].tolist() == ["forward", "backward", "both", "forward"]
    assert edges.filter(like="weight_").loc[pairs].squeeze().tolist() == [2, 2, 5, 1]


def test_labels_that_depend_on_direction_alone_are_learned():
    rng = np.random.default_rng(0)
    classes, pairs = rng.integers(3, size=900), rng.integers(900, size=(4000, 2))
    against = (classes[pairs[:, 1]] - classes[pairs[:, 0]]) % 3 == 2
    graph = directed(np.where(against[:, None], pairs[:, ::-1], pairs), np.eye(3)[classes])
    assert auc(graph, epochs=6) > 0.9
    assert auc(replace(graph, edge_attributes=EdgeAttributes()), epochs=6) < 0.6


def test_the_random_walk_ranks_as_personalised_pagerank(monkeypatch):
    monkeypatch.setattr("gibcore.models.baselines.propagation.RESTARTS", (0.5,))
    graph = with_networks(GRAPH, w=(GRAPH.edges, np.random.default_rng(0).uniform(0.2, 1, len(GRAPH.edges))))
    arrays, network = train(graph, "walk").outcome.arrays, nx.Graph()
    network.add_weighted_edges_from(zip(*graph.edges.T, graph.edge_attributes.networks["w"], strict=True))
    members = np.flatnonzero(graph.labels[:, 0] & (arrays["split"] == Part.TRAIN))
    rank, test = (
        nx.pagerank(network, 0.5, dict.fromkeys(members, 1), tol=1e-12),
        np.flatnonzero(arrays["split"] == Part.TEST),
    )
    odds = arrays["predictions"][test, 0] / (1 - arrays["predictions"][test, 0])
    assert np.corrcoef(odds, [rank[node] for node in test])[0, 1] > 0.9999
