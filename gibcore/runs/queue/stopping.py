"""Runs that have been asked to stop, and ending the worker of one that does not.

A run looks for its `stop` file between steps. An outside method may never come to the next step, and may
hang in compiled code, where no thread of its own process could act. So another process ends it.
"""

from contextlib import suppress

import psutil
from filelock import Timeout

from gibcore import storage
from gibcore.errors import GibError
from gibcore.runs.queue import sharing
from gibcore.runs.store import records
from gibcore.runs.store.records import Record

FILE = "stop"
GRACE = 20  # seconds for which an outside method may give no sign of life after a stop
_WORKERS = {"gibcore.runs.worker", "gibcore.runs.warm_worker"}


def under_way(record: Record) -> bool:
    """Whether it has been asked to stop, and has not yet ended."""
    return record.status in records.ACTIVE and (record.folder / FILE).exists()


def enforce(record: Record) -> None:
    """End a stopping run that has let its time pass. Its last checkpoint stays, so it can be resumed."""
    with suppress(Timeout, GibError, FileNotFoundError):  # it has ended or been deleted meanwhile
        signs = [record.folder / FILE, *record.folder.glob("progress.json")]
        if min(map(storage.age, signs)) < GRACE or not end_outside_method(record.id):
            return
        with storage.lock(record.id).acquire(timeout=5):
            if (ended := records.read_stored(record.id)).status == "running":
                ended.settle()
                why = f"Its method did not stop within {GRACE} seconds, so its process was ended."
                ended.save(status="stopped", error=why)


def end_outside_method(run: str) -> bool:
    """Kill the worker that trains this run, if its method is an outside one. Returns whether there was one.

    A user's own script or notebook is no worker, and is left alone.
    """
    from gibcore.models.registry import BUILT_IN  # late, so that the dispatcher starts quickly

    with storage.lock("claiming"):  # so that the worker cannot move on to another run meanwhile
        record = records.read(run)
        if record.status != "running" or record.spec.method in BUILT_IN:
            return False
        processes = _processes_of(sharing.read(record).worker)
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    return bool(processes)


def _processes_of(worker: str) -> list[psutil.Process]:
    """A worker's command holds its random name. The processes that its method has started go with it."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            words = process.cmdline()
            if worker and worker in words and _WORKERS.intersection(words):
                found += [process, *process.children(recursive=True)]
    return found
