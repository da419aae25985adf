"""The figure of one node, from made-up values on its edges."""

import io
import re
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest

from gibcore.evaluation import subgraph
from gibcore.evaluation.edges import EdgeValues
from gibcore.figures.neighbourhood import FURTHER_EDGES, REST
from gibcore.graph.graph import Graph
from tests.figures.reading import edges_in, neighbourhood_of, nodes_in
from tests.helpers import AWKWARD, with_networks

NAMES = ["the centre", *AWKWARD, "bell\x07"]


@pytest.fixture
def star():
    """Each later neighbour is more probable, and has more variance."""
    pairs = np.array([(0, leaf) for leaf in range(1, len(NAMES))])
    graph = with_networks(Graph.build(NAMES, pairs), **{"my <net>": (pairs, 2)})
    source = graph.incoming[1][None]
    values = EdgeValues(graph, source / 100, source * 2.0)
    return values, subgraph.sample(0, subgraph.stored_rings(values, 1), hops=1, fanout=60)


def test_graphml_holds_the_values_and_users_ids_under_legal_ids(star):
    content = neighbourhood_of(*star).to_graphml()
    read = nx.read_graphml(io.BytesIO(content))
    network = nx.relabel_nodes(read, dict(read.nodes(data="node")))
    for number, name in enumerate(AWKWARD, 1):
        edge = network.edges[name, "the centre"]
        assert (edge["probability"], edge["variance"]) == (number / 100, 2 * number)
        assert (edge["edge_hop"], edge["weight_my <net>"], network.nodes[name]["hop"]) == (1, 2, 1)
    assert network.out_degree("the centre") == 0
    ids = [element.get("id") for element in ElementTree.fromstring(content).iter() if element.get("id")]
    assert len(set(ids)) == len(ids) and all(re.fullmatch(r"[\w.:-]+", each) for each in ids)  # NMTOKENs


def test_a_notebook_shows_it_and_users_text_stays_text(star):
    root = ElementTree.fromstring(neighbourhood_of(*star)._repr_svg_())
    assert {*AWKWARD, "Edges into the centre"} <= set(root.itertext())


def test_colour_is_the_variance_or_the_sign_of_the_contribution(star):
    def red_less_blue(*more):
        colours = edges_in(neighbourhood_of(*star, *more).to_svg()).sort_values("source")["colour"]
        return np.array([int(colour[1:3], 16) - int(colour[5:], 16) for colour in colours])

    assert (np.diff(red_less_blue("probability")) > 0).all()
    star[1].edges["contribution"] = np.where(star[1].edges["source"] == 1, -1, 1)
    assert np.flatnonzero(red_less_blue("contribution") > 0).tolist() == [0]


def test_hiding_edges_hides_their_nodes_and_moves_no_other(star):
    whole = neighbourhood_of(*star)
    part = neighbourhood_of(*star, "probability", None, star[1].edges.iloc[1:3])
    kept = [0, len(NAMES) - 2, len(NAMES) - 3]
    assert nodes_in(part.to_svg()).index.tolist() == kept
    assert part.nodes[["x", "y"]].equals(whole.nodes.loc[kept, ["x", "y"]])


def test_every_name_of_two_hops_is_drawn_and_no_two_collide():
    pairs = [(0, i) for i in range(1, 61)] + [(i, 60 * j + i) for i in range(1, 61) for j in (1, 2, 3, 4, 5)]
    values = EdgeValues(Graph.build([f"n{i}" for i in range(361)], pairs), None, None)
    sample = subgraph.sample(0, subgraph.stored_rings(values, 0), hops=2, fanout=60, seed=0, further=300)
    figure = neighbourhood_of(values, sample)
    named = nodes_in(figure.to_svg())["named"]
    assert len(named) > 300 and named.all()
    xy = figure.nodes.loc[named, ["x", "y"]].to_numpy()
    assert (np.linalg.norm(xy[:, None] - xy, axis=2) + 99 * np.eye(len(xy))).min() > 10


def test_the_undrawn_rest_of_a_hub_is_one_part_with_its_own_sign():
    values = EdgeValues(Graph.build(range(104), [(0, leaf) for leaf in range(1, 104)]), None, None)
    edges = values.into(0, 1).assign(contribution=[0, 0.3, 0.3, 0.2, *[-0.01] * 100])
    few, every = (subgraph.sample(0, lambda *_: edges, hops=1, fanout=most) for most in (3, 103))
    figure = neighbourhood_of(values, few, "contribution")
    drawn = edges_in(figure.to_svg()).set_index("source")
    assert drawn.at[REST, "tooltip"].endswith("100\ncontribution -1.000")
    assert drawn["width"].idxmax() == REST and drawn.at[REST, "colour"] != drawn.at[1, "colour"]
    assert len(nx.read_graphml(io.BytesIO(figure.to_graphml()))) == 4
    assert len(edges_in(neighbourhood_of(values, every, "contribution").to_svg())) == 103


def test_two_hops_are_no_higher_than_one_so_that_the_legend_stays_in_view():
    pairs = [(0, i) for i in range(1, 13)] + [(i, 12 * j + i) for i in range(1, 13) for j in range(1, 9)]
    values = EdgeValues(Graph.build([f"a rather long name {i}" for i in range(109)], pairs), None, None)
    one, two = (
        neighbourhood_of(
            values, subgraph.sample(0, subgraph.stored_rings(values, 0), hops, 12, 0, FURTHER_EDGES)
        )
        for hops in (1, 2)
    )
    assert len(two.nodes) > 50 and max(one.drawing.height, two.drawing.height) <= 400
    assert "rotate" not in two.to_svg()
