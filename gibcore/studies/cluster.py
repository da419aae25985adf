"""A study on a Ray cluster, one run to a CPU or GPU slot.

Graphs go out and results come back through Ray's object store, so no file system is shared. This process
holds the runs' locks: if it dies they show as interrupted, and the study can be resumed anywhere.
"""

import logging
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from importlib.util import find_spec
from itertools import filterfalse
from pathlib import Path
from typing import Any

import psutil

from gibcore import storage
from gibcore.data import store
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.runs import control, processes, queue
from gibcore.runs.queue import stopping
from gibcore.runs.store import abilities
from gibcore.runs.store.records import Record, Spec
from gibcore.studies import studies

RETRIES = 2  # of a run whose worker process or machine dies
CLIENT_PORT = 10001  # where a head node serves machines that are not nodes, by Ray's default
Claim = tuple[Record, ExitStack]


def require_ray() -> None:
    if find_spec("ray") is None:
        raise GibError("Running on a cluster needs Ray. Install GIB Studio with its `ray` extra.")


def start(study: studies.Study, address: str | None) -> studies.Study:
    """Set off what is left of a study: on the cluster at `address`, or without one on the local queue.

    Returns the study that goes on, as `studies.continued` finds it.
    """
    require_methods(study, address)
    if not address:
        return studies.start(study)
    require_ray()
    study = studies.begin(study)
    processes.launch(__name__, study.id, address)
    return study


def finish(
    study: studies.Study, address: str | None, on_tick: Callable[[], None] = lambda: None
) -> studies.Study:
    """As `start`, but return when the study has ended. An interrupt stops it."""
    require_methods(study, address)
    study = studies.begin(study)
    try:
        if address:
            _drive(study, address, on_tick)
        elif any(map(control.only_here, study.to_do())):
            _train_some_here(study)
        else:
            studies.start(study)
        studies.wait(study, on_tick)
    except KeyboardInterrupt:
        studies.stop(study)
        raise
    if study.outdated and None in study.runs():
        raise GibError(f"The code changed while study {study.id} ran. Resume it to get a whole table.")
    return study


def require_methods(study: studies.Study, address: str | None = None) -> None:
    """Refuse a study whose remaining runs could not be trained, here or on the cluster at `address`."""
    if not (left := study.to_do()):
        return
    for spec in {trial.spec.method: trial.spec for trial in study.trials}.values():
        if why := abilities.unrepeatable(spec):
            raise GibError(f"Study {study.id} cannot go on. {why}")
    if address and any(map(control.only_here, left)):
        raise GibError(
            "A cluster cannot train a method that only this script or notebook has. Install it as a package, "
            "or add its file with `gibcore methods add`, here and on every node."
        )


def _train_some_here(study: studies.Study) -> None:
    """The methods of this script or notebook train in this process, while the queue takes the others."""
    from gibcore.runs.execute import train_here

    with storage.lock(study.id):
        left = study.to_do()
        for run in filterfalse(control.only_here, left):
            control.submit(run, wake=False)
    queue.wake()
    for run in filter(control.only_here, left):
        with suppress(GibError):  # the record holds the message
            if study.going and train_here(run).status == "stopped" and study.going:
                raise KeyboardInterrupt  # `train_here` took the first one for itself


def _drive(study: studies.Study, address: str, on_tick: Callable[[], None]) -> None:
    require_ray()
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    with ExitStack() as stack:
        with storage.lock(study.id):
            held = []
            for run in study.to_do():
                claim = stack.enter_context(ExitStack())
                record = claim.enter_context(control.claimed(run))
                record.report(stage="On the cluster", history=[], seconds=record.seconds_spent())
                held.append((record, claim))
        if not held:
            return
        try:
            stack.enter_context(_connect(address))
        except GibError as error:
            for record, _ in held:
                record.save(status="failed", error=str(error))
            raise
        try:
            _train_all(held, on_tick)
        except ConnectionError as error:
            raise GibError(f"Lost the Ray cluster at {address}. Resume the study to go on.") from error


def _connect(address: str) -> AbstractContextManager[Any]:
    """`host:port` serves only on a node of the cluster. Any other machine goes through Ray Client."""
    import ray

    routes, faults = [address], []
    if "://" not in address and ":" in address:
        on_a_node = any(
            process.info["name"] in ("raylet", "raylet.exe") for process in psutil.process_iter(["name"])
        )
        routes = [address] * on_a_node + [f"ray://{address.rpartition(':')[0]}:{CLIENT_PORT}"]
    for route in routes:
        if "://" in route and find_spec("grpc") is None:
            faults.append(f"{route} needs Ray Client, which comes with GIB Studio's `ray` extra")
            continue
        try:
            return ray.init(route, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, ImportError, ValueError, RuntimeError) as error:
            ray.shutdown()
            faults.append(f"{route}: {str(error).rstrip('.')}")
    raise GibError(
        f"Cannot reach a Ray cluster ({'; '.join(faults)}). From a machine that is not one of its nodes, "
        f"give the head's client port, as in ray://host:{CLIENT_PORT}."
    )


def _train_all(held: list[Claim], on_tick: Callable[[], None]) -> None:
    import ray

    gpus = ray.cluster_resources().get("GPU", 0) > 0
    graphs = {f: ray.put(store.load(f)) for f in {record.spec.fingerprint for record, _ in held}}
    on_cpu = ray.remote(num_cpus=1, max_retries=RETRIES)(_train_remotely)
    # A worker that lived on would keep its GPU's memory, and stay tied to that GPU.
    on_gpu = ray.remote(num_cpus=1, num_gpus=1, max_calls=1, max_retries=RETRIES)(_train_remotely)
    pending: dict[Any, Claim] = {}
    for record, claim in held:
        task = on_gpu if gpus and record.spec.device != "cpu" else on_cpu
        spec = replace(record.spec, device=record.spec.device.partition(":")[0])  # Ray picks the GPU
        pending[task.remote(spec, graphs[spec.fingerprint])] = record, claim
    while pending:
        done, _ = ray.wait(list(pending), timeout=0.5)
        for job, (record, claim) in list(pending.items()):
            if job in done or (record.folder / stopping.FILE).exists() or not record.folder.exists():
                del pending[job]
                with claim, suppress(GibError, FileNotFoundError):  # it may have been deleted meanwhile
                    _settle(record, job, job in done)
        on_tick()


def _settle(record: Record, job: Any, done: bool) -> None:
    import ray

    from gibcore.runs.execute import adopt, tidy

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
        tidy(record)
        with tempfile.TemporaryDirectory(dir=record.folder, prefix=".") as scratch:
            with storage.staged(Path(scratch) / "result") as folder:
                folder.mkdir()
                for name, content in files.items():
                    (folder / Path(name).name).write_bytes(content)
            adopt(record, Path(scratch) / "result", summary, record.seconds_spent())


def _train_remotely(spec: Spec, graph: Graph) -> tuple[dict[str, Any], dict[str, bytes]]:
    """`produce` refuses to train if this node has other code than the study."""
    import copy

    from gibcore.runs.execute import produce
    from gibcore.training.hooks import Hooks

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "result"
        summary = produce(spec, copy.deepcopy(graph), folder, Hooks())  # Ray's own arrays are read-only
        return summary, {path.name: path.read_bytes() for path in folder.iterdir()}


if __name__ == "__main__":
    _drive(studies.find(sys.argv[1]), sys.argv[2], lambda: None)
