"""Lists as people paste and save them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gibcore
from gibcore.graph.graph import Graph
from gibcore.graph.names import Names
from gibcore.ranking import entries


@pytest.mark.parametrize(
    "text",
    [
        "GEN5\r\nid6\r\n\r\ngen7\r\n",
        "GEN5, GEN6,GEN7.",
        "GEN5 GEN6\tGEN7 GEN5",
        "GEN5;GEN6|GEN7",
        "['GEN5', 'GEN6', 'GEN7']",
        'c("GEN5", "GEN6", "GEN7")',
        "GEN5/GEN6/GEN7",
        "\ufeffGEN5\u00a0GEN6，GEN7",
        "# from GEN9's screen\nGEN5\nGEN6\nGEN7",
        "GEN5\t0.1\thas a SET domain\nGEN6\t0.2\tbinds GEN9\nGEN7\t0.3\tunknown",
        '"1","GEN5"\n"2","GEN6"\n"3","GEN7"',
        "HR: GEN5, GEN6\nNHEJ: GEN7",
        "HR: GEN5, GEN6\nEnd joining: GEN6, GEN7\nMismatch repair: GEN7, GEN6",
        "SET: GEN5, GEN6; others:GEN7",
        "SET:\n  GEN5\n  GEN6\n**Others:** GEN7",
        "1. GEN5\n2. GEN6\n3. GEN7",
        "1) GEN5 2) GEN6 3) GEN7",
        "(1) GEN5\n(2) GEN6\n(3) GEN7",
        "1.\tGEN5\n2.\tGEN6\n3.\tGEN7",
        "1 GEN5\n2 GEN6\n3 GEN7",
        "- GEN5\n- GEN6\n- GEN7",
        "•\tGEN5\n•GEN6\n* **GEN7**",
        "a) GEN5\nb) GEN6\nc) GEN7",
        "GEN5, GEN6 and GEN7",
        "GEN5: 0.5\nGEN6: 2\nGEN7: 1e-5",
        "GEN5 set\nGEN6 down\nGEN7 set",
        "Gene symbol\nGEN5\nGEN6\nGEN7",
        "‘GEN5’, ‘GEN6’, “GEN7”",
        "GEN5 GEN6\nGEN7 GEN5\nGEN6 GEN5",
        "repair,GEN5,0.1\nsplicing,GEN6,0.2\ntransport,GEN7,0.3",
        "repair\tGEN5\nsplicing\tGEN6\ntransport\tGEN7",
        "| Gene | p |\n|---|--:|\n| GEN5 | 0.1 |\n| GEN6 | 0.2 |\n| GEN7 | 0.3 |",
        'genes;p\n"GEN5;GEN6";0,1\nGEN7;0,2',
    ],
)
def test_any_separator_works(groups, text):
    found = entries.match(groups, text)
    assert found.nodes.tolist() == [5, 6, 7] and not found.unknown


@pytest.mark.parametrize("separator", [",", " ", "\n", ", "])
def test_names_may_hold_separators(groups, separator):
    text = separator.join(["GEN5", "ADE5,7", "heat shock protein", "IMP2'"])
    assert entries.match(groups, text).matched == {
        "GEN5": 5,
        "ADE5,7": 40,
        "heat shock protein": 43,
        "IMP2'": 41,
    }


def test_entries_are_matched_unknown_or_ambiguous(groups):
    found = entries.match(groups, "OLD1, TWIN, cold shock protein, NOPE, GEN1")
    assert found.matched == {"OLD1": 1, "GEN1": 1} and found.nodes.tolist() == [1]
    assert found.ambiguous == {"TWIN": [2, 3]} and found.unknown == ["cold shock protein", "NOPE"]
    with pytest.warns(UserWarning, match=r"(?s)NOPE.*TWIN \(id2 or id3\)"):
        gibcore.rank(groups, ["GEN1", "NOPE", "TWIN"])


def test_a_word_of_an_unknown_name_is_not_taken_for_a_node(groups):
    found = entries.match(groups, "GEN5\nSET domain protein\nGEN6")
    assert found.nodes.tolist() == [5, 6] and found.unknown == ["SET domain protein"]


def test_a_node_before_a_colon_is_an_entry_and_a_skipped_heading_is_named(groups):
    found = entries.match(groups, "GEN5: a kinase\nGEN6: unknown\nGEN7: a channel")
    assert found.nodes.tolist() == [5, 6, 7]
    with pytest.warns(UserWarning, match="Skipped as headings: SET"):
        gibcore.rank(groups, "SET: GEN5, GEN6")


def test_a_first_entry_that_ends_in_id_is_no_title():
    graph = Graph.build(["BID", "BAX"], np.array([[0, 1]]))
    for text in ("Bid\nBax", "Bid 0.1\nBax 0.2", "Bax, Bid\nBax"):
        assert entries.match(graph, text).nodes.tolist() == [0, 1]


def test_a_name_may_look_like_a_heading_or_a_bullet():
    names = ["Alien: Resurrection", "GO:0006281", "2. Akt", "up:P04637", "Apollo 13", "Rocky 2"]
    graph = Graph.build([*names, "Resurrection", "Akt", "Apollo", "Rocky"], np.array([[0, 1]]))
    assert list(entries.match(graph, "\n".join(names)).matched) == names
    assert list(entries.match(graph, ", ".join(names)).matched) == names


@pytest.mark.parametrize(
    "text", ["IMP2'", "IMP2’", "GEN5, IMP2'.", "(IMP2')", '"IMP2\'"', "g,p\nIMP2',0.1\nGEN5,0.2"]
)
def test_a_prime_is_part_of_a_name(groups, text):
    assert set(entries.match(groups, text).nodes) - {5} == {41}
    lacking = replace(groups, names=Names(groups.names.nodes.replace("IMP2'", "")))
    found = entries.match(lacking, text)
    assert 42 not in found.nodes and "IMP2'" in found.unknown
    assert entries.match(groups, "'IMP2'").nodes.tolist() == [42]


@pytest.mark.parametrize(
    "text",
    [
        "1. 11\n2. 12\n3. 13\n4. 14\n5. 15",
        "11, 12,\n13, 14,\n15",
        "11 12 13\n14 15",
        "[11, 12, 13,\n 14, 15]",
        "11: 3\n12: 7\n13: 1\n14: 2\n15: 9",
        "1: 11\n2: 12\n3: 13\n4: 14\n5: 15",
        "Group 1: 11, 12, 13\nGroup 2: 14, 15",
        "entrez\n11.0\n12.0\n\n13.0\n14.0\n15.0",
    ],
)
def test_typed_numbers_are_ids_but_their_numbering_is_not(text):
    found = entries.match(Graph.build(range(20), np.array([[0, 1]])), text)
    assert found.nodes.tolist() == [11, 12, 13, 14, 15] and not found.unknown


def test_numbers_are_ids_even_in_a_column_with_a_gap():
    graph = Graph.build(range(9), np.array([[0, 1]]))
    assert entries.match(graph, pd.Series([3, None, 5])).matched == {"3": 3, "5": 5}


def test_files_as_spreadsheets_save_them(groups, tmp_path):
    table = pd.DataFrame({"gene": ["GEN5", "ADE5,7", "GEN7", "GEN8"], "note": "SET domain"})
    table.to_excel(tmp_path / "a.xlsx", index=False)
    table.to_csv(tmp_path / "a.csv", encoding="utf-8-sig")
    table.to_csv(tmp_path / "a.txt", encoding="utf-16", sep="\t", index=False)
    for given in (*tmp_path.glob("a.*"), table):
        assert entries.match(groups, given).nodes.tolist() == [5, 7, 8, 40]


def test_a_text_past_the_limit_is_refused(groups):
    with pytest.raises(gibcore.GibError, match="2,000,000 characters"):
        entries.match(groups, "a " * 1_000_001)
