"""What the pages say and draw, without a browser."""

import base64
import json
import os
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gibcore
from gibcore.data import store
from gibcore.exports import tables
from gibcore.figures.text import told_apart
from gibcore.runs import compare, control
from gibcore.runs.execute import train_here
from gibcore.runs.store import records
from gibcore.studies import bottleneck, studies
from tests.app.test_pages import button, opened, said
from tests.helpers import ODD_GRAPHS, make_graph

LONG = [f"positive regulation of the cellular metabolic process {i}" for i in range(30)]


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr("gibcore.runs.queue.wake", lambda: None)
    store.register("small", make_graph())


def figures(app):
    return [json.loads(chart.proto.spec) for chart in app.get("plotly_chart")]


def numbers(values):
    return np.frombuffer(base64.b64decode(values["bdata"]), values["dtype"]) if "bdata" in values else values


def test_an_unknown_label_is_named_and_not_passed_over():
    run = gibcore.train("small", epochs=1)
    for page, tab in (("results", "candidates"), ("edges", "node"), ("export", "")):
        assert "no label “gone”" in said(opened(page, run=run.id, tab=tab, label="gone"))


def test_many_long_labels_get_an_overview_and_a_search():
    run = gibcore.train(replace(make_graph(400, labels=30), label_names=LONG), "vote")
    scored = run.label_scores().dropna(subset="auc")
    overview = figures(opened("results", run=run.id))[0]
    assert {name for trace in overview["data"] for name in trace["hovertext"]} == set(scored["label"])
    app = opened("results", run=run.id, find="PROCESS 1")
    assert set(app.dataframe[0].value["label"]) == {LONG[i] for i in (1, *range(10, 20), 21)}
    ticks = figures(app)[0]["layout"]["yaxis"]["ticktext"]
    assert len(set(ticks)) == len(ticks) > 1 and max(map(len, ticks)) < len(LONG[0])


def test_names_that_differ_only_in_the_middle_are_left_whole():
    assert told_apart(["aaaa1zzzz", "aaaa2zzzz", "bbbb3zzzz"], 5) == ["aaaa1zzzz", "aaaa2zzzz", "bb…zz"]


def test_the_edge_panel_leads_with_the_chosen_label_and_an_unlabelled_node_lacks_none():
    run = gibcore.train("small", epochs=1)
    graph = run.graph
    ends = next(graph.node_ids[e] for e in graph.edges if graph.labelled[e].tolist() == [False, True])
    app = opened("edges", run=run.id, node=ends[1], source=ends[0], target=ends[1], label="Label 3")
    neighbours = app.dataframe[0].value.set_index("name")
    assert neighbours.loc[ends[0], "member"] == "unknown"
    assert neighbours.loc[neighbours["member"] == "yes", "labels"].str.startswith("Label 3").all()
    assert [table.value["label"].iloc[0] for table in app.dataframe if "label" in table.value] == [
        "Label 3"
    ] * 2
    assert not any("Shared labels" in part.value or "Only" in part.value for part in app.markdown)


def test_a_study_plot_sorts_its_axis_and_keeps_a_baseline_without_the_setting():
    study = studies.plan("depth", ["small"], ["gcn", "vote"], 1, {"epochs": 1}, {"layers": [10, 1, 2]})
    scores = {
        run.spec.settings.get("layers"): run.scores()["macro_auc"] for run in map(train_here, study.to_do())
    }
    gcn, vote = figures(opened("studies", study=study.id))[0]["data"]
    assert gcn["x"] == vote["x"] == ["1", "2", "10"]
    assert numbers(gcn["y"]) == pytest.approx([scores[1], scores[2], scores[10]])
    assert numbers(vote["y"]) == pytest.approx([scores[None]] * 3)

    gibcore.train("small", "vote", seed=5)
    assert len(opened("runs", study=study.id).dataframe[0].value) == 4
    grid = {"values.layers": "1, 3", "vary": "epochs", "values.epochs": "1"}
    app = opened("studies", tab="new", kind="depth", datasets="small", methods="gcn", seeds="1", **grid)
    assert any("queues **1 run**. It reuses 1" in part.value for part in app.markdown)
    assert "Its address" not in [box.label for box in app.text_input]


def test_runs_mark_a_replaced_dataset():
    gibcore.train("small", "vote")
    store.register("small", make_graph(seed=1))
    gibcore.train("small", "vote")
    assert opened("runs").dataframe[0].value["Dataset"].tolist() == ["small", "small (since replaced)"]


def test_a_resumed_run_is_starting_and_not_still_saving():
    record = gibcore.train("small", epochs=1).record.save(status="stopped")
    record.report(stage="Saving", history=record.progress()["history"])
    os.utime(record.folder / "progress.json", (time.time() - 5,) * 2)
    with control.claimed(record):
        assert opened("train", run=record.id).get("progress")[0].proto.text == "Starting…"


def test_a_first_result_is_shown_while_training_goes_on():
    ids = gibcore.load("small").node_ids
    gibcore.name_nodes("small", {"node": ids.tolist(), "name": [f"Gene{i}" for i in range(len(ids))]})
    record = gibcore.train("small", epochs=1).record.save(status="stopped")
    with control.claimed(record):
        app = opened("train", run=record.id)
    graph, [shown] = gibcore.load("small"), [table.value for table in app.dataframe]
    assert shown["label"].tolist() == list(graph.label_names) and shown["auc"].mean() > 0.7
    for label, names in enumerate(shown["candidates"]):
        assert not graph.labels[[int(name.removeprefix("Gene")) for name in names.split(", ")], label].any()


def test_a_sweeps_runs_do_not_take_the_place_of_the_users():
    run = gibcore.train("small", epochs=1)
    made = gibcore.train("small", epochs=1, beta=1.0)
    control.rename(made.record, bottleneck._run_name(made.spec))
    assert opened("results").selectbox("run_picker").value == run.id


def test_nothing_is_offered_that_would_be_refused():
    store.register("bare", ODD_GRAPHS["no labels"])
    assert button(opened("train", errors=1, dataset="bare", method="mlgib"), "Train").disabled
    assert button(opened("studies", errors=1, kind="depth", methods="vote"), "Start the study").disabled
    run = gibcore.train(ODD_GRAPHS["five nodes"], "sgib", epochs=1)
    app = opened("embeddings", run=run.id, kind="tsne", clusters="9")
    assert next(box for box in app.number_input if box.label == "Clusters").max == 5
    assert figures(app)[0]["layout"]["xaxis"]["title"]["text"] == "PCA 1"
    assert "No edges.** This run has no edge values" in said(opened("export", run=run.id))


def test_a_group_lists_only_its_enriched_labels():
    run = gibcore.train("small", epochs=1)
    members = (run.coordinates(clusters=4)["cluster"] == 0).to_numpy() & run.graph.labelled
    share = pd.Series(run.graph.labels[members].mean(axis=0), run.graph.label_names)
    listed = opened("embeddings", run=run.id, clusters="4", cluster="0").dataframe[0].value
    assert share.idxmax() in set(listed["label"]) and len(listed) < (share > 0).sum()


def test_an_exported_comparison_names_its_runs_and_metric():
    a, b = (gibcore.train("small", method, name=method) for method in ("vote", "walk"))
    table = compare.named(compare.label_differences(a, b, "ap"), a, b, "ap").set_index("label")
    expected = b.label_scores().set_index("label")["ap"]
    assert table[f"test AP of walk ({records.find('walk').id})"].to_dict() == expected.to_dict()


def test_latex_needs_no_unicode_maths():
    table = pd.DataFrame({"label": ["age ≥ 65", "NF-κB → Ca²⁺ Δλ", "café ★"]})
    assert tables.to_bytes(table, ".tex").decode().splitlines()[4:7] == [
        r"age $\geq$ 65 \\",
        r"NF-$\kappa$B $\rightarrow$ Ca\textsuperscript{2}\textsuperscript{+} $\Delta$$\lambda$ \\",
        r"café (black star) \\",
    ]
