"""A node's own labels in the final pass, with and without an ontology."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit
from sklearn.metrics import average_precision_score, roc_auc_score

import gibcore
from gibcore.estimators.base import Estimator
from gibcore.graph.graph import Graph
from gibcore.graph.ontology import Ontology
from gibcore.graph.splits import Part, make_split
from gibcore.results import model
from gibcore.training.classifier import passes
from tests.helpers import make_graph
from tests.oracles import missing_labels as plain

# Labels 0 to 7 are leaves. 8 to 11 each join two of them, and 12 joins 8, 9 and the leaf 4.
LINKS = np.array([*([leaf, 8 + leaf // 2] for leaf in range(8)), [8, 12], [9, 12], [4, 12]])
ABOVE = [{leaf, 8 + leaf // 2, *[12] * (leaf <= 4)} for leaf in range(8)] + [
    {8, 12},
    {9, 12},
    {10},
    {11},
    {12},
]


def with_ontology(graph):
    """Some nodes have a parent term without any of its children."""
    direct = np.hstack([graph.labels, np.random.default_rng(0).random((graph.num_nodes, 5)) < 0.05])
    above = np.array([np.isin(range(13), list(terms)) for terms in ABOVE])
    labels = (direct @ above) & graph.labelled[:, None]
    names = tuple(f"Label {c}" for c in range(13))
    return replace(graph, labels=labels, label_names=names, ontology=Ontology(LINKS, 13))


def random_graph(labels, seed=0):
    """Its edges say nothing about its labels."""
    pairs = np.random.default_rng(seed).integers(len(labels), size=(4 * len(labels), 2))
    return Graph.build(range(len(labels)), pairs, None, labels, labelled=np.ones(len(labels), bool))


def fitted(graph, **settings):
    return gibcore.MLGIB(**{"epochs": 2} | settings).fit(graph).results_


@pytest.fixture(scope="module", params=["flat", "ontology"])
def results(request):
    graph = make_graph(200, labels=8 if request.param == "ontology" else 11)
    return fitted(with_ontology(graph) if request.param == "ontology" else graph)


def test_final_logits_and_their_parts_match_the_equations(results):
    graph, fold, final = results.graph, results.array("fold"), results.array("final")
    above = ABOVE if graph.ontology else [{c} for c in range(graph.num_labels)]
    network, p = passes.outputs(model.fitted(results))["logits"], results.array("probability")[-1]
    for node in range(0, 200, 17):
        visible = graph.known & (fold != fold[node])
        terms = [
            plain.parts(graph, above, visible, results.array("missing_mix"), network, p, node, label)
            for label in range(graph.num_labels)
        ]
        for label in (0, 4, 8, graph.num_labels - 1):
            best = max(
                (terms[c] for c in range(len(above)) if label in above[c]), key=lambda t: sum(t.values())
            )
            assert final[node, label] == pytest.approx(sum(best.values()), abs=2e-3)
            found = results.explain(f"node {node}", f"Label {label}").groupby("part")["contribution"].sum()
            assert found["prior"] == pytest.approx(best["constant"] + best["prior"], abs=2e-3)
            own_labels = sum(value for name, value in best.items() if name.endswith(("strong", "weak")))
            assert found.get("label", 0) == pytest.approx(own_labels, abs=2e-3)


def test_the_parts_add_up_and_name_the_nodes_own_labels(results):
    graph, name = results.graph, results.graph.label_names[-1]
    parts, final = results.explanations(name), results.predictions("all").set_index("node")[name]
    sums = parts.groupby("node")["contribution"].sum()[final.index]
    assert sums.to_numpy() == pytest.approx(logit(final), abs=2e-4)
    named = parts[parts["part"] == "label"]
    assert named["contribution"].abs().max() > 0.05
    assert all(
        source in graph.labels_of(graph.find(node)) for node, source in named[["node", "source"]].values
    )


def test_leaving_out_no_edge_gives_the_stored_logits(results):
    nothing = model.fitted(results).fold[:0]
    for node in (0, 9, 50):
        found = model.final(results).without_edges(node, nothing)
        assert found == pytest.approx(results.array("final")[node], abs=2e-4)


@pytest.mark.parametrize("method", ["mlgib", "gcn", "sgib"])
def test_no_child_outscores_its_parent(method):
    run = Estimator(method, epochs=2).fit(with_ontology(make_graph(200, labels=8))).results_
    for table in (run.probabilities(), run.array("predictions")):
        assert (table[:, LINKS[:, 0]] <= table[:, LINKS[:, 1]]).all()


@pytest.mark.parametrize("ontology", [False, True])
def test_a_label_is_no_input_to_its_own_prediction_but_is_to_the_others(ontology):
    graph = make_graph(300, labels=8)
    lacking = (
        (make_split(graph, 0) == Part.TEST) & ~graph.labels[:, :2].any(axis=1) & graph.labels.any(axis=1)
    )
    node, labels = np.flatnonzero(lacking)[0], graph.labels.copy()
    labels[node, 0] = True
    pair = [graph, replace(graph, labels=labels)]
    before, after = (fitted(with_ontology(g) if ontology else g).array("final")[node] for g in pair)
    assert before[0] == pytest.approx(after[0], abs=1e-5)
    assert np.abs(before - after)[1:8].max() > 0.05


def test_labels_that_go_together_are_found_where_the_edges_say_nothing():
    rng = np.random.default_rng(0)
    truth = np.repeat(rng.random((1000, 4)) < 0.15, 3, axis=1)  # in threes
    known = truth & (rng.random(truth.shape) > 0.2)

    def precision(results):
        scores = results.probabilities()
        return np.mean(
            [average_precision_score(truth[~known[:, c], c], scores[~known[:, c], c]) for c in range(12)]
        )

    used = fitted(random_graph(known))
    assert precision(used) > 0.8 > 0.1 > precision(fitted(random_graph(known), own_labels=False))
    test = used.metrics["test"]
    assert test["missing_ap"] > 0.4 > 0.1 > test["missing_ap_network"]
    # A fifth of the annotations are missing here, as the probabilities assume.
    assert used.probabilities()[~known].sum() == pytest.approx((truth & ~known).sum(), rel=0.3)


def test_on_pure_noise_nothing_is_found():
    graph = random_graph(np.random.default_rng(1).random((2000, 10)) < 0.2)
    results = fitted(graph)
    assert roc_auc_score(graph.labels, results.probabilities()) == pytest.approx(0.5, abs=0.025)
    test = results.metrics["test"]
    assert test["missing_ap"] == pytest.approx(test["missing_ap_chance"], rel=0.3)


def test_nodes_whose_labels_were_withheld_at_random_keep_honest_probabilities():
    whole = make_graph(1500, labels=6)
    withheld = whole.labelled & (np.random.default_rng(2).random(1500) < 0.4)
    graph = replace(whole, labels=whole.labels & ~withheld[:, None], labelled=whole.labelled & ~withheld)
    found = fitted(graph, epochs=4).probabilities()[withheld]
    assert found.sum() == pytest.approx(whole.labels[withheld].sum(), rel=0.2)
    assert whole.labels[withheld][found > 0.7].mean() == pytest.approx(found[found > 0.7].mean(), abs=0.1)


def test_unlabelled_nodes_that_are_unlike_the_labelled_are_doubted():
    graph = make_graph(1500, labels=6, features=0)
    outside = np.arange(1500, 2000)
    pairs = np.concatenate([graph.edges, np.random.default_rng(0).choice(outside, (1500, 2))])
    labels = np.pad(graph.labels, ((0, 500), (0, 0)))
    graph = Graph.build(range(2000), pairs, None, labels)
    with_own, without = (
        fitted(graph, own_labels=own).probabilities()[outside].sum() for own in (True, False)
    )
    assert with_own < 0.5 * without


def test_a_graph_with_one_class_a_node_is_unaffected():
    graph = make_graph(classes=True)
    np.testing.assert_array_equal(*(fitted(graph, own_labels=own).array("final") for own in (True, False)))
