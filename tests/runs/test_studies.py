import numpy as np
import pytest

import gibcore
from gibcore.data import store
from gibcore.errors import GibError
from gibcore.runs import compare, records
from gibcore.runs.execute import train_here
from gibcore.studies import studies, study_tables
from tests.helpers import cli, make_graph, until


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
    assert "| pcg | GCN, published |  | 0.468 |" in study_tables.to_bytes(table, "methods", ".md").decode()


def test_a_misspelt_setting_stops_a_study_before_it_is_stored():
    with pytest.raises(GibError, match="Did you mean 'width'"):
        studies.plan("grid", ["small"], grid={"widht": [1]})
    assert studies.listing() == ([], {})


def test_comparison_warns_when_splits_differ():
    first, same, other = (
        gibcore.train("small", m, seed=s, epochs=1) for m, s in (("vote", 0), ("gcn", 0), ("vote", 1))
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


def test_fixed_settings_are_shown_and_never_ignored():
    assert finished("methods", ["small"], ["gcn,vote"], seeds=1)["setting"].tolist() == ["epochs=2"] * 2
    with pytest.raises(GibError, match="varies added_edges"):
        studies.plan("noise", ["small"], changes={"added_edges": 0.3})


def test_a_study_with_failed_runs_exits_2():
    done = cli("study", "grid", "small", "--seeds", 1, "--grid", "learning_rate=1e30")
    assert done.returncode == 2
    assert "diverged" in done.stderr


def test_numpy_numbers_serve_as_seeds_and_settings():
    run = gibcore.train("small", "vote", seed=np.int64(1), label_rate=np.float32(0.5), name=None)
    study = studies.plan(
        "grid", ["small"], ["vote"], np.int64(2), grid={"label_rate": 0.5, "epochs": np.arange(60, 62)}
    )
    assert [found and found.id for found in study.runs()] == [None, None, gibcore.open_run(run).id, None]
