"""Starting, stopping, resuming and renaming runs."""

import re
import shlex
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from filelock import Timeout

from gibcore import storage
from gibcore.data import naming, store
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.models import capacity
from gibcore.models.extensions import outside
from gibcore.models.registry import BUILT_IN, METHODS, changed, not_installed, settings_for, stored_preset
from gibcore.runs import queue
from gibcore.runs.queue import sharing, stopping
from gibcore.runs.store import code, records
from gibcore.runs.store.records import Record, Spec

if TYPE_CHECKING:
    from gibcore.data.download import Progress


def specify(
    dataset: str | Graph,
    method: str = "mlgib",
    preset: str = "default",
    changes: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: "Progress | None" = None,
) -> Spec:
    """Load the dataset and check that the run can work."""
    settings_for(method, preset, changes)  # a mistake must not wait for a download
    return specify_stored(*stored(dataset, progress), method, preset, changes, seed, device)


def stored(dataset: str | Graph, progress: "Progress | None" = None) -> tuple[str, str]:
    """The name and fingerprint of a dataset, which is in the workspace afterwards."""
    if not isinstance(dataset, Graph):
        if entry := store.index().get(dataset):
            return dataset, entry["fingerprint"]
        from gibcore.data import catalogue  # late, with all that a download needs

        return dataset, catalogue.fingerprint(dataset, progress)
    fingerprint = store.save(dataset)
    names = [name for name, entry in store.index().items() if entry["fingerprint"] == fingerprint]
    if names:
        return names[0], fingerprint
    naming.save(dataset.names, name := f"graph {fingerprint[:6]}", fingerprint)
    return name, fingerprint


def specify_stored(
    dataset: str,
    fingerprint: str,
    method: str,
    preset: str,
    changes: Mapping[str, Any] | None,
    seed: int,
    device: str,
) -> Spec:
    outside.require_not_loading()
    settings = settings_for(method, preset, changes)
    capacity.check(store.load(fingerprint), method, settings, seed, device)
    values = settings.model_dump()
    words = ", ".join(f"{key}={value}" for key, value in changed(method, preset, values).items())
    return Spec(
        dataset, fingerprint, method, preset, values, int(seed), device, changes=words, code=code.of(method)
    )


def again(record: Record) -> Spec:
    """The same run under the installed code: its preset as it is today, and the user's own changes."""
    spec = record.spec
    if spec.method not in METHODS:
        raise GibError(f"Run {record.id} cannot be trained. {not_installed(spec.method)}")
    if spec.source:
        return replace(spec, code=code.of(spec.method))
    preset = stored_preset(spec.method, spec.preset, spec.settings)
    return specify_stored(
        spec.dataset, spec.fingerprint, spec.method, preset, own_changes(spec), spec.seed, spec.device
    )


def own_changes(spec: Spec) -> dict[str, Any]:
    """The settings that its user chose, as far as they still exist."""
    preset = stored_preset(spec.method, spec.preset, spec.settings)
    if preset != spec.preset:  # its model is in the other preset now, whose values it never had
        return changed(spec.method, preset, spec.settings)
    own = set(re.findall(r"(\w+)=", spec.changes))
    if spec.method in METHODS:
        own &= METHODS[spec.method].model_for(preset).settings.model_fields.keys()
    return {key: value for key, value in spec.settings.items() if key in own}


def command_line(
    dataset: str, method: str, preset: str, settings: Mapping[str, Any], seed: int, device: str = "auto"
) -> str:
    """The shell command that trains the same run."""
    words = ["--method", method]
    for flag, value, usual in (
        ("--preset", preset, "default"),
        ("--seed", seed, 0),
        ("--device", device, "auto"),
    ):
        words += [flag, str(value)] * (value != usual)
    for key, value in changed(method, preset, settings).items():
        words += ["--set", f"{key}={value}"]
    words = [*words, "--", dataset] if dataset.startswith("-") else [dataset, *words]
    return shlex.join(["gibcore", "train", *words])


@contextmanager
def claimed(run: Spec | Record, status: str = "running", name: str = "") -> Iterator[Record]:
    """Hold the lock of a new run, or of one to be resumed, with its status set.

    A run that other code began is left as it is, and a new one takes its place.
    """
    if isinstance(run, Record) and stopping.under_way(run):
        wait_for_stop(run)
        run = records.read(run.id)
    if isinstance(run, Record) and run.status in records.RESUMABLE and run.spec.outdated:
        name = name or (run.name and f"{run.name} (again)")
        run = again(run)
    run_id = records.new_id() if isinstance(run, Spec) else run.id
    try:
        held = storage.lock(run_id).acquire(timeout=2)
    except Timeout:
        raise GibError(f"Run {run_id} is training already.") from None
    with held:
        if isinstance(run, Spec):
            _create(Record(run_id, run, status, time.time(), name))
        elif records.read_stored(run_id).status == "finished":
            raise GibError(f"Run {run_id} has finished. Repeat it to train again.")
        else:
            for left_over in (stopping.FILE, sharing.FILE):
                (run.folder / left_over).unlink(missing_ok=True)
            records.read_stored(run_id).save(status=status, error="", queued_at=time.time())
        yield records.read_stored(run_id)


def only_here(run: Spec | Record) -> bool:
    """Whether its method was registered by the script or notebook that this process runs."""
    method = (run if isinstance(run, Spec) else run.spec).method
    return method not in BUILT_IN and outside.only_here(method)


def submit(run: Spec | Record, name: str = "", wake: bool = True) -> Record:
    """Put a new run, or one to be resumed, on the queue."""
    if only_here(run):
        raise GibError(
            "Only this process has that method, so no worker could train it. Use gibcore.train, or put the "
            "method in a file and add that with `gibcore methods add`."
        )
    with claimed(run, "queued", name) as record, suppress(GibError):  # then it goes alone, or says why not
        sharing.write(record, sharing.needed(record, store.load(record.spec.fingerprint)))
    if wake:
        queue.wake()
    return record


def stop(*runs: Record) -> None:
    """A running run ends soon, with a checkpoint and its best epoch. A queued one never starts."""
    # Queued runs first, or the worker would start the next as each running one ends.
    for record in sorted(runs, key=lambda record: record.status == "running"):
        if record.status in records.ACTIVE:
            with suppress(FileNotFoundError):  # deleted meanwhile
                with suppress(FileExistsError):  # a second stop must not give it more time
                    (record.folder / stopping.FILE).touch(exist_ok=False)
                with suppress(Timeout), storage.lock(record.id).acquire(timeout=0.1):
                    if (current := records.read_stored(record.id)).status == "queued":
                        current.save(status="stopped")
    if any(record.spec.method not in BUILT_IN for record in runs if record.status == "running"):
        queue.wake()  # the dispatcher ends a method that hangs


def wait_for_stop(record: Record) -> None:
    """Return once a run that was asked to stop has ended, since only then can it be resumed."""
    with suppress(GibError):  # deleted meanwhile
        while stopping.under_way(record := records.read(record.id)):
            stop(record)
            time.sleep(0.1)


def rename(record: Record, name: str) -> None:
    with storage.staged(record.folder / "name.txt") as scratch:
        scratch.write_text(name.strip(), encoding="utf-8")


def _create(record: Record) -> None:
    with store.lock(), storage.staged(record.folder) as scratch:
        if not store.folder_of(record.spec.fingerprint).exists():
            raise GibError(f"The dataset {record.spec.dataset!r} has been deleted.")
        scratch.mkdir()
        (scratch / "name.txt").write_text(record.name.strip(), encoding="utf-8")
        record.save(into=scratch)
