"""A study on a Ray cluster, one run to a CPU or GPU slot.

Graphs go out and results come back through Ray's object store, so no file system is shared. This process
holds the runs' locks: if it dies they show as interrupted, and the study can be resumed anywhere.
"""

import logging
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gibcore import __version__, storage
from gibcore.data import store
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.runs import control, queue
from gibcore.runs.records import Record, Spec
from gibcore.studies import studies

RETRIES = 2  # of a run whose worker process or machine dies


def require_ray() -> None:
    if find_spec("ray") is None:
        raise GibError("Running on a cluster needs Ray. Install GIB Studio with its `ray` extra.")


def start(study: studies.Study, address: str | None) -> None:
    """Set off what is left of a study: on the cluster at `address`, or without one on the local queue."""
    if address:
        require_ray()
        queue.launch(__name__, study.id, address)
    else:
        studies.start(study)


def finish(study: studies.Study, address: str | None, on_tick: Callable[[], None] = lambda: None) -> None:
    """As `start`, but return when the study has ended. An interrupt stops it."""
    try:
        if address:
            _drive(study, address, on_tick)
        else:
            studies.start(study)
        studies.wait(study, on_tick)
    except KeyboardInterrupt:
        studies.stop(study)
        raise


def _drive(study: studies.Study, address: str, on_tick: Callable[[], None]) -> None:
    require_ray()
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    with ExitStack() as stack:
        with storage.lock(study.id):
            held = {}
            for run in study.to_do():
                claim = stack.enter_context(ExitStack())
                record = claim.enter_context(control.claimed(run))
                storage.write_json(
                    record.folder / "progress.json", {"stage": "On the cluster", "history": []}
                )
                held[record.id] = record, claim
        import ray

        try:
            stack.enter_context(ray.init(address, log_to_driver=False, logging_level=logging.ERROR))
        except (ConnectionError, ValueError, RuntimeError) as error:
            message = f"Cannot reach a Ray cluster at {address}: {error}"
            for record, _ in held.values():
                record.save(status="failed", error=message)
            raise GibError(message) from error

        gpus = ray.cluster_resources().get("GPU", 0) > 0
        graphs = {f: ray.put(store.load(f)) for f in {record.spec.fingerprint for record, _ in held.values()}}
        remote = ray.remote(num_cpus=1, max_retries=RETRIES)(_train_remotely)
        pending: dict[Any, str] = {}
        for record, _ in held.values():
            task = remote.options(num_gpus=int(gpus and record.spec.device != "cpu"))
            pending[task.remote(record.spec, graphs[record.spec.fingerprint], __version__)] = record.id
        while pending:
            done, _ = ray.wait(list(pending), timeout=0.5)
            for job in list(pending):
                record, claim = held[pending[job]]
                if job in done or (record.folder / "stop").exists() or not record.folder.exists():
                    del pending[job]
                    with claim, suppress(GibError, FileNotFoundError):  # it may have been deleted meanwhile
                        _settle(record, job, job in done)
            on_tick()


def _settle(record: Record, job: Any, done: bool) -> None:
    import ray

    from gibcore.runs.execute import adopt

    if not done:
        ray.cancel(job, force=True)
        record.save(status="stopped")
        return
    try:
        summary, files = ray.get(job)
    except ray.exceptions.RayTaskError as error:
        record.save(status="failed", error=str(error.cause))
    except ray.exceptions.RayError as error:
        record.save(status="interrupted", error=f"The cluster lost this run ({type(error).__name__}).")
    else:
        with tempfile.TemporaryDirectory(dir=record.folder, prefix=".") as scratch:
            with storage.staged(Path(scratch) / "result") as folder:
                folder.mkdir()
                for name, content in files.items():
                    (folder / Path(name).name).write_bytes(content)
            adopt(record, Path(scratch) / "result", summary)


def _train_remotely(spec: Spec, graph: Graph, release: str) -> tuple[dict[str, Any], dict[str, bytes]]:
    import copy

    import gibcore
    from gibcore.runs.execute import produce
    from gibcore.training.loop import Hooks

    if gibcore.__version__ != release:
        raise GibError(f"The cluster has GIB Studio {gibcore.__version__}, and this machine {release}.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "result"
        summary = produce(spec, copy.deepcopy(graph), folder, Hooks())  # Ray's own arrays are read-only
        return summary, {path.name: path.read_bytes() for path in folder.iterdir()}


if __name__ == "__main__":
    _drive(studies.find(sys.argv[1]), sys.argv[2], lambda: None)
