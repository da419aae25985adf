import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from gibcore.models.mlgib import label_dictionary
from gibcore.models.mlgib_paper import layer as published
from gibcore.models.mlgib_paper import messages
from gibcore.ops.selection import sample_edges
from gibcore.training.classifier import inference, passes
from gibcore.training.classifier.batch import NodeBatch
from tests.helpers import make_graph, make_task
from tests.oracles import mlgib_paper as plain

CLOSE = {"atol": 1e-4, "rtol": 1e-4}
FORMS = [
    {},
    {"samples": 1000},
    {"aib": False},
    {"hib": False},
    {"layers": 1, "residual": False, "standardise": False},
    {"layers": 3, "inputs": "rich"},
]


def shaken(changes):
    """A task whose weights have all left their start, many of which begin at zero."""
    small = {"dropout": 0, "layers": 2, "width": 12, "samples": 3}
    task = make_task(make_graph(60), "mlgib", "paper", **small | changes)
    with torch.no_grad():
        for parameter in task.model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return task


def transcribed(task, masked_fold, **draws):
    block, rows = task.predictor.graph, NodeBatch(task.held_out.inputs[masked_fold], torch.arange(60))
    edge_index = torch.stack([block.source, block.target])
    return plain.forward(task.model, rows, edge_index, task.extras["dictionary"], **draws)


@pytest.mark.parametrize("changes", FORMS)
def test_training_outputs_terms_and_gradients_match(changes, monkeypatch):
    task, draws, noises = shaken(changes), [], []

    def recorded_edges(*arguments):
        sample = sample_edges(*arguments)
        draws.append(torch.repeat_interleave(sample.draws))
        return sample

    monkeypatch.setattr(published, "sample_edges", recorded_edges)
    monkeypatch.setattr(torch, "randn_like", lambda x: noises.append(torch.randn(x.shape)) or noises[-1])
    fast = task.model.train()(*task.batch(torch.arange(60), 0))
    slow = transcribed(task, 0, draws=draws or None, noises=noises)[:2]
    assert_close(fast, slow, **CLOSE)
    assert set(fast[1]) == {term for term in ("aib", "hib") if changes.get(term, True)}

    def gradients(logits, terms):
        loss = F.binary_cross_entropy_with_logits(logits, task.labels.float()) + 0.3 * sum(terms.values())
        return torch.autograd.grad(loss, list(task.model.parameters()), materialize_grads=True)

    assert_close(gradients(*fast), gradients(*slow), **CLOSE)


@pytest.mark.parametrize("changes", FORMS)
def test_stored_values_are_those_of_each_nodes_own_pass(changes, monkeypatch):
    monkeypatch.setitem(inference.CHUNK_EDGES, "cpu", 50)
    monkeypatch.setattr(messages, "CPU_CHUNK", 400)
    task = shaken(changes)
    task.model.eval()
    stored, target = (
        passes.outputs(task.held_out, edges=True),
        task.predictor.graph.target,
    )
    stored = {name: torch.as_tensor(values) for name, values in stored.items()}
    for k in range(len(task.held_out.inputs)):
        logits, _, layers = transcribed(task, k)
        mine = task.held_out.fold == k
        assert_close(stored["logits"][mine], logits[mine], **CLOSE)
        for depth, (probability, variance) in enumerate(layers):
            assert_close(stored["probability"][depth, mine[target]], probability[mine[target]], **CLOSE)
            if variance is not None:
                assert_close(stored["variance"][depth, mine[target]], variance.mean(1)[mine[target]], **CLOSE)


def test_a_mini_batch_with_every_neighbour_equals_the_full_graph():
    task, nodes = shaken({"layers": 2}), torch.tensor([41, 3, 59, 17])
    logits, _ = task.model.eval()(*task.batch(nodes, 0, fanout=1000))
    assert_close(logits, transcribed(task, 0)[0][nodes], **CLOSE)


@pytest.mark.parametrize("classes", [False, True])
def test_skip_gram_gradient_matches(classes):
    graph = make_graph(60, 5, classes=classes)
    labels, dictionary = torch.as_tensor(graph.labels).float(), torch.randn(5, 7, requires_grad=True)
    plain.skip_gram(dictionary, [row.nonzero()[0].tolist() for row in graph.labels]).backward()
    fast = label_dictionary.skip_gram_gradient(dictionary.detach(), *label_dictionary.pair_weights(labels))
    assert_close(fast, dictionary.grad, **CLOSE)


def test_dictionary_joins_labels_that_occur_together_and_parts_classes():
    torch.manual_seed(0)
    together = label_dictionary.learn_dictionary(torch.tensor([[1.0, 1, 0, 0], [0, 0, 1, 1]]), 16)
    assert together[0] @ together[1] > 0 > together[0] @ together[2]
    classes = label_dictionary.learn_dictionary(torch.eye(4), 16)
    assert ((classes @ classes.T).fill_diagonal_(-1) < 0).all()
