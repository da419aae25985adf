"""Training one run and writing its result."""

import json
import shutil
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import save

from gibcore import __version__, storage
from gibcore.data import store
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.methods.registry import METHODS
from gibcore.runs import control
from gibcore.runs.records import Record, Spec
from gibcore.runs.results import Run
from gibcore.training import devices, pipeline
from gibcore.training.loop import Hooks, Row

Watcher = Callable[[str, list[Row]], None]  # the stage, and the history so far
LIBRARIES = ("torch", "torch-geometric", "numpy", "scipy", "scikit-learn")


def produce(spec: Spec, graph: Graph, folder: Path, hooks: Hooks) -> dict[str, Any]:
    """Train, write the result into the new `folder`, and return its summary. Clusters run this too."""
    settings = METHODS[spec.method].settings(**spec.settings)
    trained = pipeline.train(graph, spec.method, settings, spec.seed, spec.device, hooks)
    hooks.on_stage("Saving")
    history, best = trained.progress.history, trained.progress.best_epoch
    with storage.staged(folder) as scratch:
        scratch.mkdir()
        for name, array in trained.outcome.arrays.items():
            np.save(scratch / f"{name}.npy", array, allow_pickle=False)
        for name, tensors in (("weights", trained.weights), ("inputs", trained.outcome.inputs)):
            if tensors:
                on_cpu = {key: value.cpu().contiguous() for key, value in tensors.items()}
                (scratch / f"{name}.safetensors").write_bytes(
                    save(on_cpu, {"run": json.dumps(spec.as_dict())})
                )
        storage.write_json(scratch / "history.json", {"history": history})
    return {
        "metrics": trained.metrics,
        "seconds": trained.seconds,
        "epochs": len(history),
        "best_epoch": best,
        "best": history[best - 1] if history else {},
        "stopped": trained.progress.stopped,
        "arrays": list(trained.outcome.arrays),
        "facts": trained.outcome.facts,
        "device": trained.device,
        "versions": {"gibcore": __version__, **{name: version(name) for name in LIBRARIES}},
        "ended_at": time.time(),
    }


def execute(record: Record, watcher: Watcher | None = None) -> Record:
    """Train a run whose lock the caller holds. A fault is recorded, and raised as a `GibError`."""
    try:
        fresh = record.folder / "incoming"
        for leftover in [fresh, *record.folder.glob(".*/")]:
            shutil.rmtree(leftover, ignore_errors=True)
        summary = produce(record.spec, store.load(record.spec.fingerprint), fresh, _hooks(record, watcher))
        return adopt(record, fresh, summary)
    except Exception as error:
        message = explain(error)
        with suppress(GibError):  # on a full disk it will show as interrupted
            record.save(status="failed", error=message)
        raise GibError(message) from error


def adopt(record: Record, result: Path, summary: dict[str, Any]) -> Record:
    """Make a complete result folder the run's own."""
    shutil.rmtree(record.folder / "result", ignore_errors=True)
    result.rename(record.folder / "result")
    record = record.save(summary=summary)
    Run(record).prepare()
    if not summary["stopped"]:
        (record.folder / "checkpoint.safetensors").unlink(missing_ok=True)
    return record.save(status="stopped" if summary["stopped"] else "finished")


def explain(error: BaseException) -> str:
    if isinstance(error, GibError):
        return str(error)
    if devices.out_of_memory(error):
        return "The run ran out of memory, even with the smallest batches. Lower width or layers."
    traceback.print_exception(error)
    return f"Training failed with {type(error).__name__}: {error}"


def train_here(run: Spec | Record, name: str = "", watcher: Watcher | None = None) -> Record:
    """Train in this process. The first Ctrl-C stops and keeps the best epoch; a second interrupts."""
    devices.resolve((run if isinstance(run, Spec) else run.spec).device)
    with control.claimed(run, name=name) as record, _on_first_interrupt((record.folder / "stop").touch):
        return execute(record, watcher)


def _hooks(record: Record, watcher: Watcher | None) -> Hooks:
    state: dict[str, Any] = {"stage": "", "history": []}
    written = 0.0

    def update(**changes: Any) -> None:
        nonlocal written
        state.update(changes)
        if watcher:
            watcher(state["stage"], state["history"])
        if "stage" in changes or len(state["history"]) == 1 or time.monotonic() - written > 0.3:
            storage.write_json(record.folder / "progress.json", state)  # fails if the run was deleted
            written = time.monotonic()

    return Hooks(
        on_stage=lambda stage: update(stage=stage),
        on_epoch=lambda history: update(history=history),
        should_stop=(record.folder / "stop").exists,
        checkpoint=record.folder / "checkpoint.safetensors",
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
