"""The main paths through the app, in a real Chromium against a real server."""

import sys
from urllib.parse import urlencode

import networkx as nx
import pandas as pd
import pytest

import gibcore
from gibcore.runs.store import records
from tests.app.driver import (
    BROWSER,
    Server,
    choose,
    chromium,
    click_in_network,
    click_point,
    click_row_button,
    downloaded,
    go,
    in_url,
    lasso,
    new_page,
    reveal,
    settle,
    shown_in_url,
)
from tests.helpers import ROOT, until

pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium on PATH")


@pytest.fixture
def own_page():
    """For a test that starts its own server."""
    with chromium() as browser:
        yield new_page(browser, height=1100)


def test_train_watch_read_and_download_through_a_reload_and_a_restart(own_page):
    page = own_page
    server = Server([sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py")])
    with server:
        assert server.addresses() == {"127.0.0.1"}
        page.goto(f"{server.url}/train")
        settle(page)
        page.get_by_text("More settings").click()
        for name in ("Epochs", "Patience"):
            page.get_by_role("spinbutton", name=name).fill("9000")
            page.keyboard.press("Enter")
            page.get_by_text(f"{name.lower()}=9000").wait_for()
        page.locator(".st-key-train button:visible").click()
        page.get_by_text("of at most 9000").wait_for()
        run = in_url(page)["run"]
        page.reload()
        page.locator(".st-key-curve_hib .scatterlayer path").first.wait_for(state="attached")
    epochs = len(records.read(run).progress()["history"])
    until(lambda: len(records.read(run).progress()["history"]) > epochs)
    with server:
        page.reload()
        page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
        page.get_by_text("The run was stopped").wait_for()
        go(page, "Results")
        page.locator(".st-key-label_auc").get_by_text("DNA repair").wait_for()
        assert shown_in_url(page, "run") == run
        go(page, "Edges")
        page.locator(".st-key-network").get_by_text("Adds to the logit").wait_for()
        go(page, "Export")
        found = pd.read_csv(downloaded(page, page.locator("[class*=embeddings-csv] button:visible")))
        pd.testing.assert_frame_equal(found, gibcore.open_run(run).embeddings(), check_dtype=False)


def test_one_click_then_label_candidate_node_edge_and_export(page):
    page.goto("/")
    page.get_by_role("button", name="Train the demo").click()
    page.get_by_text("Against a plain neighbour vote").wait_for()
    settle(page)
    run = gibcore.open_run(in_url(page)["run"])
    click_row_button(page, "label_table")
    label = shown_in_url(page, "label")
    assert label == run.label_scores().set_index("label")["auc_low"].idxmax()
    click_row_button(page, "candidate_table")
    candidate = shown_in_url(page, "node")
    assert candidate == run.candidates(label)["node"].iloc[0]

    def strongest(node):
        parts = run.explain(node, label).query("part == 'neighbour'")
        return parts.loc[parts["contribution"].abs().idxmax()]

    page.get_by_text(f"probability {run.candidates(label)['probability'].iloc[0]:.2f}").wait_for()
    click_in_network(page, 1)
    neighbour = shown_in_url(page, "node", candidate)
    assert neighbour == strongest(candidate)["source"]
    click_in_network(page, 0.6)
    source = shown_in_url(page, "source")
    assert source == strongest(neighbour)["source"]
    page.get_by_role("dialog").get_by_text(f"It adds {strongest(neighbour)['contribution']:+.3f}").wait_for()
    page.reload()
    page.get_by_role("dialog").get_by_text(f"{neighbour}'s prediction without this edge").wait_for()
    page.get_by_role("dialog").get_by_role("button", name="Close").click()
    page.wait_for_url(lambda url: "source=" not in url)
    settle(page)
    network = nx.read_graphml(downloaded(page, page.get_by_role("button", name="GraphML")))
    network = nx.relabel_nodes(network, dict(network.nodes(data="node")))
    expected = strongest(neighbour)["contribution"]
    assert network.edges[source, neighbour]["contribution"] == pytest.approx(expected, abs=1e-5)
    click_in_network(page, 1)
    shown_in_url(page, "node", neighbour)
    page.go_back()
    assert shown_in_url(page, "node", source) == neighbour


def test_the_picture_has_tooltips_and_zooms_and_a_drag_is_no_click(page):
    run = gibcore.train("demo", "gat", epochs=1)
    page.goto(f"/edges?run={run.id}")
    settle(page)
    centre, name = page.locator(".node .marker").first, page.locator("h2").inner_text()
    reveal(page.get_by_role("tooltip"), centre.hover)
    assert page.get_by_role("tooltip").inner_text().startswith(name)

    def box():  # without the outline that the pointer gives it
        return centre.evaluate("marker => marker.getBoundingClientRect().toJSON()")

    before = box()
    page.get_by_role("button", name="Zoom in").click()
    zoomed = box()
    assert zoomed["width"] == pytest.approx(1.5 * before["width"], rel=0.1)
    x, y = zoomed["x"] + zoomed["width"] / 2, zoomed["y"] + zoomed["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 40, y, steps=4)
    page.mouse.up()
    settle(page)
    assert box()["x"] == pytest.approx(zoomed["x"] + 40, abs=4)
    assert "node" not in in_url(page)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    settle(page)
    assert box()["width"] > 1.2 * zoomed["width"]


def test_projection_selection_and_download(page):
    run = gibcore.train("digits", "sgib", epochs=2, width=32)
    page.goto("/embeddings")
    page.get_by_role("radio", name="t-SNE").click()
    page.get_by_role("button", name="Compute t-SNE").click()
    page.get_by_text("gaps between them mean little").wait_for()
    settle(page)
    coordinates = pd.read_csv(downloaded(page, page.get_by_role("button", name="CSV").first)).set_index(
        "node"
    )
    assert coordinates["x"].to_numpy() == pytest.approx(run.coordinates("tsne")["x"])

    page.get_by_role("radio", name="A group").click()
    shown_in_url(page, "select")
    low, high = coordinates[["x", "y"]].quantile([0.1, 0.7]).to_numpy()
    lasso(page, low, high)
    page.get_by_text("nodes selected").wait_for()
    settle(page)
    members = set(
        pd.read_csv(downloaded(page, page.locator(".st-key-download_members-csv button:visible")))["node"]
    )
    inside = set(
        coordinates.index[((coordinates[["x", "y"]] > low) & (coordinates[["x", "y"]] < high)).all(axis=1)]
    )
    assert len(members & inside) > 0.85 * len(members | inside)

    page.get_by_role("radio", name="A node").click()
    shown_in_url(page, "select", "A group")
    outermost = coordinates.loc[coordinates["x"].idxmax()]
    assert "Digit" in click_point(page, outermost["x"], outermost["y"])
    clicked = coordinates.loc[shown_in_url(page, "node")]
    assert clicked[["x", "y"]].tolist() == pytest.approx(outermost[["x", "y"]].tolist(), abs=1)
    page.get_by_text("See this node's edges").click()
    page.get_by_text("learns no weight for each edge").wait_for()
    assert in_url(page)["node"] == clicked.name


def test_from_upload_to_candidates(page):
    page.goto("/datasets?tab=upload")
    for role in ("edges", "labels", "features"):
        page.locator(f".st-key-upload_{role} input").set_input_files(
            ROOT / "assets" / "samples" / f"{role}.csv"
        )
        page.get_by_role("tab", name=f"{role.capitalize()} preview").wait_for()
    page.get_by_role("textbox", name="Dataset name").fill("my network")
    page.get_by_role("button", name="Save dataset").click()
    page.get_by_role("button", name="Train on this graph").click()
    page.get_by_text("gibcore train 'my network'").wait_for()
    page.locator(".st-key-train button:visible").click()
    page.get_by_text("Open results").click()
    page.get_by_role("tab", name="Candidates").click()
    label = gibcore.load("my network").label_names[2]
    choose(page, "Label", label)
    page.get_by_text(f"Candidates for {label}").wait_for()
    page.get_by_role("radio", name="Unlabelled nodes").click()
    shown_in_url(page, "among")
    candidates = pd.read_csv(downloaded(page, page.get_by_role("button", name="CSV")))
    assert (len(candidates), set(candidates["split"])) == (30, {"unlabelled"})
    assert candidates["node"].str.startswith("SYN").all()


def test_figures_save_as_images_and_tables_offer_no_unsafe_csv(filled, page):
    for path, chart, save in (("results", "label_auc", "Download"), ("edges", "network", "Save PNG")):
        page.goto(f"/{path}?run={records.find('mlgib').id}")
        settle(page)
        page.locator(f".st-key-{chart}").hover()
        image = downloaded(page, page.locator(f".st-key-{chart}").get_by_role("button", name=save))
        assert image.read_bytes().startswith((b"\x89PNG", b"<svg"))
    table = page.locator(".st-key-neighbours").first
    reveal(table.get_by_role("button", name="Search"), table.hover)
    assert table.get_by_role("button", name="Download").count() == 0


def test_users_text_stays_text(filled, page):
    run, requests = gibcore.open_run("mlgib"), []
    page.on("request", lambda request: requests.append(request.url))
    for name in ("<img src=x>", "**a**", "=1+1"):
        neighbour = run.graph.node_ids[run.graph.adjacency[[run.graph.find(name)]].indices[0]]
        views = {
            "edges": ({"node": neighbour, "fanout": 30}, ".st-key-network"),
            "embeddings": ({"node": name}, "h3"),
            "results": ({"tab": "labels" if name == "**a**" else "candidates", "label": name}, ".stTabs"),
        }
        for path, (parameters, place) in views.items():
            page.goto(f"/{path}?{urlencode({'run': run.id, **parameters})}")
            page.locator(place).get_by_text(name).first.wait_for()
    page.goto("/datasets?dataset=multi-label")
    page.locator(".st-key-label_frequency").get_by_text("<img src=x>").wait_for()
    served = page.evaluate("location.origin")
    assert all(url.startswith((served, "data:", "blob:")) and not url.endswith("/x") for url in requests)


def test_a_deep_link_on_a_cold_server(filled, own_page):
    run = records.find("mlgib").id
    with Server() as server:
        own_page.goto(f"{server.url}/results?run={run}")
        own_page.get_by_test_id("stTopNavLink").first.wait_for()
        settle(own_page)
        assert own_page.get_by_role("heading", level=1).inner_text() == "Results"
        assert in_url(own_page)["run"] == run
