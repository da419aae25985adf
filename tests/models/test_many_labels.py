"""More labels than the model compares at once."""

import numpy as np
import pytest
from scipy.special import logit

import gibcore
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
    def auc():  # one split of so few nodes is too noisy to go by
        return np.mean([train(GRAPH, seed=seed).metrics["test"]["macro_auc"] for seed in range(3)])

    every = auc()
    monkeypatch.setattr(many_labels, "KEY_LABELS", 5)
    assert auc() > max(0.8, every - 0.02)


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
