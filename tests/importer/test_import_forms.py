"""One weighted graph, written by other libraries as matrices, edge indices, lists and graph files."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.io import mmwrite

from gibcore.errors import GibError
from gibcore.importer import Question

NUMBERED = nx.gnm_random_graph(12, 25, seed=1)
nx.set_edge_attributes(NUMBERED, {edge: 1 + i % 7 / 4 for i, edge in enumerate(NUMBERED.edges)}, "weight")
NAMED = nx.relabel_nodes(NUMBERED, lambda node: f"G{node}")
INDEX = np.array(NUMBERED.edges).T


def frame(graph):
    return nx.to_pandas_adjacency(graph)


def dump(value, path):
    path.write_text(json.dumps(value))


WEIGHTED = {
    "named.csv": (NAMED, lambda g, p: frame(g).to_csv(p)),
    "corner.tsv": (NAMED, lambda g, p: frame(g).to_csv(p, sep="\t", index_label="gene")),
    "r.txt": (NAMED, lambda g, p: frame(g).to_csv(p, sep=" ", index_label=False)),
    "above.csv": (NAMED, lambda g, p: frame(g).to_csv(p, index=False)),
    "beside.csv": (NAMED, lambda g, p: frame(g).to_csv(p, header=False)),
    "triangle.csv": (
        NAMED,
        lambda g, p: frame(g).where(np.tri(12, dtype=bool)).to_csv(p, sep=";", decimal=","),
    ),
    "totals.csv": (
        NAMED,
        lambda g, p: frame(g).rename(columns=str.lower).assign(Total=9, note="ok").to_csv(p),
    ),
    "matrix.xlsx": (NAMED, lambda g, p: frame(g).to_excel(p)),
    "matrix.parquet": (NAMED, lambda g, p: frame(g).to_parquet(p)),
    "numbered.csv": (NUMBERED, lambda g, p: frame(g).to_csv(p)),
    "numbers above.csv": (NUMBERED, lambda g, p: frame(g).to_csv(p, index=False)),
    "bare.txt": (NUMBERED, lambda g, p: np.savetxt(p, frame(g))),
    "dense.npy": (NUMBERED, lambda g, p: np.save(p, frame(g))),
    "sparse.npz": (NUMBERED, lambda g, p: sp.save_npz(p, sp.csr_array(frame(g)))),
    "three rows.csv": (NUMBERED, lambda g, p: nx.to_pandas_edgelist(g).T.to_csv(p, header=False)),
    "g.gml": (NAMED, nx.write_gml),
    "g.net": (NAMED, nx.write_pajek),
    "g.gexf": (NAMED, nx.write_gexf),
    "g.graphml": (NAMED, nx.write_graphml),
    "g.edgelist": (NAMED, nx.write_edgelist),
    "g.txt": (NUMBERED, nx.write_weighted_edgelist),
    "g.json": (NAMED, lambda g, p: dump(nx.node_link_data(g, edges="links"), p)),
    "g.cyjs": (NAMED, lambda g, p: dump(nx.cytoscape_data(g), p)),
    "columns.json": (NAMED, lambda g, p: nx.to_pandas_edgelist(g).to_json(p)),
    "records.json": (NAMED, lambda g, p: nx.to_pandas_edgelist(g).to_json(p, orient="records")),
}
UNWEIGHTED = {
    "index.npy": (NUMBERED, lambda g, p: np.save(p, INDEX)),
    "pairs.npy": (NUMBERED, lambda g, p: np.save(p, INDEX.T)),
    "index.txt": (NUMBERED, lambda g, p: np.savetxt(p, INDEX)),
    "long index.txt": (NUMBERED, lambda g, p: np.savetxt(p, np.tile(INDEX, 50), "%d")),
    "index.csv": (NUMBERED, lambda g, p: pd.DataFrame(INDEX).to_csv(p)),
    "headed index.csv": (NUMBERED, lambda g, p: pd.DataFrame(INDEX).to_csv(p, index=False)),
    "named index.csv": (NAMED, lambda g, p: pd.DataFrame(g.edges).T.to_csv(p, index=False, header=False)),
    "g.adjlist": (NAMED, nx.write_adjlist),
    "lists.txt": (NUMBERED, lambda g, p: p.write_text("\n".join(nx.generate_adjlist(g)))),
    "lists.json": (NAMED, lambda g, p: dump(nx.to_dict_of_lists(g), p)),
    "index.json": (NUMBERED, lambda g, p: dump(INDEX.tolist(), p)),
    "titled.csv": (NUMBERED, lambda g, p: np.savetxt(p, INDEX, "%d", ",", header="My graph\n", comments="")),
    "pairs.json": (NAMED, lambda g, p: dump(list(g.edges), p)),
}


@pytest.mark.parametrize("name", WEIGHTED | UNWEIGHTED)
def test_the_graph_comes_back(read, tmp_path, name):
    written, write = (WEIGHTED | UNWEIGHTED)[name]
    write(written, tmp_path / name)
    graph = read(tmp_path / name).graph
    (weights,) = graph.edge_attributes.networks.values() or [np.ones(25)]
    found = {frozenset(graph.node_ids[edge]): w for edge, w in zip(graph.edges, weights, strict=True)}
    given = written.edges(data="weight")
    assert found == {frozenset(map(str, ends)): w if name in WEIGHTED else 1 for *ends, w in given}
    assert (graph.num_nodes, graph.edge_attributes.direction) == (12, None)


def test_matrix_market_counts_from_one_and_asks_if_the_labels_do_not(read, tmp_path, labels_of, networks_of):
    mmwrite(path := tmp_path / "m.mtx", sp.coo_array([[0, 2, 0], [2, 0, 3], [0, 3, 0]]))
    assert networks_of(read(path)) == {"m": {"1-2": 2, "2-3": 3}}
    labels = "node,label\n0,x\n1,z\n2,z\n"
    with pytest.raises(Question, match="first_id"):
        read(path, labels)
    imported = read(path, labels, first_id=0)
    assert (labels_of(imported)["0"], networks_of(imported)["m"]["0-1"]) == ({"x"}, 2)


def test_pajek_without_names_and_with_lists(read, write, edges_of, arcs_of):
    imported = read(write("p.net", "% toy\n*Vertices 4\n*Arcs\n*Edgeslist\n1 2 3\n"))
    assert (edges_of(imported), imported.graph.num_nodes, arcs_of(imported)) == ({"1-2", "1-3"}, 4, None)
    with pytest.raises(GibError, match="share a name"):
        read(write("p.net", "*Vertices 2\n1 A\n2 A\n*Edges\n1 2\n"))


def test_a_form_that_may_be_either_is_asked_about(read, edges_of):
    text = "0 1 2 3\n1 2 3 4\n2 3 4 0\n3 4 0 1\n4 0 1 2\n5 0 1 2\n"
    with pytest.raises(Question, match="edge_form"):
        read(text)
    assert len(edges_of(read(text, edge_form="adjacency"))) == 13


def test_a_table_of_two_kinds_of_node_is_no_edge_list(read, edges_of):
    text = "gene,asthma,gout,flu\nA,1,0,0\nB,0,1,1\nC,0,0,1\nD,1,0,0\nE,0,1,0\n"
    with pytest.raises(GibError, match="edge_form"):
        read(text)
    assert edges_of(read(text, edge_form="matrix")) == {
        "A-asthma",
        "B-gout",
        "B-flu",
        "C-flu",
        "D-asthma",
        "E-gout",
    }
