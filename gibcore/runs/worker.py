"""A process that trains queued runs, one after another, for as long as one can start."""

import gc
import secrets
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace

from filelock import Timeout

from gibcore import storage
from gibcore.errors import GibError
from gibcore.runs import processes, queue
from gibcore.runs.queue import sharing
from gibcore.runs.queue.sharing import Turn
from gibcore.runs.store import code, records
from gibcore.runs.store.records import Record
from gibcore.training import threads


@dataclass
class Worker:
    name: str = field(default_factory=lambda: secrets.token_hex(4))
    watch: queue.Watch = field(default_factory=queue.Watch)
    installed: str = field(default_factory=code.digest)
    gpu: int | None = None  # once it has opened one, it keeps to that
    fingerprint: str = ""  # of the last run's graph, which is still in memory

    def work(self) -> None:
        """After an upgrade or an edit it ends, and the dispatcher starts another."""
        while code.digest() == self.installed and not self._edited():
            with ExitStack() as held:
                with storage.lock("claiming"):
                    if not (turn := self._next()):
                        return
                    record = _claim(turn, held)
                if record:
                    self._train(record, turn.share)

    def _next(self) -> Turn | None:
        self.watch.look()
        turns = [turn for turn in self.watch.turns(self.gpu) if self.gpu in (None, turn.share.gpu)]
        turns.sort(key=lambda turn: turn.record.spec.fingerprint != self.fingerprint)
        return Turn(turns[0].record, replace(turns[0].share, worker=self.name)) if turns else None

    def _train(self, record: Record, share: sharing.Share) -> None:
        with threads.limited(share.threads):
            with processes.importing():  # after the claim, so that pages show the run as started
                from gibcore.runs import control
                from gibcore.runs.execute import execute

            if record.has_work and record.spec.outdated:  # resumed before an upgrade
                try:
                    control.submit(record.save(status="stopped"), wake=False)
                except GibError as error:
                    record.save(status="failed", error=str(error))
                return
            with suppress(GibError):  # the record holds the message
                execute(record, gpu=share.gpu or 0, others_wait=len(self.watch.waiting) > 1)
        self.fingerprint, self.gpu = record.spec.fingerprint, share.gpu if has_opened_gpu() else None

    def _edited(self) -> bool:
        if not self.fingerprint:  # it has trained nothing, and so loaded nothing
            return False
        from gibcore.models.extensions import outside

        return outside.edited()


def work() -> None:
    Worker().work()


def has_opened_gpu() -> bool:
    return "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized()


def _claim(turn: Turn, held: ExitStack) -> Record | None:
    """None if the run has been stopped or deleted meanwhile."""
    with suppress(Timeout):
        held.enter_context(storage.lock(turn.record.id).acquire(timeout=1))
        if turn.record.folder.exists() and (record := records.read_stored(turn.record.id)).status == "queued":
            sharing.write(record, turn.share)
            return record.save(status="running")
    return None


if __name__ == "__main__":
    processes.give_way()
    _, name, *gpus = sys.argv
    Worker(name, queue.Watch(tuple(map(int, gpus[0].split())) if gpus else None)).work()
    gc.freeze()  # or Python would search every object once more as it ends
