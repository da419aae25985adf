import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

from gibcore.errors import GibError


def test_sif_with_spaces(read, write, edges_of):
    imported = read(write("n.sif", "A pp B C\n\nD\nB pd C\n"))
    assert (edges_of(imported), imported.graph.num_nodes) == ({"A-B", "A-C", "B-C"}, 4)
    with pytest.raises(GibError, match="line 2 has no target"):
        read(write("n.sif", "A pp B\nB pp\n"))


def test_karate_club(read):
    graph = read(nx.karate_club_graph()).graph
    assert (graph.num_nodes, len(graph.edges), graph.label_names) == (34, 78, ("Mr. Hi", "Officer"))
    strong = sum(weight >= 3 for *_, weight in nx.karate_club_graph().edges(data="weight"))
    assert len(read(nx.karate_club_graph(), min_weight=3).graph.edges) == strong


def test_attributes_give_labels_features_and_split(read, labels_of):
    network = nx.MultiDiGraph([("B", "A"), ("A", "B"), ("A", "B")])
    network.add_node("A", labels=["p", "q"], x=[1, 2], split="train", age=30)
    network.add_node("B", labels={"q"}, x=np.array([3, 4]), split="test", age=50)
    network.add_node("C")
    imported = read(network)
    assert labels_of(imported) == {"A": {"p", "q"}, "B": {"q"}}
    assert imported.graph.features.tolist() == [[1, 2], [3, 4], [2, 3]]
    assert (imported.graph.split.tolist(), imported.report.counts["duplicates"]) == ([1, 3, 0], 1)
    assert read(network, feature_columns="age").graph.features.tolist() == [[30], [50], [40]]
    assert read(network, features=np.array([5, 6, 7])).graph.features.tolist() == [[6], [5], [7]]


def test_cytoscape_names_replace_its_numbers(read, tmp_path, edges_of):
    network = nx.Graph([(71, 72)])
    network.add_node(71, SUID=71, name="A", selected=False)
    network.add_node(72, SUID=72, name="B", selected=True)
    nx.write_graphml(network, tmp_path / "n.graphml.gz")
    imported = read(tmp_path / "n.graphml.gz")
    assert (edges_of(imported), imported.graph.num_labels) == ({"A-B"}, 0)
    assert edges_of(read(tmp_path / "n.graphml.gz", id_attribute="id")) == {"71-72"}


def test_display_names_and_unclear_attributes_are_not_labels(read, tmp_path):
    network = nx.path_graph(3)
    for node, colour in enumerate(["red", "red", "blue"]):
        network.add_node(node, label=f"Person; {node}", team=colour, town=colour.upper())
    nx.write_gexf(network, tmp_path / "n.gexf")
    imported = read(tmp_path / "n.gexf")
    assert imported.graph.num_labels == 0
    assert any("“team”, or “town”" in note for note in imported.report.warnings)
    assert read(tmp_path / "n.gexf", label_columns="team").graph.label_names == ("blue", "red")


def test_nodes_that_would_share_an_id(read):
    with pytest.raises(GibError, match="repeated id “1”"):
        read(nx.Graph([(1, "1")]))


def test_pyg(read, labels_of):
    import torch
    from torch_geometric.data import Data

    x = torch.arange(24.0).reshape(12, 2).requires_grad_()
    data = Data(x, torch.tensor([[10, 2], [2, 10]]), y=torch.tensor([0, 1] + [-1] * 10))
    data.train_mask, data.test_mask = torch.arange(12) == 1, torch.arange(12) == 0
    imported = read(data)
    assert imported.graph.edges.tolist() == [[2, 10]]
    assert imported.graph.features.tolist() == x.tolist()
    assert labels_of(imported) == {"0": {"0"}, "1": {"1"}}
    assert imported.graph.split[:3].tolist() == [3, 1, 0]
    data.x = x.detach().to_sparse_csr()
    assert read(data).graph.features.toarray().tolist() == x.tolist()
    with pytest.raises(GibError, match="from 0 to 1"):
        read(Data(edge_index=data.edge_index, num_nodes=2))


def test_reading_a_table_loads_no_heavy_library():
    script = (
        "import sys, pandas; from gibcore.importer import read_graph;"
        "read_graph(pandas.DataFrame([['A', 'B']]));"
        "print({'torch', 'streamlit', 'networkx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
