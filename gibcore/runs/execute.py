"""Training one run and writing its result."""

import logging
import platform
import shutil
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from gibcore import __version__, storage
from gibcore.data import naming, store
from gibcore.errors import GibError
from gibcore.estimators.base import Estimator, out_of_memory
from gibcore.graph.graph import Graph
from gibcore.models.extensions import outside
from gibcore.models.registry import METHODS, not_installed, stored_preset, stored_settings, task_class
from gibcore.results.in_memory import InMemory
from gibcore.runs import control, processes
from gibcore.runs.queue import stopping
from gibcore.runs.store import code, records, stored
from gibcore.runs.store.records import Record, Spec
from gibcore.runs.store.stored import StoredRun
from gibcore.training.hooks import Hooks, Row

Watcher = Callable[[str, list[Row]], None]  # the stage, and the history so far
LIBRARIES = ("torch", "torch-geometric", "numpy", "scipy", "scikit-learn")
QUICK_TO_SHOW = 150_000  # nodes, labels' cells and edges whose tables a page can make unnoticed
LOADED_CODE = code.digest()  # the files may change while this process lives


def produce(spec: Spec, graph: Graph, folder: Path, hooks: Hooks, gpu: int = 0) -> dict[str, Any]:
    """Train, write the result into the new `folder`, and return its summary. Clusters run this too."""
    if spec.method not in METHODS:
        raise GibError(f"The machine {platform.node()} cannot train this run. {not_installed(spec.method)}")
    with outside.pinned():
        if spec.code != code.of(spec.method, LOADED_CODE):
            raise GibError(
                "This run belongs to other code than the process that was to train it has loaded. Install "
                "the same GIB Studio and methods on every machine, and restart what has been running since."
            )
        results = _fit(spec, graph, hooks, gpu)
    hooks.on_stage("Saving")
    stored.write(results, results.epoch_rows, spec, folder)
    return {
        "format": storage.FORMAT_VERSION,
        **results.summary,
        "versions": versions(),
        "ended_at": time.time(),
    }


@cache
def versions() -> dict[str, str]:
    return {"gibcore": __version__, **{name: version(name) for name in LIBRARIES}}


def execute(
    record: Record, watcher: Watcher | None = None, gpu: int = 0, others_wait: bool = False
) -> Record:
    """Train a run whose lock the caller holds. A fault is recorded, and raised as a `GibError`."""
    try:
        loaded = code.of(record.spec.method, LOADED_CODE)
        if record.spec.code != loaded and not record.has_work:  # queued before an upgrade or an edit
            record = record.save(spec=replace(control.again(record), code=loaded))
        tidy(record)
        fresh, earlier = record.folder / "incoming", record.seconds_spent()
        hooks = _hooks(record, earlier, watcher)
        spec = record.spec
        graph = naming.named(store.load(spec.fingerprint), spec.dataset, spec.fingerprint)
        summary = produce(spec, graph, fresh, hooks, gpu)
        small = graph.num_nodes + graph.labels.size + len(graph.edges) < QUICK_TO_SHOW
        return adopt(record, fresh, summary, earlier, prepare=not (others_wait and small))
    except (Exception, SystemExit) as error:
        message = explain(error)
        with suppress(GibError):  # on a full disk it will show as interrupted
            records.read_stored(record.id).save(status="failed", error=message)
        raise GibError(message) from error


def tidy(record: Record) -> None:
    """Finish or remove what a killed attempt left."""
    record.settle()
    for leftover in [*record.folder.glob("incoming*/"), *record.folder.glob(".*/")]:
        shutil.rmtree(leftover, ignore_errors=True)


def adopt(
    record: Record, result: Path, summary: dict[str, Any], earlier_seconds: float, prepare: bool = True
) -> Record:
    """Make a complete result folder the run's own, unless the one that it has is from as late an epoch."""
    total = {"seconds": earlier_seconds + summary["seconds"]}
    if summary["stopped"] and summary["epochs"] <= record.summary.get("epochs", 0):
        shutil.rmtree(result, ignore_errors=True)
        return record.save(status="stopped", summary=record.summary | total)
    record = replace(record, summary=summary | total)
    result.rename(record.arriving)
    record.save().settle()
    if prepare:
        StoredRun(record).prepare()
    record = record.save(status="stopped" if summary["stopped"] else "finished")
    if not summary["stopped"]:
        record.checkpoint.unlink(missing_ok=True)
    return record


def explain(error: BaseException) -> str:
    if isinstance(error, GibError):
        return str(error)
    if out_of_memory(error):
        return "The run ran out of memory while its graph or result was read or saved. Free some memory."
    traceback.print_exception(error)
    return f"Training failed with {type(error).__name__}: {error}"


def train_here(run: Spec | Record, name: str = "", watcher: Watcher | None = None) -> Record:
    """Train in this process. The first Ctrl-C stops and keeps the best epoch; a second interrupts."""
    if (device := (run if isinstance(run, Spec) else run.spec).device) not in ("auto", "cpu"):
        from gibcore.training import devices

        devices.resolve(device)  # so that a missing GPU leaves no failed run
    with (
        control.claimed(run, name=name) as record,
        _on_first_interrupt((record.folder / stopping.FILE).touch),
    ):
        return execute(record, watcher)


def _fit(spec: Spec, graph: Graph, hooks: Hooks, gpu: int) -> InMemory:
    settings, source = stored_settings(spec.method, spec.preset, spec.settings), None
    with processes.importing():
        task_class(spec.method, settings)  # this is where PyTorch is loaded
    if spec.source:
        from gibcore.runs import applying  # late, since it loads the importer

        source = applying.as_source(StoredRun(stored.with_result(spec.source)))
    preset = stored_preset(spec.method, spec.preset, spec.settings)
    estimator = Estimator(
        spec.method, preset=preset, seed=spec.seed, device=spec.device, **settings.model_dump()
    )
    return estimator.fit_graph(graph, hooks, source, gpu)


def _hooks(record: Record, earlier_seconds: float, watcher: Watcher | None) -> Hooks:
    state: dict[str, Any] = {"stage": "Starting", "history": []}
    started, written = time.monotonic() - earlier_seconds, 0.0

    def update(**changes: Any) -> None:
        nonlocal written
        if not record.folder.exists():
            raise GibError(f"Run {record.id} has been deleted.")
        state.update(changes)
        if watcher:
            watcher(state["stage"], state["history"])
        if "history" not in changes or len(state["history"]) == 1 or time.monotonic() - written > 0.3:
            record.report(**state, seconds=time.monotonic() - started)
            written = time.monotonic()

    def on_note(note: str) -> None:
        logging.getLogger("gibcore").warning(note)
        update(note=note)

    return Hooks(
        on_stage=lambda stage: update(stage=stage),
        on_epoch=lambda history: update(history=history),
        should_stop=(record.folder / stopping.FILE).exists,
        checkpoint=record.checkpoint,
        on_note=on_note,
        on_first_result=lambda found: update(first_result=found),
    )


@contextmanager
def _on_first_interrupt(action: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, before)
        action()

    before = signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
