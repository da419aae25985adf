"""A workspace as release 0.1.0 wrote it, from generated graphs. Never regenerate it."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gibcore
from gibcore.exports import exports
from gibcore.runs import records, what_if
from gibcore.runs.execute import train_here
from gibcore.studies import studies, study_tables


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


def test_every_export_works():
    run = gibcore.open_run("mlgib")
    for what, (ending, *_) in exports.FORMATS.items():
        assert exports.to_bytes(run, what, ending, **({"label": "=1+1"} if what == "candidates" else {}))


def test_stored_weights_still_give_the_stored_predictions():
    run = gibcore.open_run("mlgib")
    np.testing.assert_allclose(
        what_if.predictor(run).everything()["predictions"], run.array("predictions"), atol=1e-5
    )


def test_an_interrupted_run_goes_on_from_its_checkpoint():
    seen = []
    record = train_here(records.find("cut short"), watcher=lambda _, history: seen.append(len(history)))
    assert (record.status, set(seen)) == ("finished", {0, 3, 4})
