"""Several workers on one machine, and the app's warm one."""

import os
import subprocess
import sys

import numpy as np
import psutil
import pytest
import torch

import gibcore
from gibcore.data import store
from gibcore.runs import control, execute, queue, worker
from gibcore.runs.queue import dispatcher, sharing
from gibcore.runs.queue.sharing import Machine, Share
from gibcore.runs.store import records
from gibcore.training import threads
from tests.helpers import background, make_graph, until

ENDLESS = {"epochs": 100_000, "patience": 100_000}


@pytest.fixture(autouse=True)
def small():
    store.register("small", make_graph())


def queued(method="vote", device="auto", share=None, **changes):
    record = control.submit(control.specify("small", method, changes=changes, device=device), wake=False)
    if share:
        sharing.write(record, share)
    return record


def dealt(machine, runs, taken=()):
    """For each run, given as its memory or its share and device: its threads and GPU, or None."""
    runs = [run if isinstance(run, tuple) else (Share(run), "auto") for run in runs]
    waiting = [queued(device=device, share=share) for share, device in runs]
    found = {turn.record.id: turn.share for turn in sharing.turns(waiting, taken, machine)}
    return [(s.threads, s.gpu if machine.gpus else None) if (s := found.get(r.id)) else None for r in waiting]


@pytest.mark.parametrize(
    ("runs", "taken", "expected"),
    [
        ([0.01], [], [8]),
        ([0.01] * 3, [], [3, 3, 2]),
        ([0.01] * 9, [], [1] * 8 + [0]),
        ([0.01] * 2, [Share(0.01, 7)], [1, 0]),
        ([0.01], [Share(0.01, 8, 0)], [0]),
        ([0.4] * 3, [], [4, 4, 0]),
        ([5.0, 0.01], [], [8, 0]),
        ([0.6, 0.01], [Share(0.01, 1)], [0, 0]),
        ([0.2], [Share(0.9, 1)], [0]),
        ([(Share(0.01, 2), "auto"), 0.01], [], [2, 6]),
    ],
    ids=[
        *("alone", "three", "more than cores", "one core left", "none left", "two fit in memory"),
        *("too large to share", "a large one is not overtaken", "beside a large one", "resumed"),
    ],
)
def test_cores_are_shared_within_the_memory(runs, taken, expected):
    assert [turn[0] if turn else 0 for turn in dealt(Machine(8), runs, taken)] == expected


def test_each_gpu_takes_one_run_and_the_cpu_takes_its_own():
    machine, on = Machine(8, (0, 2)), lambda device: (Share(0.01), device)
    assert dealt(machine, [0.01] * 3 + [on("cpu")]) == [(4, 0), (4, 2), None, (8, None)]
    assert dealt(machine, [on("cuda:0"), on("cuda")], [Share(0.01, 8, 0)]) == [None, (4, 2)]
    assert dealt(machine, [0.6, 0.6]) == [(4, 0), None]


def test_a_larger_run_claims_more_memory():
    narrow, wide = (sharing.read(queued("gat", width=width, layers=30)).memory for width in (8, 4096))
    assert 0 < narrow < wide / 2


def test_a_worker_keeps_to_the_gpu_that_it_has_opened(monkeypatch):
    used, real = [], execute.execute
    monkeypatch.setattr(execute, "execute", lambda record, gpu, **_: used.append(gpu) or real(record))
    monkeypatch.setattr(worker, "has_opened_gpu", lambda: True)
    runs = [queued(device=device) for device in ("cuda:1", "cuda:0", "auto")]
    monkeypatch.setattr(sharing, "gpus", lambda: (0, 1))
    worker.work()
    assert (used, records.read(runs[1].id).status) == ([1, 1], "queued")


def test_consecutive_runs_get_the_same_graph_object(monkeypatch):
    graphs, real = [], execute.produce
    monkeypatch.setattr(execute, "produce", lambda spec, g, *rest: graphs.append(g) or real(spec, g, *rest))
    queued(), queued("walk")
    worker.work()
    assert graphs[0] is graphs[1]


def test_two_workers_train_at_once_and_one_outlives_the_other(home, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    first, second, last = queued("gcn", **ENDLESS), queued("gcn", **ENDLESS), queued()
    queue.wake()
    until(lambda: first.progress()["history"] and second.progress()["history"])
    assert [sharing.read(run).threads for run in (first, second)] == [1, 1]
    assert records.read(last.id).status == "queued"
    name = sharing.read(first).worker
    next(p for p in background(home, "gibcore.runs.worker") if name in p.cmdline()).kill()
    until(lambda: records.read(last.id).status == "finished")
    assert [records.read(run.id).status for run in (first, second)] == ["interrupted", "running"]
    control.stop(records.read(second.id))
    until(lambda: not background(home))
    assert gibcore.open_run(second.id).record.status == "stopped"


def test_a_worker_that_cannot_start_fails_the_run(monkeypatch):
    monkeypatch.setattr("gibcore.runs.processes.launch", lambda *_: subprocess.Popen(["false"]))
    record = queued()
    dispatcher.dispatch()
    assert "could not start" in records.read(record.id).error


@pytest.mark.skipif(threads.usable() < 2, reason="needs two cores")
def test_a_resumed_run_goes_on_with_the_threads_that_it_began_with():
    spec, seen = control.specify("small", "gcn", changes={"epochs": 2}), set()
    with threads.limited(2):
        cut = execute.train_here(spec, watcher=lambda *_: control.stop(records.listing()[0][0]))
        unbroken = execute.train_here(spec)
    with threads.limited(1):
        execute.train_here(cut, watcher=lambda stage, rows: rows and seen.add(torch.get_num_threads()))
        assert (torch.get_num_threads(), os.environ["OMP_NUM_THREADS"]) == (1, "1")
    assert 2 in seen
    np.testing.assert_array_equal(*(gibcore.open_run(run.id).array("final") for run in (cut, unbroken)))


APP = """
import sys
from gibcore.runs import queue
from gibcore.runs.queue import standby
standby.allow(); standby.keep(); standby.keep()
for line in sys.stdin:
    queue.wake()
"""


def test_the_warm_worker_takes_the_apps_runs_and_leaves_with_it(home):
    with subprocess.Popen([sys.executable, "-c", APP], stdin=subprocess.PIPE, bufsize=0) as app:
        (warm,) = until(lambda: background(home, "gibcore.runs.warm_worker"))
        until(lambda: any("libtorch" in part.path for part in warm.memory_maps()))
        for _ in range(2):
            record = queued("gcn", **ENDLESS)
            app.stdin.write(b"\n")
            until(lambda record=record: record.progress()["history"])
            assert background(home, "gibcore.runs.worker") == []
            control.stop(record)
            until(lambda: background(home) == [warm])
        app.kill()
    until(lambda: not warm.is_running() or warm.status() == psutil.STATUS_ZOMBIE)
