"""Home's ways in, and what Train, Compare and Studies call the things that they show."""

import pytest

import gibcore
from gibcore.data import store
from gibcore.models.extensions import outside
from gibcore.runs.store import records
from gibcore.studies import studies
from tests.app.test_pages import button, checked, opened


def test_home_leads_to_the_upload_form_and_to_embeddings_without_labels(monkeypatch):
    monkeypatch.setattr("gibcore.runs.queue.wake", lambda: None)
    app = opened("home")
    links = {link.proto.label: link.proto.query_string for link in app.get("page_link")}
    assert (links["Bring a graph"], links["Embed your own"]) == ("tab=upload", "method=sgib")
    button(app, "Embed the demo").click()
    assert checked(app).title[0].value == "Embeddings"
    assert [(run.spec.dataset, run.spec.method) for run in records.listing()[0]] == [("demo", "sgib")]


def test_compare_names_each_runs_seed(graph):
    store.register("small", graph)
    runs = [gibcore.train("small", "vote", seed=seed).id for seed in (7, 4)]
    names = opened("compare", runs=runs).dataframe[0].value["Run"]
    assert names.tolist() == ["1. vote on small · seed 7", "2. vote on small · seed 4"]


def test_a_studys_files_are_named_after_it(graph):
    store.register("small", graph)
    study = studies.begin(studies.plan("methods", ["small"], ["vote"], 1, name="../Votes: a/b"))
    keys = [download.key for download in opened("studies", study=study.id).get("download_button")]
    assert keys == [f"download_Votes-a-b-{study.id}{ending}" for ending in (".csv", ".md", ".tex")]


def curves(run):
    charts = opened("train", run=run).get("plotly_chart")
    return {chart.proto.id.rpartition("-curve_")[2] for chart in charts} - {"val_macro_auc"}


@pytest.mark.parametrize(
    ("kind", "terms"),
    [
        ("mlgib", {"bce", "aib", "hib", "selection", "forecast"}),
        ("paper", {"bce", "aib", "hib"}),
        ("sgib", {"node_graph", "node_node"}),
        ("dgi", {"loss"}),
    ],
)
def test_every_term_of_the_loss_is_drawn(filled, kind, terms):
    assert curves(records.find(kind).id) == terms


def test_a_users_own_term_is_drawn(graph, monkeypatch):
    class Mine(gibcore.SGIBTask):
        def losses(self):
            return (terms | {"mine": terms["loss"] * 0} for terms in super().losses())

    monkeypatch.setattr(outside, "_entries", {})
    gibcore.register("mine", Mine, like="sgib")
    assert "mine" in curves(gibcore.train(graph, "mine", epochs=1, width=8).id)
