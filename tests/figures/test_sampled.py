"""Sampling a subgraph, and what its figure shows."""

import io
from dataclasses import replace
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import gibcore
from gibcore.evaluation.edges import EdgeValues
from gibcore.figures import sampled
from gibcore.figures.sampling import sample_nodes
from gibcore.graph.graph import Graph
from gibcore.results.figures import subgraph
from tests.figures.reading import edges_in, nodes_in
from tests.helpers import AWKWARD, make_graph


def graph_of(network, labels=None):
    return Graph.build(range(len(network)), np.array(network.edges), None, labels)


def values_of(graph, seed=0):
    probability, variance = np.random.default_rng(seed).random((2, 2, len(graph.incoming[1])))
    return EdgeValues(graph, probability, variance)


def drawn(graph, size=40, **options):
    placed = sampled.Layout.of(graph, sample_nodes(graph, size, 0))
    return sampled.figure(values_of(graph), placed, "T", 1, **options)


def colours(figure):
    return pd.Series({number: node.colour for number, node in figure.drawing.nodes.items()})


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_is_connected_and_full_even_among_small_components(seed):
    network = nx.disjoint_union_all([nx.barabasi_albert_graph(200, 2, seed), *[nx.path_graph(3)] * 100])
    graph = graph_of(network)
    nodes = sample_nodes(graph, 80, seed)
    assert len(set(nodes)) == len(nodes) == 80 and nx.is_connected(network.subgraph(nodes))
    assert sample_nodes(graph, 80, seed).tolist() == nodes.tolist() != sample_nodes(graph, 80, 9).tolist()
    walked = sample_nodes(graph, 80, seed, start=201)
    assert walked[0] == 201 and set(walked) == {200, 201, 202}


def test_members_are_joined_through_other_nodes_only_where_they_must_be():
    path = graph_of(nx.path_graph(20))
    assert set(sample_nodes(path, 20, 0, members=np.array([3, 4, 5, 7, 15]))) == {3, 4, 5, 6, 7, 15}
    network = nx.bipartite.random_graph(30, 200, 0.1, seed=0)  # no edge joins two members
    nodes = sample_nodes(graph_of(network), 60, 0, members=np.arange(30, 230))
    assert nx.is_connected(network.subgraph(nodes)) and 5 < (nodes < 30).sum() < 25


def test_drawing_a_sample_reads_no_array_of_edges_as_a_whole():
    class Watched(np.ndarray):
        """It may be indexed, and counts what that reads. Any other use fails."""

        read = 0

        def __getitem__(self, index):
            part = self.view(np.ndarray)[index]
            Watched.read += np.size(part)
            return part

        def __array_function__(self, *_):
            raise AssertionError("all edges were read")

        __array_ufunc__ = __array_function__

    pairs = np.random.default_rng(0).integers(20_000, size=(200_000, 2))
    graph = Graph.build(range(20_000), pairs)
    probability, (rowptr, source), _ = values_of(graph).probability, graph.incoming, graph.degree
    vars(graph).update(
        incoming_noise=graph.incoming_noise.view(Watched),
        incoming=(rowptr, source.view(Watched)),
        edges=graph.edges.view(Watched),
        adjacency=None,
    )
    placed = sampled.Layout.of(graph, sample_nodes(graph, 100, 0))
    figure = sampled.figure(EdgeValues(graph, probability.view(Watched), None), placed, "T", 1)
    assert len(figure.nodes) == 100 and 0 < Watched.read < len(source) / 20


def test_300_nodes_fit_a_small_screen_and_lie_near_their_neighbours():
    network = nx.convert_node_labels_to_integers(nx.grid_2d_graph(12, 25))
    figure = drawn(graph_of(network), 300)
    xy = figure.nodes.sort_index()[["x", "y"]].to_numpy()
    assert len(xy) == 300 and (xy > 0).all() and (xy < [840, 400]).all()
    assert pdist(xy).min() > 2 * figure.drawing.nodes[0].radius
    assert np.mean([np.hypot(*(xy[u] - xy[v])) for u, v in network.edges]) < pdist(xy).mean() / 6
    assert 10 < nodes_in(figure.to_svg())["named"].sum() < 100


def test_width_is_probability_and_colour_is_variance_on_the_half_at_the_receiver(graph):
    figure, values = drawn(graph), values_of(graph)
    lines = edges_in(figure.to_svg())
    inside = np.isin(graph.edges, figure.nodes.index).all(axis=1)
    assert len(lines) == 2 * inside.sum()
    positions = list(map(graph.position, lines["source"], lines["target"]))
    assert lines["width"].iloc[values.probability[0, positions].argsort()].is_monotonic_increasing
    redness = lines["colour"].str[1:3].apply(int, base=16)
    assert redness.iloc[values.variance[0, positions].argsort()].is_monotonic_increasing
    assert lines["width"].nunique() > 20 and redness.nunique() > 20
    source, target = (figure.nodes.loc[lines[end], ["x", "y"]].to_numpy() for end in ("source", "target"))
    np.testing.assert_allclose(np.stack(lines["points"])[:, 0], (source + target) / 2, atol=0.1)
    np.testing.assert_allclose(np.stack(lines["points"])[:, 2], target, atol=0.1)


def test_a_threshold_hides_edges_and_moves_and_rescales_nothing(graph):
    whole, cut = drawn(graph), drawn(graph, threshold=0.5)
    assert set(cut.edges.index) == set(whole.edges.index[whole.edges["probability"] >= 0.5])
    assert f"{len(whole.edges) - len(cut.edges)} below a probability of 0.5 are hidden" in cut.about
    pd.testing.assert_frame_equal(whole.nodes, cut.nodes)
    both = edges_in(cut.to_svg()).merge(edges_in(whole.to_svg()), on=["source", "target"])
    assert both["width_x"].tolist() == both["width_y"].tolist()


def test_of_too_many_edges_each_node_keeps_its_most_probable():
    graph = graph_of(nx.complete_graph(60))
    figure, probability = drawn(graph, 60), values_of(graph).probability[0].reshape(60, 60)[:, 1:]
    assert len(figure.edges) == 1500 and "3,540 edges" in figure.about and "1,500 are drawn" in figure.about
    least = figure.edges.groupby("target")["probability"].min()
    assert least.tolist() == np.sort(probability)[:, -25].tolist()


def test_figures_on_one_scale_give_equal_values_equal_looks(graph):
    placed, first = sampled.Layout.of(graph, sample_nodes(graph, 40, 0)), values_of(graph)
    second = EdgeValues(graph, first.probability / 4, first.variance / 4)
    one, other = (sampled.figure(v, placed, "T", 1, same_scale=[first, second]) for v in (first, second))
    assert one.drawing.legend == other.drawing.legend
    assert one.drawing.edges[-1].width == pytest.approx(2 * other.drawing.edges[-1].width)


def test_nodes_are_coloured_by_label_and_shaped_by_type():
    graph = make_graph(classes=True)
    graph = replace(graph, node_types=pd.Categorical(np.where(np.arange(150) < 70, "user", "film")))
    figure = drawn(graph, 100)
    nodes = figure.nodes.index
    kinds = np.where(graph.labelled[nodes], graph.labels[nodes].argmax(axis=1), -1)
    assert len(set(zip(kinds, colours(figure), strict=True))) == len(set(kinds)) == colours(figure).nunique()
    legend = {key.words: key for key in figure.drawing.legend[0]}
    assert set(colours(figure)[graph.labels[nodes, 2]]) == {legend["Label 2"].colour}
    assert {node.shape for n, node in figure.drawing.nodes.items() if n < 70} == {legend["user"].shape}
    assert legend["user"].shape != legend["film"].shape
    one = colours(drawn(graph, 100, label=2))
    assert one.nunique() == 3 and set(one[graph.labels[nodes, 2]]).isdisjoint(one[~graph.labels[nodes, 2]])


def test_a_run_gives_a_figure_of_its_own_values_with_random_edges_marked():
    run = gibcore.train(make_graph(names=AWKWARD), epochs=1, added_edges=0.5)
    figure = subgraph(run, 60, nodes=[*AWKWARD, "node 20"], layer=1)
    assert figure._repr_svg_().startswith("<svg") and set(AWKWARD) <= set(figure.nodes["name"])
    texts = {text.text for text in ElementTree.fromstring(figure.to_svg()).iterfind(".//{*}text")}
    assert {*AWKWARD, "Random edge"} <= texts

    stored = run.edges().query("layer == 1").set_index(["source", "target"])
    network = nx.read_graphml(io.BytesIO(figure.to_graphml()))
    ids = dict(network.nodes(data="node"))
    for source, target, facts in network.edges(data=True):
        row = stored.loc[ids[source], ids[target]]
        assert [facts[name] for name in ("probability", "variance")] == pytest.approx(row.iloc[1:3].tolist())
    added = {frozenset(pair) for pair in run.array("added_edges").tolist()}
    marked = [(line.dash != "solid", {line.source, line.target} in added) for line in figure.drawing.edges]
    assert set(marked) == {(True, True), (False, False)}

    assert subgraph(run, 5, node="node 20").nodes["node"].iloc[0] == "node 20"
    assert run.graph.labels[subgraph(run, 15, label="007").nodes.index, 3].all()
    assert len(subgraph(run, node="node 149", threshold=1).edges) == 0
    for wrong, message in (
        ({"size": 0}, "1 to 500 nodes"),
        ({"layer": 3}, "no layer 3"),
        ({"threshold": 2}, "from 0 to 1"),
        ({"nodes": ["node 20", "nobody"]}, "no node 'nobody'"),
        ({"nodes": []}, "0 chosen nodes"),
        ({"node": "007", "nodes": ["007"]}, "either"),
    ):
        with pytest.raises(gibcore.GibError, match=message):
            subgraph(run, **wrong)
