import gzip

import pandas as pd
import pytest

from gibcore.errors import GibError
from gibcore.importer import Question


@pytest.mark.parametrize(
    "text",
    [
        "A,B\nB,C",
        "source, target\nA, B\n  \nB , C\n",
        "sep=;\nsource;target\nA;B\nB;C\n",
        "```csv\nsource,target\nA,B\nB,C\n```\n",
        "My network, as of May\n\nsource,target\nA,B\nB,C\n",
        "My network\nKinase,Substrate\nA,B\nB,C\n",
        "source,target\nA,B\nsource,target\nB,C\n",
        "% KONECT\nA  B\n# left out: A C\n  B C\n",
        "#node1\tnode2\tnode1_string_id\tnode2_string_id\tcombined_score\nA\tB\tx\ty\t0.9\nB\tC\ty\tz\t0.8\n",
        "Gene A,Gene B\nA,B\nB,C\n",
        "u,v,w\nA,B,1\nB,C,2\n",
        "u,v\nA,B\nB,C\n",
        "V1,V2\nA,B\nB,C\n",
        "TF,Gene\nA,B\nB,C\n",
        "#comment\nA\tB\nB\tC\n",
        "from,to,source\nA,B,BioGRID\nB,C,IntAct\n",
        "0,1\nA,B\nB,C\n",
        ",0,1\n0,A,B\n1,B,C\n",
        '"from" "to"\n"1" "A" "B"\n"2" "B" "C"\n',
        "A binds B\nB binds C\n",
        "# source target\nA B\nB C\n",
        "3 3\nA B\nB C\nA B\n",
        "row_id,database,protein_b,protein_a\n1,x,B,A\n2,x,C,B\n",
        "regulator,gene,Source\nA,B,db\nB,C,db\n",
        'node,neighbours\nB,"A;C"\nA,B\nC,\n',
        "A B {}\nB C {'weight': 3, 'kind': 'x'}\n",
        "SUID,interaction,name,selected\n71,pp,A (pp) B,false\n72,pp,B (interacts with) C,false\n",
    ],
)
def test_layouts(read, edges_of, text):
    assert edges_of(read(text)) == {"A-B", "B-C"}


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("3.0,10.0\n10,4\n", ["3", "4", "10"]),
        ("1.000000000000000000e+00 1e+05\n", ["1", "100000"]),
        ("a,b\n3.0,3\n3.10,3.1\n", ["3", "3.0", "3.1", "3.10"]),
        ("source,target\n3.0,x\n4.0,3.0\n", ["3.0", "4", "x"]),
        ("007,7\n7,null\nnull,NaN\n", ["007", "7", "NaN", "null"]),
        ("9007199254740993,9007199254740992\n", ["9007199254740992", "9007199254740993"]),
        ("node1,node2\nnode2,node3\n", ["node1", "node2", "node3"]),
        ("#cats,#dogs\n#dogs,#pets\n", ["#cats", "#dogs", "#pets"]),
        ("sp|P1|X\tsp|P2|Y\nsp|P3|X\tsp|P2|Y\n", ["sp|P1|X", "sp|P2|Y", "sp|P3|X"]),
        ("0,1\n2,3\n", ["0", "1", "2", "3"]),
        ("a,b\nc,d\n", ["a", "b", "c", "d"]),
        ("source,target\nA,B\n# a comment\n# 1,A\n", ["# 1", "A", "B"]),
    ],
)
def test_ids(read, text, ids):
    assert read(text).graph.node_ids.tolist() == ids


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A,\nA,B\nB,C\n", "line 1 has no id"),
        ('# note\nsource,target,note\nA,B,"two\nlines"\n\nC,,x\n', "line 6 has no id in the column “target”"),
        ("source,target\nA,B\nSmith, J,C\n", "line 3 has more cells"),
        ("A B\nB C D E\nC D\n", "line 2 has more cells"),
        ('source,target\nA,B\n"B,C\nC,D\n', "line 3 opens a quote"),
        ('source,target\n"A,B\nB",C\n', "line 2 has a line break"),
        ("source,target\n12,1.23457E+11\n", "a spreadsheet rounded"),
        ("source,weight\nA,1\n", "a column for each end"),
        ("source,target,weight\nA,B,1\nB,C,2\nC,D,3\nD,E", "line 5 is the last, and is cut short"),
        ("".join(f"YAL{i:03},YAL{i + 1:03}\n" for i in range(20))[:-3], "line 20 .* cut short at “YAL0”"),
        ("\n<!DOCTYPE html>\n<html><body>a,b</body></html>\n", "web page"),
        ("version https://git-lfs.github.com/spec/v1\nsize 12\n", "Git LFS pointer"),
        ("source,target\n", "no edges"),
        ("\n# nothing\n", "is empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
    ],
)
def test_refusals_name_the_file_and_place(read, text, message):
    with pytest.raises(GibError, match=f"edges.csv.*{message}"):
        read(text)


@pytest.mark.parametrize("line", [900, 20_001])
def test_a_long_row_far_down_is_not_cut_short(read, line):
    with pytest.raises(GibError, match=f"line {line} has more cells"):
        read("A,B\n" * (line - 1) + "A,B,C,D,E\n")


def test_a_first_row_that_may_be_either_is_asked_about(read, edges_of):
    text = "mentor,pupil\nann,bob\nbob,cyd\n"
    with pytest.raises(GibError, match="edges_header"):
        read(text)
    assert edges_of(read(text, edges_header="yes")) == {"ann-bob", "bob-cyd"}
    assert "mentor-pupil" in edges_of(read(text, edges_header="no"))


@pytest.mark.parametrize(
    "text",
    [
        "source,miRNA,target\n" + "".join(f"db{i % 2},m{i % 7},G{i}\n" for i in range(20)),
        "".join(f"{i} {i % 7} {i % 13}\n" for i in range(30)),
    ],
    ids=["a database", "row numbers"],
)
def test_a_first_column_that_may_be_no_end_is_asked_about(read, text):
    with pytest.raises(Question, match="source_column"):
        read(text)


def test_columns_by_name_or_number(read, edges_of):
    text = "source,target,other\nA,B,C\n"
    assert edges_of(read(text, target_column="Other")) == {"A-C"}
    assert edges_of(read(text, source_column="2", target_column="3")) == {"B-C"}
    with pytest.raises(GibError, match=r"no column “gene”.*“source”, “target”, “other”"):
        read(text, source_column="gene")


def test_report_counts_repeats_loops_and_isolated_nodes(read):
    report = read("source,target\nA,B\nB,A\nA,B\nC,C\n").report.as_dict()
    counts = [report[key] for key in ("nodes", "edges", "duplicates", "self_loops", "isolated")]
    assert counts == [3, 1, 1, 1, 1]
    assert "Merged the rows of 1 edge that edges.csv repeats or gives both ways: “A – B”." in report["notes"]


def test_cut_off_keeps_the_nodes(read, edges_of):
    text = "source;target;confidence\nA;B;0,7\nB;C;0,69\n"
    assert len(edges_of(read(text))) == 2
    imported = read(text, min_weight=0.7)
    assert (edges_of(imported), imported.graph.num_nodes) == ({"A-B"}, 3)
    with pytest.raises(GibError, match=r"runs from 0\.69 to 0\.7"):
        read(text, min_weight=700)
    with pytest.raises(GibError, match="line 4 has no weight"):
        read(text + "C;D;\n", min_weight=0.7)
    with pytest.raises(GibError, match="weight_column"):
        read(min_weight=0.7)


def test_another_code_page(read):
    text = "source,target\nИван,Мария\n".encode("cp1251")
    assert read(text, encoding="cp1251").graph.node_ids.tolist() == ["Иван", "Мария"]


def test_an_accent_far_down_a_file(read):
    assert "Zoë" in read("A,B\n" * 60_000 + "B,Zoë\n").graph.node_ids


def test_one_workbook_with_a_sheet_for_each_part(read, tmp_path, edges_of, labels_of):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"node": [7], "label": ["x"]}).to_excel(book, sheet_name="Labels", index=False)
        edges = pd.DataFrame({"source": [7, "007"], "target": ["A", 7]})
        edges.to_excel(book, sheet_name="Edges", index=False, startrow=2, startcol=1)
    imported = read(path, path)
    assert (edges_of(imported), labels_of(imported)) == ({"7-A", "007-7"}, {"7": {"x"}})


def test_a_gene_that_excel_turned_into_a_date(read, tmp_path):
    edges = pd.DataFrame({"source": ["A", "B", pd.Timestamp("2024-09-02")], "target": list("BCA")})
    edges.to_excel(tmp_path / "book.xlsx", index=False)
    with pytest.raises(GibError, match=r"row 4 .* turned into a date"):
        read(tmp_path / "book.xlsx")


@pytest.mark.parametrize("name", ["e.xlsx", "e.parquet", "e.graphml", "e.gexf", "e.csv.gz"])
def test_damaged_files(read, write, name):
    with pytest.raises(GibError, match=f"{name} cannot be read"):
        read(write(name, gzip.compress(b"A,B\n" * 99)[:-9]))
