"""Files and folders that appear whole or not at all."""

import json
import os
import platform
import re
import secrets
import shutil
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import psutil

from gibcore.errors import GibError
from gibcore.storage import integrity, workspace

FORMAT_VERSION = 4

_SCRATCH = re.compile(r"\.gibcore-(?P<machine>[0-9a-f]{8})-(?P<pid>\d{1,9})-[0-9a-f]{8}(\.[^.]+)?")
_DAY = 24 * 3600

T = TypeVar("T")


def age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def may_map() -> bool:
    """Whether stored files may be mapped into memory, and not read whole.

    Windows neither deletes nor replaces a folder while any process has one of its files mapped.
    """
    return sys.platform != "win32"


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder of the workspace, to become `target` if the block succeeds.

    It is closed to other accounts, and a folder's binary files are sealed.
    """
    with renamed_to(target) as scratch:
        yield scratch
        if scratch.is_dir():
            seal(scratch, [file.name for file in scratch.iterdir() if file.suffix in integrity.BINARY])
        workspace.make_private(scratch)


def seal(folder: Path, names: Iterable[str]) -> None:
    """Record the checksums of these files, against which `verified` checks them."""
    if checksums := {name: integrity.checksum(folder / name) for name in names}:
        write_json(folder / integrity.SEAL, checksums)


def discard(path: Path) -> None:
    """Delete a folder, which is gone at once even if this process is killed halfway."""
    _sweep(path.parent)
    with writing(path, "delete"), suppress(FileNotFoundError):
        _remove(_patiently(lambda: path.rename(_scratch_beside(path)), seconds=3))


def write_json(path: Path, content: dict[str, Any]) -> None:
    with staged(path) as scratch:
        text = json.dumps({"format": FORMAT_VERSION, **content}, indent=1, allow_nan=False)
        scratch.write_text(text, encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    with integrity.reading(path, KeyError, TypeError, AttributeError):
        content: dict[str, Any] = json.loads(_patiently(path.read_bytes, seconds=0.2))
        if (version := content.pop("format")) > FORMAT_VERSION:
            raise GibError(
                f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade GIB Studio to open it."
            )
    return content


@contextmanager
def renamed_to(target: Path) -> Iterator[Path]:
    _sweep(target.parent)
    scratch = _scratch_beside(target)
    try:
        with writing(target):
            yield scratch
            _patiently(lambda: scratch.replace(target), seconds=3)
    finally:
        _remove(scratch)


@contextmanager
def writing(path: Path, verb: str = "write") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        closed = workspace.read_only() and path.is_relative_to(workspace.home())
        reason = "the workspace is read-only" if closed else error.strerror or error
        raise GibError(f"Cannot {verb} {path}: {reason}.") from error


def _patiently(action: Callable[[], T], seconds: float) -> T:
    """Windows refuses to replace a file while it is being read, and to read one that is being replaced."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(0.01)
    return action()


def _scratch_beside(path: Path) -> Path:
    return path.with_name(f".gibcore-{_machine()}-{os.getpid()}-{secrets.token_hex(4)}{path.suffix}")


def _sweep(folder: Path) -> None:
    """Remove the scratch of killed processes. That of another machine is given a day."""
    with suppress(OSError):
        for path in folder.glob(".gibcore-*"):
            if made := _SCRATCH.fullmatch(path.name):
                dead = made["machine"] == _machine() and not psutil.pid_exists(int(made["pid"]))
                if dead or age(path) > _DAY:
                    _remove(path)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


@cache
def _machine() -> str:
    """Equal for processes that see each other's ids."""
    return f"{zlib.crc32(os.fsencode(platform.node() + _pid_namespace())):08x}"


def _pid_namespace() -> str:
    with suppress(OSError):
        return str(Path("/proc/self/ns/pid").readlink())
    return ""
