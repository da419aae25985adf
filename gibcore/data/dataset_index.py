"""The index of datasets' names. Each graph's folder keeps a copy of its own entries, to rebuild it from."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from gibcore import storage
from gibcore.errors import GibError

Entries: TypeAlias = dict[str, dict[str, Any]]

COPY = "entries.json"
COUNTS = ("nodes", "edges", "labels", "labelled", "features")


def lock() -> storage.Lock:
    """Held while the index changes, and while content is stored but not yet referred to."""
    return storage.lock_at(storage.folder("datasets") / "index.lock", reentrant=True)


def read() -> Entries:
    """Each stored dataset by name: its `fingerprint`, its `counts` and, if imported, its `report`."""
    with suppress(storage.Damaged):
        entries = _read(_path())
        if all((folder / COPY).exists() for folder in _graphs()):
            return entries
    if not _path().exists() and not _graphs():
        return {}
    with lock():
        try:
            entries = _read(_path())
        except storage.Damaged:
            return _rebuild()
        with suppress(GibError):  # format 1 has no copies yet, and may be read-only
            _write_copies(entries, [])
        return entries


def write(entries: Entries) -> None:
    with lock():
        before = read()
        storage.write_json(_path(), {"datasets": entries})
        _write_copies(entries, (entry["fingerprint"] for entry in (*before.values(), *entries.values())))


def nameless() -> list[Path]:
    """The graphs that have no name, by the index and by their own account."""
    named, found = {entry["fingerprint"] for entry in read().values()}, []
    for folder in _graphs():
        with suppress(GibError):
            if folder.name not in named and not _read(folder / COPY):
                found.append(folder)
    return found


def _path() -> Path:
    return storage.folder("datasets") / "index.json"


def _graphs() -> list[Path]:
    return list(filter(storage.is_ours, storage.folder("datasets").glob("*/")))


def _read(path: Path) -> Entries:
    content = storage.read_json(path)
    with storage.reading(path, KeyError, TypeError, AttributeError):
        for entry in content["datasets"].values():
            sound = isinstance(entry["counts"], dict) and isinstance(entry["report"], dict | None)
            if not (sound and entry["fingerprint"].isalnum()):
                raise ValueError("an entry is malformed")
    return content["datasets"]


def _write_copies(entries: Entries, known: Iterable[str]) -> None:
    """For the `known` graphs, and those with no copy yet. An index from a backup erases no other's name."""
    known = set(known)
    for folder in _graphs():
        if folder.name in known or not (folder / COPY).exists():
            own = {name: entry for name, entry in entries.items() if entry["fingerprint"] == folder.name}
            with suppress(storage.Damaged):
                if _read(folder / COPY) == own:
                    continue
            storage.write_json(folder / COPY, {"datasets": own})


def _rebuild() -> Entries:
    entries: Entries = {}
    for folder in sorted(_graphs(), key=storage.age, reverse=True):
        try:
            entries |= _read(folder / COPY)
        except storage.Damaged:
            entries |= _recovered(folder)
    if not storage.read_only():
        if _path().exists():  # it may hold what the copies lack, or be a file of the user's
            _path().rename(_path().with_name(f"index-unreadable-{secrets.token_hex(2)}.json"))
        _write_copies(entries, (entry["fingerprint"] for entry in entries.values()))
        storage.write_json(_path(), {"datasets": entries})
    return entries


def _recovered(folder: Path) -> Entries:
    """An entry for a graph whose own is lost. A run may know its name, but not whether it was replaced."""
    name, facts = "graph", {}
    for path in sorted(storage.folder("runs").glob("*/run.json")):
        with suppress(GibError, KeyError, TypeError):
            if (spec := storage.read_json(path)["spec"])["fingerprint"] == folder.name:
                name = spec["dataset"]
    with suppress(storage.Damaged):
        facts = storage.read_json(folder / "graph.json")
    entry = {
        "fingerprint": folder.name,
        "counts": {count: facts.get(count, 0) for count in COUNTS},
        "report": {"notes": ["The list of datasets was lost, and with it this graph's name and report."]},
    }
    return {f"{name}-recovered-{folder.name[:6]}": entry}
