"""Locks between processes, which the system frees when their holder dies."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeAlias

from filelock import BaseFileLock, FileLock, Timeout

from gibcore.storage.workspace import folder


class _Onlooker:
    """Stands in for a lock where nothing can be written. It holds nothing, but sees who does."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def acquire(self, timeout: float | None = None) -> Self:
        if timeout is not None and self._held():
            raise Timeout(str(self.path))
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return None

    def _held(self) -> bool:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError), self.path.open("rb") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return True
        return False


Lock: TypeAlias = BaseFileLock | _Onlooker


def lock(name: str) -> Lock:
    return lock_at(folder("locks") / f"{name}.lock")


def lock_at(path: Path, reentrant: bool = False) -> Lock:
    writable = os.access(path.parent, os.W_OK)
    return FileLock(path, is_singleton=reentrant) if writable else _Onlooker(path)


def is_locked(name: str) -> bool:
    try:
        with lock(name).acquire(timeout=0):
            return False
    except Timeout:
        return True
