import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from gibcore.errors import GibError

NUMBERED = "0,1\n1,2\n2,3\n"


@pytest.mark.parametrize(
    "labels",
    [
        "node,label\nA,x\nA,z\nB,x\nB,x\n",
        "A,x\nA,z\nB,x\n",
        "Details,Values\nnode,label\nA,x\nA,z\nB,x\n",
        "phenotype,accession no,Remarks\nx,A,seen\nz,A,seen\nx,B,\n",
        "node,labels\nA,x|z\nB,x\nC,\n",
        'node,function\nA,"x, z"\nB,x\n',
        "node,labels\nA,\"['x', 'z']\"\nB,['x']\nC,[]\n",
        "node,label1,label2\nA,x,z\nB,x,\n",
        "node,x,z\nA,yes,YES\nB,1.0,0.0\nC,NA,NA\n",
        "node,x,z\nA,x,x\nB,x,\n",
        "Id,Label,x,z\nA,Alpha,true,true\nB,Beta,true,false\n",
        ",x,z\nA,1,1\nB,1,0\n",
        pd.DataFrame({"node": ["A", "B", "C"], "labels": [["x", "z"], ["x"], None]}),
        pd.DataFrame({"x": [True, True], "z": [True, False]}, index=["A", "B"]),
        pd.Series({"A": "x;z", "B": "x"}),
    ],
    ids=lambda labels: None if isinstance(labels, str) else type(labels).__name__,
)
def test_forms(read, labels_of, labels):
    assert labels_of(read(labels=labels)) == {"A": {"x", "z"}, "B": {"x"}}


def test_a_label_called_gene_is_no_header(read, labels_of):
    assert labels_of(read(labels="A,gene\nB,protein\n")) == {"A": {"gene"}, "B": {"protein"}}


def test_lists_with_spaces(read, labels_of):
    assert labels_of(read(labels="node,groups\nA,1 2\nB,2 3\n")) == {"A": {"1", "2"}, "B": {"2", "3"}}
    assert read(labels="node,labels\nA,T cell\nB,cell\n").graph.label_names == ("T cell", "cell")


def test_an_empty_row_of_a_bare_matrix_does_not_shift_the_rest(read):
    assert read(NUMBERED, "1,0\n,\n0,1\n1,1\n").graph.labelled.tolist() == [True, False, True, True]
    with pytest.raises(GibError, match="line 2 is empty"):
        read(NUMBERED, "1,0\n,\n0,1\n1,1\n1,1\n1,1\n")


def test_names_stay_exact(read):
    imported = read(labels='node,label\nA,"transcription, DNA-templated"\nA,transcription\nB,NA\nB,007\n')
    assert imported.graph.label_names == ("007", "NA", "transcription", "transcription, DNA-templated")


def test_a_comma_that_may_part_labels_is_asked_about(read, labels_of):
    labels = 'node,diagnosis\nA,"Neoplasms, Lung"\nB,Asthma\n'
    with pytest.raises(GibError, match=r"line 2 .* one label or several"):
        read(labels=labels)
    assert labels_of(read(labels=labels, label_form="class"))["A"] == {"Neoplasms, Lung"}
    assert labels_of(read(labels=labels, label_form="list"))["A"] == {"Neoplasms", "Lung"}
    assert labels_of(read(labels="node,label\nA,x/z\n", label_separator="/"))["A"] == {"x", "z"}


def test_chosen_columns_may_have_commas_in_their_names(read):
    imported = read(labels='node,"a, b",c,d\nA,1,0,1\nB,0,1,1\n', label_columns="a, b,C")
    assert imported.graph.label_names == ("a, b", "c")


def test_one_column_of_zeros_and_ones(read, labels_of):
    assert labels_of(read(labels="node,class\nA,0\nB,1\n")) == {"A": {"0"}, "B": {"1"}}
    assert labels_of(read(labels="node,essential\nA,0\nB,1\n")) == {"A": set(), "B": {"essential"}}
    assert labels_of(read(labels="node,chromosome\nA,X\nB,Y\n")) == {"A": {"X"}, "B": {"Y"}}


def test_class_numbers_with_gaps(read, labels_of):
    imported = read(labels="node,class\nA,10.0\nB,2.0\nC,NaN\nD,-1\n", missing_label="-1")
    assert imported.graph.label_names == ("2", "10")
    assert labels_of(imported) == {"A": {"10"}, "B": {"2"}}


def test_numeric_classes_are_not_taken_for_ids(read, labels_of):
    for labels in ("3,0\n2,1\n1,1\n", ",kind\n3,0\n2,1\n1,1\n", ",node,class\n0,3,0\n1,2,1\n2,1,1\n"):
        found = labels_of(read(NUMBERED, labels, label_form="class"))
        assert found == {"3": {"0"}, "2": {"1"}, "1": {"1"}}


def test_rows_of_zeros(read):
    keyed, bare = "node,x,z\n0,1,0\n1,0,0\n", "1,0\n0,0\n0,1\n1,1\n"
    assert read(NUMBERED, keyed).graph.labelled.tolist() == [True, True, False, False]
    assert read(NUMBERED, keyed, zero_rows="unlabelled").graph.labelled.tolist() == [
        True,
        False,
        False,
        False,
    ]
    assert read(NUMBERED, bare).graph.labelled.tolist() == [True, False, True, True]
    assert read(NUMBERED, bare, zero_rows="negative").graph.labelled.all()


def test_arrays(read, labels_of):
    assert labels_of(read(NUMBERED, np.array([2, -1, 0, 2]))) == {"0": {"2"}, "2": {"0"}, "3": {"2"}}
    matrix = sp.csr_array(np.array([[1, 1], [0, 0], [0, 0], [0, 1]]))
    assert labels_of(read(NUMBERED, matrix)) == {"0": {"Label 0", "Label 1"}, "3": {"Label 1"}}


def test_rare_labels_are_reported_and_can_be_left_out(read, labels_of):
    labels = "node,label\nA,x\nA,z\nB,x\nC,w\n"
    assert read(labels=labels).report.counts["rare_labels"] == 3
    assert labels_of(read(labels=labels, min_positives=2)) == {"A": {"x"}, "B": {"x"}, "C": set()}
    classes = read(labels="node,class\nA,x\nB,x\nC,z\nD,z\nE,w\n", min_positives=2).graph
    assert classes.single_label
    assert not classes.labelled[classes.find("E")]
    with pytest.raises(GibError, match="the commonest has 2"):
        read(labels=labels, min_positives=3)


def test_ids_that_match_nothing(read, labels_of):
    labels = "node,label\nA,x\nb,z\n"
    imported = read(labels=labels)
    assert imported.report.counts["unmatched"] == 1
    assert any("letter case" in note and "“b”" in note for note in imported.report.notes)
    assert labels_of(imported) == {"A": {"x"}, "b": {"z"}}
    assert labels_of(read(labels=labels, keep_unmatched=False)) == {"A": {"x"}}


def test_a_graph_without_edges_takes_its_nodes_from_the_labels(read):
    counts = read("source,target\n", "node,label\nA,x\nB,z\nC,\n").graph.counts()
    assert counts == {"nodes": 3, "edges": 0, "labels": 2, "labelled": 2, "features": 0}


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("node,label\nQ1,x\n", "“Q1”.*“A”"),
        ("node,x,z\nA,1,0\nB,0,1\nC,1,maybe\nD,0,0\n", "line 4 has “maybe” in the column “z”"),
        ("node,x,z\nA,1,0\nB,0,maybe\n", "line 3 has “maybe” in the column “z”"),
        ("node,colour,shape\nA,red,round\nB,red,round\n", "label_columns"),
        ("node,label,present\nA,x,1\nA,z,0\nB,x,0\n", "a 0 in “present”"),
        ("node,labels\nA,x,z\nB,x\n", "line 2 has more cells"),
        ("node,label\nA,\n", "no node a label"),
        ("node,expression\nA,0.31\nB,2.75\n", "measurements"),
    ],
)
def test_refusals(read, labels, message):
    with pytest.raises(GibError, match=f"labels.csv.*{message}"):
        read(labels=labels)


def test_gene_sets(read, write, labels_of):
    sets = write("sets.gmt", "DNA damage, response\thttp://example.org/1\tA\tB\t\r\nother\t\tB\tC\tD\r\n")
    both = {"DNA damage, response", "other"}
    assert labels_of(read(labels=sets)) == {"A": both - {"other"}, "B": both, "C": {"other"}, "D": {"other"}}
