"""Deleting runs and datasets, and the stored graphs that nothing needs any more. Nothing else is deleted."""

from contextlib import suppress
from pathlib import Path

from gibcore import storage
from gibcore.data import dataset_index, store
from gibcore.errors import GibError
from gibcore.runs.queue import stopping
from gibcore.runs.store import records


def delete(*runs: str) -> None:
    """By id, so that unreadable runs can go too. A worker that finds its folder gone moves on."""
    for folder in storage.folder("runs").glob("*/"):
        if folder.name in runs and _is_run(folder):
            with suppress(GibError):  # an unreadable run
                stopping.end_outside_method(folder.name)  # one that hangs would never see its folder go
            storage.discard(folder)
    _drop_unused_graphs()


def delete_dataset(name: str) -> None:
    """Forget a dataset's name. Its content stays for as long as a run or a study uses it."""
    if name not in store.index():
        raise GibError(f"There is no stored dataset {name!r}.")
    store.unregister(name)
    _drop_unused_graphs()


def _is_run(folder: Path) -> bool:
    """A run's folder has an id for a name, unless the user has renamed it."""
    with suppress(GibError):
        return storage.is_ours(folder) or bool(records.read_stored(folder.name))
    return False


def _drop_unused_graphs() -> None:
    # An unreadable run or study might need any graph, so then all of them stay.
    with store.lock(), suppress(GibError):
        runs = filter(_is_run, storage.folder("runs").glob("[!.]*/"))
        used = {records.read_stored(folder.name).spec.fingerprint for folder in runs}
        for path in storage.folder("studies").glob("[!.]*.json"):
            try:
                used |= {trial["spec"]["fingerprint"] for trial in storage.read_json(path)["trials"]}
            except (GibError, KeyError, TypeError):
                if storage.is_ours(path):
                    return
        for folder in dataset_index.nameless():
            if folder.name not in used:
                storage.discard(folder)
