"""Real processes, really killed."""

import json
import resource
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

import gibcore
from gibcore.data import store
from gibcore.errors import GibError
from gibcore.runs import control, deletion
from gibcore.runs.store import records
from tests.helpers import background, cli, command, make_graph, until

ENDLESS = {"epochs": 100_000, "patience": 100_000}
ENDLESS_OPTIONS = ["--set", "epochs=100000", "--set", "patience=100000"]


@pytest.fixture(autouse=True)
def small():
    store.register("small", make_graph())


def submit(method="mlgib", **changes):
    return control.submit(control.specify("small", method, changes={"epochs": 2} | changes))


def reaches(record, status):
    return until(lambda: records.read(record.id).status == status)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.mark.parametrize("moment", ["claimed", "training"])
def test_a_killed_worker_leaves_an_interrupted_run_and_the_queue_moves_on(home, moment):
    finished = gibcore.train("small", epochs=1).record
    before = contents(finished.folder)
    victim, next_up = submit(**ENDLESS), submit("vote")
    reaches(victim, "running")
    until(lambda: moment == "claimed" or victim.progress()["history"])
    kill(background(home, "gibcore.runs.worker"))
    reaches(victim, "interrupted")
    reaches(next_up, "finished")
    assert contents(finished.folder) == before

    (victim.folder / "progress.json").unlink(missing_ok=True)
    control.submit(records.read(victim.id))
    until(lambda: len(victim.progress()["history"]) > 2)
    control.stop(records.read(victim.id))
    reaches(victim, "stopped")
    run = gibcore.open_run(victim.id)
    assert run.summary["best_epoch"] == run.history()["score"].argmax() + 1
    assert len(run.embeddings()) == 150


def test_runs_started_at_once_all_finish():
    options = ["--set", "epochs=2", "--json"]
    ways = (["--queue"], ["--queue"], [])
    processes = [
        subprocess.Popen(command("train", "small", *options, *way), stdout=subprocess.PIPE) for way in ways
    ]
    ids = {submit().id, *(json.loads(process.communicate()[0])["run"] for process in processes)}
    assert len(ids) == 4
    until(lambda: {record.status for record in records.listing()[0]} == {"finished"})
    assert len({json.dumps(gibcore.open_run(run).metrics) for run in ids}) == 1


def test_ctrl_c_keeps_the_best_epoch():
    process = subprocess.Popen(
        command("train", "small", *ENDLESS_OPTIONS, "--json"),
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    until(lambda: any(len(record.progress()["history"]) > 2 for record in records.listing()[0]))
    process.send_signal(signal.SIGINT)
    answer = json.loads(process.communicate(timeout=300)[0])
    assert (process.returncode, answer["status"]) == (0, "stopped")
    assert answer["best_epoch"] == gibcore.open_run(answer["run"]).history()["score"].argmax() + 1


def test_deleting_a_running_run_frees_the_worker_and_a_queued_run_can_be_stopped():
    victim, stopped, last = submit(**ENDLESS), submit(), submit()
    control.stop(stopped)
    until(lambda: victim.progress()["history"])
    deletion.delete(victim.id)
    reaches(last, "finished")
    assert {r.id: r.status for r in records.listing()[0]} == {stopped.id: "stopped", last.id: "finished"}
    assert not victim.folder.exists()


def test_a_disk_that_takes_no_more_gives_one_message():
    finished = gibcore.train("small", epochs=1)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    done = cli("train", "small", "--set", "epochs=1", preexec_fn=limit)
    assert done.returncode == 2
    assert "Cannot write" in done.stderr
    assert "Traceback" not in done.stderr
    failed = records.listing()[0][0]
    assert (failed.status, list(failed.folder.rglob("*.npy"))) == ("failed", [])
    assert len(gibcore.open_run(finished.id).embeddings()) == 150


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("run.json", lambda content: content[:50], "damaged"),
        ("run.json", lambda content: content.replace(b'"format": ', b'"format": 9'), "Upgrade GIB Studio"),
        ("result/embeddings.npy", lambda content: content[:500], "damaged"),
        ("result/embeddings.npy", lambda content: b"", "damaged"),
    ],
)
def test_a_damaged_or_newer_run_gives_one_message_and_the_others_open(file, damage, message, tmp_path):
    broken, sound = (gibcore.train("small", "vote", seed=seed).record for seed in range(2))
    (broken.folder / file).write_bytes(damage((broken.folder / file).read_bytes()))
    done = cli("export", broken.id, "embeddings", "--out", tmp_path / "z.csv")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert message in done.stderr
    assert sound.id in gibcore.list_runs()["run"].tolist()
    assert len(gibcore.open_run(sound.id).embeddings()) == 150


def test_replacing_or_deleting_a_dataset_leaves_its_runs_whole(home):
    run = gibcore.train("small", "vote")
    before = run.predictions()
    store.register("small", make_graph(seed=5))
    deletion.delete_dataset("small")
    store._load.cache_clear()
    assert type(run)(run.record).predictions().equals(before)
    deletion.delete(run.id)
    assert list((home / "datasets").glob("*/")) == []
    with pytest.raises(GibError, match="no run"):
        gibcore.open_run(run.id)
