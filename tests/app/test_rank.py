"""The Rank page and a label's figure, from pasted symbols to saved files."""

import json
from itertools import combinations
from urllib.parse import parse_qsl, urlsplit
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from streamlit.proto.WidgetStates_pb2 import WidgetStates

import gibcore
from gibcore import storage
from gibcore.ranking import saved
from gibcore.runs import deletion
from tests.app.driver import BROWSER, Server, chromium, downloaded, new_page, settle
from tests.app.test_pages import button, checked, opened, said

SYMBOLS = [f"WDM{i}A" for i in range(12)]


@pytest.fixture
def genes():
    """Eight complexes of 25 genes, in two networks. TWIN is an alias of two genes."""
    rng, group = np.random.default_rng(0), np.arange(200) // 25
    ids, chance = np.array([f"Y{i:03}W" for i in range(200)]), np.where(group[:, None] == group, 0.15, 0.002)
    networks = {
        name: pd.DataFrame(ids[np.argwhere(rng.random(chance.shape) < chance)], columns=["source", "target"])
        for name in ("physical", "genetic")
    }
    nodes = pd.DataFrame({"id": ids, "symbol": [f"WDM{i}A" for i in range(200)], "aliases": ""})
    nodes.loc[[20, 150], "aliases"] = "TWIN"
    labels = pd.DataFrame({"node": ids, "label": [f"complex of many subunits {g}" for g in group]})
    gibcore.import_graph("genes", networks, labels[np.arange(200) % 5 > 0], nodes=nodes)


def submitted(text, errors=0):
    app = opened("rank", dataset="genes")
    app.text_area[0].set_value(text)
    button(app, "Rank").click()
    return checked(app, errors)


@pytest.mark.skipif(not BROWSER, reason="needs Chromium on PATH")
def test_from_pasted_symbols_to_a_saved_figure(genes):
    namesake = saved.save(saved.SavedList(dataset="genes", fingerprint="", name="My <hits>", text="WDM99A"))
    with Server() as server, chromium() as browser:
        page = new_page(browser, height=1100)
        page.set_default_timeout(60_000)
        page.goto(f"{server.url}/rank?dataset=genes")
        settle(page)
        page.get_by_role("textbox", name="Your list").fill(", ".join(SYMBOLS).lower() + "; NOPE")
        page.get_by_role("textbox", name="Name").fill("My <hits>")
        page.get_by_test_id("stFormSubmitButton").get_by_role("button").click()
        page.get_by_text("12 of 13 entries matched").wait_for()
        page.get_by_text("Predictable.").wait_for()
        settle(page)
        page.locator(".st-key-ranking .dvn-scroller").click(position={"x": 66, "y": 50}, delay=60)
        page.get_by_text("Your decisions").wait_for()
        ((accepted, decision),) = saved.listing("genes")[0].decisions.items()
        assert saved.load(namesake.id) == namesake and namesake.id not in page.url
        assert decision is True and "Y012W" <= accepted <= "Y024W"
        settle(page)
        report, table = (downloaded(page, page.get_by_role("button", name=n)) for n in ("Report", "CSV"))
        assert "Candidates for My &lt;hits&gt;" in report.read_text("utf-8")
        assert pd.read_csv(table)["verdict"][0].startswith("Predictable")
        for tab, text in (("Enriched labels", "complex of many subunits 0"), ("Networks", "physical")):
            page.get_by_role("tab", name=tab).click()
            page.locator("td", has_text=text).first.wait_for(state="attached")

        page.get_by_role("tab", name="Figure").click()
        page.locator(".node").first.wait_for()
        page.goto(page.url)  # the link alone brings it all back
        page.locator(".node", has_text="WDM3A").locator(".marker").click()
        page.get_by_text("Member, scored by the others").wait_for()
        assert dict(parse_qsl(urlsplit(page.url).query))["node"] == "Y003W"
        settle(page)
        boxes = page.locator(".node").evaluate_all(
            "nodes => nodes.map(n => n.getBoundingClientRect().toJSON())"
        )
        assert len(boxes) == 12 + 1 + 20
        for a, b in combinations(boxes, 2):
            assert (
                a["right"] <= b["left"]
                or b["right"] <= a["left"]
                or a["bottom"] <= b["top"]
                or b["bottom"] <= a["top"]
            )

        svg, png, graphml = (
            downloaded(page, page.get_by_role("button", name=f"Save {form}"))
            for form in ("SVG", "PNG", "GraphML")
        )
        assert {*SYMBOLS, "Candidates for My <hits>", "Accepted"} <= set(
            ElementTree.parse(svg).getroot().itertext()
        )
        pixels = np.asarray(Image.open(png).convert("RGB"))
        assert pixels.shape[1] > 2000 and (pixels[:120].max(axis=2) < 80).any()  # the title's ink
        assert (pixels == (0, 114, 178)).all(axis=2).sum() > 12 * 1000  # the members' squares
        nodes = pd.DataFrame(nx.read_graphml(graphml).nodes.values()).set_index("node")
        assert nodes.loc[accepted, "role"] == "accepted"
        assert (nodes.index[nodes["rank"] <= 12] < "Y025W").all()


def test_every_tab_opens_and_decisions_are_kept_and_undone(genes):
    app = submitted(" ".join([*SYMBOLS, "TWIN"]))
    (mine,) = saved.listing("genes")
    next(choice for choice in app.button if "Y020W" in choice.label).click()
    assert any("13 of 13" in text.value for text in checked(app).markdown)
    for tab in ("figure", "trust", "entries", "labels", "networks"):
        assert opened("rank", list=mine.id, tab=tab).success
    app = opened("rank", list=mine.id, node="Y015W")
    button(app, "Reject").click()
    assert "Y015W" not in set(checked(app).dataframe[0].value["node"])
    assert saved.load(mine.id).decisions == {"Y015W": False}
    button(app, "WDM15A").click()
    assert "Y015W" in set(checked(app).dataframe[0].value["node"][:12])

    app = opened("rank", list=mine.id, edit="1")
    app.text_input[0].set_value("Renamed")
    app.text_area[1].set_value("WDM16A MISTYPED")
    button(app, "Rank").click()
    assert any("MISTYPED" in text.value for text in checked(app).markdown)
    assert "Y016W" not in set(app.dataframe[0].value["node"])
    button(app, "Yes, delete").click()
    assert [each.name for each in saved.listing("genes")] == ["Renamed"]
    checked(app)
    assert saved.listing("genes") == [] and "no saved list" in said(opened("rank", list=mine.id))


def click_in_table(table, column, row):
    """What the browser sends for a click on a table as it was drawn."""
    states = WidgetStates()
    click = states.widgets.add(id=table.proto.button_click_widgets[column])
    click.string_trigger_value.data = json.dumps({"row": row, "label": table.value[column].iloc[row]})
    return states


def test_a_click_that_arrives_after_a_redraw_acts_on_the_node_that_was_shown(genes):
    app = submitted(" ".join(SYMBOLS))
    (mine,), table = saved.listing("genes"), app.dataframe[0]
    first, _, third = table.value["node"][:3]
    for row in (0, 2):
        app._run(click_in_table(table, "reject", row))
    assert saved.load(mine.id).decisions == {first: False, third: False}

    # The buttons beside the table are other widgets once they stand for another node.
    stale = button(app, "Reject").id
    button(app, "Reject").click()
    assert button(checked(app), "Reject").id != stale


@pytest.mark.parametrize("read_only", [False, True])
def test_a_double_click_on_rank_keeps_one_list(genes, monkeypatch, read_only):
    monkeypatch.setattr(storage, "read_only", lambda: read_only)
    app = submitted(" ".join(SYMBOLS))
    for text, count in ((SYMBOLS, 1), (SYMBOLS[1:], 2)):  # the second click still sees the form
        button(app, "New list").click()
        checked(app).text_area[0].set_value(" ".join(text))
        button(app, "Rank").click()
        assert len(control(checked(app).selectbox, "Saved lists").options) == 1 + count


def test_the_why_chart_prints_values_that_add_up_to_the_score(genes):
    app = submitted(" ".join(SYMBOLS))
    (bars,) = json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
    assert sum(map(float, bars["text"])) == pytest.approx(app.dataframe[0].value["score"].iloc[0], abs=0.05)


def test_a_list_with_modules_opens_on_its_shortlist_and_ranks_for_each(genes):
    assert "Modules" not in [tab.label for tab in submitted(" ".join(SYMBOLS)).tabs]
    table = submitted(" ".join([*SYMBOLS, *(f"WDM{i}A" for i in range(50, 58))])).dataframe[0].value
    assert set(table["module"][:4]) == {1, 2}
    mine = saved.listing("genes")[0].id
    assert opened("rank", list=mine, show="whole").dataframe[0].value["rank"].is_monotonic_increasing
    assert opened("rank", list=mine, show="2").dataframe[0].value["node"][:12].between("Y058W", "Y074W").all()
    names = opened("rank", list=mine, tab="modules").dataframe[0].value["name"]
    assert names.tolist() == ["complex of many subunits 0", "complex of many subunits 2"]
    assert opened("rank", list=mine, tab="figure", show="2", node="Y000W").get("bidi_component")


def test_a_choice_for_an_ambiguous_entry_can_be_undone(genes):
    app = submitted(" ".join([*SYMBOLS, "TWIN"]))
    next(choice for choice in app.button if "Y150W" in choice.label).click()
    button(checked(app), "TWIN is WDM150A").click()
    next(choice for choice in checked(app).button if "Y020W" in choice.label).click()
    checked(app)
    assert saved.listing("genes")[0].meanings == {"TWIN": "Y020W"}


def control(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


RESULT = "gene,n,pvalue\n" + "".join(f"WDM{i}A,{i % 7},{(i + 1) / 1000}\n" for i in range(199, -1, -1))


def test_a_pasted_result_table_is_cut_before_it_is_ranked(genes):
    app = submitted(RESULT)
    assert "Set a cut-off" in said(app) and saved.listing("genes") == []
    assert control(app.selectbox, "Column of nodes").value == "gene"
    app.multiselect[0].select("pvalue")
    control(checked(app).text_input, "Bound").set_value("0.0125")
    button(app, "Rank").click()
    assert any("12 of 12 entries" in text.value for text in checked(app).markdown)
    assert any("“gene”" in text.value and "12 of 200 rows" in text.value for text in app.caption)

    app = opened("rank", list=saved.listing("genes")[0].id, edit="1")
    assert control(app.text_input, "Bound").value == "0.0125"
    app.number_input[0].set_value(7)
    button(checked(app), "Rank").click()
    assert any("7 of 7 entries" in text.value for text in checked(app).markdown)


def test_an_uploaded_table_fills_the_list_with_its_top_rows(genes):
    app = opened("rank", dataset="genes")
    app.file_uploader[0].set_value(("result.csv", RESULT.encode(), "text/csv"))
    assert "Set a cut-off" in said(checked(app)) and app.text_area[0].value == ""
    app.number_input[0].set_value(12)
    button(checked(app), "Rank").click()
    checked(app)
    comment, *kept = saved.listing("genes")[0].text.split("\n")
    assert kept == SYMBOLS and "“gene”" in comment and "lowest pvalue" in comment


def test_a_deleted_datasets_lists_can_be_read_and_deleted(genes):
    button(app := submitted(" ".join(SYMBOLS)), "Reject").click()
    checked(app)
    (mine,) = saved.listing("genes")
    deletion.delete_dataset("genes")
    app = opened("rank")
    assert "genes (deleted)" in app.selectbox[0].options
    app.selectbox[0].select("genes")
    assert [block.value for block in checked(app).code] == [" ".join(SYMBOLS), *mine.decisions]
    button(app, "Yes, delete").click()
    assert "genes (deleted)" not in checked(app).selectbox[0].options and not app.warning
    assert saved.listing("genes") == []


def test_lists_that_are_empty_short_or_random_get_a_clear_answer(genes):
    assert "empty" in said(submitted("", errors=1)) and saved.listing("genes") == []
    assert "at least 5 members" in said(submitted("WDM1A"))
    assert "Cannot be told from a random list" in said(
        submitted(" ".join(f"WDM{i}A" for i in range(3, 200, 25)))
    )


def test_a_read_only_workspace_ranks_without_saving(genes, monkeypatch):
    monkeypatch.setattr(storage, "read_only", lambda: True)
    app = submitted(" ".join(SYMBOLS))
    button(app, "Accept").click()
    assert "Your decisions" in str([text.value for text in checked(app).caption])
    assert saved.listing("genes") == []


def test_home_offers_an_example_and_shows_scores(genes):
    run = gibcore.train("genes", epochs=1)
    for _ in range(2):
        app = opened("home")
        assert any(f"{run.metrics['test']['macro_auc']:.3f}" in text.value for text in app.markdown)
        button(app, "Rank an example list").click()
        assert "Predictable" in checked(app).success[0].value
    assert len(saved.listing("demo")) == 1


def test_a_label_has_a_figure_and_its_curves_carry_its_name_and_score(genes):
    run, label = gibcore.train("genes", epochs=1), "complex of many subunits 2"
    view = {"run": run.id, "tab": "candidates", "label": label}
    charts = opened("results", **view).get("plotly_chart")
    scores = run.label_scores().set_index("label").loc[label]
    for chart, score in zip(charts, ("auc", "ap"), strict=True):
        title = json.loads(chart.proto.spec)["layout"]["title"]["text"]
        assert label in title and f"{score.upper()} {scores[score]:.3f}" in title

    (figure,) = opened("results", **view, view="Figure", links="Contribution").get("bidi_component")
    network = nx.parse_graphml(json.loads(figure.proto.json)["graphml"])
    network = nx.relabel_nodes(network, dict(network.nodes(data="node")))
    assert {node for node, role in network.nodes(data="role") if role == "member"} == {
        f"Y{i:03}W" for i in range(50, 75) if i % 5
    }
    best = run.candidates(label, 1)["node"].iloc[0]
    parts = run.explain(best, label).set_index("source")["contribution"]
    member = next(node for node in network[best] if network.nodes[node]["role"] == "member")
    assert network.edges[best, member]["contribution"] == pytest.approx(parts[member])
