"""The Subgraphs and Bottleneck pages."""

import json

import networkx as nx
import pytest
from streamlit.testing.v1 import AppTest

import gibcore
from gibcore.runs import worker
from gibcore.runs.execute import train_here
from gibcore.runs.store import records
from gibcore.studies import bottleneck
from gibcore.ui.edges import subgraph_link
from tests.app.driver import BROWSER, Server, chromium, downloaded, new_page, settle, shown_in_url
from tests.app.test_pages import button, checked, opened
from tests.figures.reading import edges_in
from tests.helpers import make_graph


def pictures(app):
    """For each, its nodes' attributes by id, and its edges as they are drawn."""
    for component in app.get("bidi_component"):
        data = json.loads(component.proto.json)
        nodes = {facts["node"]: facts for _, facts in nx.parse_graphml(data["graphml"]).nodes(data=True)}
        yield nodes, edges_in(data["svg"])


def test_the_controls_choose_the_sample_and_two_runs_share_its_layout(graph):
    run, other = gibcore.train(graph, epochs=1), gibcore.train(graph, "gat", epochs=1)
    app = opened("subgraphs", run=run.id, size="30", beside=other.id, layer="1", threshold="0.1")
    (nodes, edges), (other_nodes, other_edges) = pictures(app)
    assert len(nodes) == 30 and nodes == other_nodes
    for each, drawn in ((run, edges), (other, other_edges)):
        stored = each.edges().query("layer == 1 and probability >= 0.1 and source != target")
        stored = stored[stored["source"].isin(nodes) & stored["target"].isin(nodes)]
        tooltips = [f"{e.source} → {e.target}\nprobability {e.probability:.3g}" for e in stored.itertuples()]
        assert sorted(tooltips) == sorted(drawn["tooltip"].str.partition(",")[0]) != []
    button(app, "Sample again").click()
    assert next(pictures(checked(app)))[0].keys() != nodes.keys()

    def sampled(**parameters):
        return next(pictures(opened("subgraphs", run=run.id, size="30", **parameters)))[0]

    assert list(sampled(sample="node", node="node 149")) == ["node 149"]  # it has no edges
    assert all("Label 2" in facts["labels"] for facts in sampled(sample="label", label="Label 2").values())
    group = subgraph_link.pack(graph.edges[0], graph.num_nodes)
    assert sampled(sample="group", group=group).keys() == set(graph.node_ids[graph.edges[0]])
    assert len(sampled(sample="group", group=group[:5])) == 30  # a link that was cut short


def test_a_group_that_is_too_long_for_an_address_is_cut_to_a_connected_part(monkeypatch):
    def script():

        import gibcore
        from gibcore.ui.edges.subgraph_link import browse_button

        browse_button(gibcore.open_run("run"), list(range(0, 150, 2)))

    graph, went = gibcore.train(make_graph(), "vote", name="run").graph, []
    monkeypatch.setattr("gibcore.ui.common.shell.go", lambda page, **query: went.append(query["group"]))
    monkeypatch.setattr(subgraph_link, "PART", 20)
    for longest in (1000, 10):
        monkeypatch.setattr(subgraph_link, "LONGEST_GROUP", longest)
        AppTest.from_function(script, default_timeout=60).run().button[0].click().run()
    whole, part = (subgraph_link.unpack(group, 150) for group in went)
    assert whole.tolist() == list(range(0, 150, 2)) and set(part) < set(whole)
    assert nx.is_connected(nx.Graph(graph.edges.tolist()).subgraph(part.tolist()))


def test_a_sweep_is_queued_stopped_resumed_and_deleted_from_its_page(graph, monkeypatch):
    monkeypatch.setattr("gibcore.runs.queue.wake", lambda: None)
    run = gibcore.train(graph, "sgib", epochs=1, width=8)
    app = opened("bottleneck", run=run.id)
    for label, status in (("Run the sweep", "queued"), ("Stop", "stopped"), ("Resume the sweep", "queued")):
        button(app, label).click()
        checked(app)
        assert [record.status for record in records.listing()[0]] == [status] * 4 + ["finished"]
    worker.work()
    (chart,) = checked(app).get("plotly_chart")
    assert "β = 10" in chart.proto.spec and "Node" in chart.proto.spec
    button(app, "Yes, delete").click()
    assert button(checked(app), "Run the sweep") and len(records.listing()[0]) == 1


@pytest.mark.skipif(not BROWSER, reason="needs Chromium on PATH")
def test_from_a_run_to_a_subgraph_and_to_the_slider():
    run = gibcore.train("demo", preset="paper", epochs=8, layers=1, learning_rate=0.03)
    *_, strongest = (train_here(trial.spec) for trial in bottleneck.trials(run.record)[1:])  # spares a worker
    with Server() as server, chromium() as browser:
        page = new_page(browser)
        page.goto(f"{server.url}/subgraphs?run={run.id}&size=30")
        picture = page.locator(".st-key-subgraph_first")

        def saved():
            settle(page)
            return nx.read_graphml(downloaded(page, picture.get_by_role("button", name="Save GraphML")))

        before = saved()
        box = page.locator(".js-plotly-plot .nsewdrag").bounding_box()
        page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 1)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] - 1, box["y"] + box["height"] - 1, steps=3)
        page.mouse.up()
        picture.locator(".faded").first.wait_for(state="attached")
        kept = picture.locator(".edges .edge:not(.faded)")
        ends = kept.evaluate_all("edges => edges.map(e => ['n' + e.dataset.source, 'n' + e.dataset.target])")
        probability = nx.get_edge_attributes(before, "probability")
        assert set(map(tuple, ends)) == set(sorted(probability, key=probability.get)[-len(ends) :])
        kept.first.dispatch_event("pointerover")
        assert page.locator(".hovertext").get_by_text("→").count() > 0
        kept.first.dispatch_event("click")
        assert shown_in_url(page, "source") == before.nodes[ends[0][0]]["node"]
        page.go_back()

        page.get_by_text("What does β do?").click()
        page.get_by_role("button", name="Run the sweep").click()
        page.get_by_role("slider", name="β").press("End")
        assert shown_in_url(page, "beta") == "1"
        picture.locator("svg[aria-label$='β = 1']").wait_for()
        after = saved()
        page.locator(".st-key-sweep_hib").get_by_text("β = 1", exact=True).wait_for()
        page.locator(".st-key-selection_curve").get_by_text("k at random").wait_for()

    assert dict(after.nodes(data=True)) == dict(before.nodes(data=True))
    stored = gibcore.open_run(strongest.id).edges().set_index(["source", "target"])["probability"]
    ids, drawn = dict(after.nodes(data="node")), nx.get_edge_attributes(after, "probability")
    assert list(drawn.values()) == pytest.approx([stored[ids[u], ids[v]] for u, v in drawn])
    assert drawn != probability
