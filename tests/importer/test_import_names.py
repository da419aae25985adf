"""Node tables, label descriptions, and naming later."""

import pandas as pd
import pytest

import gibcore
from gibcore.data import catalogue
from gibcore.errors import GibError
from gibcore.graph.matching import match_nodes
from gibcore.importer import name_nodes, save_dataset
from tests.helpers import cli_json

EDGES = "protein1,protein2\n4932.Y1,4932.Y2\n4932.Y2,4932.Y3\n4932.Y3,4932.Y4\n"
GENES = '''id\tname\taliases\tdescription
Y1\tRAD14\tOLD1|BOTH\tBinds damaged DNA
Y2\t"""DUR1,2"""\tBOTH|FAR\t"""Splits urea"
Y3\t\tOLD3\t
Y4\tACT1\t\t
Y8\tFAR\t\tOutside the graph
Y9\tGONE\t\tNever mentioned
'''


def test_a_node_table_names_the_nodes_and_adds_none(read):
    graph = read(EDGES, nodes=GENES).graph
    assert graph.node_ids.tolist() == ["4932.Y1", "4932.Y2", "4932.Y3", "4932.Y4"]
    assert graph.titles.tolist() == ["RAD14", "DUR1,2", "4932.Y3", "ACT1"]
    assert graph.names.nodes["description"].tolist() == ["Binds damaged DNA", "Splits urea", "", ""]
    found = match_nodes(["OLD3", "BOTH", "FAR"], graph.node_ids, graph.names)
    assert (found.nodes.tolist(), found.ambiguous, found.unknown) == ([2, -1, -1], {"BOTH": [0, 1]}, ["FAR"])


def test_other_files_may_use_any_name(read, write, labels_of):
    sets = write("s.gmt", "repair\tMends DNA\trad14\tOLD3\tBOTH\tFAR\nother\tna\tDUR1,2\tOLD1\tY4\tNEW\n")
    imported = read(
        EDGES, sets, "gene,mass\nACT1,4\nOLD3,3\nY1,1\nOLD1,9\n", nodes=GENES, keep_unmatched=False
    )
    assert labels_of(imported) == {
        "4932.Y1": {"repair", "other"},
        "4932.Y2": {"other"},
        "4932.Y3": {"repair"},
        "4932.Y4": {"other"},
    }
    assert imported.graph.features[:, 0].tolist() == [1, 3, 3, 4]
    assert imported.graph.names.labels == {"repair": "Mends DNA"}
    warnings = " ".join(imported.report.warnings)
    assert "“BOTH → 4932.Y1 or 4932.Y2”" in warnings
    assert "nor the node table have (left out): “NEW”" in warnings
    kept = read(EDGES, sets, nodes=GENES)
    assert (labels_of(kept)["Y8"], kept.graph.titles[kept.graph.find("Y8")]) == ({"repair"}, "FAR")


def test_a_second_network_may_go_by_name(read, write, networks_of):
    files = [write("ids.csv", EDGES), write("symbols.csv", "source,target\nRAD14,ACT1\nRAD14,OLD1\n")]
    assert networks_of(read(files, nodes=GENES))["symbols"] == {"4932.Y1-4932.Y4": 1}


def test_edges_by_name_and_labels_by_id(read, labels_of):
    imported = read("RAD14,ACT1\nACT1,FAR\n", "Y1,x\nY4,z\n", nodes=GENES)
    assert labels_of(imported) == {"RAD14": {"x"}, "ACT1": {"z"}}


@pytest.mark.parametrize(
    "table",
    [
        "A,Alpha,a1|a2\nB,Beta,\n",
        "#string_protein_id\tpreferred_name\tsize\tsynonyms\n9606.A\tAlpha\t180\ta1, a2\n"
        "9606.B\tBeta\t9\t-\n",
        "#tax_id,GeneID,Symbol,Synonyms,type_of_gene\n9606,A,Alpha,a1|a2,coding\n9606,B,Beta,-,coding\n",
        "node,name,alias\nA,Alpha,a1\nA,Alpha,a2\nB,Beta,\n",
        {"A": {"name": "Alpha", "aliases": ["a1", "a2"]}, "B": {"name": "Beta"}},
    ],
)
def test_forms_of_node_table(read, table):
    graph = read(nodes=table).graph
    assert graph.titles.tolist() == ["Alpha", "Beta", "C", "D"]
    assert [graph.search(alias, 5) for alias in ("a1", "a2")] == [[0], [0]]


def test_a_bare_list_names_numbered_nodes(read):
    assert read("0,1\n1,2\n", nodes="uniprot\nP1\nP2\nP3\n").graph.titles.tolist() == ["P1", "P2", "P3"]


def test_letter_case_does_not_merge_what_a_file_keeps_apart(read, labels_of):
    assert labels_of(read(labels="node,label\nA,x\na,z\nb,z\n")) == {"A": {"x"}, "a": {"z"}, "B": {"z"}}


def test_a_node_table_about_other_nodes_is_refused(read):
    with pytest.raises(GibError, match=r"No id in nodes\.csv .* “Y1”"):
        read(nodes=GENES)


@pytest.mark.parametrize("text", ["x,Ex\nq,Other\n", "description,term\nEx,x\nOther,q\n"])
def test_label_descriptions(read, text):
    assert read(labels="A,x\nB,z\n", label_descriptions=text).graph.names.labels == {"x": "Ex"}


def test_naming_later_keeps_the_content(read, write):
    save_dataset("mine", read(EDGES, "Y1,x\nY2,z\n"))
    content = catalogue.fingerprint("mine")
    name_nodes("mine", label_descriptions=write("d.csv", "x,Ex\n"))
    assert name_nodes("mine", write("genes.tsv", GENES)).counts["named"] == 3
    graph = catalogue.load("mine")
    assert (graph.titles[0], graph.names.labels, catalogue.fingerprint("mine")) == (
        "RAD14",
        {"x": "Ex"},
        content,
    )
    save_dataset("named", read(EDGES, "Y1,x\nY2,z\n", nodes=GENES))
    assert (catalogue.fingerprint("named"), catalogue.load("named").titles[0]) == (content, "RAD14")


def test_the_command_line(write):
    edges = ["--edges", write("one.csv", EDGES), "--edges", write("two.csv", "source,target,km\nY1,Y4,3\n")]
    report = cli_json("import", "mine", *edges, "--set", "two.distance_column=km")
    assert [report[key] for key in ("nodes", "edges", "networks")] == [4, 4, 2]
    assert cli_json("name", "mine", "--nodes", write("genes.tsv", GENES))["named"] == 3
    assert catalogue.load("mine").search("rad14", 5) == [0]


def test_python():
    edges = {name: pd.DataFrame([("A", end)], columns=["source", "target"]) for name, end in ("pB", "qC")}
    names = pd.DataFrame({"node": ["A", "B"], "name": ["Alpha", "Beta"]})
    assert gibcore.import_graph("mine", edges, {"Alpha": "x", "C": "z"}, nodes=names)["networks"] == 2
    assert gibcore.load("mine").labelled.tolist() == [True, False, True]
    gibcore.name_nodes("mine", names.assign(short=["a", "b"]), name_column="short")
    assert gibcore.load("mine").titles.tolist() == ["a", "b", "C"]
