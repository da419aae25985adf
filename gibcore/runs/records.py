"""A run's folder and the record in it. This module stays light, so that listing runs is instant.

A process holds a run's lock for as long as it trains it. The system frees the lock when the process dies,
so a record that says `running` with a free lock is an interrupted run.
"""

import hashlib
import json
import re
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import Timeout

from gibcore import __version__, storage
from gibcore.errors import GibError

ACTIVE = ("queued", "running")
RESUMABLE = ("interrupted", "failed", "stopped")


@dataclass(frozen=True)
class Spec:
    """All that decides a run's result. `settings` is complete, so a later preset can't alter it."""

    dataset: str
    fingerprint: str
    method: str
    preset: str
    settings: dict[str, Any]
    seed: int
    device: str = "auto"
    release: str = __version__
    changes: str = ""  # the settings that were not the preset's, in words

    @cached_property
    def key(self) -> str:
        """Equal for runs that can stand in for each other."""
        parts = [self.fingerprint, self.method, self.settings, self.seed, self.release]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


@dataclass(frozen=True)
class Record:
    id: str
    spec: Spec
    status: str  # queued, running, finished, stopped, failed or interrupted
    queued_at: float
    name: str = ""
    error: str = ""
    summary: dict[str, Any] = field(
        default_factory=dict
    )  # metrics, times and versions, once there is a result

    @property
    def folder(self) -> Path:
        return folder_of(self.id)

    @property
    def has_result(self) -> bool:
        return bool(self.summary) and self.status in ("finished", "stopped")

    @property
    def title(self) -> str:
        preset = f" ({self.spec.preset})" * (self.spec.preset != "default")
        return self.name or f"{self.spec.method}{preset} on {self.spec.dataset}"

    def row(self) -> dict[str, Any]:
        """For lists of runs, with the test metrics."""
        spec, summary = self.spec, self.summary if self.has_result else {}
        return {
            "run": self.id,
            "name": self.name,
            "status": self.status,
            **{key: getattr(spec, key) for key in ("dataset", "method", "preset", "changes", "seed")},
            **{key: summary.get(key) for key in ("epochs", "seconds")},
            **summary.get("metrics", {}).get("test", {}),
            "error": self.error,
        }

    def save(self, into: Path | None = None, **changes: Any) -> "Record":
        """Only the holder of the run's lock may save. The name has its own file, so anyone can rename."""
        record = replace(self, **changes)
        content = {key: getattr(record, key) for key in ("status", "queued_at", "error", "summary")}
        storage.write_json((into or self.folder) / "run.json", {"spec": record.spec.as_dict(), **content})
        return record

    def progress(self) -> dict[str, Any]:
        """The `stage` that the run has reached, and its `history`: a row for each epoch."""
        with suppress(GibError):  # it is only for show, and absent until training starts
            return storage.read_json(self.folder / "progress.json")
        return {"stage": "Starting", "history": []}


def new_id() -> str:
    return f"{time.strftime('%y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def folder_of(run: str) -> Path:
    return storage.folder("runs") / run


def read(run: str) -> Record:
    if not re.fullmatch(r"[\w-]{1,64}", run) or not folder_of(run).is_dir():
        raise GibError(f"There is no run {run!r}. It may have been deleted; `gibcore runs` lists the others.")
    record = read_stored(run)
    if record.status == "running":
        with suppress(Timeout), storage.lock(run).acquire(timeout=0):
            record = read_stored(run)  # it may have ended since the first look
            return replace(record, status="interrupted") if record.status == "running" else record
    return record


def read_stored(run: str) -> Record:
    """The record as written, without asking whether its process is alive."""
    folder = folder_of(run)
    content = storage.read_json(folder / "run.json")
    with storage.reading(folder, KeyError, TypeError):
        name = (folder / "name.txt").read_text(encoding="utf-8") if (folder / "name.txt").exists() else ""
        return Record(run, Spec(**content.pop("spec")), name=name, **content)


def listing() -> tuple[list[Record], dict[str, str]]:
    """The runs, newest first, and why each of the others cannot be opened."""
    records, unreadable = [], {}
    for folder in storage.folder("runs").glob("[!.]*/"):
        try:
            records.append(read(folder.name))
        except GibError as error:
            if folder.exists():
                unreadable[folder.name] = str(error)
    return sorted(records, key=lambda record: record.queued_at, reverse=True), unreadable


def find(run: str) -> Record:
    """By id, or by a name that only one run has."""
    named = [] if re.fullmatch(r"\d{6}-\d{6}-\w{4}", run) else [r for r in listing()[0] if r.name == run]
    if len(named) > 1:
        raise GibError(f"{len(named)} runs are named {run!r}. Use an id: {', '.join(r.id for r in named)}.")
    return named[0] if named else read(run)
