"""Graphs on disk, each in a folder named after its content.

A dataset's name is only an entry in an index. Runs refer to the content, so replacing or deleting a
dataset cannot change them, and a name never becomes part of a path.
"""

import hashlib
import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from filelock import FileLock

from gibcore import storage
from gibcore.graph.attributes import EdgeAttributes
from gibcore.graph.graph import Graph


def lock() -> FileLock:
    """Held while the index changes, and while content is stored but not yet referred to."""
    return FileLock(storage.folder("datasets") / "index.lock", is_singleton=True)


def folder_of(fingerprint: str) -> Path:
    return storage.folder("datasets") / fingerprint


def save(graph: Graph) -> str:
    """Store a graph, unless the same content is there already, and return its fingerprint."""
    arrays = _arrays(graph)
    facts: dict[str, Any] = {"label_names": graph.label_names, "per_class": graph.per_class, **graph.counts()}
    facts |= {kind: list(named) for kind, named in _named(graph).items() if named}
    digest = hashlib.sha256(json.dumps([facts, graph.node_ids.tolist()]).encode())
    for name, array in arrays.items():
        digest.update(name.encode())
        digest.update(np.ascontiguousarray(array).ravel().view(np.uint8).data)
    fingerprint = digest.hexdigest()[:16]
    with lock():
        if not folder_of(fingerprint).exists():
            with storage.staged(folder_of(fingerprint)) as scratch:
                scratch.mkdir()
                pd.DataFrame({"node": graph.node_ids}).to_parquet(scratch / "nodes.parquet")
                for name, array in arrays.items():
                    np.save(scratch / f"{name}.npy", array, allow_pickle=False)
                storage.write_json(scratch / "graph.json", {**facts, "arrays": list(arrays)})
    return fingerprint


def load(fingerprint: str) -> Graph:
    return _load(folder_of(fingerprint))


def read_array(path: Path) -> np.ndarray:
    """A stored array, mapped so that only the parts used are read. Writes to it never reach the file."""
    with storage.reading(path, TokenError):  # NumPy parses the header as Python
        return np.asarray(np.load(storage.verified(path), mmap_mode="c", allow_pickle=False))


def index() -> dict[str, dict[str, Any]]:
    """Each stored dataset by name: its `fingerprint`, its `counts` and, if imported, its `report`."""
    path = storage.folder("datasets") / "index.json"
    return storage.read_json(path)["datasets"] if path.exists() else {}


def register(name: str, graph: Graph, report: dict[str, Any] | None = None) -> None:
    """Store a graph and point `name` at it."""
    with lock():
        entry = {"fingerprint": save(graph), "counts": graph.counts(), "report": report}
        _write_index({**index(), name: entry})


def unregister(name: str) -> None:
    with lock():
        _write_index({other: entry for other, entry in index().items() if other != name})


def _write_index(entries: dict[str, dict[str, Any]]) -> None:
    storage.write_json(storage.folder("datasets") / "index.json", {"datasets": entries})


def _named(graph: Graph) -> dict[str, Mapping[str, np.ndarray]]:
    return {"edge_networks": graph.edge_attributes.networks, "edge_values": graph.edge_attributes.values}


def _arrays(graph: Graph) -> dict[str, np.ndarray]:
    names = ("edges", "labels", "labelled", "split", "noise", "featureless")
    arrays = {name: getattr(graph, name) for name in names} | {"direction": graph.edge_attributes.direction}
    for kind, named in _named(graph).items():  # numbered, so that a user's text never becomes part of a path
        arrays |= {f"{kind}_{number}": values for number, values in enumerate(named.values())}
    if isinstance(graph.features, sp.csr_array):
        arrays |= {
            f"features_{part}": getattr(graph.features, part) for part in ("data", "indices", "indptr")
        }
    else:
        arrays["features"] = graph.features
    return {name: array for name, array in arrays.items() if array is not None}


@lru_cache(maxsize=4)
def _load(path: Path) -> Graph:
    facts = storage.read_json(path / "graph.json")
    arrays = {name: read_array(path / f"{name}.npy") for name in facts["arrays"]}
    features = arrays.get("features")
    if "features_data" in arrays:
        parts = tuple(arrays[f"features_{part}"] for part in ("data", "indices", "indptr"))
        features = sp.csr_array(parts, shape=(facts["nodes"], facts["features"]))
    with storage.reading(path / "nodes.parquet") as nodes:
        node_ids = pd.Index(pd.read_parquet(nodes)["node"]).rename(None)
    networks, values = (
        {name: arrays[f"{kind}_{number}"] for number, name in enumerate(facts.get(kind, ()))}
        for kind in ("edge_networks", "edge_values")
    )
    return Graph(
        node_ids=node_ids,
        edges=arrays["edges"],
        features=features,
        labels=arrays["labels"],
        labelled=arrays["labelled"],
        label_names=tuple(facts["label_names"]),
        split=arrays.get("split"),
        per_class=facts["per_class"],
        noise=arrays.get("noise"),
        edge_attributes=EdgeAttributes(networks, arrays.get("direction"), values),
        featureless=arrays.get("featureless"),
    )
