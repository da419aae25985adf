"""Lists as people paste and save them."""

import numpy as np
import pandas as pd
import pytest

import gibcore
from gibcore.graph.graph import Graph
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
