import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.importer import Question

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
    labels = "node,label\nA,x\nE,z\n"
    imported = read(labels=labels)
    assert imported.report.counts["unmatched"] == 1
    assert labels_of(imported) == {"A": {"x"}, "E": {"z"}}
    assert labels_of(read(labels=labels, keep_unmatched=False)) == {"A": {"x"}}


def test_it_stops_when_most_ids_miss_but_not_for_a_larger_annotation(read):
    strays = "".join(f"Q{i},z\n" for i in range(20))
    with pytest.raises(GibError, match=r"Only 1 of the 21 ids .* “Q0”.* “A”"):
        read(labels="node,label\nA,x\n" + strays)
    assert read(labels="node,label\nA,x\n" + strays, min_matched=0).graph.num_nodes == 24
    assert read(labels="node,label\nA,x\nB,x\nC,z\n" + strays).graph.num_nodes == 24


def test_numbers_that_look_like_ids_are_never_joined_on(read):
    table = "user,days,label\n" + "".join(f"u{i},{i % 3},{'xz'[i % 2]}\n" for i in range(6))
    with pytest.raises(GibError, match=r"No id .* “u0”"):
        read(NUMBERED, table)
    with pytest.raises(Question, match="label_node_column") as asked:
        read(NUMBERED, "id,new_id,label\n0,2,x\n1,3,z\n2,0,z\n3,1,x\n")
    assert list(asked.value.answers.values()) == [{"label_node_column": c} for c in ("id", "new_id")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.json", '{"A": ["x", "z"], "B": ["x"], "C": []}'),
        ("l.json", '{"x": ["A", "B"], "z": ["A"]}'),
        ("l.json", '{"A": {"labels": "x;z"}, "B": {"labels": "x"}}'),
        ("l.jsonl", '{"id": "A", "labels": ["x", "z"]}\n{"id": "B", "labels": ["x"]}\n'),
        ("l.txt", "A z x\nB x\n"),
        ("l.json", '{"node": ["A", "A", "B"], "label": ["x", "z", "x"]}'),
        ("l.csv", "complex,genes\nx,A;B\nz,A\n"),
        ("l.tsv", "gene\tqualifier\tterm\nA\tenables\tx\nA\t\tz\nB\t\tx\nB\tNOT|enables\tz\n"),
        ("l.txt", "!gaf-version: 2.2\n" + "".join(
            f"DB\tS{node}\tsym{node}\t{how}\t{term}\tR\tIDA\t\tP\t5' \"end\t{node}|old\tgene\n"
            for node, how, term in (("A", "", "x"), ("A", "", "z"), ("B", "", "x"), ("B", "NOT", "z"))
        )),
    ],
)  # fmt: skip
def test_other_formats(read, write, labels_of, name, text):
    assert labels_of(read(labels=write(name, text))) == {"A": {"x", "z"}, "B": {"x"}}


def test_a_row_for_each_set(read, labels_of):
    edges = "".join(f"{i},{i + 1}\n" for i in range(9))
    named = labels_of(read(edges, "first\tabout\t0\t1\t2\t3\nsecond\tabout\t3\t4\t5\n"))
    assert (named["0"], named["3"], len(named)) == ({"first"}, {"first", "second"}, 6)
    with pytest.raises(Question, match="list or sets"):
        read(edges, bare := "0 1 2 3\n3 4 5\n")
    assert labels_of(read(edges, bare, label_form="sets"))["3"] == {"Set 1", "Set 2"}
    assert labels_of(read(edges, bare, label_form="list"))["3"] == {"4", "5"}


@pytest.mark.parametrize(
    ("labels", "option"),
    [
        ("0\tx\tseen twice\n1\tx\n2\tz\n3\tz\n", "label_columns"),
        ("days,label\n1,x\n1,z\n2,x\n2,x\n", "label_node_column"),
        ("node,batch,cluster\n0,0,2\n1,1,2\n2,0,3\n3,1,3\n", "label_columns"),
    ],
)
def test_a_doubtful_column_is_asked_about(read, labels, option):
    with pytest.raises(Question, match=option):
        read(NUMBERED, labels)


def test_ids_that_are_all_one_too_high_are_warned_of(read):
    assert "seems to start from 1" in read(NUMBERED, "node,label\n1,x\n2,z\n3,x\n4,z\n").report.warnings[0]


def test_a_vector_of_flags_for_each_node(read, labels_of):
    assert labels_of(read(labels={"A": [1, 0, 1], "B": [0, 1, 0]})) == {
        "A": {"Label 0", "Label 2"},
        "B": {"Label 1"},
    }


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
