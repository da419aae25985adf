"""Deleting runs and datasets, and the stored graphs that nothing needs any more."""

import shutil
from contextlib import suppress

from gibcore import storage
from gibcore.data import store
from gibcore.errors import GibError
from gibcore.runs import records


def delete(*runs: str) -> None:
    """By id, so that unreadable runs can go too. A worker that finds its folder gone moves on."""
    for folder in storage.folder("runs").iterdir():
        if folder.name in runs:
            with suppress(FileNotFoundError):
                shutil.rmtree(folder.rename(folder.with_name(f".deleted-{folder.name}")), ignore_errors=True)
    _drop_unused_graphs()


def delete_dataset(name: str) -> None:
    """Forget a dataset's name. Its content stays for as long as a run or a study uses it."""
    if name not in store.index():
        raise GibError(f"There is no stored dataset {name!r}.")
    store.unregister(name)
    _drop_unused_graphs()


def _drop_unused_graphs() -> None:
    with store.lock(), suppress(GibError):
        runs, unreadable = records.listing()
        studies = [storage.read_json(path) for path in storage.folder("studies").glob("[!.]*.json")]
        used = {entry["fingerprint"] for entry in store.index().values()}
        used |= {run.spec.fingerprint for run in runs}
        used |= {trial["spec"]["fingerprint"] for study in studies for trial in study["trials"]}
        for folder in storage.folder("datasets").glob("[!.]*/"):
            if folder.name not in used and not unreadable:  # an unreadable run might need any of them
                shutil.rmtree(folder, ignore_errors=True)
