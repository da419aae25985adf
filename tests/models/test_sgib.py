from dataclasses import replace

import pytest
import scipy.sparse as sp
import torch
from torch.testing import assert_close

from gibcore.ops.sparse import Sparse
from tests.helpers import make_graph, make_task
from tests.oracles import sgib as plain

CLOSE = {"atol": 1e-4, "rtol": 1e-4}


def setting(layers, sparse=False):
    """A task, its model's arguments, and the same as the transcription takes them."""
    graph = make_graph(50, features=120)
    x = graph.features * (graph.features > 1.5)
    graph = replace(graph, features=sp.csr_array(x) if sparse else graph.features)
    task = make_task(graph, "sgib", "paper", layers=layers, width=10, drop_edges=0.4)
    assert isinstance(task.x, Sparse) == sparse
    with torch.no_grad():
        for parameter in task.model.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    block, weights = task.graph, [task._drop_edges() for _ in range(2)]
    edge_index = torch.stack([block.source, block.target])
    kept = [edge_index[:, (weight > 0) & (block.source != block.target)] for weight in weights]
    draws = torch.randperm(50), torch.randperm(50)[:30]
    fast = [task.x] * 2, [[Sparse(block, weight)] * layers for weight in weights], *draws
    return task, fast, (torch.as_tensor(x if sparse else graph.features), kept, *draws)


@pytest.mark.parametrize(("layers", "sparse"), [(1, False), (1, True), (3, True)])
@pytest.mark.parametrize("negatives", [0, 10])
def test_terms_gradients_and_embedding_match(layers, sparse, negatives):
    task, fast, slow = setting(layers, sparse)
    model = task.model
    ours, theirs = model(*fast, negatives), plain.terms(model, *slow, slice(0, 50, 5 if negatives else 1))
    assert_close(ours, theirs, **CLOSE)
    weights = [*model.first.parameters(), *model.second.parameters(), model.node_graph]
    assert_close(*(torch.autograd.grad(sum(terms.values()), weights) for terms in (ours, theirs)), **CLOSE)
    every = torch.stack([task.graph.source, task.graph.target])
    expected = sum(plain.encode(encoder, slow[0], every) for encoder in (model.first, model.second))
    assert_close(torch.as_tensor(task.finish().arrays["embeddings"]), expected, **CLOSE)


def test_views_lose_whole_edges_and_differ():
    _, _, (_, views, *_) = setting(1)
    first, second = ({tuple(edge) for edge in view.T.tolist()} for view in views)
    assert first != second
    assert first == {(v, u) for u, v in first}


@pytest.mark.parametrize(("part", "direction"), [("critic", 1), ("encoders", -1)])
def test_the_critic_raises_the_bottleneck_term_and_the_encoders_lower_it(part, direction):
    task, fast, _ = setting(1)
    before = task.model(*fast)["node_node"]
    before.backward()
    torch.optim.SGD(
        [task.model.node_node]
        if part == "critic"
        else [*task.model.first.parameters(), *task.model.second.parameters()],
        0.01,
    ).step()
    assert direction * (task.model(*fast)["node_node"] - before) > 0
