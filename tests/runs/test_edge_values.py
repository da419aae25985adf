import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import gibcore
from gibcore.evaluation import subgraph
from gibcore.evaluation.edges import EdgeValues
from gibcore.graph.graph import Graph
from gibcore.runs import what_if
from gibcore.ui import network
from tests.helpers import AWKWARD, make_graph
from tests.oracles import mlgib as plain


@pytest.fixture
def run():
    """Text ids, isolated nodes, and edges given in a shuffled order and direction."""
    graph, rng = make_graph(60, names=AWKWARD), np.random.default_rng(0)
    pairs = rng.permuted(rng.permutation(graph.edges), axis=1)
    return gibcore.train(Graph.build(graph.node_ids, pairs, graph.features, graph.labels), epochs=8)


@torch.no_grad()
def transcribed(run, target, without=None):
    """The plain equations on a shuffled edge list: the target's predictions, and each edge's values."""
    predictor = what_if.predictor(run)
    block, order = predictor.graph, torch.randperm(len(predictor.graph.source))
    order = order[
        (block.source[order] != (-1 if without is None else without)) | (block.target[order] != target)
    ]
    edge_index = torch.stack([block.source, block.target])[:, order]
    rows = predictor.inputs.rows(torch.arange(60), int(predictor.inputs.fold[target]))
    dictionary = torch.as_tensor(run.array("dictionary"))
    logits, _, layers = plain.forward(predictor.model.eval(), rows, edge_index, dictionary, block.attr[order])
    pairs = list(map(tuple, edge_index.T.tolist()))
    return logits[target].sigmoid().numpy(), [
        dict(zip(pairs, zip(*values, strict=True), strict=True)) for values in layers
    ]


@pytest.mark.parametrize("layer", [1, 2])
def test_each_drawn_edge_shows_the_models_value_for_its_source_and_target(run, layer):
    sample = subgraph.sample(run.edge_values, 0, layer, hops=2, fanout=4)
    names = run.graph.node_ids[sample.nodes.index]
    nodes = subgraph.radial_layout(sample).assign(
        hop=sample.nodes["hop"], name=names, labels="", visible=False, kind="k"
    )
    most = sample.edges["probability"].max()
    (series,) = network.option(nodes, sample.edges, {"k": "red"}, most, (0, 1))["series"]
    assert len(series["links"]) == len(sample.edges) > 4
    for link in series["links"]:
        source, target = (nodes.index[link[end]] for end in ("source", "target"))
        probability, variance = transcribed(run, target)[1][layer - 1][source, target]
        assert (
            series["data"][link["source"]]["label"]["formatter"].replace("\u2060", "")
            == run.graph.node_ids[source]
        )
        assert link["lineStyle"]["width"] == pytest.approx(network._width(probability / most, 9), rel=1e-3)
        shown = [
            float(part.split()[-1]) for part in link["tooltip"]["formatter"].split("<br>")[-1].split(",")
        ]
        assert shown == pytest.approx([probability.item(), variance.mean().item()], rel=0.01)


def test_an_isolated_node_hears_only_itself(run):
    assert run.edge_values.into(59, 2)[["source", "probability"]].to_numpy().tolist() == [[59, 1]]
    assert subgraph.sample(run.edge_values, 59, 2, hops=3, fanout=5).edges.empty


def test_what_if_matches_the_equations(run):
    for source, target in run.graph.edges[::40].tolist():
        expected, _ = transcribed(run, target, without=source)
        np.testing.assert_allclose(what_if.without_edge(run, source, target), expected, atol=1e-5)
        expected = [layer[source, target][1] for layer in transcribed(run, target)[1]]
        np.testing.assert_allclose(what_if.variances(run, source, target), expected, atol=1e-5)


def test_visible_is_what_the_model_was_shown(run):
    inputs, nodes = what_if.predictor(run).inputs, np.arange(60)
    for target in nodes:
        shown = inputs.rows(torch.arange(60), int(inputs.fold[target])).shown[:, 0]
        assert run.visible(nodes, target).tolist() == shown.tolist()
        assert not shown[target]


def test_a_hub_is_cut_to_its_most_probable_edges():
    graph = Graph.build(range(4000), [[0, leaf] for leaf in range(1, 4000)])
    probability = np.random.default_rng(0).random((1, len(graph.incoming[1])))
    sample = subgraph.sample(EdgeValues(graph, probability, None), 0, 1, hops=1, fanout=12)
    assert sample.available == 3999
    assert sample.edges["probability"].tolist() == pd.Series(probability[0, 1:4000]).nlargest(12).tolist()


def test_a_threshold_leaves_no_islands(run):
    sample = subgraph.sample(run.edge_values, 0, 2, hops=3, fanout=6)
    kept = subgraph.above(sample, 1)
    assert 0 < len(kept) < len(sample.edges)
    network = nx.from_pandas_edgelist(kept, create_using=nx.DiGraph)
    assert nx.ancestors(network, 0) | {0} == set(network)


def test_added_edges_are_marked():
    graph = make_graph(60)
    edges = gibcore.train(graph, epochs=1, added_edges=0.5).edges().query("source != target")
    real = {frozenset(graph.node_ids[pair]) for pair in graph.edges}
    assert edges["random"].tolist() == [
        frozenset(pair) not in real for pair in edges[["source", "target"]].to_numpy()
    ]
