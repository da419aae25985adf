from dataclasses import replace

import numpy as np
import pytest
from torch.testing import assert_close

from gibcore.graph.splits import Part, make_split
from gibcore.models.registry import METHODS
from gibcore.training import loop
from gibcore.training.classifier.batch import NodeBatch
from tests.helpers import make_graph, make_task, train, with_networks
from tests.rivals.quick import quick


def held_out(arrays):
    """All but the final pass, which reads every known label, and the scores of each label."""
    final = {"final", "probability", "variance", "network_lift", "network_error"}
    final = final if "final" in arrays else set()
    return {name: values for name, values in arrays.items() if name not in final and "label_" not in name}


def relabelled(graph, *parts):
    """With random labels on the nodes of these parts."""
    changed = np.isin(make_split(graph, 0), parts)[:, None]
    labels = np.where(changed, np.random.default_rng(1).random(graph.labels.shape) < 0.5, graph.labels)
    assert (labels != graph.labels).any()
    return replace(graph, labels=labels)


@pytest.mark.parametrize("batch_size", [0, 16])
@pytest.mark.parametrize(("method", "preset"), [("mlgib", "default"), ("mlgib", "paper"), ("gcn", "default")])
def test_held_out_labels_change_no_output_of_fixed_steps(graph, method, preset, batch_size):
    def outputs(graph):
        task = make_task(graph, method, preset, batch_size=batch_size)
        optimiser = loop.optimiser_for(task)
        terms = [loop.train_epoch(task, optimiser) for _ in range(3)]
        return terms, task.model.state_dict(), held_out(task.finish().arrays)

    assert_close(outputs(graph), outputs(relabelled(graph, Part.VAL, Part.TEST)), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("method", "classes"),
    [
        (name, classes)
        for name, method in METHODS.items()
        for classes in ([not method.needs_labels] if method.rival else [False, True])
    ],
)
def test_test_labels_change_nothing_in_a_whole_run(method, classes):
    graph = make_graph(classes=classes)
    changes = quick(method) | {"label_rate": 0.8}
    first, second = (train(g, method, **changes) for g in (graph, relabelled(graph, Part.TEST)))
    assert_close(held_out(first.outcome.arrays), held_out(second.outcome.arrays), atol=0, rtol=0)
    assert_close(first.outcome.held_out, second.outcome.held_out, atol=0, rtol=0)
    assert first.progress.best_epoch == second.progress.best_epoch
    assert first.metrics["test"] != second.metrics["test"]


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_labels_do_not_affect_the_sgib_embedding(graph, preset):
    bare = replace(graph, labels=graph.labels[:, :0], labelled=np.zeros(150, bool), label_names=())
    others = (bare, relabelled(graph, Part.TRAIN, Part.VAL, Part.TEST))
    expected = train(graph, "sgib", preset).outcome.arrays["embeddings"]
    for other in others:
        np.testing.assert_array_equal(train(other, "sgib", preset).outcome.arrays["embeddings"], expected)


def test_a_nodes_inputs_say_nothing_of_its_own_labels():
    task = make_task(relabelled(make_graph(600), Part.TRAIN))
    for masked_fold, nodes in enumerate(task.folds()):
        rows = NodeBatch(task.held_out.inputs[masked_fold], nodes)
        assert not rows.labels.any()
        assert abs(np.corrcoef(rows.base.ravel(), task.labels[nodes].ravel())[0, 1]) < 0.2


@pytest.mark.parametrize("method", ["mlgib", "gcn", "vote", "propagation"])
def test_the_final_pass_reads_the_labels_of_neighbours_and_never_a_nodes_own(graph, method):
    node = max(np.flatnonzero(make_split(graph, 0) == Part.TEST), key=graph.degree.__getitem__)
    labels = graph.labels.copy()
    labels[node] = ~labels[node]
    changes = {"own_labels": False} if method == "mlgib" else {}  # test_missing_labels has the other case
    before, after = (
        train(g, method, **changes).outcome.arrays for g in (graph, replace(graph, labels=labels))
    )
    np.testing.assert_array_equal(before["final"][node], after["final"][node])
    np.testing.assert_array_equal(before["predictions"], after["predictions"])
    neighbours = graph.adjacency[[node]].indices
    assert (np.abs(before["final"] - after["final"])[neighbours].max(axis=1) > 0.01).mean() > 0.8


def test_test_labels_do_not_set_the_trust_in_a_network(graph):
    half = len(graph.edges) // 2
    graph = with_networks(graph, a=(graph.edges[:half], 1), b=(graph.edges[half:], 1))
    first, second = (held_out(train(g).outcome.arrays) for g in (graph, relabelled(graph, Part.TEST)))
    assert_close(first, second, atol=0, rtol=0)
