"""A workspace as release 0.1.0 wrote it, from generated graphs. Never regenerate it."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import gibcore
from gibcore.models.registry import settings_for
from gibcore.runs import control, exports, queue, worker
from gibcore.runs.execute import train_here
from gibcore.runs.store import records
from gibcore.studies import studies, study_tables
from tests.runs.test_faults import contents


@pytest.fixture(autouse=True)
def stored(home):
    shutil.unpack_archive(Path(__file__).with_name("workspace-v1.zip"), home)


def test_datasets_runs_and_studies_are_all_there():
    assert gibcore.load("sparse").counts() == {
        "nodes": 40,
        "edges": 118,
        "labels": 3,
        "labelled": 35,
        "features": 120,
    }
    assert gibcore.load("dense").node_ids[:3].tolist() == ["<img src=x>", "**a**", "=1+1"]
    found, unreadable = records.listing()
    assert unreadable == {}
    assert {record.name: record.status for record in found} == {
        "mlgib": "finished",
        "sgib": "finished",
        "vote": "finished",
        "cut short": "interrupted",
    }
    assert study_tables.results(studies.find("votes"))["runs"].tolist() == [1]


@pytest.mark.parametrize(
    ("name", "what"),
    [("mlgib", "embeddings"), ("mlgib", "predictions"), ("mlgib", "edges"), ("sgib", "embeddings")],
)
def test_results_are_as_that_release_exported_them(home, name, what):
    expected = pd.read_parquet(home / "expected" / f"{name}-{what}.parquet")
    pd.testing.assert_frame_equal(getattr(gibcore.open_run(name), what)(), expected)


def test_every_export_works_or_says_to_train_again():
    run = gibcore.open_run("mlgib")
    for what in exports.FORMATS.keys() - {"explanations", "networks", "changes"}:
        assert exports.to_bytes(run, what, exports.FORMATS[what][0])
    for lacking in (
        lambda: run.explanations("=1+1"),
        lambda: run.predictions("all"),
        lambda: run.predict("dense"),
    ):
        with pytest.raises(gibcore.GibError, match="Train it again"):
            lacking()


def test_candidates_come_from_the_stored_predictions(home):
    stored = pd.read_parquet(home / "expected" / "mlgib-predictions.parquet").set_index("node")["=1+1"]
    found = gibcore.open_run("mlgib").candidates("=1+1")
    assert found["probability"].tolist() == stored[found["node"]].sort_values(ascending=False).tolist()


def test_resuming_its_run_trains_a_new_one_and_leaves_the_old_one_whole():
    old, seen = records.find("cut short"), []
    before = contents(old.folder)
    new = train_here(old, watcher=lambda _, history: seen.append(len(history)))
    assert (new.status, new.name, set(seen)) == ("finished", "cut short (again)", {0, 1, 2, 3, 4})
    assert contents(old.folder) == before


def test_a_run_is_trained_again_with_todays_preset_and_its_own_changes():
    old = records.find("cut short")
    settings = old.spec.settings | {"epochs": 7, "learning_rate": 0.123, "gone": 1}
    spec = control.again(replace(old, spec=replace(old.spec, settings=settings, changes="epochs=7, gone=1")))
    assert spec.settings == settings_for(old.spec.method, old.spec.preset, {"epochs": 7}).model_dump()
    assert (spec.fingerprint, spec.seed, spec.outdated) == (old.spec.fingerprint, old.spec.seed, False)


@pytest.mark.parametrize("begun", [True, False])
def test_a_run_queued_before_the_upgrade_is_trained_from_the_start(begun):
    old = records.find("cut short").save(status="queued")
    if not begun:
        old.checkpoint.unlink()
    worker.work()
    found = {record.name: record for record in records.listing()[0]}
    trained = found["cut short (again)" if begun else "cut short"]
    assert (trained.status, trained.spec.outdated) == ("finished", False)
    assert (found["cut short"].spec.outdated, old.checkpoint.exists()) == (begun, begun)


def test_its_runs_stand_in_for_no_new_ones_and_its_unfinished_study_goes_on_as_a_new_one(monkeypatch):
    monkeypatch.setattr(queue, "wake", lambda: None)
    old = studies.find("votes")
    assert studies.start(old) == old  # nothing is left to do
    (run,) = old.runs()
    assert studies.plan("methods", [run.spec.dataset], ["vote"], seeds=1).runs() == [None]

    run.save(status="stopped")
    new = studies.start(old)
    assert (new.name, new.outdated) == ("votes (again)", False)
    assert [(t.variant, t.point) for t in new.trials] == [(t.variant, t.point) for t in old.trials]
    assert [(r.id == run.id, r.status) for r in old.runs() + new.runs()] == [
        (True, "stopped"),
        (False, "queued"),
    ]
    assert studies.start(old) == new
