"""Stopping what does not want to stop, and resuming what has not stopped yet."""

import os
import subprocess
import threading
import time
from types import SimpleNamespace

import psutil
import pytest

from gibcore.data import store
from gibcore.models.extensions import outside
from gibcore.runs import control, deletion, processes, queue, worker
from gibcore.runs.queue import standby, stopping
from gibcore.runs.store import records
from gibcore.studies import studies
from tests.helpers import make_graph, until

HUNG = """
import ctypes, os, pathlib
from gibcore import Task, register

class Hung(Task):
    def finish(self):
        pathlib.Path(__file__).with_suffix(".pid").write_text(str(os.getpid()))
        while True:
            ctypes.PyDLL(None).sleep(1000)  # keeps the interpreter's lock, as compiled code may

register("hung", Hung, like="vote")
"""


@pytest.fixture(autouse=True)
def small(monkeypatch):
    store.register("small", make_graph())
    monkeypatch.setattr(outside, "_entries", {})
    monkeypatch.setattr(outside, "_attempts", {})


def status(record):
    return records.read(record.id).status


def let_an_hour_pass(record):
    for path in record.folder.iterdir():
        os.utime(path, (path.stat().st_mtime - 3600,) * 2)


def hang(folder):
    """A run that hangs, its process, and a run that waits behind it."""
    (folder / "hung.py").write_text(HUNG)
    outside.add(folder / "hung.py")
    hung = control.submit(control.specify("small", "hung"))
    pid = until(lambda: "".join(path.read_text() for path in folder.glob("hung.pid")))
    return hung, psutil.Process(int(pid)), control.submit(control.specify("small", "vote"))


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("warm", [False, True], ids=["a new worker", "the app's warm worker"])
def test_a_hung_outside_method_is_stopped_and_the_queue_moves_on(tmp_path, monkeypatch, warm):
    if warm:
        ready = processes.launch("gibcore.runs.warm_worker", standby._NAME, stdin=subprocess.PIPE)
        monkeypatch.setattr(standby, "_worker", ready)
        standby.send_to_queue()
        until(lambda: not standby.mark(standby._NAME).exists())
    hung, process, behind = hang(tmp_path)
    assert not warm or process.pid == ready.pid
    control.stop(records.read(hung.id))
    stopping.enforce(records.read(hung.id))
    assert (status(hung), status(behind)) == ("running", "queued")  # it still has time to end by itself
    let_an_hour_pass(hung)
    until(lambda: (status(hung), status(behind)) == ("stopped", "finished"))
    assert has_ended(process)
    assert "did not stop" in records.read(hung.id).error


def test_deleting_a_hung_run_ends_its_process(tmp_path):
    hung, process, behind = hang(tmp_path)
    deletion.delete(hung.id)
    until(lambda: status(behind) == "finished")
    assert has_ended(process)


def test_a_built_in_method_gets_all_the_time_that_it_needs(monkeypatch):
    monkeypatch.setattr(stopping, "_processes_of", lambda _: pytest.fail("its worker was looked for"))
    with control.claimed(control.specify("small")) as record:
        control.stop(record)
        let_an_hour_pass(record)
        stopping.enforce(record)
        assert status(record) == "running"


@pytest.mark.parametrize("what", ["study", "run"])
def test_a_resume_straight_after_a_stop_finishes_every_run(monkeypatch, what):
    study = studies.begin(studies.plan("methods", ["small"], ["vote"], seeds=2 if what == "study" else 1))
    waits = threading.Event()
    monkeypatch.setattr(queue, "wake", lambda: None)
    monkeypatch.setattr(control, "time", SimpleNamespace(time=time.time, sleep=lambda _: waits.set()))

    def resume():
        studies.start(study) if what == "study" else control.submit(records.read(slow.id))

    with control.claimed(study.to_do()[0]) as slow:
        studies.stop(study)
        (resuming := threading.Thread(target=resume)).start()
        until(lambda: waits.is_set() or not resuming.is_alive())
        slow.save(status="stopped")
    resuming.join()
    worker.work()
    assert [run.status for run in study.runs()] == ["finished"] * len(study.trials)


@pytest.mark.parametrize("may_leave_job", [True, False])
def test_on_windows_a_worker_leaves_the_terminal(monkeypatch, may_leave_job):
    flags = {"CREATE_NO_WINDOW": 1, "CREATE_NEW_PROCESS_GROUP": 2, "CREATE_BREAKAWAY_FROM_JOB": 4}

    class Popen(subprocess.Popen):
        def __init__(self, *_, creationflags=0, **__):
            if creationflags & 4 and not may_leave_job:
                raise PermissionError
            self.flags = creationflags

    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="win32", executable="python"))
    monkeypatch.setattr(processes, "subprocess", SimpleNamespace(Popen=Popen, **flags))
    assert processes.launch("gibcore.runs.queue").flags == (7 if may_leave_job else 3)
