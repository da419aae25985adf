"""The queue is the runs whose status is `queued`, oldest first. A detached dispatcher works it off.

The dispatcher only keeps a worker alive, so when a worker is killed the queue moves on. Neither belongs
to the server or the shell that started them.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from gibcore import storage
from gibcore.errors import GibError
from gibcore.runs import records


def waiting() -> list[records.Record]:
    return [record for record in reversed(records.listing()[0]) if record.status == "queued"]


def wake() -> None:
    """Start the dispatcher unless it is running. Anything that shows a queued run calls this."""
    if not storage.read_only() and not storage.is_locked("dispatcher"):
        launch("gibcore.runs.queue")


def launch(module: str, *arguments: str) -> subprocess.Popen[bytes]:
    """Run `python -m module` on this workspace, detached, with its output in the workspace's log."""
    # The child must find this very package, even one that is used from a checkout.
    package = str(Path(__file__).parents[2])
    path = os.pathsep.join(filter(None, [package, os.environ.get("PYTHONPATH")]))
    (log_path := storage.folder("logs") / "background.log").touch(0o600)
    with log_path.open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            env={**os.environ, "GIBCORE_HOME": str(storage.home()), "PYTHONPATH": path},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def give_way() -> None:
    """Lower this process's priority, so that pages stay quick while it computes."""
    if hasattr(os, "nice"):
        os.nice(10)
    with suppress(OSError):  # Linux shares the CPU between sessions first, and this process has its own
        Path("/proc/self/autogroup").write_text("10")


def _dispatch() -> None:
    # The last look comes after the lock is freed, so a run that is queued just then is not missed.
    while waiting():
        with storage.lock("dispatcher").acquire(timeout=1):
            false_starts = 0
            while before := waiting():
                launch("gibcore.runs.worker").wait()
                false_starts = false_starts + 1 if waiting()[:1] == before[:1] else 0
                if false_starts == 3:
                    log = storage.folder("logs") / "background.log"
                    with storage.lock(before[0].id):
                        before[0].save(status="failed", error=f"The worker could not start. See {log}.")
                    false_starts = 0


if __name__ == "__main__":
    with suppress(Timeout, GibError):
        _dispatch()
