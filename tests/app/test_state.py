"""The app keeps your place: through a reload, a double click and the browser's Back."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import gibcore
from gibcore.data import store
from gibcore.runs.store import records
from gibcore.studies import studies
from tests.app.driver import (
    choose,
    click_in_network,
    click_in_table,
    click_point,
    click_row_button,
    column,
    downloaded,
    go,
    in_url,
    lasso,
    reveal,
    settle,
    shown_in_url,
)
from tests.helpers import make_graph, until


@pytest.fixture(autouse=True)
def small(home):
    store.register("small", make_graph())


@pytest.fixture
def run():
    return gibcore.train("small", epochs=2)


def field(page, name):
    return page.get_by_role("spinbutton", name=name)


def enter(page, name, value):
    field(page, name).fill(value)
    field(page, name).press("Enter")
    settle(page)


def back(page):
    page.go_back()
    page.wait_for_timeout(200)  # until the script has started
    settle(page)


def centre(page):
    return page.get_by_test_id("stMain").get_by_role("heading", level=2).inner_text()


def test_train_keeps_its_settings_and_queues_one_run(visit):
    page = visit("train?dataset=small")
    page.get_by_text("More settings").click()
    enter(page, "Label rate", "0.5")
    enter(page, "Epochs", "7000")
    choose(page, "Method", "GCN")
    page.get_by_text("GCN's own settings").wait_for()
    settle(page)
    assert field(page, "Label rate").input_value() == "0.5"
    assert field(page, "Epochs").input_value() != "7000"
    back(page)
    page.reload()
    settle(page)
    page.get_by_text("More settings").click()
    assert [field(page, name).input_value() for name in ("Label rate", "Epochs")] == ["0.5", "7000"]
    assert "--set label_rate=0.5 --set epochs=7000" in page.locator("pre").inner_text()

    before = len(records.listing()[0])
    page.get_by_role("textbox", name="Name of the run").fill("mine")
    field(page, "Patience").fill("7000")  # no Enter: the click comes before the address has changed
    page.locator(".st-key-train button:visible").dblclick(delay=40)
    # The page keeps redrawing while the run trains, so on a slow machine it never settles.
    expect(page.get_by_role("button", name="Training…")).to_be_disabled()
    page.wait_for_url(lambda url: "run=" in url)
    queued = records.read(in_url(page)["run"])
    assert len(records.listing()[0]) == before + 1
    assert (queued.name, queued.spec.changes) == ("mine", "label_rate=0.5, epochs=7000, patience=7000")
    expect(page.get_by_role("textbox", name="Name of the run")).to_have_value("")


def test_back_retraces_each_step_from_a_label_to_a_neighbours_edge(visit, run):
    page = visit(f"results?run={run.id}")
    click_row_button(page, "label_table", 1)
    label = shown_in_url(page, "label")
    click_row_button(page, "candidate_table")
    candidate = shown_in_url(page, "node")
    click_in_network(page, 1, clicks=2)
    neighbour = shown_in_url(page, "node", candidate)
    assert centre(page) == neighbour
    back(page)
    assert centre(page) == candidate

    page.get_by_role("button", name="Options").click()
    enter(page, "Fan-out", "2")
    page.keyboard.press("Escape")
    back(page)
    neighbours = page.get_by_role("combobox", name="Go to a neighbour")
    reveal(page.get_by_role("option").first, lambda: neighbours.press("ArrowDown"))
    page.keyboard.press("Enter")
    strongest = shown_in_url(page, "node", candidate)
    assert run.graph.adjacency[run.graph.find(candidate), run.graph.find(strongest)]
    assert "fanout" not in in_url(page)  # the closed popover did not send its old value
    back(page)
    parts = run.explain(candidate, label).set_index("part")["contribution"]
    # The row of the node itself has no button, and may come before that of the second neighbour.
    itself_first = abs(parts[["own", "feature"]].sum()) > parts["neighbour"].abs().nlargest(2).iloc[1]
    click_row_button(page, "neighbours", 1 + int(itself_first))
    assert shown_in_url(page, "node", candidate) == centre(page) != strongest

    go(page, "Export")
    assert shown_in_url(page, "label") == label
    for _ in range(3):
        back(page)
    page.get_by_text(f"Candidates for {label}").wait_for()
    back(page)
    page.get_by_text("Against a plain neighbour vote").wait_for()
    page.go_forward()
    page.get_by_text(f"Candidates for {label}").wait_for()


def test_embeddings_keep_their_options_zoom_lasso_and_clusters(visit, run):
    def span():
        return page.locator(".st-key-embedding .js-plotly-plot").evaluate("plot => plot.layout.xaxis.range")

    run.coordinates("tsne", perplexity=10, iterations=50)
    page = visit(f"embeddings?run={run.id}&kind=tsne&tsne.iterations=50")
    page.get_by_role("button", name="Options").click()
    enter(page, "Perplexity", "10")
    page.keyboard.press("Escape")
    for kind, words in (("PCA", "PCA 1"), ("t-SNE", "t-SNE 1"), ("PCA", "PCA 1")):
        page.get_by_role("radio", name=kind).click()
        page.get_by_text(words).wait_for()
    settle(page)

    xy, whole = run.coordinates().set_index("node")[["x", "y"]], span()
    page.locator(".st-key-embedding").hover()
    page.get_by_role("button", name="Zoom in").click()
    until(lambda: np.ptp(span()) < 0.6 * np.ptp(whole))
    zoomed = span()
    click_point(page, *xy.loc[(xy - (xy.min() + xy.max()) / 2).abs().max(axis=1).idxmin()])
    page.get_by_text("Its nearest").wait_for()
    settle(page)
    assert span() == pytest.approx(zoomed)

    page = visit(f"embeddings?run={run.id}&select=A+group")
    lasso(page, *xy.quantile([0.1, 0.7]).to_numpy())
    shown_in_url(page, "group")
    selected = page.get_by_text("nodes selected").inner_text()
    page.reload()
    page.get_by_text(selected).wait_for()

    enter(page, "Clusters", "7")
    go(page, "Export")
    settle(page)
    file = downloaded(page, page.locator("[class*=coordinates-csv] button:visible"))
    assert pd.read_csv(file)["cluster"].nunique() == 7


def test_a_new_study_shows_what_it_will_run_and_starts_once(visit):
    page = visit("studies?tab=new&datasets=small&seeds=1")
    page.get_by_role("radio", name="Depth").click()
    page.get_by_text("12 runs").wait_for()
    page.get_by_role("button", name="Clear all").last.click()
    page.get_by_text("Choose a method").wait_for()
    choose(page, "Methods", "GCN")
    page.keyboard.press("Escape")
    page.get_by_text("6 runs").wait_for()
    page.get_by_role("textbox", name="Values of").fill("2, 1")
    page.keyboard.press("Enter")
    page.get_by_text("2 runs").wait_for()
    settle(page)  # until the address has the values too
    page.reload()
    settle(page)
    page.get_by_role("button", name="Start the study").dblclick(delay=40)
    page.get_by_role("link", name="Its runs").click()
    page.get_by_text("The runs of the study").wait_for()
    (study,) = studies.listing()[0]
    assert [(t.spec.method, t.point) for t in study.trials] == [
        ("gcn", {"layers": 2}),
        ("gcn", {"layers": 1}),
    ]


def test_back_keeps_a_tables_order(visit, run):
    page = visit(f"results?run={run.id}")
    table = page.locator(".st-key-label_table").first
    by_name = sorted(run.graph.label_names)
    for order in (by_name, by_name[::-1]):
        click_in_table(table, 110, -1)
        until(lambda order=order: column(table, 2) == order)
    click_row_button(page, "label_table")
    assert shown_in_url(page, "label") == by_name[-1]
    go(page, "Runs")
    settle(page)
    back(page)
    back(page)
    expect(table.locator("th", has_text="↓")).to_be_attached()
    assert column(table, 2) == by_name[::-1]


def test_the_menu_leads_back_to_the_choices_on_train(visit):
    page = visit("train?dataset=small&method=gcn&gcn.epochs=7")
    go(page, "Runs")
    go(page, "Train")
    expect(page.locator("pre")).to_have_text("gibcore train small --method gcn --set epochs=7")
    page.get_by_role("button", name="Reset the choices").click()
    expect(page.locator("pre")).to_contain_text("--method mlgib")
    settle(page)
    enter(page, "Seed", "3")
    back(page)  # to an address without choices, which is not the menu's
    expect(field(page, "Seed")).to_have_value("0")
