"""The command line on finished runs: listing, exports, projections and a study's own cost."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import gibcore
from benchmarks import processes
from gibcore.data import store
from gibcore.runs import deletion
from gibcore.runs.store import records
from gibcore.runs.store.records import Record

EXPORTS = [
    "embeddings .parquet",
    "embeddings .csv",
    "predictions .csv",
    "edges .parquet",
    "edges .csv",
    "explanations .parquet --label",
    "candidates .csv --set ranges=false --label",
    "candidates .csv --label",
    "report .html",
    "coordinates .csv --set kind=tsne",
    "coordinates .csv --set kind=umap",
]


def run(device: str) -> Iterator[dict[str, Any]]:
    for record in finished_runs(device):
        folder = record.folder / "result"
        for kept in (*folder.glob("cache-*.npz"), *folder.glob("cache-*-repeats.*")):
            kept.unlink()  # or a kept workspace skips the work
        for export in EXPORTS:
            what, ending, *options = export.split()
            options += store.load(record.spec.fingerprint).label_names[:1] * export.endswith("--label")
            with tempfile.TemporaryDirectory() as scratch:
                done = processes.gibcore(
                    "export", record.id, what, "--out", Path(scratch) / f"out{ending}", *options
                )
            yield {
                "what": f"export {export}",
                "on": record.spec.dataset,
                "s": done.seconds,
                "GB": done.gigabytes,
            }

    earlier = {record.id for record in records.listing()[0]}
    model = gibcore.train("demo", "vote").record
    copies = [replace(model, id=f"copy-{number}", queued_at=time.time()) for number in range(500)]
    for copy in copies:
        copy.folder.mkdir()
        copy.save()
    for command in ("--help", "runs", "runs --json"):
        yield {"what": command, "on": "500 runs", "s": processes.gibcore(*command.split()).seconds}
    deletion.delete(*(copy.id for copy in copies))
    for state in ("new", "reused"):
        done = processes.gibcore("study", "methods", "digits", "--method", "vote", "--seeds", 20)
        yield {"what": "study of 20 neighbour votes", "on": f"digits, {state}", "s": done.seconds}
    deletion.delete(*({record.id for record in records.listing()[0]} - earlier))


def finished_runs(device: str, *others: str) -> list[Record]:
    """MLGIB on BlogCatalog, trained now if need be, and on Delve's size and `others` if they are there."""
    found = {r.spec.dataset: r for r in records.listing()[0] if r.has_result and r.spec.method == "mlgib"}
    if "blogcatalog" not in found:
        processes.gibcore("train", "blogcatalog", "--device", device)
        return finished_runs(device, *others)
    return [found[name] for name in ("blogcatalog", "delve-size", *others) if name in found]
