"""More labels than the model compares at once."""

import numpy as np
import pytest
from scipy.special import logit

import gibcore
from gibcore.data.builtin import planted_modules
from gibcore.graph.graph import Graph
from gibcore.models.mlgib import many_labels
from gibcore.training.classifier import passes
from gibcore.training.classifier.cross_fitted import CrossFitted
from tests.helpers import directed, make_graph, make_task, train, with_networks

GRAPH = make_graph(400, labels=12)
ARROWS = directed(np.random.default_rng(0).permuted(GRAPH.edges, axis=1), GRAPH.labels, GRAPH.features)


@pytest.fixture
def few_at_once(monkeypatch):
    monkeypatch.setattr(many_labels, "KEY_LABELS", 5)
    monkeypatch.setitem(many_labels.GROUP, "cpu", 7)


@pytest.mark.parametrize("graph", [GRAPH, ARROWS], ids=["undirected", "directed"])
def test_a_key_label_gets_the_same_logit_in_a_group(graph, few_at_once):
    task = make_task(graph)
    for weight in task.model.eval().parameters():
        weight.data += 0.1 * weight.data.clone().normal_()
    fitted = task.held_out
    of_key = passes.outputs(CrossFitted(fitted.predictor, fitted.inputs, fitted.fold))["logits"]
    assert of_key.shape == (400, 5)
    np.testing.assert_allclose(passes.outputs(fitted)["logits"][:, task.key], of_key, atol=0.01)


def test_the_other_labels_are_predicted_as_well(monkeypatch):
    every = train(GRAPH).metrics["test"]["macro_auc"]
    monkeypatch.setattr(many_labels, "KEY_LABELS", 5)
    assert train(GRAPH).metrics["test"]["macro_auc"] > max(0.8, every - 0.02)


@pytest.mark.parametrize(
    "graph", [with_networks(GRAPH, a=(GRAPH.edges[::2], 1), b=(GRAPH.edges[1::2], 1)), ARROWS]
)
def test_a_stored_run_explains_any_label_exactly(graph, few_at_once):
    run = gibcore.train(graph, epochs=2)
    other = graph.label_names[np.setdiff1d(range(12), run.array("key_labels"))[0]]
    final = run.predictions("all").set_index("node")[other]
    sums = run.explanations(other).groupby("node")["contribution"].sum()[final.index]
    assert sums.to_numpy() == pytest.approx(logit(final), abs=2e-4)


def test_key_labels_span_the_frequencies_whatever_their_order(few_at_once):
    labels, names = np.arange(100)[:, None] < np.arange(1, 41) // 2 * 5, tuple(map(str, range(40)))
    chosen, backwards = (
        many_labels.key_labels(labels, names),
        many_labels.key_labels(labels[:, ::-1], names[::-1]),
    )
    assert sorted(39 - backwards) == chosen.tolist()
    assert chosen[0] < 12 and chosen[-1] > 34


def test_labels_that_are_unrelated_to_the_key_labels_are_not_behind_the_vote(monkeypatch):
    monkeypatch.setattr(many_labels, "KEY_LABELS", 25)
    rng = np.random.default_rng(0)
    pairs, _, labels = planted_modules(1500, 4000, 1, 60, rng)
    graph = Graph.build(range(1500), np.r_[pairs, rng.integers(1500, size=(40_000, 2))], None, labels)
    ours, vote = (train(graph, method).metrics["test"]["macro_auc"] for method in ("mlgib", "vote"))
    assert ours > vote


@pytest.mark.filterwarnings("ignore:Don't trust")  # the two graphs are unlike
def test_a_run_with_many_labels_applies_to_few_and_the_reverse(few_at_once):
    few = make_graph(300, labels=4)
    for trained_on, other in ((GRAPH, few), (few, GRAPH)):
        applied = gibcore.train(trained_on, epochs=1).predict(other)
        assert applied.metrics["test"]["macro_auc"] > 0.8
        parts = applied.explain("node 0", "Label 1")["contribution"]
        assert parts.sum() == pytest.approx(logit(applied.predictions("all")["Label 1"][0]), abs=2e-4)
