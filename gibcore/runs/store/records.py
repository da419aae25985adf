"""A run's folder and the record in it. This module stays light, so that listing runs is instant.

A process holds a run's lock for as long as it trains it. The system frees the lock when the process dies,
so a record that says `running` with a free lock is an interrupted run.
"""

import hashlib
import json
import re
import secrets
import time
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import Timeout

from gibcore import __version__, storage
from gibcore.errors import GibError
from gibcore.runs.store import code, schema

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
    code: str = ""  # the digest of the code that trains it; format 1 has none
    source: str = ""  # the run whose model it applies, if it is not trained
    notes: list[str] = field(default_factory=list)  # how its graph was matched to the source's
    warnings: list[str] = field(default_factory=list)  # what did not match, and may change the result

    @cached_property
    def key(self) -> str:
        """Equal for runs that can stand in for each other."""
        values = {name: float(v) if type(v) is int else v for name, v in self.settings.items()}
        parts = [self.fingerprint, self.method, values, self.seed, self.code or self.release, self.source]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def outdated(self) -> bool:
        """Whether it belongs to other code than is installed, so that its work cannot be continued."""
        return self.code != code.of(self.method)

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
    summary: dict[str, Any] = field(default_factory=dict)  # scores, times and versions of any result

    @property
    def folder(self) -> Path:
        return folder_of(self.id)

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.safetensors"

    @property
    def arriving(self) -> Path:
        """Where the result that `summary` describes waits until `settle` has moved it."""
        return self.folder / f"incoming-{self.summary.get('ended_at')}"

    @property
    def has_result(self) -> bool:
        """A result outlasts a resume that fails or is killed."""
        if self.status in ("failed", "interrupted") and self.arriving.exists():
            return False
        return bool(self.summary) and self.status not in ACTIVE

    @property
    def has_work(self) -> bool:
        return bool(self.summary) or self.checkpoint.exists()

    @property
    def title(self) -> str:
        preset = f" ({self.spec.preset})" * (self.spec.preset != "default")
        return (
            self.name
            or f"{self.spec.method}{preset} {'applied to' if self.spec.source else 'on'} {self.spec.dataset}"
        )

    def scores(self) -> dict[str, float | None]:
        """The scores to show: the test nodes', and as `nmi_all` and so on those over all labelled nodes."""
        if not self.has_result:
            return {}
        metrics = self.summary["metrics"]
        return metrics["test"] | {f"{key}_all": value for key, value in metrics.get("all", {}).items()}

    def row(self) -> dict[str, Any]:
        """For lists of runs, with the scores."""
        spec, summary = self.spec, self.summary if self.has_result else {}
        return {
            "run": self.id,
            "name": self.name,
            "status": self.status,
            **{key: getattr(spec, key) for key in ("dataset", "method", "preset", "changes", "seed")},
            **{key: summary.get(key) for key in ("epochs", "seconds")},
            **self.scores(),
            "error": self.error,
        }

    def save(self, into: Path | None = None, **changes: Any) -> "Record":
        """Only the holder of the run's lock may save. The name has its own file, so anyone can rename."""
        record = replace(self, **changes)
        content = {key: getattr(record, key) for key in ("status", "queued_at", "error", "summary")}
        storage.write_json((into or self.folder) / "run.json", {"spec": record.spec.as_dict(), **content})
        return record

    def settle(self) -> None:
        """Put an arriving result in place of the one before. Only the holder of the run's lock may.

        Saving the summary is the one step that decides between the two, and this can be repeated after a
        kill at any point.
        """
        if self.arriving.exists():
            storage.discard(self.folder / "result")
            self.arriving.rename(self.folder / "result")

    def progress(self) -> dict[str, Any]:
        """The `stage` reached, the `history` with a row for each epoch, the `seconds` spent, any `note`."""
        found = {"stage": "Starting", "history": [], "seconds": 0.0, "note": ""}
        with suppress(GibError):  # it is absent until training starts
            found |= schema.read(self.folder / "progress.json", schema.ProgressFile)
        return found

    def report(self, **progress: Any) -> None:
        """Write the progress. No run fails for want of it: on Windows a reader blocks the write."""
        with suppress(GibError):
            storage.write_json(self.folder / "progress.json", progress)

    def seconds_spent(self) -> float:
        """In all attempts so far, those that ended without a result too."""
        return max(self.summary.get("seconds", 0.0), self.progress()["seconds"])


def new_id() -> str:
    return f"{time.strftime('%y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def folder_of(run: str) -> Path:
    return storage.folder("runs") / run


def read(run: str) -> Record:
    if not re.fullmatch(r"[\w-]{1,64}", run) or not folder_of(run).is_dir():
        raise GibError(f"There is no run {run!r}. It may have been deleted; `gibcore runs` lists the others.")
    record = read_stored(run)
    if record.status == "running" and not storage.is_locked(run):
        record = read_stored(run)  # it may have ended, or been resumed, since the first look
        if record.status == "running" and not storage.is_locked(run):
            record = replace(record, status="interrupted")
    if record.status in ("failed", "interrupted") and record.arriving.exists():
        with suppress(Timeout, OSError, GibError), storage.lock(run).acquire(timeout=0):
            read_stored(run).settle()
    return record


def read_stored(run: str) -> Record:
    """The record as written, without asking whether its process is alive."""
    folder = folder_of(run)
    content = schema.read(folder / "run.json", schema.RunFile)
    with storage.reading(folder):
        name = (folder / "name.txt").read_text(encoding="utf-8") if (folder / "name.txt").exists() else ""
    return Record(run, Spec(**content.pop("spec")), name=name, **content)


def listing(but: Container[str] = ()) -> tuple[list[Record], dict[str, str]]:
    """The runs, newest first, and why each of the others cannot be opened."""
    records, unreadable = [], {}
    for folder in storage.folder("runs").glob("[!.]*/"):
        try:
            records += [] if folder.name in but else [read(folder.name)]
        except GibError as error:
            if folder.exists() and storage.is_ours(folder):
                unreadable[folder.name] = str(error)
    return sorted(records, key=lambda record: record.queued_at, reverse=True), unreadable


def find(run: str) -> Record:
    """By id, or by a name that only one run has."""
    named = [] if re.fullmatch(r"\d{6}-\d{6}-\w{4}", run) else [r for r in listing()[0] if r.name == run]
    if len(named) > 1:
        raise GibError(f"{len(named)} runs are named {run!r}. Use an id: {', '.join(r.id for r in named)}.")
    return named[0] if named else read(run)
