import io
import json
import os
import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score

import gibcore
from gibcore import console
from gibcore.data import store
from gibcore.errors import GibError
from gibcore.evaluation.clusters import kmeans
from gibcore.graph.splits import Part
from gibcore.models.registry import settings_for
from gibcore.runs import compare, control, exports, worker
from gibcore.runs.execute import train_here
from gibcore.runs.store import code, records
from gibcore.studies import published, studies, study_tables
from tests.helpers import ROOT, cli, epochs_for, make_graph, until


@pytest.fixture(autouse=True)
def small():
    store.register("small", make_graph())


def finished(kind, *arguments, **options):
    study = studies.plan(kind, *arguments, changes={"epochs": 2}, **options)
    for run in study.to_do():
        train_here(run)
    return study_tables.results(study)


def test_a_study_stops_resumes_and_reuses_finished_runs():
    earlier = gibcore.train("small", "gcn", seed=1, epochs=2)
    study = studies.plan("methods", ["small"], ["mlgib", "gcn"], seeds=2, changes={"epochs": 2})
    studies.start(study)
    studies.stop(study)
    until(lambda: not any(run.status in records.ACTIVE for run in study.runs()))
    assert "stopped" in {run.status for run in study.runs()}

    table = gibcore.study("methods", "small", ["mlgib", "gcn"], seeds=2, epochs=2).set_index("method")
    runs = gibcore.list_runs()
    assert runs["status"].tolist() == ["finished"] * 4
    assert earlier.id in {run.id for run in study.runs()}
    scores = runs.query("method == 'gcn'")["macro_auc"]
    assert table.loc["GCN", ["macro_auc", "macro_auc_sd"]].tolist() == pytest.approx(
        [scores.mean(), scores.std()]
    )


def test_ablations_switch_off_one_part_each():
    study = studies.plan("ablation", ["small"], ["mlgib", "sgib"], seeds=1)
    whole = {trial.spec.method: trial.spec.settings for trial in reversed(study.trials)}
    changes = {t.variant: dict(t.spec.settings.items() - whole[t.spec.method].items()) for t in study.trials}
    assert changes == {
        "MLGIB": {},
        "MLGIB without AIB": {"aib": False},
        "MLGIB without HIB": {"hib": False},
        "SGIB": {},
        "SGIB without bottleneck": {"beta": 0},
        "SGIB without DropEdge": {"drop_edges": 0},
    }


def test_a_grid_is_chosen_on_validation():
    table = finished("grid", ["small"], ["gcn"], seeds=1, grid={"width": [4, 8], "dropout": [0, 0.5]})
    assert len(table) == 4
    assert set(table.loc[table["chosen"], "validation"]) == {table["validation"].max()}
    run = gibcore.open_run(records.listing()[0][0].id)
    assert (
        table["validation"].iloc[-1] == (run.metrics["val"]["macro_auc"] + run.metrics["val"]["macro_ap"]) / 2
    )


def test_noise_and_beta_studies_report_their_second_measure():
    noise = finished("noise", ["small"], ["mlgib"], seeds=1, grid={"added_edges": [0, 1]})
    assert np.isnan(noise["noise_rejection"][0])
    assert noise["noise_rejection"][1] > 0.6
    beta = finished("beta", ["small"], seeds=1, grid={"beta": [0, 1]})
    assert beta["compression"][1] < beta["compression"][0]


def test_published_rows_are_marked(benchmark_folder):
    table = finished("methods", ["pcg"], ["gcn"], seeds=1)
    assert table[["method", "published"]].to_numpy().tolist() == [["GCN", False], ["GCN, published", True]]
    assert (
        "| pcg | GCN, published |  | 0.468 ± 0.005 |"
        in study_tables.to_bytes(table, "methods", ".md").decode()
    )


def test_a_misspelt_setting_stops_a_study_before_it_is_stored():
    with pytest.raises(GibError, match="Did you mean 'width'"):
        studies.plan("grid", ["small"], grid={"widht": [1]})
    assert studies.listing() == ([], {})


def test_comparison_warns_when_splits_differ():
    first, same, other = (
        gibcore.train("small", m, seed=s, **epochs_for(m, 1))
        for m, s in (("vote", 0), ("gcn", 0), ("vote", 1))
    )
    assert compare.mismatch(first, same) is None
    assert "different splits" in compare.mismatch(first, other)
    assert compare.differences({"a": first, "b": other})["Setting"].tolist() == ["seed"]
    difference = compare.label_differences(same, first)["difference"].mean()
    assert difference == pytest.approx(same.metrics["test"]["macro_auc"] - first.metrics["test"]["macro_auc"])


def test_deleting_a_study_spares_the_runs_of_another(monkeypatch):
    monkeypatch.setattr("gibcore.runs.queue.wake", lambda: None)
    ablation, methods = (
        studies.plan(kind, ["small"], ["mlgib"], seeds=1) for kind in ("ablation", "methods")
    )
    studies.start(ablation)
    studies.delete(ablation)
    assert [run.status for run in ablation.runs()] == ["queued", "stopped", "stopped"]
    assert [study.id for study in studies.listing()[0]] == [methods.id]


def test_stopping_a_study_spares_the_runs_that_another_waits_for(monkeypatch):
    monkeypatch.setattr("gibcore.runs.queue.wake", lambda: None)
    ablation, methods = (
        studies.start(studies.plan(kind, ["small"], ["mlgib"], seeds=1)) for kind in ("ablation", "methods")
    )
    studies.stop(ablation)
    assert [run.status for run in ablation.runs()] == ["queued", "stopped", "stopped"]
    assert studies.stoppable(ablation) == []
    studies.stop(methods)
    assert [run.status for run in methods.runs()] == ["stopped"]


def test_fixed_settings_are_shown_for_the_methods_that_use_them():
    assert finished("methods", ["small"], ["gcn,vote"], seeds=1)["setting"].tolist() == ["epochs=2", ""]
    with pytest.raises(GibError, match="varies added_edges"):
        studies.plan("noise", ["small"], changes={"added_edges": 0.3})


def test_a_study_with_failed_runs_exits_2():
    done = cli("study", "grid", "small", "--seeds", 1, "--grid", "learning_rate=1e30")
    assert done.returncode == 2
    assert "diverged" in done.stderr


def test_numpy_numbers_serve_as_seeds_and_settings():
    run = gibcore.train("small", "propagation", seed=np.int64(1), label_rate=np.float32(0.5), name=None)
    study = studies.plan(
        "grid", ["small"], ["propagation"], np.int64(2), grid={"label_rate": 0.5, "hops": np.arange(20, 22)}
    )
    assert [found and found.id for found in study.runs()] == [None, None, gibcore.open_run(run).id, None]


def test_cluster_scores_over_test_nodes_and_over_all_have_their_own_names(capsys):
    store.register("classes", graph := make_graph(classes=True))
    table = finished("methods", ["classes"], ["sgib"], seeds=1)
    run = gibcore.open_run(records.listing()[0][0].id)
    classes, found = graph.labels.argmax(axis=1), kmeans(run.array("embeddings"), graph.num_labels)
    scored = run.array("split") == Part.TEST, graph.labelled
    both = [normalized_mutual_info_score(classes[rows], found[rows]) for rows in scored]
    assert abs(both[0] - both[1]) > 0.005

    titles = ["NMI (test)", "NMI (all labelled)"]
    exported = pd.read_csv(io.BytesIO(exports.to_bytes(run, "metrics", ".csv")), index_col="metric")
    for shown in (
        table.loc[0, ["nmi", "nmi_all"]],
        study_tables.formatted(table, "methods").loc[0, titles].astype(float),
        gibcore.list_runs().loc[0, ["nmi", "nmi_all"]],
        compare.scores({"a": run}).loc[0, titles],
        exported.loc["nmi", ["test", "all"]],
    ):
        assert shown.tolist() == pytest.approx(both, abs=6e-4)
    console.metrics(run.metrics)
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert lines[0][-3:] == ["Test", "All", "labelled"]
    assert next(line[-2:] for line in lines if line[0] == "NMI") == [f"{value:.4f}" for value in both]
    assert {"nmi", "nmi_all"} & set(published.rows()) == {"nmi_all"}


def test_settings_compare_by_value():
    spec = control.specify("small", "sgib")
    whole, real, other = (replace(spec, settings={"smoothing": value}).key for value in (20, 20.0, 20.5))
    assert whole == real != other
    from_a_form = control.submit(control.specify("small", "sgib", changes=spec.settings), wake=False)
    assert studies.plan("methods", ["small"], ["sgib"], seeds=1).runs() == [from_a_form]


@pytest.fixture
def other_code(tmp_path, monkeypatch):
    """A copy of the package stands for the installed one. Returns the function that edits a file of it."""
    package = shutil.copytree(ROOT / "gibcore", tmp_path / "copy" / "gibcore")
    monkeypatch.setattr(code, "PACKAGE", package)

    def change(file):
        with (package / file).open("a") as source:
            source.write("\nCHANGED = True\n")

    return change


def test_a_run_is_reused_only_under_the_code_that_trained_it(other_code):
    run = gibcore.train("small", "vote")

    def reused():
        return studies.plan("methods", ["small"], ["vote"], seeds=1).runs() == [run.record]

    other_code("ui/common/charts.py")
    other_code("evaluation/glossary.py")
    assert reused()
    digests = {code.digest()}
    for folder in ("graph", "ops", "features", "models", "training", "evaluation"):
        other_code(f"{folder}/__init__.py")
        digests.add(code.digest())
    assert (len(digests), reused()) == (7, False)


def test_a_run_bears_the_code_that_really_trained_it(other_code, tmp_path):
    loaded = code.digest()
    other_code("ops/__init__.py")
    assert gibcore.train("small", "vote").spec.code == loaded  # this process has not seen the change
    env = os.environ | {"PYTHONPATH": str(tmp_path / "copy")}
    answer = json.loads(cli("train", "small", "--method", "vote", "--json", env=env, cwd=tmp_path).stdout)
    assert records.read(answer["run"]).spec.code == code.digest() != loaded


def test_a_study_of_other_code_goes_on_as_the_same_plan_with_todays_presets(other_code, home):
    options = {"seeds": 2, "grid": {"learning_rate": [0.1, 0.01]}, "name": "mine"}
    old = studies.plan("ablation", ["small"], ["sgib", "sgib:paper"], **options)
    path = home / "studies" / f"{old.id}.json"
    content = json.loads(path.read_text())
    for trial in content["trials"]:
        trial["spec"]["settings"] |= {"width": 3, "gone": 1}
        trial["point"]["gone"] = 1
    path.write_text(json.dumps(content))
    other_code("ops/__init__.py")
    store.register("small", make_graph(seed=9))

    new = studies.continued(studies.find(old.id))
    assert new.trials == [replace(t, spec=replace(t.spec, code=code.digest())) for t in old.trials]
    assert new.trials[0].spec.settings["width"] == settings_for("sgib").width
    assert (new.name, json.loads(path.read_text())) == ("mine (again)", content)


def test_a_study_whose_code_changes_under_it_says_so(other_code, monkeypatch):
    def upgrade_and_work():
        other_code("ops/__init__.py")
        monkeypatch.setattr("gibcore.runs.execute.LOADED_CODE", code.digest())
        worker.work()

    monkeypatch.setattr("gibcore.runs.queue.wake", upgrade_and_work)
    with pytest.raises(GibError, match="code changed while study"):
        gibcore.study("methods", "small", "vote", seeds=1)
    assert [run.status for run in studies.continued(studies.listing()[0][0]).runs()] == ["finished"]


def test_a_grid_that_is_too_large_is_refused_before_it_is_built():
    grid = dict.fromkeys(["epochs", "patience", "width", "layers", "batch_size", "fanout"], range(2, 12))
    tracemalloc.start()
    try:
        with pytest.raises(GibError, match="make 1,000,000"):
            studies.plan("grid", ["small"], ["gcn"], seeds=1, grid=grid)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()
