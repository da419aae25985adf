import gc
import weakref

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.distributions import Normal, kl_divergence
from torch.testing import assert_close

from gibcore.models.mlgib.losses import Supervision
from gibcore.models.mlgib.training import Step
from gibcore.training.classifier import inference, passes
from tests.helpers import directed, make_graph, make_task, train
from tests.oracles import mlgib as plain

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


def masked_nodes(task):
    inputs = task.held_out.inputs[0]
    return task.predictor.batch(inputs, (~inputs.visible).nonzero()[:, 0])


def step_of(task, batch):
    return Step(batch, Supervision.of(batch, task.labels, task.held_out.inputs[-1].visible))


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
    monkeypatch.setitem(inference.CHUNK_EDGES, "cpu", 50)
    task = shaken(**changes)
    graph = task.predictor.graph
    found = {name: torch.as_tensor(a) for name, a in passes.outputs(task.held_out, edges=True).items()}
    assert ("variance" in found) == changes.get("hib", True)
    for k, nodes in task.held_out.passes():
        logits, layers = plain.forward(task.model, task.held_out.inputs[k], graph)
        assert_close(found["logits"][nodes], logits[nodes], **CLOSE)
        edges = torch.isin(graph.target, nodes)
        for depth, layer in enumerate(layers):
            for name in found.keys() & {"probability", "variance"}:
                assert_close(found[name][depth, edges], getattr(layer, name)[edges], **CLOSE)


@pytest.mark.parametrize("graph", [GRAPH, ARROWS], ids=["undirected", "directed"])
def test_a_steps_terms_and_gradients_match_the_equations(graph, monkeypatch):
    task = shaken(graph, samples=100, beta=0.1)
    monkeypatch.setattr("gibcore.models.mlgib.layer.message_noise", lambda *_: 0)
    batch, graph = masked_nodes(task), task.predictor.graph
    nodes, inputs = batch.targets.nodes, batch.sources.inputs
    fast = task.terms(task.sender_states(task.predictor.batches(inputs, nodes)[:-1]), step_of(task, batch))

    u, v, y, known = graph.source, graph.target, task.labels.float(), task.held_out.inputs[-1].visible
    into, slow = torch.isin(v, nodes), dict.fromkeys(("aib", "hib", "selection", "forecast"), 0)
    layers = plain.forward(task.model, inputs, graph)[1]
    losses = [F.binary_cross_entropy_with_logits(layer.logits[nodes], y[nodes]) for layer in layers]
    for layer in layers:
        error = (layer.belief[u] - y[v]).square().sum(dim=1)
        deviance = F.poisson_nll_loss(layer.variance, error, log_input=False, eps=0, reduction="none")
        slow["forecast"] += ((deviance + torch.xlogy(error, error) - error) * (u != v))[into].mean()
        # The message's length is taken channel by channel. The constant's power is not compressed.
        length = sum(channel.square() for channel in layer.channels).sqrt()
        noise = 0.1**2 * layer.variance.detach() / (inputs.base.prior * (1 - inputs.base.prior)).sum()
        divergence = kl_divergence(Normal(length, noise.sqrt()[:, None]), Normal(0, 1)).mean(dim=1)
        slow["hib"] += (layer.probability.detach() * divergence)[into & (u != v)].sum() / len(nodes)
        for node in nodes:
            p, edges = layer.probability[v == node], (v == node) & (u != node) & known[u]
            slow["aib"] += (p * (p * len(p)).log()).sum() / len(nodes)
            wanted = F.cosine_similarity(y[u[edges]], y[node][None]) * graph.attr["credible"][edges]
            if wanted.any():
                log_p = layer.probability[edges].log()
                slow["selection"] += F.cross_entropy(log_p, wanted / wanted.sum()) / len(nodes)

    assert_close({name: fast[name] for name in [*slow, "bce"]}, slow | {"bce": losses[-1]}, **CLOSE)
    entropy = F.binary_cross_entropy(*[task.held_out.inputs[-1].base.prior] * 2)
    loss = (
        sum(losses)
        + slow["forecast"]
        + 0.25 * entropy * slow["selection"]
        + 0.1 * (slow["aib"] + slow["hib"])
    )
    parameters = [weight for name, weight in task.model.named_parameters() if "prevalence" not in name]
    assert_close(*(torch.autograd.grad(x, parameters) for x in (fast["loss"], loss)), **CLOSE)


@pytest.mark.parametrize(
    ("changes", "random"),
    [({"hib": False, "samples": 2}, True), ({"aib": False}, True), ({"hib": False, "samples": 100}, False)],
    ids=["sampled neighbours", "Gaussian messages", "neither"],
)
@torch.no_grad()
def test_training_draws_what_evaluation_takes_the_mean_of(changes, random):
    task = shaken(layers=1, **changes)
    batch = masked_nodes(task)
    task.model.layers[0].steepness.zero_()

    def total():
        return task.model.step(0, task.model.embed(batch.sources), batch).state.sinh()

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


def test_a_chunks_tables_are_freed_with_it():
    task = shaken()
    batch = masked_nodes(task)
    gc.disable()  # a cycle would hold gigabytes until the next collection
    try:
        list(task.predictor.run([[batch]], detail=True))
        task.model.train()
        task.terms([None, None], step_of(task, batch))
        alive = weakref.ref(batch.block), weakref.ref(batch.sources)
        del batch
        assert [ref() for ref in alive] == [None, None]
    finally:
        gc.enable()
