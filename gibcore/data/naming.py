"""The names of a dataset's nodes, labels and features, and its table's columns, stored beside its graph.

They belong to a dataset's name together with its content. So two datasets with one graph can be named
differently, and a run shows the names that its dataset has now, even if they came after training.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import pandas as pd

from gibcore import storage
from gibcore.data import store
from gibcore.graph.columns import Column, Kind
from gibcore.graph.graph import Graph
from gibcore.graph.names import COLUMNS, Names

_KEPT = "column "  # sets the user's columns apart from the names


def save(names: Names, dataset: str, fingerprint: str) -> None:
    """Replace the kinds of name that are given. The others stay, since runs on this content show them."""
    if names.nodes is None and not names.labels and not names.features:
        return
    path, earlier = _path(dataset, fingerprint), Names()
    with suppress(storage.Damaged):
        earlier = _read(path)
    nodes = earlier.nodes if names.nodes is None else names.nodes
    features = names if names.features else earlier
    parts = [] if nodes is None else [pd.DataFrame(nodes, columns=list(COLUMNS), dtype="str")]
    parts += [] if features.table is None else [features.table.add_prefix(_KEPT)]
    table = pd.concat([pd.DataFrame(), *(part.reset_index(drop=True) for part in parts)], axis=1)
    table.attrs = {  # one file, so that all change together
        "labels": json.dumps(dict(names.labels or earlier.labels)),
        "features": json.dumps(features.features),
        "columns": json.dumps([vars(column) for column in features.columns]),
    }
    with storage.staged(path) as scratch:
        table.to_parquet(scratch, write_page_checksum=True)


def named(graph: Graph, dataset: str, fingerprint: str) -> Graph:
    """`graph` with the stored names, if there are any. It must have the nodes of that content."""
    version = stamp(dataset, fingerprint)
    return _named(graph, _path(dataset, fingerprint), version) if version else graph


def stamp(dataset: str, fingerprint: str) -> str:
    """A key for caches, which changes when the names do. It is empty while there are none."""
    try:
        status = _path(dataset, fingerprint).stat()
    except FileNotFoundError:
        return ""
    return f"{status.st_mtime_ns:x}-{status.st_ino:x}-{status.st_size:x}"


def _path(dataset: str, fingerprint: str) -> Path:
    digest = hashlib.sha256(dataset.encode()).hexdigest()[:16]  # a user's text never becomes part of a path
    return store.folder_of(fingerprint) / f"names-{digest}.parquet"


@lru_cache(maxsize=4)  # the same object each time, so that what it has worked out is kept
def _named(graph: Graph, path: Path, version: str) -> Graph:
    return replace(graph, names=_read(path))


def _read(path: Path) -> Names:
    with storage.reading(path, KeyError):
        table = pd.read_parquet(path, page_checksum_verification=True)
        labels = json.loads(table.attrs.pop("labels"))
        features = json.loads(table.attrs.pop("features", "[]"))  # formats 1 to 3 have none
        columns = tuple(
            Column(each["name"], Kind(each["kind"]), tuple(each["terms"]), tuple(each["fitted"]))
            for each in json.loads(table.attrs.pop("columns", "[]"))
        )
    nodes = table[list(COLUMNS)] if "name" in table and len(table) else None
    kept = table.drop(columns=list(COLUMNS), errors="ignore").rename(columns=lambda c: c.removeprefix(_KEPT))
    return Names(nodes, labels, tuple(features), columns, kept if kept.shape[1] else None)
