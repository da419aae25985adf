"""A run over several legs: each ends in a stop, a fault or a kill, and none loses what was kept."""

import itertools
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import gibcore
from gibcore import storage
from gibcore.data import store
from gibcore.errors import GibError
from gibcore.models import pipeline
from gibcore.runs import control, deletion
from gibcore.runs.execute import train_here
from gibcore.runs.store import records
from gibcore.training import devices, loop
from tests.helpers import make_graph


@pytest.fixture(autouse=True)
def small():
    store.register("small", make_graph())


def spec(**changes):
    return control.specify("small", "gcn", changes={"epochs": 8, "patience": 8} | changes)


def leg(run, stop_after=None, act=control.stop):
    """Train until `stop_after` epochs are done; 0 is at once. Returns the record and the epochs trained."""
    seen = set()

    def watch(stage, history):
        seen.add(len(history))
        if len(history) == stop_after:
            act(records.listing()[0][0])

    return train_here(run, watcher=watch), sorted(seen - {0})


def predictions(record):
    return np.array(gibcore.open_run(record.id).array("predictions"))


def test_a_stopped_run_goes_on_where_it_stopped():
    first, _ = leg(spec(), 5)
    second, epochs = leg(first, 0)
    assert (second.status, second.summary["epochs"], epochs) == ("stopped", 6, [6])
    last, epochs = leg(second)
    assert (last.status, epochs, last.checkpoint.exists()) == ("finished", [7, 8], False)
    np.testing.assert_array_equal(predictions(last), predictions(leg(spec())[0]))


def test_an_epoch_of_mini_batches_that_was_cut_short_is_trained_again():
    first, _ = leg(spec(batch_size=16), 0)
    second, epochs = leg(first, 3)
    assert epochs == [1, 2, 3]
    last, _ = leg(leg(second, 0)[0])
    np.testing.assert_array_equal(predictions(last), predictions(leg(spec(batch_size=16))[0]))


@pytest.mark.parametrize("cause", ["damaged checkpoint", "other device"])
def test_a_leg_that_must_start_anew_replaces_the_result_only_with_a_later_one(cause, monkeypatch):
    first, _ = leg(spec(), 5)
    kept = predictions(first)
    if cause == "other device":
        monkeypatch.setattr(devices, "kind", lambda device: "a GPU")
    else:
        first.checkpoint.write_bytes(b"junk")
    second, epochs = leg(first, 0)
    assert (epochs, second.status, second.summary["epochs"]) == ([1], "stopped", 5)
    np.testing.assert_array_equal(predictions(second), kept)
    third, epochs = leg(second, 6)
    assert (epochs, len(gibcore.open_run(third.id).history())) == ([2, 3, 4, 5, 6], 6)


def test_a_failed_resume_leaves_the_result_in_view(monkeypatch):
    first, _ = leg(spec(), 5)
    kept = predictions(first)
    monkeypatch.setattr(loop, "train_epoch", lambda *_: 1 / 0)
    with pytest.raises(GibError, match="ZeroDivisionError"):
        leg(first)
    assert gibcore.list_runs().loc[0, ["status", "epochs"]].tolist() == ["failed", 5]
    np.testing.assert_array_equal(predictions(first), kept)


KILLED = """
import os, sys, pathlib
from gibcore import storage
from gibcore.runs import execute
from gibcore.runs.store import records
def kill(*_, **__): os.kill(os.getpid(), 9)
{}
execute.train_here(records.read(sys.argv[1]))
"""


@pytest.mark.parametrize(
    ("moment", "epochs"),
    [
        ("execute.adopt = kill", 5),
        ("discard = storage.discard; storage.discard = lambda path: kill(discard(path))", 8),
    ],
    ids=["before the new result counts", "between the two results"],
)
def test_a_killed_resume_leaves_one_whole_result(moment, epochs):
    first, _ = leg(spec(), 5)
    done = subprocess.run([sys.executable, "-c", KILLED.format(moment), first.id], check=False)
    assert done.returncode == -signal.SIGKILL
    run = gibcore.open_run(first.id)
    assert (run.record.status, run.summary["epochs"], len(run.history())) == ("interrupted", epochs, epochs)
    assert leg(run.record)[0].status == "finished"
    assert [folder.name for folder in first.folder.glob("*/")] == ["result"]


def test_seconds_are_the_total_over_all_legs(monkeypatch):
    real, times = pipeline.train, itertools.count(1000, 1000)
    monkeypatch.setattr(pipeline, "train", lambda *given: replace(real(*given), seconds=next(times)))
    first, _ = leg(spec(), 5)
    first.checkpoint.unlink()
    discarded, _ = leg(first, 0)
    assert discarded.summary["seconds"] == 1000 + 2000
    discarded.report(stage="Training", history=[], seconds=3500)  # as a leg that was killed leaves it
    assert leg(discarded)[0].summary["seconds"] == 3500 + 3000


def test_a_run_outlives_unwritable_progress_but_not_its_deletion(monkeypatch):
    write = storage.write_json

    def blocked(path, content):
        if path.name == "progress.json":
            raise GibError(f"Cannot write {path}: Access is denied.")
        write(path, content)

    monkeypatch.setattr(storage, "write_json", blocked)
    assert leg(spec())[0].status == "finished"
    with pytest.raises(GibError, match="has been deleted"):
        leg(spec(), 2, lambda record: deletion.delete(record.id))
    assert len(records.listing()[0]) == 1
