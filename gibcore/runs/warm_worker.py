"""A worker that imports what training needs at once, and then works whenever the app sends it a line."""

import gc
import importlib
import os
import sys

import psutil

from gibcore import storage
from gibcore.runs import processes, worker
from gibcore.runs.queue import standby
from gibcore.runs.store import code
from gibcore.training import memory

MOST_GROWTH = 400 << 20  # bytes that runs may leave behind before a new process takes over


def serve(name: str) -> None:
    with storage.lock(name):
        installed = code.digest()
        _warm_up()
        idle_bytes = psutil.Process().memory_info().rss
        while os.read(sys.stdin.fileno(), 4096):
            worker.Worker(name, installed=installed).work()
            standby.mark(name).unlink(missing_ok=True)
            if not _as_new(installed, idle_bytes):
                return


def _warm_up() -> None:
    with processes.importing():
        from gibcore.runs import execute

        for module in ("mlgib.task", "sgib.task", "baselines.propagation"):
            importlib.import_module(f"gibcore.models.{module}")
        # What training imports only when it gets there.
        for module in ("gibcore.training.probe", "torch._dynamo", "scipy.optimize", "pyarrow.parquet"):
            importlib.import_module(module)
        execute.versions()


def _as_new(installed: str, idle_bytes: int) -> bool:
    """Let go of what the runs needed. Only ending the process frees a GPU or unloads code."""
    from gibcore.data import store
    from gibcore.models.extensions import outside

    store._load.cache_clear()
    gc.collect()
    memory.give_back()
    grown = psutil.Process().memory_info().rss - idle_bytes > MOST_GROWTH
    return not (grown or worker.has_opened_gpu() or outside.loaded() or code.digest() != installed)


if __name__ == "__main__":
    processes.give_way()
    serve(sys.argv[1])
    gc.freeze()  # or Python would search every object once more as it ends
