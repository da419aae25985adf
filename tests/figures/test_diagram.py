"""The figure's content and files. The browser test measures its names as they are drawn."""

import io
import re
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gibcore
from gibcore.figures.diagram import Diagram
from gibcore.graph.graph import Graph
from gibcore.ranking import layout
from tests.helpers import AWKWARD, make_graph, with_networks

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def square():
    pairs = np.array([[0, 1], [0, 2], [1, 2], [2, 3]])
    return with_networks(Graph.build(["a b", "b", "c", "far"], pairs), w=(pairs, np.array([1, 2, 4, 8])))


def drawn(graph, contributions=None):
    return Diagram.of(graph, "T", np.array([0, 1]), np.array([2]), np.array([0.5, 0.25, 2, 0]), contributions)


def test_graphml_carries_names_scores_positions_and_weights_under_legal_ids(square):
    content = drawn(square).to_graphml()
    network = nx.relabel_nodes(read := nx.read_graphml(io.BytesIO(content)), dict(read.nodes(data="node")))
    assert {node: (facts["role"], facts["score"]) for node, facts in network.nodes.items()} == {
        "a b": ("member", 0.5),
        "b": ("member", 0.25),
        "c": ("candidate", 2),
    }
    assert len({(facts["x"], facts["y"]) for facts in network.nodes.values()}) == 3
    assert [network.edges[pair]["weight"] for pair in (("a b", "b"), ("a b", "c"), ("b", "c"))] == [1, 2, 4]
    ids = [element.get("id") for element in ElementTree.fromstring(content).iter() if element.get("id")]
    assert len(set(ids)) == len(ids) and all(re.fullmatch(r"[\w.:-]+", each) for each in ids)  # NMTOKENs


def test_a_links_width_follows_its_weight_or_what_it_brings_to_the_candidate(square):
    def widths(diagram):
        paths = ElementTree.fromstring(diagram.to_svg()).find(f"{SVG}g")
        return np.array([float(path.get("stroke-width")) for path in paths])

    assert (widths(drawn(square)) / widths(drawn(square))[0]).tolist() == [1, 2, 4]
    parts = pd.DataFrame({"node": [2, 2, 0], "source": [0, 1, 2], "contribution": [0.6, -0.2, 9]})
    diagram = drawn(square, lambda _: parts)
    np.testing.assert_equal(diagram.edges["contribution"].to_numpy(), [np.nan, 0.6, -0.2])
    assert widths(diagram)[2] / widths(diagram)[1] == pytest.approx(3, abs=0.02)


def test_users_text_stays_text(tmp_path):
    names = [*AWKWARD, "bell\x07"]
    figure = gibcore.examine_list(make_graph(names=names), names, name="<b>&").figure()
    for ending in ("svg", "graphml"):
        figure.save(tmp_path / f"a.{ending}")
    texts = {text.text for text in ElementTree.parse(tmp_path / "a.svg").iter(f"{SVG}text")}
    assert {*AWKWARD, "Candidates for <b>&", "Known member"} <= texts
    assert set(AWKWARD) <= set(dict(nx.read_graphml(tmp_path / "a.graphml").nodes(data="name")).values())


@pytest.mark.parametrize("density", [0, 0.03, 1])
def test_boxes_never_overlap_or_leave_the_picture(density):
    rng = np.random.default_rng(0)
    boxes = np.column_stack([rng.uniform(30, 370, 90), np.full(90, 42)])
    points, height = layout.place(np.argwhere(np.triu(rng.random((90, 90)) < density, 1)), boxes, 800)
    overlap = (np.abs(points[:, None] - points) < (boxes[:, None] + boxes) / 2).all(axis=2)
    assert overlap.sum() == 90  # each with itself
    assert (points - boxes / 2 >= 0).all() and (points + boxes / 2 <= [800, height]).all()
