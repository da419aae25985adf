import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from sklearn.metrics import normalized_mutual_info_score
from torch.testing import assert_close
from torch_geometric.nn import ChebConv

import gibcore
from gibcore.graph.graph import Graph
from gibcore.models import capacity
from gibcore.models.registry import settings_for
from gibcore.models.rivals import corgcn, gca, gic, mvgrl
from gibcore.models.rivals.settings import RIVALS
from gibcore.ops.sparse import Sparse
from gibcore.training import task
from tests.helpers import NOTHING_TO_LEARN, ODD_GRAPHS, make_graph, make_task, train, with_networks
from tests.rivals.quick import quick


def test_listing_the_rivals_loads_no_torch():
    code = "import sys, gibcore.models.registry as r; r.METHODS['gmi']; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("method", RIVALS)
def test_odd_graphs_give_results(method):
    for turn, (name, graph) in enumerate(ODD_GRAPHS.items()):
        if not (RIVALS[method].needs_labels and name in NOTHING_TO_LEARN):
            for preset in ["paper", "default"][: 2 if turn < 3 else 1]:
                capacity.check(graph, method, settings_for(method, preset), 0, "cpu")
                embeddings = train(graph, method, preset, epochs=1, **quick(method)).outcome.arrays[
                    "embeddings"
                ]
                assert len(embeddings) == graph.num_nodes


@pytest.mark.parametrize("method", [name for name in RIVALS if name != "kmeans"])
def test_weights_count(method):
    graph = make_graph(40)
    weighted = with_networks(graph, a=(graph.edges, 1 + np.arange(len(graph.edges)) % 5))
    first, again, other = (
        train(g, method, "paper", epochs=1, **quick(method)).outcome.arrays["embeddings"]
        for g in (graph, graph, weighted)
    )
    assert np.array_equal(first, again)
    assert not np.allclose(first, other, atol=1e-4)


@pytest.mark.filterwarnings("ignore:Don't trust")  # so few test nodes cannot show a score above chance
@pytest.mark.parametrize("method", ["gmi", "gca", "gic", "mvgrl", "vgae"])
def test_a_stored_label_free_rival_embeds_its_graph_alike_again(method):
    run = gibcore.train(graph := make_graph(40), method, epochs=2, **quick(method))
    np.testing.assert_allclose(run.predict(graph).array("embeddings"), run.array("embeddings"), atol=1e-4)


def test_a_chebnet_filter_equals_pygs():
    graph = make_graph(40)
    net = make_task(graph, "chebnet", "paper", order=3, layers=1, width=8)
    theirs, mix = ChebConv(8, 8, K=4), net.model.eval().layers[-1]
    theirs.bias.data = mix.bias.data
    for linear, weight in zip(theirs.lins, mix.weight.data.split(8, dim=1), strict=True):
        linear.weight.data = weight
    sources, blocks, targets = net.batch(torch.arange(40), -1)
    hidden = theirs(net.model.embed(sources), torch.as_tensor(np.array(graph.adjacency.nonzero())).long())
    assert_close(net.model(sources, blocks, targets)[0], net.model.read(hidden.relu(), targets))


def test_the_published_gcn_has_one_matrix_a_layer():
    graph = make_graph(40)
    net = make_task(graph, "gcn", "paper")
    model, loops = net.model.eval(), graph.adjacency.toarray() + np.eye(40, dtype=np.float32)
    a = torch.as_tensor(loops / np.sqrt(np.outer(loops.sum(axis=0), loops.sum(axis=0))))
    first = torch.as_tensor(graph.features) @ model.from_features + model.from_context.bias
    expected = model.head(a @ (a @ first).relu()) + net.held_out.inputs[0].base.prior.logit()
    assert_close(model(*net.batch(torch.arange(40), -1))[0], expected)


def test_mvgrls_walk_is_personalised_pagerank(graph):
    adjacency = make_task(graph, "mvgrl", "paper", width=2).adjacency
    exact = 0.2 * torch.linalg.inv(torch.eye(150) - 0.8 * adjacency.to_torch().to_dense())
    assert_close(mvgrl.PageRank(adjacency.index, adjacency.values) @ torch.eye(150), exact, atol=0.01, rtol=0)


def test_each_labels_graph_joins_the_nodes_that_are_alike_for_it():
    right, up = [1.0, 0], [0, 1.0]
    places = torch.tensor([[right, right], [right, up], [up, right], [up, up]])
    views = torch.tensor([[1.0, 10], [3, 30], [5, 50], [7, 70]])
    averaged = corgcn.label_graphs(places, 1, torch.arange(4)) @ views.view(8, 1)
    assert averaged.view(4, 2).tolist() == [[2, 30], [2, 50], [6, 30], [6, 50]]


def test_corgcn_predicts_from_the_labels_graphs(graph):
    few, many = (train(graph, "corgcn", "paper", nearest=k).outcome.arrays["predictions"] for k in (1, 30))
    assert np.abs(few - many).max() > 1e-3


def test_gca_spares_the_edges_and_features_of_hubs():
    pairs = [(0, leaf) for leaf in range(1, 20)] + [(leaf, leaf + 1) for leaf in range(20, 58, 2)]
    net = make_task(Graph.build(range(58), pairs, np.eye(58)), "gca", "paper", drop_edges=0.2)
    assert isinstance(net.x, Sparse)
    edges, columns = net.chances
    assert edges.tolist() == pytest.approx([0] * 19 + [0.4] * 19, abs=1e-4)
    assert columns[0] < 1e-4 < columns[1:].min()
    assert gca.drop_chances(torch.tensor([0.0, 9, 9, 9]), 0.5).max() == pytest.approx(0.7)


def test_gic_summarises_each_node_by_its_own_cluster():
    torch.manual_seed(0)
    directions = torch.eye(3).repeat(10, 1)
    assert_close(gic.cluster_summaries(5 * directions, 25, 100), directions.sigmoid(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("sparse", [False, True])
def test_k_means_clusters_the_features_as_given(sparse):
    """Only their distance from 0 tells the classes apart, and k-means on directions would miss that."""
    classes, noise = np.arange(90) % 3, np.random.default_rng(0).normal(0, 0.1, (90, 1))
    x = 10.0 * classes[:, None] + noise
    x = sp.csr_array((x.ravel(), (np.arange(90), np.zeros(90, np.int64)))) if sparse else x
    run = train(Graph.build(range(90), [], x, np.eye(3)[classes]), "kmeans", "paper")
    assert run.metrics["all"] == {"nmi": 1, "ari": 1, "cluster_f1": 1}


def test_spectral_clustering_finds_blocks_and_is_not_misled_by_small_components():
    rng, classes = np.random.default_rng(0), np.arange(170) % 3
    same = classes[:150, None] == classes[:150]
    pairs = np.r_[
        np.argwhere(rng.random((150, 150)) < 0.01 + 0.15 * same), np.arange(150, 170).reshape(-1, 2)
    ]
    graph = Graph.build(range(170), pairs, rng.random((170, 4)), np.eye(3)[classes])
    found = train(graph, "spectral").outcome.arrays["clusters"]
    assert normalized_mutual_info_score(classes[:150], found[:150]) > 0.95


@pytest.mark.parametrize("method", ["corgcn", "gmi", "mvgrl", "gae", "vgae"])
def test_whole_graph_methods_never_take_mini_batches(graph, method, monkeypatch):
    monkeypatch.setattr(task, "CPU_BUDGET", 1)
    net = make_task(graph, method, "paper", width=4)
    assert (net.batch_size, net.shrink()) == (0, False)
    with pytest.raises(gibcore.GibError, match="batch_size"):
        gibcore.train(graph, method, batch_size=8)


@pytest.mark.parametrize("method", ["borf", "sdrf", "corgcn", "gmi", "mvgrl"])
def test_what_would_not_fit_is_refused_where_a_gcn_is_not(method, monkeypatch):
    monkeypatch.setattr(capacity, "memory_allowed", lambda: 2**28)
    leaves = np.arange(2, 20_000)
    hubs = Graph.build(range(20_000), np.r_[[[0, 1]], np.c_[leaves % 2, leaves]])
    graph = replace(hubs, labels=np.eye(4, dtype=bool)[np.arange(20_000) % 4], label_names=tuple("abcd"))
    graph = replace(graph, labelled=np.ones(20_000, bool))
    capacity.check(graph, "gcn", settings_for("gcn"), 0, "cpu")
    with pytest.raises(capacity.TooLarge, match="GB of memory"):
        capacity.check(graph, method, settings_for(method), 0, "cpu")


def test_borf_refuses_a_graph_that_would_take_hours():
    rng = np.random.default_rng(0)
    graph = Graph.build(
        range(600), np.argwhere(rng.random((600, 600)) < 0.2), None, np.eye(2)[np.arange(600) % 2]
    )
    with pytest.raises(capacity.TooLarge, match="pairs of neighbours"):
        capacity.check(graph, "borf", settings_for("borf"), 0, "cpu")
