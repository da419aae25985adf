"""Projections of a run's embedding: cached with the run, and computed here or in the background."""

import hashlib
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from gibcore import storage
from gibcore.data import store
from gibcore.errors import GibError, validated
from gibcore.evaluation.projection import SETTINGS, Projection, project
from gibcore.runs import processes
from gibcore.runs.store import records
from gibcore.runs.store.records import Record
from gibcore.storage import cache

Picture = dict[str, np.ndarray]


def checked(**settings: Any) -> Projection:
    return validated(Projection, settings, "projection setting")


def cached(record: Record, how: Projection) -> Picture | None:
    if not cache.is_sound(path := _path(record, how, "npz")):
        return None
    with np.load(path) as stored:
        return dict(stored)


def compute(record: Record, how: Projection) -> Picture:
    """The cached picture, or else a new one, made in this process."""
    if picture := cached(record, how):
        return picture

    def report(stage: str, share: float) -> None:
        with suppress(GibError):  # the workspace may be read-only
            storage.write_json(_path(record, how, "json"), {"stage": stage, "share": share})

    picture = project(store.read_array(record.folder / "result" / "embeddings.npy"), how, report)
    cache.keep(_path(record, how, "npz"), lambda path: np.savez(path, allow_pickle=False, **picture))
    return picture


def start(record: Record, how: Projection) -> None:
    storage.write_json(_path(record, how, "json"), {"stage": "Starting", "share": 0.0})
    processes.launch(__name__, record.id, how.model_dump_json())


def progress(record: Record, how: Projection) -> dict[str, Any] | None:
    """`stage` and `share` of a background projection, or its `error`. None if none was started."""
    path = _path(record, how, "json")
    try:
        state = storage.read_json(path)
    except storage.Damaged:
        return None
    starting = state.get("stage") == "Starting" and storage.age(path) < 30
    if "error" in state or starting or storage.is_locked(f"{record.id}-{path.stem}"):
        return state
    return {"error": "The projection was interrupted."}


def _path(record: Record, how: Projection, ending: str) -> Path:
    key = hashlib.sha256(how.model_dump_json(include=set(SETTINGS[how.kind])).encode()).hexdigest()[:12]
    return record.folder / "result" / f"cache-{storage.CACHE_VERSION}-{how.kind}-{key}.{ending}"


def _work(record: Record, how: Projection) -> None:
    state = _path(record, how, "json")
    with storage.lock(f"{record.id}-{state.stem}"):
        try:
            compute(record, how)
        except Exception as error:
            storage.write_json(state, {"error": str(error) or type(error).__name__})
            raise


if __name__ == "__main__":
    processes.give_way()
    _work(records.read(sys.argv[1]), Projection.model_validate_json(sys.argv[2]))
