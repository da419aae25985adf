"""Matching texts to nodes, searching, and stored names."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gibcore.data import catalogue, naming, store
from gibcore.graph.graph import Graph
from gibcore.graph.matching import match_nodes
from gibcore.graph.names import Names

IDS = pd.Index(["4932.Y1", "4932.Y2", "Y3", "abc", "ABC", "5"])
NAMES = Names(
    pd.DataFrame(
        {
            "name": ["RAD14", "RAD1", "", "", "", ""],
            "aliases": ["OLD|SHARED|RAD1", "SHARED", "long name", "", "", ""],
            "description": "",
        }
    ),
    {"repair": "Mends DNA"},
)
GRAPH = Graph.build(IDS, np.array([[0, 1]]))


@pytest.mark.parametrize(
    ("text", "node"),
    [
        *[(text, 0) for text in ("4932.Y1", "Y1", "y1", " RAD14 ", "rad14", "4932.RAD14", "OLD", "old")],
        *[(text, 2) for text in ("4932.Y3", "4932.y3", "Long Name")],
        ("RAD1", 1),  # a name goes before another node's alias
        ("rad1", 1),
        ("abc", 3),
        ("ABC", 4),
        *[(text, -1) for text in ("9606.Y1", "3.5", "", "RAD")],
    ],
)
def test_a_text_means_one_node(text, node):
    assert match_nodes([text], IDS, NAMES).nodes.tolist() == [node]


def test_ambiguous_texts_are_reported_and_never_guessed():
    found = match_nodes(["SHARED", "Abc", "Q", "OLD", "Q"], IDS, NAMES)
    assert found.nodes.tolist() == [-1, -1, -1, 0, -1]
    assert (found.ambiguous, found.unknown) == ({"SHARED": [0, 1], "Abc": [3, 4]}, ["Q"])
    assert match_nodes([], IDS, Names()).unknown == []


def test_an_accession_matches_whatever_its_version_but_other_dotted_ids_do_not():
    ids = pd.Index(["ENSG00000000011", "ENSG00000000022.4", "9606.ENSP00000000033", "NM_000546", "Y110A7A"])
    texts = ["ENSG00000000011.12", "ENSG00000000022", "ENSG00000000022.5", "ENSP00000000033.1", "NM_000546.6"]
    assert match_nodes([*texts, "Y110A7A.1"], ids, Names()).nodes.tolist() == [0, 1, 1, 2, 3, -1]
    versions = pd.Index(["ENST00000000011.1", "ENST00000000011.2"])
    found = match_nodes(["ENST00000000011.2", "ENST00000000011"], versions, Names())
    assert (found.nodes.tolist(), found.ambiguous) == ([1, -1], {"ENST00000000011": [0, 1]})


def test_search_finds_names_and_aliases():
    graph = replace(GRAPH, names=NAMES)
    found = [graph.search(text, 9) for text in ("rad14", "RAD", "shared", "ng na", "4932", "nothing")]
    assert found == [[0], [0, 1], [0, 1], [2], [0, 1], []]
    assert GRAPH.search("y", 2) == [0, 1]


def test_names_belong_to_a_dataset_and_not_to_its_content():
    for dataset in ("one", "two"):
        store.register(dataset, GRAPH)
    content = catalogue.fingerprint("one")
    stamps = [naming.stamp("one", content)]
    naming.save(NAMES, "one", content)
    stamps.append(naming.stamp("one", content))
    assert catalogue.load("one").titles.tolist() == ["RAD14", "RAD1", "Y3", "abc", "ABC", "5"]
    assert catalogue.load("two").names.nodes is None
    naming.save(Names(labels={"repair": "Other"}), "one", content)
    assert len({*stamps, naming.stamp("one", content)}) == 3
    names = catalogue.load("one").names
    assert (names.nodes["name"][0], names.labels) == ("RAD14", {"repair": "Other"})
