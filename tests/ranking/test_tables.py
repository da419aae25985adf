"""Lists that come as tables: their column, and their rows."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gibcore
from gibcore.cli import app
from gibcore.data import store
from gibcore.graph.graph import Graph
from gibcore.ranking import entries

LISTS = Path(__file__).with_name("lists")
CASES = json.loads((LISTS / "expected.json").read_text("utf-8"))
NUMBERED = Graph.build([*range(1, 100), *range(1000, 1100)], np.c_[:198, 1:199])
HITS = [1040, 1010, 1030, 1020]


@pytest.mark.parametrize("name", CASES)
def test_tables_as_tools_write_them(name):
    case = CASES[name]
    ids = pd.read_csv(LISTS / case["edges"], dtype=str).stack().unique()
    found = entries.match(Graph.build(ids, np.array([[0, 1]])), LISTS / case["list"])
    assert sorted(ids[found.nodes]) == sorted(case["members"])
    assert len(found.unknown) <= case["most_unknown"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("n,gene_id,p", "{count},{gene},0.1"),
        ("chr\tn\tentrez", "{rank}\t{count}\t{gene}"),
        ("id;gene;score", "{rank};{gene};0,5"),
        ("rank node", "{rank} {gene}"),
        ('"gene" "n"', '"{count}" {gene} {count}'),  # R's write.table of a subset
        (",baseMean,n", "{gene},5.5,2"),
        ("My hits\n\nGene ID,n", "{gene}.0,{count}"),
        ("", "{gene} 0.5"),
        ("", "{rank}\t{gene}"),
    ],
)
def test_counts_and_ranks_that_match_nodes_by_chance_are_no_members(header, row):
    genes = [*HITS, 5001, 5002, 5003, 5004, 5005]
    rows = [row.format(rank=at + 1, count=50 - 3 * at, gene=gene) for at, gene in enumerate(genes)]
    found = entries.match(NUMBERED, "\n".join([header, *rows]))
    assert [*found.matched, *found.unknown] == list(map(str, genes))


@pytest.mark.parametrize(
    "text",
    [
        "1040 7\n1010 31\n1030 9",
        "gene1,gene2\n1040,7\n1010,31\n1030,9",
        "symbol,n\nTP53,1040\nATM,1010\nBRCA1,1030",
    ],
)
def test_where_two_columns_are_plausible_the_user_is_asked(text):
    with pytest.raises(gibcore.GibError, match="--column"):
        entries.match(NUMBERED, text)
    column = 2 if text.startswith("symbol") else 1
    given = gibcore.examine_list(NUMBERED, text, column=column)
    assert list(given.entries.matched) == ["1040", "1010", "1030"]


@pytest.fixture
def result():
    """Every node, from the worst p-value to the best. Even nodes go up, and odd ones down."""
    nodes = np.arange(359, -1, -1)
    columns = {"gene": [f"id{i}" for i in nodes], "log2FC": np.where(nodes % 2, -1, 1) * 10 / (nodes + 1)}
    return pd.DataFrame(columns | {"padj": (nodes + 1) / 1000, "partner": "GEN300"})


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("options", "members"),
    [
        ({"where": "padj < 0.005"}, [0, 1, 2, 3]),
        ({"where": "PADJ<=5e-3"}, [0, 1, 2, 3, 4]),
        ({"where": ["padj < 0.005", "log2FC > 0"]}, [0, 2]),
        ({"where": "|log2FC| > 3"}, [0, 1, 2]),
        ({"top": 3, "lowest": "padj"}, [0, 1, 2]),
        ({"top": 3, "highest": "log2FC"}, [0, 2, 4]),
        ({"top": 2, "lowest": "padj", "where": "log2FC < 0"}, [1, 3]),
        ({"top": 2}, [358, 359]),
        ({"column": "partner"}, [300]),
        ({"column": "all", "where": "padj < 0.002"}, [0, 300]),
    ],
)
def test_rows_are_chosen_by_another_column(groups, result, options, members):
    for given in (result, result.to_csv(sep=";", decimal=",")):
        assert gibcore.examine_list(groups, given, **options).listed.tolist() == members
    table = gibcore.rank(groups, result.set_index("gene"), **options)
    assert set(table.loc[table["in_list"], "node"]) == {f"id{i}" for i in members}


def test_gaps_never_pass_and_ties_keep_their_order(groups):
    rows = ["gene,x", "id99,NA", "id98,", "id97,Inf", "id96,-Inf", *(f"id{i},1" for i in range(60))]
    found = gibcore.examine_list(groups, "\n".join(rows), column="gene", top=4, highest="x")
    assert list(found.entries.matched) == ["id97", "id0", "id1", "id2"]


def test_a_whole_result_is_refused_with_advice_that_works(groups, result, tmp_path):
    store.register("groups", groups)
    result.assign(padj=result["padj"] / 10)[50:].to_csv(tmp_path / "all.csv", index=False)
    command = ["rank", "groups", "--list", str(tmp_path / "all.csv"), "--json"]
    refusal = str(CliRunner().invoke(app, command).exception)
    assert "names 310 of the graph's 362 nodes" in refusal
    counts = []
    for advice in re.findall(r'--where "[^"]+"|--top \d+(?: --lowest "\w+")?', refusal):
        done = CliRunner().invoke(app, [*command, *shlex.split(advice)], catch_exceptions=False)
        assert "the column “gene”" in done.stderr
        counts.append(json.loads(done.stdout)["lists"][0]["matched"])
    assert counts == [9, 100, 310]
    with pytest.raises(gibcore.GibError, match=r"The negatives.*single column"):
        gibcore.rank(groups, "id1", negatives=result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column": "symbol"}, "no column “symbol”. Choose from “gene”"),
        ({"where": "padj"}, "is no cut-off"),
        ({"where": "padj < 0"}, "No row"),
        ({"where": "gene < 1"}, "not a number"),
        ({"lowest": "padj"}, "Give top"),
        ({"top": 0}, "top"),
        ({"top": 1, "lowest": "padj", "highest": "padj"}, "not both"),
    ],
)
def test_a_wrong_choice_is_explained(groups, result, options, message):
    with pytest.raises(gibcore.GibError, match=message):
        gibcore.rank(groups, result, **options)


def test_a_cut_off_is_never_ignored(groups):
    for given in ("id1 id2", ["id1", "id2"]):
        with pytest.raises(gibcore.GibError, match="no table"):
            gibcore.rank(groups, given, where="p < 0.1")
