"""Training one run and writing its result."""

import json
import logging
import platform
import shutil
import signal
import sys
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

import numpy as np
from safetensors import SafetensorError

from gibcore import __version__, storage
from gibcore.data import store
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.models import pipeline
from gibcore.models.extensions import outside
from gibcore.models.registry import METHODS, not_installed, stored_settings
from gibcore.runs import abilities, code, control, processes, records
from gibcore.runs.records import Record, Spec
from gibcore.runs.results import Run, open_run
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
        device, note = _device_for(spec, graph, gpu)
        if note:
            hooks.on_note(note)
        method, trained = METHODS[spec.method], _train(spec, graph, device, hooks)
    hooks.on_stage("Saving")
    history, best = trained.progress.history, trained.progress.best_epoch
    with storage.staged(folder) as scratch:
        scratch.mkdir()
        for name, array in trained.outcome.arrays.items():
            np.save(scratch / f"{name}.npy", array, allow_pickle=False)
        for name, tensors in (("weights", trained.weights), ("inputs", trained.outcome.inputs)):
            if tensors:
                from safetensors.torch import save_file

                on_cpu = {key: value.cpu().contiguous() for key, value in tensors.items()}
                try:
                    save_file(on_cpu, scratch / f"{name}.safetensors", {"run": json.dumps(spec.as_dict())})
                except SafetensorError as error:  # a full disk, which `staged` puts into words
                    raise OSError(str(error)) from error
        storage.write_json(scratch / "history.json", {"history": history})
    return {
        "format": storage.FORMAT_VERSION,
        "method": abilities.Kind(method.title, not method.needs_labels, trained.abilities)._asdict(),
        "metrics": trained.metrics,
        "seconds": trained.seconds,
        "epochs": len(history),
        "best_epoch": best,
        "best": history[best - 1] if history else {},
        "stopped": trained.progress.stopped,
        "arrays": list(trained.outcome.arrays),
        "facts": trained.outcome.facts,
        "device": trained.device,
        "note": note,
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
        summary = produce(record.spec, graph := store.load(record.spec.fingerprint), fresh, hooks, gpu)
        small = graph.num_nodes + graph.labels.size + len(graph.edges) < QUICK_TO_SHOW
        return adopt(record, fresh, summary, earlier, prepare=not (others_wait and small))
    except (Exception, SystemExit) as error:
        message = explain(error)
        with suppress(GibError):  # on a full disk it will show as interrupted
            records.read_stored(record.id).save(status="failed", error=message)
        raise GibError(message) from error


def tidy(record: Record) -> None:
    """Finish or remove what a killed leg left."""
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
        Run(record).prepare()
    record = record.save(status="stopped" if summary["stopped"] else "finished")
    if not summary["stopped"]:
        record.checkpoint.unlink(missing_ok=True)
    return record


def explain(error: BaseException) -> str:
    if isinstance(error, GibError):
        return str(error)
    if _out_of_memory(error):
        return "The run ran out of memory while its graph or result was read or saved. Free some memory."
    traceback.print_exception(error)
    return f"Training failed with {type(error).__name__}: {error}"


def train_here(run: Spec | Record, name: str = "", watcher: Watcher | None = None) -> Record:
    """Train in this process. The first Ctrl-C stops and keeps the best epoch; a second interrupts."""
    if (device := (run if isinstance(run, Spec) else run.spec).device) not in ("auto", "cpu"):
        from gibcore.training import devices

        devices.resolve(device)  # so that a missing GPU leaves no failed run
    with control.claimed(run, name=name) as record, _on_first_interrupt((record.folder / "stop").touch):
        return execute(record, watcher)


def _device_for(spec: Spec, graph: Graph, gpu: int) -> tuple[str, str]:
    """A device that works, and any note on it. The method's code is imported here."""
    settings = stored_settings(spec.method, spec.preset, spec.settings)
    with processes.importing():
        if not pipeline.task_class(spec.method, settings).needs_torch(graph, settings):
            return "cpu", ""
        from gibcore.training import devices
    device, note = devices.choose(spec.device, gpu)
    return str(device), note


def _out_of_memory(error: BaseException) -> bool:
    if "torch" not in sys.modules:
        return isinstance(error, MemoryError)
    from gibcore.training import devices

    return devices.out_of_memory(error)


def _train(spec: Spec, graph: Graph, device: str, hooks: Hooks) -> pipeline.Trained:
    """Running out of memory gets the advice that fits the stage in which it happened."""
    stages = ["Starting"]

    def on_stage(stage: str) -> None:
        stages.append(stage)
        hooks.on_stage(stage)

    settings = stored_settings(spec.method, spec.preset, spec.settings)
    source = None
    if spec.source:
        from gibcore.runs import model

        source = model.as_source(open_run(spec.source))
    try:
        return pipeline.train(
            graph, spec.method, settings, spec.seed, device, replace(hooks, on_stage=on_stage), source
        )
    except (RuntimeError, MemoryError) as error:
        if not _out_of_memory(error):
            raise
        if stages[-1] == "Training":
            message = "The run ran out of memory, even with the smallest batches. Lower width or layers."
        else:
            roomier = "a machine with more memory" if device == "cpu" else "the device cpu or a larger GPU"
            message = (
                f"The run ran out of memory while {stages[-1].lower()}, which takes the whole graph at "
                f"once. Use {roomier}, or a graph with fewer features or labels."
            )
        raise GibError(message) from error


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
        should_stop=(record.folder / "stop").exists,
        checkpoint=record.checkpoint,
        on_note=on_note,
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
