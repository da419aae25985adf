"""The process that trains the queued runs, one after another."""

from contextlib import suppress

from filelock import Timeout

from gibcore import storage
from gibcore.errors import GibError
from gibcore.runs import queue, records


def work() -> None:
    with storage.lock("worker"):  # a worker whose dispatcher was killed may still be at it
        while waiting := queue.waiting():
            with suppress(Timeout), storage.lock(waiting[0].id).acquire(timeout=1):
                _train(waiting[0].id)


def _train(run: str) -> None:
    record = records.read_stored(run)
    if record.status == "queued":
        record = record.save(status="running")
        from gibcore.runs.execute import execute  # after the claim, so that pages show the run as started

        with suppress(GibError):  # the record holds the message
            execute(record)


if __name__ == "__main__":
    queue.give_way()
    work()
