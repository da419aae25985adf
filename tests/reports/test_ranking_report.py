from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gibcore
from gibcore.graph.names import Names
from gibcore.reports.ranking import ranking_report, ranking_workbook
from tests.helpers import make_graph, with_networks
from tests.reports.reading import HOSTILE, Page, sheets


@pytest.fixture
def ranking():
    graph = make_graph(300)
    names = [f"{HOSTILE[i % len(HOSTILE)]}{'' if i < len(HOSTILE) else i}" for i in range(300)]
    nodes = pd.DataFrame({"name": names, "aliases": "", "description": [f"<b>\x07{i}" for i in range(300)]})
    graph = with_networks(graph, **{"<i>": (graph.edges[::2], 1), "=b": (graph.edges[1::2], 1)})
    graph = replace(graph, names=Names(nodes))
    members = graph.node_ids[graph.labels[:, 0]][:30]
    with pytest.warns(UserWarning, match="Not in the graph"):
        return gibcore.examine_list(graph, [*members, "<video>"], name="</title><script>")


def test_the_page_has_the_verdict_the_candidates_and_their_reasons_as_text(ranking):
    html = ranking_report(ranking)
    page = Page(html)
    assert page.stands_alone
    assert not page.tags & {"b", "i", "video"}
    assert "\x07" not in html
    for expected in ("Candidates for </title><script>", "graph? Predictable", "Not in the graph: <video>"):
        assert expected in page.text
    assert ranking.trust.comparison in page.text
    assert "Benjamini and Hochberg, 1995. Controlling" in page.text
    start = max(number for number, row in enumerate(page.rows) if row[0] == "Rank")  # after the shortlist
    for row, best in zip(page.rows[start + 1 :], ranking.candidates(50).itertuples(), strict=False):
        assert (row[1], row[5], row[7]) == (best.name, best.members, f"<b> {best.Index}")


def test_the_workbook_has_them_too_with_every_node(ranking):
    found = sheets(ranking_workbook(ranking))
    assert list(found)[:4] == ["About", "Candidates", "Modules", "Shortlist"]
    assert list(found)[4:] == ["Entries", "Enriched labels", "Networks", "Every node"]
    assert any(ranking.trust.comparison in text for *_, text in found["About"])
    titles, *rows = found["Candidates"]
    written, expected = pd.DataFrame(rows, columns=titles), ranking.candidates(1000)
    for column in ("name", "members", "neighbours", "description"):
        assert written[column].tolist() == expected[column].tolist()
    assert found["Entries"][-1][:2] == ["<video>", "not in the graph"]
    assert len(found["Every node"]) == 301


def test_a_random_list_and_a_short_one_are_not_passed_off_as_sound():
    graph = make_graph(300, labels=0, features=0)
    drawn = np.random.default_rng(0).choice(graph.node_ids[~graph.blank], 30, replace=False)
    text = Page(ranking_report(gibcore.examine_list(graph, drawn))).text
    assert "Cannot be told from a random list" in text
    assert "Don't rely on these candidates" in text
    short = gibcore.examine_list(graph, drawn[:2], negatives=drawn[2:3])
    text = Page(ranking_report(short)).text
    assert "Not checked" in text
    assert "came with 1 negative" in text
    for untrue in ("To check the list", "hypergeometric", "and features", "References"):
        assert untrue not in text
    assert list(sheets(ranking_workbook(short))) == ["About", "Candidates", "Entries", "Every node"]
