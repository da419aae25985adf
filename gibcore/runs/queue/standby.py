"""The app's side of its warm worker, which has imported torch before anyone presses Train.

That worker waits on a pipe from the app. So it takes no CPU time, ends when the app does, and leaves the
runs that other programs queue to workers with their own environment.
"""

import secrets
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from gibcore import storage
from gibcore.errors import GibError
from gibcore.runs import processes

_NAME = f"warm-{secrets.token_hex(4)}"
_allowed = False
_keeping = threading.Lock()
_worker: subprocess.Popen[bytes] | None = None


def allow() -> None:
    """For a server. Pages that are drawn in any other way get no warm worker."""
    global _allowed
    _allowed = True


def allowed() -> bool:
    return _allowed


def keep() -> None:
    """Start the warm worker, unless there is one."""
    if _allowed and not storage.read_only() and _keeping.acquire(blocking=False):
        threading.Thread(target=_replace_when_spent, daemon=True).start()


def send_to_queue() -> list[str]:
    """Have the warm worker look for queued runs. Returns its name, if there is one."""
    if _worker and _worker.stdin:
        with suppress(OSError, ValueError):  # it has just ended
            mark(_NAME).touch()
            _worker.stdin.write(b"\n")
            return [_NAME]
    return []


def on_its_way(name: str) -> bool:
    """Whether that worker lives, and has been sent to the queue. It may still be importing."""
    return mark(name).exists() and storage.is_locked(name)


def mark(name: str) -> Path:
    return storage.folder("locks") / f"{name}-sent.lock"


def _replace_when_spent() -> None:
    global _worker
    with suppress(OSError, GibError):
        while True:
            mark(_NAME).unlink(missing_ok=True)
            _worker = processes.launch("gibcore.runs.warm_worker", _NAME, stdin=subprocess.PIPE)
            if _worker.wait():
                break
    _keeping.release()  # after a crash, the next page view tries again
