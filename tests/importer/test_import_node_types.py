"""Node types: where they come from, and that they last."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.data import HeteroData
from torch_geometric.transforms import ToUndirected

from gibcore.data import catalogue, store
from gibcore.errors import GibError
from gibcore.graph.noise import random_edges, with_noise
from gibcore.importer import Question, name_nodes, save_dataset
from gibcore.runs import alignment

PAIRS = [(user, film) for user in range(1, 7) for film in range(1, 9) if (user + 2 * film) % 3]
RATINGS = pd.DataFrame(PAIRS, columns=["userId", "movieId"]).assign(rating=1 + np.arange(len(PAIRS)) % 5)
PIVOT = RATINGS.pivot(index="userId", columns="movieId", values="rating")


def types_of(imported):
    graph = imported.graph
    if graph.node_types is None:
        return None
    return {kind: set(graph.node_ids[graph.node_types == kind]) for kind in graph.node_types.categories}


def edges(first, second, header="source,target"):
    return header + "\n" + "".join(f"{first}{user},{second}{film}\n" for user, film in PAIRS)


def ids(prefix, count, start=1):
    return {f"{prefix}{i}" for i in range(start, start + count)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (edges("", "", "userId,movieId"), {"user": ids("user:", 6), "movie": ids("movie:", 8)}),
        (edges("", "10", "userId,movieId"), {"user": ids("", 6), "movie": ids("10", 8)}),
        (edges("DB", "P", "drug,target"), {"drug": ids("DB", 6), "target": ids("P", 8)}),
        (edges("u", "m"), {"u": ids("u", 6), "m": ids("m", 8)}),
        (edges("user:", "film:") + "user:1,user:2\n", {"user": ids("user:", 6), "film": ids("film:", 8)}),
        ("x_id,x_type,y_id,y_type\nA,drug,B,gene\nB,gene,C,gene\n", {"drug": {"A"}, "gene": {"B", "C"}}),
        (edges("u", "m") + "u1,u2\n", None),
        (edges("HGNC:", "ENSG:") + "HGNC:1,HGNC:2\n", None),
        (edges("A1x", "B1x", "TF,target"), None),
        (edges("A1x", "B1x", "bait,prey"), None),
        ("source,target\nu1,m1\nu2,m1\n", None),
    ],
)
def test_types_from_an_edge_table(read, text, expected):
    assert types_of(read(text)) == expected


@pytest.mark.parametrize("prefix", ["", "10"])
def test_a_node_that_only_the_labels_have_is_of_their_type(read, prefix):
    labels = f"movieId,genre\n{prefix}1,x\n{prefix}2,z\n999,x\n"
    graph = read(edges("", prefix, "userId,movieId"), labels).graph
    assert graph.node_types[graph.degree == 0].tolist() == ["movie"]


NAMED = edges("a1x", "b1x")
NODES = pd.DataFrame({"id": sorted(ids("a1x", 6)) + sorted(ids("b1x", 8))})


@pytest.mark.parametrize("role", ["nodes", "features"])
@pytest.mark.parametrize(
    ("column", "values", "extra", "typed"),
    [
        ("node_type", "pq", "a1x1,a1x2\n", True),
        ("type", ["drug", "disease"], "a1x1,a1x2\n", True),
        ("type", "pq", "", True),
        ("type", "pq", "a1x1,a1x2\n", False),
        ("colour", "pq", "", False),
    ],
)
def test_a_type_column_must_say_so_or_be_borne_out(read, role, column, values, extra, typed):
    table = NODES.assign(**{column: np.repeat(list(values), [6, 8])}, name=NODES["id"] + "n", size=0.5)
    expected = {values[0]: ids("a1x", 6), values[1]: ids("b1x", 8)}
    assert types_of(read(NAMED + extra, **{role: table})) == (expected if typed else None)
    assert types_of(read(NAMED + extra, **{role: table}, node_type_column=column)) == expected
    assert types_of(read(NAMED + extra, **{role: table}, node_type_column="none")) is None


def test_types_that_are_the_classes_are_not_kept(read):
    table = NODES.assign(node_type=np.repeat([*"pq"], [6, 8]))
    assert types_of(read(NAMED, nodes=table)) is not None
    assert types_of(read(NAMED, table, nodes=table)) is None
    with pytest.raises(GibError, match="No table has a column “sort”"):
        read(NAMED, nodes=table.assign(name=NODES["id"] + "n"), node_type_column="sort")


def test_bipartite_in_networkx_gives_types_and_no_labels(read, write):
    imported = read(nx.complete_bipartite_graph(2, 3))
    assert types_of(imported) == {"type 0": {"0", "1"}, "type 1": {"2", "3", "4"}}
    assert imported.graph.num_labels == 0
    pajek = write("two.net", '*Vertices 3 1\n1 "a"\n2 "b"\n3 "c"\n*Edges\n1 2\n1 3\n')
    assert types_of(read(pajek)) == {"type 0": {"a"}, "type 1": {"b", "c"}}


@pytest.mark.parametrize(
    ("matrix", "rows", "columns", "start"),
    [
        (PIVOT, "user", "movie", 1),
        (PIVOT.iloc[:, :6], "user", "movie", 1),
        (PIVOT.to_csv(), "user", "column", 1),
        (PIVOT.fillna(0).rename_axis(index=None).to_csv(), "row", "column", 1),
        (PIVOT.fillna(0).to_numpy(), "row", "column", 0),
        (sp.csr_array(PIVOT.fillna(0).to_numpy()), "row", "column", 0),
    ],
    ids=["pivot", "square pivot", "csv", "csv without a corner", "array", "sparse"],
)
def test_a_biadjacency_matrix_keeps_rows_and_columns_apart(read, edges_of, matrix, rows, columns, start):
    width = 8 if isinstance(matrix, str) else matrix.shape[1]
    imported = read(matrix)
    assert types_of(imported) == {rows: ids(f"{rows}:", 6, start), columns: ids(f"{columns}:", width, start)}
    expected = {f"{columns}:{f + start - 1}-{rows}:{u + start - 1}" for u, f in PAIRS if f <= width}
    assert edges_of(imported) == expected
    assert imported.graph.edge_attributes.direction is None


def test_an_array_of_labels_goes_to_the_type_with_as_many_nodes(read, labels_of):
    found = labels_of(read(sp.csr_array(PIVOT.fillna(0).to_numpy()), np.arange(8) % 2))
    assert found == {f"column:{i}": {str(i % 2)} for i in range(8)}


def test_a_square_matrix_that_was_cut_short_is_asked_about(read):
    with pytest.raises(Question, match="end_kinds"):
        read(nx.to_scipy_sparse_array(nx.karate_club_graph())[:30])


def hetero():
    data = HeteroData()
    data["user"].x = torch.tensor([[1.0], [3.0]])
    data["film"].x = torch.tensor([[1.0, 2], [3, 4], [5, 6]])
    data["film"].y = torch.tensor([0, 1, 1])
    data["film"].train_mask = torch.tensor([True, True, False])
    data["film"].test_mask = torch.tensor([False, False, True])
    data["user", "rates", "film"].edge_index = torch.tensor([[0, 1, 1], [0, 0, 2]])
    data["user", "rates", "film"].edge_weight = torch.tensor([5.0, 4, 3])
    data["user", "follows", "user"].edge_index = torch.tensor([[0], [1]])
    return data


@pytest.mark.parametrize("change", [lambda data: data, ToUndirected()])
def test_hetero_data(read, networks_of, labels_of, change):
    imported = read(change(hetero()))
    assert types_of(imported) == {"film": ids("film:", 3, 0), "user": ids("user:", 2, 0)}
    assert networks_of(imported) == {
        "follows": {"user:0-user:1": 1},
        "rates": {"film:0-user:0": 5, "film:0-user:1": 4, "film:2-user:1": 3},
    }
    assert labels_of(imported) == {"film:0": {"0"}, "film:1": {"1"}, "film:2": {"1"}}
    graph = imported.graph
    assert graph.feature_names == ("film x 0", "film x 1", "user x 0")
    assert graph.features.tolist() == [[1, 2, 2], [3, 4, 2], [5, 6, 2], [3, 4, 1], [3, 4, 3]]
    assert graph.split[0] == graph.split[1] != graph.split[2]


def test_hetero_data_with_a_bare_type_and_two_labelled_ones(read, labels_of):
    data = hetero()
    data["film", "has", "tag"].edge_index = torch.tensor([[0], [3]])
    data["user"].y = torch.tensor([1, 0])
    with pytest.raises(Question, match="id_kind"):
        read(data)
    imported = read(data, id_kind="user")
    assert types_of(imported)["tag"] == ids("tag:", 4, 0)
    assert labels_of(imported) == {"user:0": {"1"}, "user:1": {"0"}}


def test_types_are_stored_and_outlast_noise_and_pyg(read):
    save_dataset("films", read(RATINGS))
    graph = catalogue.load("films")
    assert graph.node_types.tolist() == ["movie"] * 8 + ["user"] * 6
    assert store.save(replace(graph, node_types=None)) != catalogue.fingerprint("films")
    noisy = with_noise(graph, random_edges(graph, 0.5, 0))
    assert len(noisy.edges) == 48
    assert (noisy.node_types[noisy.edges[:, 0]] != noisy.node_types[noisy.edges[:, 1]]).all()
    with pytest.raises(GibError, match="only 16 pairs"):
        random_edges(graph, 1, 0)
    assert read(graph.to_pyg()).graph.node_types.tolist() == ["type 0"] * 8 + ["type 1"] * 6


def test_a_stored_user_is_not_named_after_the_film_with_that_number(read):
    save_dataset("films", read("userId,movieId\n1,5\n2,5\n2,6\n"))
    name_nodes("films", pd.DataFrame({"movieId": [2, 5, 6], "title": ["Up", "Heat", "Jaws"]}))
    assert catalogue.load("films").titles.tolist() == ["1", "2", "Heat", "Jaws"]


def test_releases_with_and_without_prefixes_are_paired_by_type(read):
    old = read("userId,movieId\n1,5\n2,6\n").graph
    prefixed = read("userId,movieId\n1,5\n5,6\n").graph  # movie:5, movie:6, user:1, user:5
    assert alignment.pair_nodes(prefixed, old).tolist() == [2, 3, 0, -1]
    assert alignment.pair_nodes(read("userId,movieId\n1,2\n").graph, old).tolist() == [0, -1]
