import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import gibcore
from gibcore.evaluation import subgraph
from gibcore.evaluation.edges import EdgeValues
from gibcore.graph.graph import Graph
from gibcore.results import explanations, model
from gibcore.training.classifier import passes
from tests.figures.reading import edges_in, neighbourhood_of
from tests.helpers import AWKWARD, make_graph
from tests.oracles import mlgib as plain


@pytest.fixture
def run():
    """Text ids, isolated nodes, and edges given in a shuffled order and direction."""
    graph, rng = make_graph(60, names=AWKWARD), np.random.default_rng(0)
    pairs = rng.permuted(rng.permutation(graph.edges), axis=1)
    graph = Graph.build(graph.node_ids, pairs, graph.features, graph.labels)
    return gibcore.train(graph, epochs=8, own_labels=False)  # the oracle is of the layers alone


@pytest.mark.parametrize("measure", ["contribution", "probability"])
def test_each_drawn_edge_shows_its_own_value_in_the_layer_that_carries_it(run, measure):
    centre = int(
        max(
            np.flatnonzero(run.graph.labelled),
            key=lambda n: (~run.graph.labelled[run.graph.adjacency[[n]].indices]).sum(),
        )
    )
    sample = subgraph.sample(centre, explanations.of(run, centre, 1).into, hops=2, fanout=60)
    drawn = edges_in(neighbourhood_of(run.edge_values, sample, measure).to_svg()).set_index(
        ["source", "target"]
    )
    largest = sample.edges[measure].abs().max()
    fitted = model.fitted(run)
    _, layers = plain.forward(
        fitted.predictor.model, fitted.inputs[fitted.fold[centre]], fitted.predictor.graph
    )
    assert set(sample.edges["hop"]) == {1, 2}
    for source, target, hop in sample.edges[["source", "target", "hop"]].itertuples(index=False):
        edge = drawn.loc[source, target]
        position, layer = run.graph.position(source, target), layers[-hop]
        expected = {
            "contribution": layer.contribution[position, 1].item(),
            "probability": layer.probability[position].item(),
            "variance": layer.variance[position].item(),
        }
        shown = dict(part.split() for part in edge["tooltip"].split("\n")[-1].split(", "))
        assert {name: float(text) for name, text in shown.items()} == pytest.approx(
            expected, rel=0.01, abs=1e-3
        )
        assert edge["width"] == pytest.approx(
            max(0.7, 6 * (abs(expected[measure]) / largest) ** 0.5), abs=0.01
        )
        assert hop == 1 or not run.visible(np.array([target]), centre)[0]


def test_the_rings_of_other_methods_go_back_a_layer_each(graph):
    values = gibcore.train(graph, "gat", epochs=1).edge_values
    edges = subgraph.sample(0, subgraph.stored_rings(values, 2), hops=3, fanout=3).edges
    assert set(zip(edges["hop"], edges["layer"], strict=True)) == {(1, 2), (2, 1)}


def test_an_isolated_node_has_only_itself(run):
    assert run.edge_values.into(59, 2)[["source", "probability"]].to_numpy().tolist() == [[59, 1]]
    assert subgraph.sample(59, subgraph.stored_rings(run.edge_values, 2), hops=3, fanout=5).edges.empty


def test_what_if_matches_the_equations(run):
    fitted = model.fitted(run)
    for source, target in run.graph.edges[::40].tolist():
        removed = run.graph.position(source, target)
        logits, _ = plain.forward(
            fitted.predictor.model, fitted.inputs[fitted.fold[target]], fitted.predictor.graph, removed
        )
        assert logits[target].detach().sigmoid().numpy() == pytest.approx(
            model.without_edge(run, source, target), abs=1e-5
        )


@pytest.mark.parametrize("options", [{"method": "gat"}, {"method": "gib"}, {"preset": "paper"}])
def test_other_stored_models_give_their_stored_predictions(graph, options):
    run = gibcore.train(graph, epochs=2, **options)
    logits = passes.outputs(model.fitted(run), edges=False)["logits"]
    np.testing.assert_allclose(expit(logits), run.probabilities(), atol=1e-5)


def test_visible_is_what_the_model_was_shown(run):
    nodes, fitted = np.arange(60), model.fitted(run)
    for target in nodes:
        visible = fitted.inputs[fitted.fold[target]].visible
        assert run.visible(nodes, target).tolist() == visible.tolist()
        assert not visible[target]


def test_a_hub_is_cut_to_its_most_probable_edges():
    graph = Graph.build(range(4000), [[0, leaf] for leaf in range(1, 4000)])
    probability = np.random.default_rng(0).random((1, len(graph.incoming[1])))
    sample = subgraph.sample(
        0, subgraph.stored_rings(EdgeValues(graph, probability, None), 1), hops=1, fanout=12
    )
    assert sample.available == 3999
    assert sample.edges["probability"].tolist() == pd.Series(probability[0, 1:4000]).nlargest(12).tolist()


def test_a_threshold_leaves_no_islands(run):
    sample = subgraph.sample(0, subgraph.stored_rings(run.edge_values, 2), hops=3, fanout=6)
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
