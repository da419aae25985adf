"""Whole runs on graphs with nothing to find, and on graphs with a planted signal."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import gibcore
from gibcore.data import store
from gibcore.evaluation import networks, trust
from gibcore.graph.graph import Graph, canonical_edges
from gibcore.graph.networks import NetworkTrust
from gibcore.graph.noise import random_edges
from gibcore.graph.splits import Part
from gibcore.training.classifier import passes
from tests.helpers import cli, make_graph, make_task, with_networks


def random_pairs(nodes, count, seed=0):
    return canonical_edges(np.random.default_rng(seed).integers(nodes, size=(count, 2)), nodes)


def rewired(graph):
    return replace(graph, edges=random_pairs(graph.num_nodes, len(graph.edges)))


def shuffled(graph, seed=0):
    labels, known = graph.labels.copy(), graph.labelled
    labels[known] = np.random.default_rng(seed).permutation(labels[known])
    return replace(graph, labels=labels)


def grades(run):
    found = run.metrics["test"] | run.summary["facts"]
    return trust.graph_helps(found).grade, {check.grade for check in trust.in_words(found)}


@pytest.mark.parametrize("classes", [False, True])
def test_random_edges_add_nothing_to_telling_features_and_pass_no_check(classes):
    run = gibcore.train(rewired(make_graph(600, classes=classes)))
    helps, checks = grades(run)
    assert helps == "nothing" and "moot" in checks and checks.isdisjoint({"good", "weak"})
    table, graph, split = run.label_scores(), run.graph, run.array("split")
    assert "win" not in set(table["against_control"]) and table["against_vote"].isna().all()
    train, test = split == Part.TRAIN, split == Part.TEST
    for truth, auc in zip(graph.labels.T, table["control_auc"], strict=True):
        score = (
            LogisticRegression().fit(graph.features[train], truth[train]).decision_function(graph.features)
        )
        assert auc > roc_auc_score(truth[test], score[test]) - 0.04


def test_a_label_that_follows_from_the_degree_owes_nothing_to_messages():
    graph = Graph.build(range(500), random_pairs(500, 2000))
    hubs = graph.degree + np.random.default_rng(0).normal(0, 2, 500) > 9
    run = gibcore.train(
        Graph.build(range(500), graph.edges, None, hubs[:, None], labelled=np.ones(500, bool))
    )
    assert run.metrics["test"]["control_auc"] > 0.8 and grades(run)[0] == "nothing"


@pytest.mark.parametrize("method", ["mlgib", "gcn"])
def test_planted_edges_beat_the_control(method, tmp_path):
    run = gibcore.train(make_graph(600), method, epochs=5)
    helps, checks = grades(run)
    assert helps == "good" and "moot" not in checks
    table = run.label_scores()
    assert (table["against_control"] == "win").sum() >= 3 and table["against_vote"].notna().all()
    assert run.metrics["test"]["graph_gain"] == pytest.approx((table["auc"] - table["control_auc"]).mean())
    assert '"control_auc","against_control"' in run.export("labels", tmp_path / "l.csv")[0].read_text()


def test_nothing_is_judged_against_the_vote_on_a_two_mode_graph():
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=300)
    pairs = np.c_[np.arange(300).repeat(3), 300 + 20 * kind.repeat(3) + rng.integers(20, size=900)]
    labels = np.r_[np.eye(2, dtype=bool)[kind], np.zeros((40, 2), bool)]
    table = gibcore.train(Graph.build(range(340), pairs, None, labels), epochs=2).label_scores()
    assert table["against_vote"].isna().all() and set(table["against_control"]) == {"win"}


def test_each_edge_check_seldom_passes_random_values_and_passes_true_ones():
    graph, rng = make_graph(600), np.random.default_rng(0)
    graph = gibcore.train(graph, "vote", added_edges=1).graph
    nodes, (rowptr, source) = np.flatnonzero(graph.labelled), graph.incoming
    target, belief = np.repeat(np.arange(600), np.diff(rowptr)), rng.random(graph.labels.shape)

    def passed(probability, variance):
        found = trust.edge_checks(graph, probability, nodes)
        found |= trust.variance_checks(graph, variance, belief, nodes)
        return [check.title for check in trust.in_words(found) if check.grade in ("good", "weak")]

    assert sum(len(passed(*rng.random((2, len(source))))) for _ in range(40)) <= 2
    shares = (graph.labels[source] & graph.labels[target]).any(axis=1)
    error = np.square(belief[source] - graph.labels[target]).sum(axis=1)
    assert len(passed(1.0 * shares + ~graph.incoming_noise, error)) == 3


def test_the_top_edges_matter_most_only_if_they_are_not_random_ones():
    graph = make_graph(600)
    task = make_task(graph)
    inputs, nodes = task.held_out.inputs[-1], task.problem.nodes(Part.TEST)
    task.model.eval()

    def grade(probability):
        return trust.in_words(passes.removal_effects(task.predictor, inputs, probability, nodes))[1].grade

    rng = np.random.default_rng(0)
    assert sum(grade(rng.random(len(graph.incoming[1]))) != "chance" for _ in range(20)) <= 2
    assert grade(passes.outputs(task.held_out, edges=True)["probability"][-1]) != "chance"


def test_copies_of_a_network_share_alike_and_a_random_one_gets_nothing():
    graph = make_graph(400, features=0)
    copy = graph.edges, 1
    run = gibcore.train(with_networks(graph, a=copy, b=copy, random=(random_edges(graph, 1, 0), 1)))
    share = run.networks().pivot_table("share", "label", "network")
    assert share[["a", "b"]].to_numpy() == pytest.approx(0.5, abs=0.005)
    assert run.network_shares() == pytest.approx([0.5, 0.5, 0], abs=0.005)


def test_networks_that_are_nearly_copies_are_trusted_nearly_alike():
    graph = make_graph(400, features=0)
    graph = with_networks(graph, a=(graph.edges[2:], 1), b=(graph.edges[:-2], 1))
    assert NetworkTrust.fit(graph, graph.known).trust[:, 0].min() > 0.7


@pytest.mark.parametrize("telling_features", [False, True])
def test_random_networks_get_no_share(telling_features):
    graph = make_graph(400) if telling_features else shuffled(make_graph(400, features=0))
    run = gibcore.train(with_networks(graph, **{f"n{k}": (random_pairs(400, 400, k), 1) for k in range(12)}))
    assert not run.networks()["share"].any() and not run.network_shares().any()


def test_lifts_of_pure_noise_seldom_get_credit_and_a_clear_one_does():
    lifts, error = np.random.default_rng(0).standard_normal((400, 12, 30)), np.ones((12, 30))
    assert np.mean([networks.credited(lift, error).any() for lift in lifts]) < 0.05
    lifts[0, 3, 7] = 6
    assert np.argwhere(networks.credited(lifts[0], error)).tolist() == [[3, 7]]


def test_the_cross_validated_auc_of_random_labels_is_chance_on_a_small_graph():
    aucs = []
    for seed in range(4):
        labels = np.random.default_rng(seed).random((300, 12)) < 0.25
        graph = Graph.build(
            range(300), random_pairs(300, 1500, seed + 9), None, labels, labelled=np.ones(300)
        )
        run = gibcore.train(graph, seed=seed)
        table = run.label_scores()
        assert table["cv_positives"].tolist() == labels[run.array("split") != Part.TRAIN].sum(axis=0).tolist()
        aucs.append(table["cv_auc"].mean())
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.03)


def test_applying_a_run_warns_on_an_unlike_graph_and_not_on_a_like_one(recwarn):
    run = gibcore.train(make_graph(400, features=0))
    assert not any("trust" in note for note in run.predict(make_graph(400, features=0, seed=1)).notes)
    assert not recwarn
    store.register("unlike", shuffled(make_graph(400, features=0)))
    with pytest.warns(UserWarning, match="Don't trust"):
        assert "not clearly above chance" in run.predict("unlike").notes[0]
    done = cli("predict", run.id, "unlike", "--json")
    assert "Warning: Don't trust" in done.stderr and "Don't trust" in json.loads(done.stdout)["warnings"][-1]
