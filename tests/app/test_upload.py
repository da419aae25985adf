"""The upload form and naming later, in a real Chromium."""

import pytest

import gibcore
from tests.app.driver import BROWSER, Server, choose, chromium, go, new_page, settle
from tests.helpers import ROOT

pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium on PATH")
SAMPLES = ROOT / "assets" / "samples"


@pytest.fixture
def page():
    with Server() as server, chromium() as browser:
        page = new_page(browser, height=1400)
        page.goto(f"{server.url}/datasets?tab=upload")
        settle(page)
        yield page


def upload(page, place, *paths):
    page.locator(f"[class*=st-key-{place}] input[type=file]").first.set_input_files(paths)
    page.get_by_role("button", name=paths[-1].name).first.wait_for()
    settle(page)


def save(page, name):
    page.get_by_role("textbox", name="Dataset name").fill(name)
    page.get_by_role("button", name="Save dataset").click()
    page.get_by_role("button", name="Train on this graph").wait_for()
    settle(page)
    return gibcore.load(name)


def test_the_form_asks_and_outlives_other_tabs_and_a_corrected_file(page, tmp_path):
    (near := tmp_path / "near.csv").write_text("source,target,km\nSYN001,SYN002,2\nSYN003,SYN002,6\n")
    (labels := tmp_path / "by-name.csv").write_text("gene,label\nZAV1,x\nqor1,z\n")
    upload(page, "upload_edges", SAMPLES / "edges.csv", near)
    page.get_by_role("button", name="is a distance").click()
    page.get_by_text("the distances d in “km”").wait_for()
    upload(page, "upload_labels", labels)
    page.get_by_text("No id in by-name.csv occurs").wait_for()
    upload(page, "upload_nodes", SAMPLES / "nodes.csv")
    # Under load, the page can look settled before it is redrawn with the outcome, which closes an open list.
    page.get_by_role("button", name="Save dataset").wait_for()
    choose(page, "Directed", "yes")
    page.get_by_text("Direction is kept").wait_for(state="attached")

    page.get_by_role("tab", name="Browse").click()
    go(page, "Runs")
    go(page, "Datasets")
    page.get_by_role("tab", name="Upload your own").click()
    near.write_text("source,target,km\nSYN001,SYN002,4\nSYN003,SYN002,12\nSYN004,SYN002,4\n")
    upload(page, "upload_edges", near)
    page.get_by_text("“near” (3)").wait_for()

    graph = save(page, "two")
    weights = graph.edge_attributes.networks
    assert (list(weights), sorted(weights["near"][weights["near"] > 0])) == (
        ["edges", "near"],
        [0.25, 0.5, 0.5],
    )
    assert graph.edge_attributes.direction is not None
    assert graph.titles[graph.labelled].tolist() == ["ZAV1", "QOR1"]


def test_nodes_are_named_later(page):
    upload(page, "upload_edges", SAMPLES / "edges.csv")
    assert save(page, "bare").names.nodes is None
    page.get_by_text("Name the nodes or describe the labels").click()
    upload(page, "naming_", SAMPLES / "nodes.csv")
    page.get_by_role("button", name="Save names").click()
    page.get_by_role("textbox", name="Find a node").wait_for()
    assert gibcore.load("bare").titles[0] == "ZAV1"
