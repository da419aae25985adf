"""A run's result folder: writing it, reading it, and keeping the tables that are slow to make."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from safetensors import SafetensorError

from gibcore import storage
from gibcore.data import naming, store
from gibcore.errors import GibError
from gibcore.evaluation.projection import Projection
from gibcore.graph.graph import Graph
from gibcore.graph.noise import with_noise
from gibcore.results.output import Output
from gibcore.results.tables import Results
from gibcore.runs.store import abilities, projections, records
from gibcore.runs.store.records import Record, Spec
from gibcore.storage import cache
from gibcore.training.hooks import Row

if TYPE_CHECKING:
    from torch import Tensor


def write(output: Output, history: list[Row], spec: Spec, folder: Path) -> None:
    """Store a result in the new `folder`, whole or not at all."""
    with storage.staged(folder) as scratch:
        scratch.mkdir()
        for name in output.summary["arrays"]:
            np.save(scratch / f"{name}.npy", output.as_kept(name), allow_pickle=False)
        for name in ("weights", "inputs"):
            if tensors := output.tensors(name):
                from safetensors.torch import save_file

                try:
                    save_file(tensors, scratch / f"{name}.safetensors", {"run": json.dumps(spec.as_dict())})
                except SafetensorError as error:  # a full disk, which `staged` puts into words
                    raise OSError(str(error)) from error
        storage.write_json(scratch / "history.json", {"history": history})


def with_result(run: str) -> Record:
    """The record of a finished or stopped run, by id or name."""
    record = records.find(run)
    if not record.has_result:
        raise GibError(f"Run {record.id} is {record.status} and has no result yet. {record.error}".strip())
    return record


class StoredRun(Results):
    """Results that are read from a run's folder as they are needed."""

    def __init__(self, record: Record) -> None:
        self.record, self.id, self.spec, self.summary = record, record.id, record.spec, record.summary
        self.method, self.preset, self.settings = self.spec.method, self.spec.preset, self.spec.settings
        self.subject, self.kind = f"Run {self.id}", abilities.kind(record)
        self.folder = record.folder / "result"

    @property
    def graph(self) -> Graph:
        """The graph that was trained on, with any edges that the run added, and its names of today."""
        return naming.named(self._graph, self.spec.dataset, self.spec.fingerprint)

    def history(self) -> pd.DataFrame:
        """A row for each epoch: loss terms and validation scores."""
        return pd.DataFrame(storage.read_json(self.folder / "history.json")["history"])

    def lacks(self, ability: str) -> str:
        if ability == "weights" and self.spec.source:  # it has them without having trained
            return ""
        return super().lacks(ability) or abilities.lost(self.record, ability)

    def tensors(self, name: str) -> dict[str, "Tensor"]:
        from safetensors.torch import load, load_file

        with storage.reading(storage.verified(self.folder / f"{name}.safetensors"), SafetensorError) as path:
            return load_file(path) if storage.may_map() else load(path.read_bytes())

    def prepare(self) -> None:
        """Fill the cache with what pages show first, so that no click waits for it."""
        tables: list[Callable[[], object]] = [
            self.node_lists,
            lambda: projections.compute(self.record, Projection()),
        ]
        tables += [self.label_scores, self.slices] * self.has("predictions")
        tables += [self.edge_bins, self.edge_extremes, self.selectivity] * self.has("probability")
        tables += [lambda: self.clusters(self.usual_clusters)] * (self.graph.num_nodes > 50_000)
        for table in tables:
            table()

    def cached(self, name: str, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """The cache may be lost, damaged or unwritable without harm."""
        path = self.folder / f"cache-{storage.CACHE_VERSION}-{name}.parquet"
        if cache.is_sound(path):
            return pd.read_parquet(path)
        table = compute()
        cache.keep(path, table.to_parquet)
        return table

    @cached_property
    def _graph(self) -> Graph:
        return with_noise(store.load(self.spec.fingerprint), self.array("added_edges"))

    def as_kept(self, name: str) -> np.ndarray:
        return store.read_array(self.folder / f"{name}.npy")
