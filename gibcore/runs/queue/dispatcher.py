"""The queue is the runs whose status is `queued`, oldest first. A detached dispatcher works it off.

The dispatcher keeps enough workers alive, so when one is killed the queue moves on, and it ends one that
ignores a stop. Workers claim their runs themselves. None of them belongs to the server or the shell that
started them.
"""

import secrets
import subprocess
import time
from contextlib import suppress

from filelock import Timeout

from gibcore import storage
from gibcore.runs import processes
from gibcore.runs.queue import sharing, standby, stopping
from gibcore.runs.store import records
from gibcore.runs.store.records import Record
from gibcore.training import threads

FALSE_STARTS = 3


class Watch:
    """One process's view of the queue and the machine. It reads a finished run only once."""

    def __init__(self, gpus: tuple[int, ...] | None = None) -> None:
        self.cores, self.gpus, self.finished = threads.cores(), gpus, set[str]()
        self.waiting, self.taken = list[Record](), list[sharing.Share]()
        self.stopping = list[Record]()

    def look(self) -> bool:
        """Whether the queue has anything waiting or under way."""
        found = records.listing(self.finished)[0][::-1]
        self.finished |= {record.id for record in found if record.status == "finished"}
        self.waiting = [record for record in found if record.status == "queued"]
        self.taken = sharing.taken(found)
        self.stopping = list(filter(stopping.under_way, found))
        return bool(self.waiting or self.taken)

    def turns(self, first_gpu: int | None = None) -> list[sharing.Turn]:
        if self.gpus is None and len(self.waiting) + len(self.taken) > 1:  # a lone run need not wait for this
            self.gpus = sharing.gpus()
        gpus = tuple(sorted(self.gpus or (), key=lambda gpu: gpu != first_gpu))
        return sharing.turns(self.waiting, self.taken, sharing.Machine(self.cores, gpus))


def wake() -> None:
    """Start the dispatcher unless it is running. Anything that shows a queued run calls this."""
    if not storage.read_only() and not storage.is_locked("dispatcher"):
        processes.launch("gibcore.runs.queue", *standby.send_to_queue())


def dispatch(*warm: str) -> None:
    # The last look comes after the lock is freed, so a run that is queued just then is not missed.
    while (watch := Watch()).look():
        with storage.lock("dispatcher").acquire(timeout=1):
            _keep_workers(watch, warm)


def _keep_workers(watch: Watch, warm: tuple[str, ...]) -> None:
    """`warm` names any worker that the app has sent."""
    workers, false_starts, first = dict[str, subprocess.Popen[bytes]](), 0, ""
    while True:
        ended = [workers.pop(name).returncode for name in list(workers) if workers[name].poll() is not None]
        started = time.process_time()
        if not watch.look():
            return
        for record in watch.stopping:
            stopping.enforce(record)
        turns, busy = watch.turns(), {share.worker for share in watch.taken}
        stuck = bool(turns) and turns[0].record.id == first
        false_starts = false_starts + any(ended) if stuck else 0
        first = turns[0].record.id if turns else ""
        if false_starts == FALSE_STARTS:
            _give_up(first)
            false_starts = 0
        for _ in range(len(turns) - len({*workers, *filter(standby.on_its_way, warm)} - busy)):
            gpus = [] if watch.gpus is None else [" ".join(map(str, watch.gpus))]
            name = secrets.token_hex(4)
            workers[name] = processes.launch("gibcore.runs.worker", name, *gpus)
        time.sleep(max(0.2, 10 * (time.process_time() - started)))  # a long queue takes a while to read


def _give_up(run: str) -> None:
    with suppress(Timeout), storage.lock(run).acquire(timeout=1):
        if (record := records.read_stored(run)).status == "queued":
            record.save(status="failed", error=f"The worker could not start. See {processes.log()}.")
