import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from gibcore.nn import beliefs
from gibcore.nn.rows import Rows
from gibcore.training import passes
from gibcore.training.predictor import Piece
from tests.helpers import directed, make_graph, make_task, train
from tests.oracles import additive as plain

CLOSE = {"atol": 2e-4, "rtol": 2e-4}
GRAPH = make_graph(60)
ARROWS = directed(np.random.default_rng(0).permuted(GRAPH.edges, axis=1), GRAPH.labels, GRAPH.features)


def shaken(graph=GRAPH, **changes):
    """A task whose weights have all left their start, many of which begin at zero."""
    task = make_task(graph, **changes)
    with torch.no_grad():
        for parameter in task.model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    task.model.eval()
    return task


def whole_graph(task):
    nodes = torch.arange(60)
    return Piece(nodes, task.predictor.graph, Rows(task.held_out.masks[0], nodes))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"aib": False},
        {"hib": False},
        {"vote": False},
        {"layers": 1},
        {"layers": 3},
        {"inputs": "raw"},
        {"graph": ARROWS},
    ],
)
@torch.no_grad()
def test_chunked_passes_match_the_equations(changes, monkeypatch):
    monkeypatch.setattr("gibcore.training.predictor.CHUNK_EDGES", 50)
    task = shaken(**changes)
    graph = task.predictor.graph
    found = {name: torch.as_tensor(a) for name, a in passes.outputs(task.held_out, edges=True).items()}
    assert ("variance" in found) == changes.get("hib", True)
    for inputs, nodes in task.held_out.passes():
        logits, layers = plain.forward(task.model, inputs, graph)
        assert_close(found["logits"][nodes], logits[nodes], **CLOSE)
        edges = torch.isin(graph.target, nodes)
        for depth, layer in enumerate(layers):
            for name in found.keys() & {"probability", "variance"}:
                assert_close(found[name][depth, edges], getattr(layer, name)[edges], **CLOSE)


def test_gradients_and_the_loss_terms_match_the_equations():
    task = shaken(layers=1)
    (_, block, rows), (layer,) = whole_graph(task), task.model.layers
    seen = task.model.observe(0, rows.base, rows, block)
    out = layer(seen, rows, block, detail=True)
    logits, (expected,) = plain.forward(task.model, rows.inputs, block)
    u, v, y, known = block.source, block.target, task.labels.float(), task.held_out.masks[-1].visible

    error = (expected.belief[u] - y[v]).square().sum(dim=1)
    deviance = F.poisson_nll_loss(expected.variance, error, log_input=False, eps=0, reduction="none")
    forecast = ((deviance + torch.xlogy(error, error) - error) * (u != v)).mean()
    selection = 0
    for node in range(60):
        edges = (v == node) & (u != node) & known[u]
        wanted = F.cosine_similarity(y[u[edges]], y[[node]]) * block.attr["credible"][edges]
        if wanted.any():
            selection += F.cross_entropy(expected.probability[edges].log(), wanted / wanted.sum()) / 60

    fast = [
        task.model.read(out.hidden, rows).square().mean(),
        beliefs.forecast_loss(out.variance, seen.belief, y, block),
        beliefs.selection_loss(out.log_probability, y, known.float(), block),
    ]
    slow = [logits.square().mean(), forecast, selection]
    assert_close(fast, slow, **CLOSE)
    assert_close(
        *(torch.autograd.grad(sum(terms), list(layer.parameters())) for terms in (fast, slow)), **CLOSE
    )


@pytest.mark.parametrize(
    ("changes", "random"),
    [({"hib": False, "samples": 2}, True), ({"aib": False}, True), ({"hib": False, "samples": 100}, False)],
    ids=["sampled neighbours", "Gaussian messages", "neither"],
)
@torch.no_grad()
def test_training_draws_what_evaluation_takes_the_mean_of(changes, random):
    task = shaken(layers=1, **changes)
    (_, block, rows), (layer,) = whole_graph(task), task.model.layers
    layer.steepness.zero_()

    def total():
        return task.model.step(0, rows.base, rows, block).hidden.sinh()

    mean = total()
    task.model.train()
    draws = torch.stack([total() for _ in range(400)])
    assert (draws.std(dim=0).mean() > 0.01) == random
    assert ((draws.mean(dim=0) - mean).abs() <= 5 * draws.std(dim=0) / 20 + 1e-3).float().mean() > 0.99


def test_the_dictionary_gives_credit_to_labels_that_occur_together():
    labels = np.array([[1, 1, 0, 0], [0, 0, 1, 1]] * 30)
    related = make_task(directed(GRAPH.edges, labels)).model.relatedness
    assert (related > 0.1).int().tolist() == [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]


@pytest.mark.parametrize("term", ["aib", "hib"])
def test_beta_compresses(term):
    loose, tight = (train(make_graph(600), beta=beta, epochs=4).progress.history[-1] for beta in (0, 10))
    assert tight[term] < loose[term] - 0.05
