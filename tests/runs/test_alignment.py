"""The same data, spelt or ordered otherwise, gives the same predictions. What differs is said."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from typer.testing import CliRunner

import gibcore
from gibcore.cli import app
from gibcore.data import catalogue, naming, store
from gibcore.errors import GibError
from gibcore.graph.attributes import EdgeAttributes
from gibcore.graph.graph import Graph
from gibcore.graph.names import Names
from gibcore.graph.splits import Part
from gibcore.runs import alignment
from tests.helpers import make_graph, with_networks

COLUMNS = tuple("abcdefgh")
IDS = pd.Index([f"Y{i}" for i in range(200)])
SYMBOLS = pd.Index([f"GEN{i}" for i in range(200)])
GRAPH = replace(make_graph(200), node_ids=IDS, names=Names(features=COLUMNS))
RANDOM = np.random.default_rng(0).integers(100, size=(600, 2)) + np.array([0, 100])


def stored(name, graph):
    store.register(name, graph)
    naming.save(graph.names, name, catalogue.fingerprint(name))
    return name


def named(names, aliases=""):
    return Names(pd.DataFrame({"name": names, "aliases": aliases, "description": ""}), features=COLUMNS)


def reversed_nodes(graph, ids, names=GRAPH.names):
    """So that a split drawn by position would differ."""
    parts = graph.features[::-1], graph.labels[::-1], graph.label_names, graph.labelled[::-1]
    table = None if names.nodes is None else names.nodes[::-1].reset_index(drop=True)
    return replace(Graph.build(ids[::-1], 199 - graph.edges, *parts), names=replace(names, nodes=table))


def with_columns(graph, order, names=None):
    names = tuple(names or np.array(COLUMNS)[order].tolist())
    return replace(graph, features=graph.features[:, order], names=Names(features=names))


@pytest.mark.parametrize(
    ("old_names", "ids", "new_names", "label_rate"),
    [
        (GRAPH.names, "4932." + IDS, GRAPH.names, 1),
        (GRAPH.names, IDS.str.lower(), GRAPH.names, 0.5),
        (named(SYMBOLS), SYMBOLS, GRAPH.names, 1),
        (GRAPH.names, SYMBOLS, named("", aliases=IDS), 1),
        (named(SYMBOLS), "ENSG" + IDS, named(SYMBOLS), 1),
    ],
    ids=["prefix", "case", "old names", "new aliases", "names of both"],
)
def test_nodes_under_other_ids_keep_their_part_of_the_split(old_names, ids, new_names, label_rate):
    old = gibcore.train(stored("old", replace(GRAPH, names=old_names)), epochs=1, label_rate=label_rate)
    content = catalogue.fingerprint(stored("new", reversed_nodes(GRAPH, ids, new_names)))
    new = old.predict("new")
    assert new.predictions().set_index("node")["split"][ids].tolist() == old.predictions()["split"].tolist()
    assert set(new.changes("Label 0")["reason"]) <= {""}
    assert len(new.changes("Label 0")) < 20  # 40, if every candidate were both gone and new
    assert "Matched 200 nodes" in " ".join(new.notes)
    assert catalogue.fingerprint("new") == content


def test_no_two_nodes_are_taken_for_one_and_species_stay_apart():
    old = Graph.build(["4932.A", "B", "C"], [])
    new = Graph.build(["9606.A", "b", "B", "1.C", "2.C"], [])
    assert alignment.pair_nodes(new, old).tolist() == [-1, -1, 1, -1, -1]


def test_a_graph_that_is_in_line_is_used_as_it_is():
    new = gibcore.train(stored("old", GRAPH), epochs=1).predict("old")
    assert new.spec.fingerprint == catalogue.fingerprint("old")
    assert new.notes == ["200 of this graph's 200 nodes are in the original graph too."]


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_reordered_and_further_columns_leave_sgib_in_its_space(form):
    graph = replace(GRAPH, features=form(GRAPH.features))
    old = gibcore.train(stored("old", graph), "sgib", epochs=2, width=16)
    new = old.predict(stored("new", with_columns(graph, [3, 0, 7, 0, 1, 6, 2, 5, 4], [*"DzhabgcfE"])))
    np.testing.assert_allclose(new.array("embeddings"), old.predict("old").array("embeddings"), atol=1e-5)
    assert "This graph has 1 feature that the original graph lacks: “z”." in new.notes

    with pytest.raises(GibError, match=r"lacks 1 feature of the original graph: “c”.*“z”"):
        old.predict(with_columns(graph, range(8), [*"abzdefgh"]))
    with pytest.warns(UserWarning, match="taken to be in the same order"):
        old.predict(replace(graph, names=Names()))


def test_renamed_and_reordered_networks_give_the_same_probabilities():
    real, noise = (GRAPH.edges, 1), (RANDOM, 1)
    old = gibcore.train(with_networks(GRAPH, physical=real, text=noise), epochs=3)
    for networks in ({"text v2": noise, "physical v2": real}, {"TEXT": noise, "ppi": real}):
        new = old.predict(with_networks(GRAPH, **networks))
        np.testing.assert_allclose(new.array("final"), old.array("final"), atol=1e-4)
    assert "“ppi → physical”" in " ".join(new.notes)

    with pytest.warns(UserWarning, match=r"(?s)has 1 network.*“other”.*lacks 1 network.*“text”"):
        old.predict(with_networks(GRAPH, physical=real, other=(RANDOM // 2 + [0, 50], 1)))


def test_a_renamed_edge_value_and_lone_network_give_the_same_probabilities():
    shared = GRAPH.shared_labels(*GRAPH.edges.T).astype(np.float32)
    first, second = (
        replace(GRAPH, edge_attributes=EdgeAttributes({name: 1 + shared}, values={f"{name}: score": shared}))
        for name in ("v11", "v12")
    )
    old = gibcore.train(first, epochs=3)
    np.testing.assert_allclose(old.predict(second).array("final"), old.array("final"), atol=1e-4)


def test_the_command_says_how_much_of_an_imported_split_is_overridden():
    old = gibcore.train(stored("old", GRAPH), epochs=1)
    split = old.array("split").copy()
    split[np.flatnonzero(split == Part.TRAIN)[:7]] = Part.TEST
    done = CliRunner().invoke(app, ["predict", old.id, stored("new", replace(GRAPH, split=split)), "--json"])
    answer = json.loads(done.stdout)
    assert "own split is overridden for 7 nodes" in answer["warnings"][0]
    assert answer["warnings"][0] in done.stderr
    np.testing.assert_array_equal(gibcore.open_run(answer["run"]).array("split"), old.array("split"))
