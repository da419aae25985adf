"""The PyG fronts, used as a PyG model would use them."""

import copy
import pickle
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close
from torch_geometric.data import Batch, Data
from torch_geometric.explain import AttentionExplainer, Explainer, GNNExplainer
from torch_geometric.nn import GATConv, Sequential
from torch_geometric.utils import add_self_loops, scatter, softmax

from gibcore.nn import SGIB, MLGIBConv
from tests.oracles import mlgib_paper as plain_mlgib
from tests.oracles import sgib as plain_sgib
from tests.training.test_devices import Watch, without_device

# Node 0 is crowded, 3 → 4 runs one way, 1 → 2 comes twice, 5 has only a loop, and 6 has nothing.
EDGES = torch.tensor([[1, 2, 2, 0, 3, 1, 5, 4, 1, 0, 3], [0, 2, 0, 1, 4, 2, 5, 0, 2, 3, 0]])
WEIGHTS = torch.tensor([0.5, 7, 2, 1, 3, 0.25, 4, 1.5, 1, 2, 0.75])
BETWEEN = EDGES[0] != EDGES[1]
X = torch.randn(7, 5, generator=torch.Generator().manual_seed(0))
MODULES = {
    "mlgib": lambda: MLGIBConv(5, 4, 3, hidden_channels=8, message_channels=6, samples=2),
    "sgib": lambda: SGIB(5, 4, 2),
}


def shaken(name):
    torch.manual_seed(0)
    module = MODULES[name]()
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    return module.eval()


@pytest.fixture(params=MODULES)
def module(request):
    return shaken(request.param)


@pytest.fixture
def conv():
    return shaken("mlgib")


def training_step(module, *graph):
    """The output and the module's own loss, from the same draws each time."""
    torch.manual_seed(1)
    out = module.train()(*graph)
    loss = module.loss(*graph) if isinstance(module, SGIB) else module.bottleneck_loss()
    module.eval()
    return out, loss


def explainer(model, algorithm):
    config = {"mode": "regression", "task_level": "node", "return_type": "raw"}
    return Explainer(model, algorithm, "model", config, edge_mask_type="object")


def test_the_convolution_follows_the_equations_with_edges_listed_as_gatconv_does(conv):
    conv.set_dictionary(dictionary := 5 * torch.randn(3, 9))
    out, (index, probability, variance) = conv(X, EDGES, WEIGHTS, return_attention_weights=True)
    assert_close(index, GATConv(5, 4)(X, EDGES, return_attention_weights=True)[1][0])

    (u, v), h, layer = index, conv.lin(X), conv.layer
    z = layer.score.pseudo_labels(h) @ F.normalize(dictionary)
    p = softmax(0.1 * (z[u] * z[v]).sum(dim=1) + torch.cat([WEIGHTS[BETWEEN], torch.ones(7)]).log(), v)
    pair = torch.cat([h[v], h[u]], dim=1)
    assert_close(probability, p)
    assert_close(variance, F.softplus(plain_mlgib.mlp(layer.messages.spread, pair)).mean(dim=1) + 1e-4)
    assert_close(out, layer.combine(scatter(p[:, None] * plain_mlgib.mlp(layer.messages.mean, pair), v)))
    assert_close(conv(X, EDGES, WEIGHTS, return_attention_weights=False), out)


def test_the_bottleneck_is_that_of_the_last_training_call(conv):
    _, ((_, v), p, _) = conv.train()(X, EDGES[:, :8], return_attention_weights=True)
    assert_close(conv.terms["aib"], (p * (p * v.bincount()[v]).log()).sum() / 7)
    assert_close(conv.bottleneck_loss(), conv.terms["aib"] + conv.terms["hib"])
    conv.bottleneck_loss().backward()
    assert conv.layer.messages.prior.mean.grad.any()
    conv.eval()(X, EDGES)
    assert conv.bottleneck_loss() == 0


def test_sgibs_embedding_is_the_sum_of_two_gcns():
    model = shaken("sgib")
    encoders = model.network.first, model.network.second
    assert_close(model(X, EDGES), sum(plain_sgib.encode(encoder, X, EDGES) for encoder in encoders))


def test_each_graph_of_a_batch_has_its_own_summary_and_negatives(monkeypatch):
    model, graphs = shaken("sgib"), [Data(X, EDGES), Data(3 + X[:3], torch.tensor([[0, 1], [1, 2]]))]
    model.drop_edges, batch = 0, Batch.from_data_list(graphs)
    monkeypatch.setattr(torch, "randperm", lambda n, device=None: torch.arange(n).roll(1))
    orders = [torch.randperm(each.num_nodes) for each in graphs]
    first, second = (
        plain_sgib.terms(model.network, each.x, [each.edge_index] * 2, order, order)
        for each, order in zip(graphs, orders, strict=True)
    )
    mean = {name: (first[name] + second[name]) / 2 for name in first}
    assert_close(model.loss_terms(batch.x, batch.edge_index, batch=batch.batch), mean)
    assert_close(model.loss(X, EDGES), 0.5 * first["node_node"] - first["node_graph"])
    for wrong in (batch.batch.flip(0), torch.arange(10), batch.batch[1:]):
        with pytest.raises(ValueError, match="each node's graph"):
            model.loss(batch.x, batch.edge_index, batch=wrong)


def test_views_differ_and_drop_an_edge_with_its_reverse():
    model, views = shaken("sgib"), []
    model.network.register_forward_pre_hook(lambda _, given: views.extend(view[0] for view in given[1]))
    model.loss(torch.randn(60, 5), torch.ones(60, 60).nonzero().T)
    first, second = ((view @ torch.eye(60)) > 0 for view in views)
    assert first.equal(first.T) and first.diagonal().all() and not first.equal(second)
    assert first.float().mean().item() == pytest.approx(0.8, abs=0.03)


def test_order_loops_and_edges_of_weight_0_change_nothing(module):
    edges, weights = EDGES[:, BETWEEN][:, :6], WEIGHTS[BETWEEN][:6]
    looped, order = add_self_loops(edges, weights, fill_value=9.0, num_nodes=7), torch.randperm(13)
    padded = torch.cat([torch.tensor([[6, 3], [0, 5]]), edges], dim=1), F.pad(weights, (2, 0))
    for same in (looped, (looped[0][:, order], looped[1][order]), padded, (edges.int(), weights.double())):
        assert_close(module(X, *same), module(X, edges, weights))
        assert_close(training_step(module, X, *same), training_step(module, X, edges, weights))


def test_a_repeated_edge_adds_its_weights(module):
    often = torch.tensor([[0] * 9, [1] * 9])  # more entries than a 2 × 2 matrix has
    once = X[:2], often[:, :1], torch.tensor([9.0])
    assert_close(module(X[:2], often), module(*once))
    assert_close(training_step(module, X[:2], often), training_step(module, *once))


def test_an_edge_of_weight_0_is_listed_with_no_probability(conv):
    weights = WEIGHTS.index_fill(0, torch.tensor([4, 8]), 0)
    index, probability, variance = conv(X, EDGES, weights, return_attention_weights=True)[1]
    assert index[:, probability == 0].T.tolist() == index[:, variance == 0].T.tolist() == [[3, 4], [1, 2]]
    assert_close(scatter(probability, index[1]), torch.ones(7))


def test_messages_go_from_source_to_target(module):
    arrow, alone = torch.tensor([[0], [1]]), module(X, torch.empty(2, 0, dtype=torch.long))
    assert (module(X, arrow) - alone).abs().sum(dim=1).gt(1e-5).nonzero().tolist() == [[1]]


def test_graphs_in_a_batch_do_not_touch(module):
    graphs = [Data(X, EDGES), Data(X[:1], EDGES[:, :0]), Data(-X, EDGES.flip(0))]
    batch = Batch.from_data_list(graphs)
    assert_close(module(batch.x, batch.edge_index), torch.cat([module(g.x, g.edge_index) for g in graphs]))


@pytest.mark.parametrize(
    "graph", [(X, EDGES, WEIGHTS * (WEIGHTS > 1)), (X, EDGES[:, :0]), (X[:1], EDGES[:, :0])]
)
def test_training_has_finite_gradients_and_names_every_device(module, graph):
    with Watch(without_device) as watch:
        out, loss = training_step(module, *graph)
    (out.sum() + loss).backward()
    assert all(parameter.grad.isfinite().all() for parameter in module.parameters())
    assert watch.found == set()


def test_gradients_reach_features_and_weights_in_double_precision(module):
    x, weights = X.double().requires_grad_(), WEIGHTS.double().requires_grad_()
    module.double()
    assert torch.autograd.gradcheck(lambda x, w: module(x, EDGES, w), (x, weights), fast_mode=True)
    out, loss = training_step(module, x, EDGES, weights * (weights != 3))
    (gradient,) = torch.autograd.grad(out.sum() + loss, weights)
    assert (out.dtype, loss.dtype) == (torch.double, torch.double)
    assert gradient.isfinite().all() and gradient.ne(0).equal(BETWEEN & (WEIGHTS != 3))


def test_sparse_features_and_mixed_precision_give_the_same(module):
    expected = training_step(module, X, EDGES)
    assert_close(training_step(module, X.to_sparse(), EDGES), expected)
    with torch.autocast("cpu", torch.bfloat16):
        out, loss = training_step(module, X, EDGES)
    (out.sum() + loss).backward()
    assert_close(out.float(), expected[0], atol=0.1, rtol=0.05)


def test_copies_made_in_the_middle_of_training_give_the_same(module):
    fresh = MODULES["sgib" if isinstance(module, SGIB) else "mlgib"]()
    if isinstance(module, MLGIBConv):
        module.fit_dictionary(torch.tensor([0, 1, 2]))
    training_step(module, X, EDGES)
    fresh.load_state_dict(module.state_dict())
    for other in (fresh.eval(), copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
        assert_close(other(X, EDGES), module(X, EDGES))


def test_resetting_leaves_nothing_of_any_parameter(module):
    parameters = list(module.parameters())
    for parameter in parameters:
        torch.nn.init.constant_(parameter, torch.nan)
    module.reset_parameters()
    assert all(parameter.isfinite().all() for parameter in parameters)


def test_a_fitted_dictionary_relates_labels_and_outlasts_a_reset(conv):
    dictionary = conv.fit_dictionary(torch.tensor([[True, True, False], [False, False, True]]))
    conv.reset_parameters()
    gram = conv.layer.score.gram
    assert dictionary.shape == (3, 128) and gram[0, 1] > 0 > gram[0, 2]
    for wrong in ([0, -1], [0, 3], [[1, 0]], [[-1, -1, -1]], []):
        with pytest.raises(ValueError, match="training nodes"):
            conv.fit_dictionary(torch.tensor(wrong))


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ((None, EDGES), "x must"),
        (((X, X), EDGES), "x must"),
        ((X, EDGES.T), r"shape \(2, edges\)"),
        ((X, torch.eye(7).to_sparse()), "dense integer"),
        ((X[:4], EDGES), "from 0 to 3"),
        ((X, EDGES - 1), "from 0 to 6"),
        ((X, EDGES, WEIGHTS[:, None]), "one weight for each edge"),
        ((X, EDGES, -WEIGHTS), "not negative"),
        ((X, EDGES, WEIGHTS / 0), "finite"),
    ],
)
def test_bad_input_is_named(module, graph, message):
    with pytest.raises(ValueError, match=message):
        module(*graph)


def test_a_mask_of_0_deletes_that_edge(module):
    masked = explainer(module, GNNExplainer()).get_masked_prediction
    for edge in range(len(WEIGHTS)):
        kept = torch.arange(len(WEIGHTS)) != edge
        out = masked(X, EDGES, edge_mask=kept.float(), edge_weight=WEIGHTS)
        assert_close(out, module(X, EDGES[:, kept], WEIGHTS[kept]))


def test_gnn_explainer_finds_the_edges_that_reach_a_node_through_a_sequential_model(conv):
    lazy = MLGIBConv(-1, 2, 3)
    model = Sequential(
        "x, edge_index", [(conv, "x, edge_index -> x"), torch.nn.Tanh(), (lazy, "x, edge_index -> x")]
    )
    before = model.eval()(X, EDGES)
    mask = explainer(model, GNNExplainer(epochs=3))(X, EDGES, index=4).edge_mask
    assert EDGES[:, mask > 0].T.tolist() == [[3, 4], [0, 3]]
    assert_close(model(X, EDGES), before)


def test_gnn_explainer_works_on_sgib():
    mask = explainer(shaken("sgib"), GNNExplainer(epochs=3))(X, EDGES, index=4).edge_mask
    assert mask[4] > 0 and not mask[~BETWEEN].any()


def test_attention_explainer_gives_each_of_the_callers_edges_its_probability(conv):
    index, probability, _ = conv(X, EDGES, return_attention_weights=True)[1]
    of = dict(zip(map(tuple, index.T.tolist()), probability.tolist(), strict=True))
    mask = explainer(conv, AttentionExplainer())(X, EDGES).edge_mask
    assert mask.tolist() == [of[u, v] for u, v in EDGES.T.tolist()]


def test_the_inner_modules_do_without_pyg():
    script = "import sys, gibcore.models.mlgib_paper.task; print('torch_geometric' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
