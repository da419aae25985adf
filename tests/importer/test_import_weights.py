"""Weights, several networks and direction."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from gibcore.data import store
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.importer import Question

STRING = """protein1 protein2 fusion coexpression homology textmining combined_score
A B 0 300 0 900 930
B A 0 300 0 900 930
B C 0 0 77 200 200
C B 0 0 77 200 200
"""


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight\nB,C,-3\nA,B,0.5\n",
        "B C -3\nA B 0.5\n",
        "pearson_r;gene_a;gene_b;p_value;year\n-3;B;C;0,01;1999\n0,5;A;B;0,02;2001\n",
        "source,target,score\nA,B,0.25\nB,C,2\nB,A,0.5\nC,B,-3\nA,D,0\n",
        "A B {'weight': 0.5, 'kind': 'x'}\nB C {'weight': -3}\n",
        ",C,B,A\nA,0,0.5,0\nB,-3,0,0.5\nC,0,-3,0\n",
    ],
)
def test_weights_are_kept_as_given(read, networks_of, text):
    imported = read(text)
    assert networks_of(imported) == {"edges": {"A-B": 0.5, "B-C": -3}}
    assert any("Negative weights" in note for note in imported.report.notes)


@pytest.mark.parametrize(
    "text", ["A,B\nB,C\n", "A,B,0.8\nB,C,0.8\n", "source,target,pmid,timestamp\nA,B,5,7\nB,C,6,9\n"]
)
def test_an_unweighted_graph_is_stored_as_a_bare_one(read, text):
    imported = read(text)
    assert store.save(imported.graph) == store.save(Graph.build(list("ABC"), np.array([[0, 1], [1, 2]])))
    assert imported.report.counts["networks"] == 1


@pytest.mark.parametrize(("rule", "weight"), [(None, 4), ("sum", 6), ("mean", 3)])
def test_repeated_rows(read, networks_of, rule, weight):
    assert networks_of(read("A,B,2\nB,A,4\nB,C,1\n", repeats=rule))["edges"] == {"A-B": weight, "B-C": 1}


def test_heavy_tails_and_gaps_are_reported(read, networks_of):
    imported = read("source,target,count\nA,B,1\nB,C,2\nC,D,5000\nD,E,\n")
    assert networks_of(imported)["edges"]["D-E"] == 2
    assert any("logarithm" in note for note in imported.report.notes)
    assert "line 5" in imported.report.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        "source,target,distance\nA,B,1\nB,C,3\n",
        "source,target,time\nA,B,1\nB,C,3\n",
        "source,target,pvalue\nA,B,0.1\nB,C,0.3\n",
        "A B 1082040961\nB C 1082155839\n",
        ",A,B,C\nA,0,1,2\nB,1,0,3\nC,2,3,0\n",
    ],
)
def test_a_column_that_may_be_no_strength_is_asked_about(read, networks_of, text):
    with pytest.raises(Question, match=r"weight_column.*distance_column") as asked:
        read(text)
    strength, distance, none = (networks_of(read(text, **answer)) for answer in asked.value.answers.values())
    assert strength["edges"]["A-B"] < strength["edges"]["B-C"]
    assert distance["edges"]["A-B"] >= distance["edges"]["B-C"] > 0
    assert none == {}


def test_distances_become_similarities(read, networks_of):
    found = networks_of(read("source,target,km\nA,B,0\nB,C,2\nC,D,6\nD,E,1\n", distance_column="km"))
    assert found == {"edges": {"A-B": 1, "B-C": 0.5, "C-D": 0.25, "D-E": 0.66667}}


def test_strings_channels(read, networks_of):
    imported = read(STRING)
    assert networks_of(imported) == {"coexpression": {"A-B": 300}, "textmining": {"A-B": 900, "B-C": 200}}
    assert imported.report.as_dict()["networks"] == 2
    assert networks_of(read(STRING, weight_column="combined_score")) == {"edges": {"A-B": 930, "B-C": 200}}
    cut = read(STRING, min_weight=910)
    assert networks_of(cut) == {"coexpression": {"A-B": 300}, "textmining": {"A-B": 900}}
    assert (cut.graph.num_nodes, cut.report.counts["below_cutoff"]) == (3, 1)
    assert "removes nothing" in read(STRING, min_weight=0.7).report.warnings[0]


def test_edge_types(read, write, networks_of):
    typed = {"binds": {"A-B": 1, "B-C": 1}, "blocks": {"A-B": 1, "C-D": 1}}
    rows = "A binds B\nB binds C\nA blocks B\nC blocks D\n"
    for source in (rows, "source type target\n" + rows, write("n.sif", rows)):
        assert networks_of(read(source)) == typed
    assert networks_of(read("source type target\n" + rows + "A Binds. B\n")) == typed
    assert networks_of(read(rows, type_column="none")) == {}
    weighted = read("source,target,type,weight\nA,B,x,2\nA,B,z,3\n")
    assert networks_of(weighted) == {"x": {"A-B": 2}, "z": {"A-B": 3}}


def test_the_limit_on_networks(read):
    text = "source,target,type\n" + "".join(f"A,N{i},t{i}\n" for i in range(33))
    assert "read as one network" in read(text).report.warnings[0]
    with pytest.raises(GibError, match="limit of 32 networks"):
        read(text, type_column="type")


def test_several_files(read, write, networks_of):
    files = [
        write("hu.tsv", "A\tB\t0.5\nB\tC\t0.25\n"),
        write("krogan.csv", "9606.B,9606.A\n9606.C,9606.D\n"),
    ]
    found = {"hu": {"A-B": 0.5, "B-C": 0.25}, "krogan": {"A-B": 1, "9606.D-C": 1}}
    assert networks_of(read(files)) == found
    assert networks_of(read(files, min_weight=0.3)) == found | {"hu": {"A-B": 0.5}}
    frames = {"near": pd.DataFrame({"u": ["A"], "v": ["B"]}), "string": write("s.txt", STRING)}
    assert list(networks_of(read(frames))) == ["near", "string: coexpression", "string: textmining"]
    assert list(networks_of(read(frames, weight_column="combined_score"))) == ["near", "string"]
    with pytest.raises(GibError, match=r"Only 0 of the 2 nodes of other\.csv .* “X”"):
        read([files[0], write("other.csv", "X,Y\n")])


def test_graphs_that_number_their_nodes_differently_are_not_merged_by_number(read, networks_of):
    graphs = {"one": nx.path_graph(3), "two": nx.path_graph(3)}
    for graph, titles in zip(graphs.values(), ("ABC", "BCA"), strict=True):
        nx.set_node_attributes(graph, dict(enumerate(titles)), "label")
    with pytest.raises(GibError, match="id_attribute"):
        read(graphs)
    assert networks_of(read(graphs, id_attribute="label"))["two"] == {"A-C": 1, "B-C": 1}


def test_options_for_one_file(read, write, networks_of):
    files = [write(f"{name}.csv", "source,target,x\nA,B,1\nB,C,3\n") for name in ("one", "two")]
    with pytest.raises(Question, match=r"one\.weight_column"):
        read(files)
    found = networks_of(read(files, **{"one.weight_column": "x", "two.distance_column": "x"}))
    assert found == {"one": {"A-B": 1, "B-C": 3}, "two": {"A-B": 0.66667, "B-C": 0.4}}
    with pytest.raises(GibError, match="Unknown network 'three'"):
        read(files, per_network={"three": {"directed": "yes"}})


def test_direction_is_kept_on_request(read, arcs_of):
    text = "target,source\nA,B\nC,B\nB,C\n"
    assert arcs_of(read(text)) is None
    assert arcs_of(read(text, directed=True)) == {"B>A", "B>C", "C>B"}
    assert arcs_of(read("A,B\nB,A\n", directed="yes")) is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("e.csv", "Source,Target,Type\nB,A,Directed\nB,C,Undirected\n"),
        ("e.txt", "# Directed graph: toy\nB A\nB C\nC B\n"),
        ("e.csv", ",A,B,C\nA,0,0,0\nB,1,0,1\nC,0,1,0\n"),
        ("e.net", '*Vertices 3\n1 "A"\n2 "B"\n3 "C"\n*Arcs\n2 1\n*Edges\n2 3\n'),
        (
            "e.graphml",
            '<graphml><graph edgedefault="undirected"><node id="A"/><node id="B"/><node id="C"/>'
            '<edge source="B" target="A" directed="true"/><edge source="B" target="C"/></graph></graphml>',
        ),
        ("e.json", '{"directed": true, "nodes": [], "links": [{"source": "B", "target": "A"}, '
         '{"source": "B", "target": "C"}, {"source": "C", "target": "B"}]}'),
    ],
)  # fmt: skip
def test_direction_is_kept_when_the_file_declares_it(read, write, arcs_of, name, text):
    assert arcs_of(read(write(name, text))) == {"B>A", "B>C", "C>B"}
    assert arcs_of(read(write(name, text), directed="no")) is None


def test_networkx_weights_default_to_one(read, networks_of, arcs_of):
    imported = read(nx.DiGraph([("B", "A", {"weight": 3}), ("B", "C", {})]))
    assert (networks_of(imported), arcs_of(imported)) == ({"network": {"A-B": 3, "B-C": 1}}, {"B>A", "B>C"})


def test_pyg_edge_attributes(read, networks_of, arcs_of):
    import torch
    from torch_geometric.data import Data

    index, attr = torch.tensor([[2, 0, 1], [1, 1, 0]]), torch.tensor([[5.0, 6], [1, 2], [3, 2]])
    imported = read(
        Data(edge_index=index, edge_attr=attr, edge_weight=torch.tensor([7.0, 8, 8]), num_nodes=3)
    )
    values = {name: value.tolist() for name, value in imported.graph.edge_attributes.values.items()}
    assert values == {"edge_attr 0": [2, 5], "edge_attr 1": [2, 6]}
    assert networks_of(imported) == {"network": {"0-1": 8, "1-2": 7}}
    assert arcs_of(imported) == {"0>1", "1>0", "2>1"}
