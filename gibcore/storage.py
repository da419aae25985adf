"""Where the workspace is, and how files enter it whole or not at all."""

import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from gibcore.errors import GibError

FORMAT_VERSION = 2
CACHE_VERSION = 1  # raise it when a cached table or projection would come out differently

_PACKAGE = Path(__file__).parent
APP = _PACKAGE / "_app" if (_PACKAGE / "_app").exists() else _PACKAGE.parent  # in a wheel, or a checkout


def home() -> Path:
    """The workspace that the app, the command line and Python share."""
    return Path(os.environ.get("GIBCORE_HOME") or user_data_path("gibcore")).expanduser().absolute()


def folder(name: str) -> Path:
    """A top-level folder of the workspace, made on first use."""
    path = home() / name
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise GibError(f"Cannot create {path}: {error.strerror}. Point GIBCORE_HOME elsewhere.") from error
    return path


def lock(name: str) -> FileLock:
    """A lock between processes, which the system frees when its holder dies."""
    return FileLock(folder("locks") / f"{name}.lock")


def is_locked(name: str) -> bool:
    try:
        with lock(name).acquire(timeout=0):
            return False
    except Timeout:
        return True


def age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, and rename it to `target` once the block succeeds."""
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise GibError(f"Cannot write {target}: {error.strerror or error}.") from error
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch, ignore_errors=True)
        elif scratch.exists():
            scratch.unlink()


@contextmanager
def reading(path: Path, *faults: type[Exception]) -> Iterator[Path]:
    """Turn the faults of a missing or cut-off stored file into one message."""
    faults = (OSError, ValueError, EOFError, *faults)
    try:
        yield path
    except faults as error:
        raise GibError(
            f"{path} is missing or damaged. Restore it from a backup, or make it again."
        ) from error


def write_json(path: Path, content: dict[str, Any]) -> None:
    with staged(path) as scratch:
        text = json.dumps({"format": FORMAT_VERSION, **content}, indent=1, allow_nan=False)
        scratch.write_text(text, encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    with reading(path, KeyError, TypeError, AttributeError):
        content: dict[str, Any] = json.loads(path.read_bytes())
        version = content.pop("format")
    if version > FORMAT_VERSION:
        raise GibError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade GIB Studio to open it."
        )
    return content
