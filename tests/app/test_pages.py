"""Every page for every kind of run, without a browser."""

import shutil

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import gibcore
from gibcore.data import store
from gibcore.runs import control, deletion, worker
from gibcore.runs.store import records
from gibcore.studies import studies
from gibcore.ui.common.shell import PAGES
from tests.helpers import ODD_GRAPHS, ROOT, make_graph, with_networks
from tests.rivals.quick import DRAWN

WITHOUT_RESULT = {
    "interrupted": "was interrupted",
    "never started": "before it had a result",
    "failed": "diverged",
}
KINDS = [*DRAWN, *ODD_GRAPHS, "classes", "sgib on classes", "paper", "ablated", "stopped"]
KINDS += ["networks", "directed", "applied", "sgib applied"]
VIEWS = [
    *((page, {}) for page in ("train", "results", "edges", "embeddings", "compare", "export")),
    *(("results", {"tab": tab}) for tab in ("candidates", "later", "slices", "training", "apply")),
    *(("edges", {"tab": tab}) for tab in ("graph", "trust")),
    ("subgraphs", {"sample": "label", "size": "30"}),
    ("bottleneck", {}),
]


def opened(page, errors=0, **parameters):
    app = AppTest.from_file(ROOT / "app.py", default_timeout=120).switch_page(f"pages/{page}.py")
    app.query_params.update(parameters)
    return checked(app, errors)


def checked(app, errors=0):
    app.run()
    assert [error.stack_trace for error in app.exception] == []
    assert len(app.error) == errors, [error.value for error in app.error]
    return app


def said(app):
    return " ".join(part.value for part in (*app.info, *app.warning, *app.error)).replace("\\", "")


def button(app, label):
    return next(button for button in app.button if button.label == label)


@pytest.mark.parametrize("page", PAGES)
def test_an_empty_page_offers_a_next_step(page):
    labels = {button.label for button in opened(page).button}
    assert labels & {"Train the demo", "Train on this graph", "Train", "Start the study", "Rank"}


@pytest.mark.parametrize("page", PAGES)
def test_a_page_that_is_run_without_the_app_hands_over_before_it_draws(page, monkeypatch):
    """A cold server does that with a deep link."""
    monkeypatch.setattr("gibcore.ui.common.shell.navigation", lambda: (st.text("handed over"), st.stop()))
    app = AppTest.from_file(ROOT / "pages" / f"{page}.py", default_timeout=120)
    app.query_params["run"] = "kept"
    assert [element.value for element in checked(app).main.children.values()] == ["handed over"]
    assert app.query_params["run"] == "kept"


@pytest.mark.parametrize("kind", KINDS)
def test_every_view_opens_for_every_kind_of_run(filled, kind):
    run = gibcore.open_run(kind)
    for page, parameters in VIEWS:
        assert opened(page, run=run.id, **parameters).title[0].value == page.capitalize()
    for source, target in run.graph.node_ids.to_numpy()[run.graph.edges[:1]]:
        app = opened("edges", run=run.id, node=target, source=source, target=target, hops="2", threshold="1")
        assert len(app.header) == 2  # the node, and its edge's panel
    assert (
        opened("embeddings", run=run.id, cluster="1", colour="Error").subheader[0].value.endswith("selected")
    )


@pytest.mark.parametrize("kind", WITHOUT_RESULT)
def test_a_run_without_a_result_says_why_and_can_resume(filled, kind):
    for page in ("train", "results", "edges", "embeddings", "export"):
        app = opened(page, errors=kind == "failed", run=records.find(kind).id)
        assert WITHOUT_RESULT[kind] in said(app)
        assert button(app, "Resume")


def test_results_show_each_networks_share_and_what_applying_a_run_changed(filled):
    graph = make_graph(400, features=0)  # large enough for the networks to help clearly
    networks = {"<b>": (graph.edges[::2], 2), "**": (graph.edges[1::2], -1)}
    with pytest.warns(UserWarning, match="lacks"):
        applied = gibcore.open_run("mlgib").predict(with_networks(graph, **networks))
    overall = opened("results", run=applied.id, tab="networks").dataframe[0].value
    assert (set(overall["network"]), overall["share"].sum()) == ({"<b>", "**"}, pytest.approx(1))


def test_a_run_is_applied_from_the_app_and_shows_what_changed(filled, monkeypatch):
    monkeypatch.setattr("gibcore.runs.queue.wake", lambda: None)
    source = gibcore.open_run("networks")
    app = opened("results", run=source.id, tab="apply", onto="directed")
    button(app, "Apply").click()
    checked(app)
    worker.work()
    applied = gibcore.open_run(records.listing()[0][0].id)
    assert (applied.spec.source, applied.spec.dataset) == (source.id, "directed")
    shown = opened("results", run=applied.id, tab="changes").dataframe[0].value
    assert shown["node"].tolist() == applied.changes("Label 0")["node"].tolist() != []


def test_a_format_1_run_shows_what_it_stored_and_offers_to_train_again(home, monkeypatch):
    monkeypatch.setattr("gibcore.runs.queue.wake", lambda: None)
    shutil.unpack_archive(ROOT / "tests" / "runs" / "workspace-v1.zip", home)
    old = gibcore.open_run("mlgib")
    for page, parameters in VIEWS:
        opened(page, run=old.id, **parameters)
    source, target = old.graph.node_ids[old.graph.edges[0]]
    app = opened("edges", run=old.id, node=target, source=source, target=target)
    assert "variance" in app.dataframe[0].value
    button(app, "Train again").click()
    checked(app)
    worker.work()
    assert len(gibcore.open_run("mlgib (again)").explain(target, "=1+1")) > 2


def test_every_colouring_and_a_second_run(filled):
    for other in ("sgib", "no labels", "classes"):
        for colour in ("Class", "One label", "Probability", "Cluster", "Degree", "Split"):
            runs = {"run": records.find("mlgib").id, "beside": records.find(other).id}
            app = opened("embeddings", **runs, colour=colour, node="=1+1")
            assert len(app.get("plotly_chart")) == 2


def test_every_dataset_and_study_opens(filled):
    for name in store.index():
        assert opened("datasets", dataset=name).metric[0].label == "Nodes"
    fixed = {"vary": "epochs", "values.epochs": "1"}
    for study in studies.listing()[0]:
        assert opened("studies", study=study.id).get("plotly_chart")
        assert study.kind in opened("studies", tab="new", kind=study.kind, **fixed).code[0].value


def test_all_runs_compare_with_a_warning_about_their_splits(filled):
    app = opened("compare", runs=[records.find(kind).id for kind in KINDS])
    assert len(app.dataframe[0].value) == len(KINDS)
    assert "different datasets" in said(app)


def test_a_stale_url_lands_on_something_sensible(filled):
    assert "does not exist" in said(opened("edges", run="../gone", node="gone"))
    stale = {"node": "gone", "layer": "9", "fanout": "-1", "label": "gone", "tab": "gone", "cluster": "99"}
    for page in ("edges", "embeddings"):
        assert "no node gone" in said(opened(page, run=records.find("mlgib").id, **stale))


def test_a_run_deleted_while_on_screen(filled):
    run = records.find("mlgib").id
    app = opened("results", run=run)
    deletion.delete(run)
    assert "may have been deleted" in said(checked(app))
    assert app.metric


def test_a_damaged_run_gives_one_message_and_the_rest_opens(filled):
    cut, newer = records.find("mlgib"), records.find("gcn")
    (cut.folder / "result" / "predictions.npy").write_bytes(b"\x93NUMPY")
    (newer.folder / "run.json").write_text('{"format": 99}')
    assert "damaged" in said(opened("results", errors=1, run=cut.id, tab="candidates"))
    assert "Upgrade GIB Studio" in said(opened("runs"))
    assert opened("results", run=records.find("gat").id).metric


def ticked(app, *runs):
    app.session_state["ticked_runs"], app.session_state["ticked_runs_version"] = list(runs), object()
    return checked(app)


def test_only_ticked_runs_are_renamed_and_deleted(filled):
    run, before = records.find("gcn").id, {record.id for record in records.listing()[0]}
    app = opened("runs", run=records.find("mlgib").id)
    assert button(app, "Yes, delete").disabled
    next(box for box in ticked(app, run).text_input if box.label == "Name").set_value("**mine**")
    button(app, "Save").click()
    ticked(app, run)
    assert records.read(run).name == "**mine**"
    control.rename(records.read(run), "from elsewhere")
    button(ticked(app, run), "Yes, delete").click()
    assert records.read(run).name == "from elsewhere"
    ticked(app, run)
    assert before - {record.id for record in records.listing()[0]} == {run}


def test_ticks_outlast_a_new_run_and_leave_out_what_the_filter_hides(filled):
    app = opened("runs", find="sgib applied")
    button(app, "Tick all").click()
    (run,) = checked(app).dataframe[0].value.query("tick and Name == 'sgib applied'")["Run"]
    new = control.submit(control.specify("classes", "vote"), "sgib applied later", wake=False)
    control.stop(new)
    assert checked(app).dataframe[0].value.set_index("Run")["tick"].to_dict() == {new.id: False, run: True}
    checked(app.text_input("url_find").set_value("later").run())
    assert button(app, "Yes, delete").disabled


def test_train_does_not_fall_back_on_another_dataset(filled):
    app, before = opened("train"), len(records.listing()[0])
    deletion.delete_dataset(app.selectbox("url_dataset").value)
    button(app, "Train").click()
    assert "does not exist" in said(checked(app))
    assert len(records.listing()[0]) == before


def test_repeating_a_run_keeps_its_settings_and_its_own_graph(filled, monkeypatch):
    monkeypatch.setattr("gibcore.runs.queue.wake", lambda: None)
    earlier = records.find("ablated")
    deletion.delete_dataset("multi-label")
    app = opened("train", repeat=earlier.id, seed="4")
    button(app, "Train").click()
    checked(app)
    spec = records.listing()[0][0].spec
    assert (spec.fingerprint, spec.settings, spec.seed) == (
        earlier.spec.fingerprint,
        earlier.spec.settings,
        4,
    )


def test_a_bad_setting_is_refused_on_the_form():
    app = opened("train")
    next(box for box in app.number_input if box.label == "Layers").set_value(33)
    assert "Cannot set layers to 33" in said(checked(app, errors=1))
