"""Modules and the shortlist, on lists that were put together from known groups, and on random ones."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gibcore
from gibcore.cli import app
from gibcore.data import store
from gibcore.graph.graph import Graph
from gibcore.ranking import modules
from tests.ranking.test_list_verdicts import RARELY, TRIALS, random_pairs, ranker
from tests.reports.reading import Page, sheets

SIZE = 40
FIRST, SECOND = list(range(18)), list(range(SIZE, SIZE + 9))


@pytest.fixture(scope="module")
def graph():
    """Thirty labelled groups of 40. The first is the densest, so its nodes take every top place."""
    rng, group = np.random.default_rng(0), np.arange(30 * SIZE) // SIZE
    chance = np.where(group[:, None] == group, np.where(group == 0, 0.3, 0.1), 0.001)
    edges = np.argwhere(rng.random(chance.shape) < chance)
    return Graph.build(range(len(group)), edges, None, np.eye(30)[group])


@pytest.fixture(scope="module")
def rank(graph):
    return ranker(graph)


def members_of(ranking):
    return [set(map(int, text.split(", "))) for text in ranking.modules()["members"]]


def test_two_planted_groups_are_found_among_noise_and_named_by_their_labels(rank):
    ranking = rank([*FIRST, *SECOND, *range(100, 1200, 130)])
    assert members_of(ranking) == [set(FIRST), set(SECOND)]
    assert ranking.modules()[["module", "name", "size"]].values.tolist() == [
        [1, "Label 0", 18],
        [2, "Label 1", 9],
    ]


def test_random_lists_have_no_modules(rank, graph):
    rng = np.random.default_rng(0)
    for chance in (None, graph.degree**2 / (graph.degree**2).sum()):
        lists = (rng.choice(1200, size, replace=False, p=chance) for size in (12, 30, 60, 120) * 4)
        assert not any(len(rank(nodes).modules()) for nodes in lists)


def test_lists_that_only_favour_hubs_seldom_get_the_hubs_complexes_as_modules():
    cliques = [pair for start in (0, 30) for pair in combinations(range(start, start + 30), 2)]
    graph = Graph.build(range(1000), np.vstack([random_pairs(1000, 2000, 0), cliques]))
    rank, rng, weight = ranker(graph), np.random.default_rng(0), graph.degree**1.5
    lists = (rng.choice(1000, 60, replace=False, p=weight / weight.sum()) for _ in range(12))
    assert sum(len(rank(nodes).modules()) > 0 for nodes in lists) <= 2


def test_one_group_is_seldom_split_with_or_without_noise(rank):
    rng, split = np.random.default_rng(0), 0
    for trial in range(TRIALS):
        own = SIZE * (trial % 30) + rng.choice(SIZE, 20, replace=False)
        split += len(rank(np.union1d(own, rng.choice(1200, 20 * (trial % 2)))).modules()) > 0
    assert split <= RARELY


def test_the_shortlist_gives_the_weaker_module_places_and_keeps_each_in_order(rank):
    ranking = rank(FIRST + SECOND)
    assert (ranking.top(15) < SIZE).all()
    shortlist = ranking.shortlist(15)
    assert np.bincount(shortlist.index // SIZE).tolist() == [13, 2]  # two fifths of a third of the places
    assert (shortlist["module"] == shortlist.index // SIZE + 1).all()
    assert all(each.is_monotonic_decreasing for _, each in shortlist.groupby("module")["score"])
    assert sorted(ranking.shortlisted(5000)) == sorted({*range(1200)} - {*FIRST, *SECOND})


def test_a_small_module_of_a_long_list_is_in_the_shortlist(rank):
    large = [node for start in range(0, 5 * SIZE, SIZE) for node in range(start, start + 25)]
    ranking = rank([*large, *range(400, 408)])
    assert 10 not in ranking.top(20) // SIZE and {*ranking.shortlisted(20) // SIZE} == {0, 1, 2, 3, 4, 10}


def test_without_modules_the_shortlist_is_the_best_candidates(rank):
    ranking = rank(FIRST)
    pd.testing.assert_frame_equal(ranking.shortlist(), ranking.candidates(20))
    with pytest.raises(gibcore.GibError, match="no modules"):
        ranking.for_module(1)


def test_a_module_ranks_its_own_group_and_claims_no_check(rank):
    second = rank([*FIRST, *SECOND, 500], negatives=[79], accepted=[20, 60]).for_module(2)
    assert second.listed.tolist() == [*SECOND, 60] and (second.top(15) // SIZE == 1).all()
    assert not {*FIRST, 500, 79, 20} & set(second.top(None))
    assert second.trust is None and second.verdict.startswith("Not checked")


def test_accepted_candidates_make_no_module(rank):
    assert rank(FIRST, accepted=SECOND).modules().empty


def test_labels_only_name_modules_and_one_on_the_whole_list_names_none(graph):
    labels = np.isin(np.arange(1200), FIRST + SECOND)[:, None]
    for columns in (labels, labels[:, :0]):
        other = replace(graph, labels=columns, label_names=("the list",)[: columns.shape[1]])
        ranking = gibcore.examine_list(other, FIRST + SECOND)
        assert members_of(ranking) == [set(FIRST), set(SECOND)]
        assert ranking.modules()["name"].str.fullmatch(r"Around \d+, \d+, \d+").all()


def test_members_beyond_those_clustered_join_their_module(rank, monkeypatch):
    monkeypatch.setattr(modules, "CLUSTERED", 24)
    assert members_of(rank([*range(80, 110), *range(120, 145)])) == [{*range(80, 110)}, {*range(120, 145)}]


def test_features_alone_give_modules():
    rng, group = np.random.default_rng(0), np.arange(600) // 30
    features = (2 * rng.normal(size=(20, 40))[group] + rng.normal(size=(600, 40))).astype(np.float32)
    graph = Graph.build(range(600), np.empty((0, 2), int), features)
    assert members_of(gibcore.examine_list(graph, [*range(12), *range(30, 40)])) == [
        {*range(12)},
        {*range(30, 40)},
    ]


def test_the_report_and_the_workbook_have_the_modules_and_the_shortlist(graph, tmp_path):
    store.register("groups", graph)
    (tmp_path / "two.txt").write_text("\n".join(map(str, FIRST + SECOND)))
    page, book = tmp_path / "two.html", tmp_path / "two.xlsx"
    command = ["rank", "groups", "--list", str(tmp_path / "two.txt"), "--report"]
    CliRunner().invoke(app, [*command, str(page), "--out", str(book)], catch_exceptions=False)
    report, found = Page(page.read_text("utf-8")), sheets(book.read_bytes())
    assert "has 2 modules" in report.text and "27 members in groups" in report.text
    assert [row[:3] for row in report.rows[1:3]] == [["1", "Label 0", "18"], ["2", "Label 1", "9"]]
    assert [row[1] for row in found["Modules"][1:]] == ["Label 0", "Label 1"]
    assert {int(row[1]) // SIZE for row in found["Shortlist"][1:]} == {0, 1}
    assert "report format" in str(CliRunner().invoke(app, [*command, str(book)]).exception)

    gibcore.examine_list("groups", FIRST).save(page)
    assert "odule" not in Page(page.read_text("utf-8")).text
    with pytest.raises(gibcore.GibError, match="pdf"):
        gibcore.examine_list("groups", FIRST).save(tmp_path / "two.pdf")


def test_the_command_line_shows_and_saves_modules(graph, tmp_path):
    store.register("groups", graph)
    (tmp_path / "two.txt").write_text("\n".join(map(str, FIRST + SECOND)))
    command, out = ["rank", "groups", "--list", str(tmp_path / "two.txt")], tmp_path / "out.csv"

    def run(*more):
        return CliRunner().invoke(app, [*command, *more], catch_exceptions=False).stdout

    assert "has 2 modules" in (said := run("--out", str(out))) and "Label 1" in said
    table = pd.read_csv(out).set_index("node")
    assert table.loc[FIRST + SECOND, "module"].tolist() == [1] * 18 + [2] * 9
    assert (table.index[table["shortlist"] <= 15] // SIZE == 1).sum() == 2
    assert [each["size"] for each in json.loads(run("--json"))["lists"][0]["modules"]] == [18, 9]
    run("--module", "2", "--out", str(out))
    assert (pd.read_csv(out)["node"][:20] // SIZE == 1).all()
