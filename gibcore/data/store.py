"""Graphs on disk, each in a folder named after its content.

A dataset's name is only an entry in an index. Runs refer to the content, so replacing or deleting a
dataset cannot change them, and a name never becomes part of a path.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore import storage
from gibcore.data import dataset_index
from gibcore.errors import GibError
from gibcore.graph.attributes import EdgeAttributes
from gibcore.graph.graph import Graph
from gibcore.graph.ontology import Ontology

lock = dataset_index.lock
index = dataset_index.read
_ONTOLOGY = ("links", "other_terms", "other_links")


def folder_of(fingerprint: str) -> Path:
    return storage.folder("datasets") / fingerprint


def save(graph: Graph) -> str:
    """Store a graph and return its fingerprint. A stored copy is kept, and repaired if it is damaged."""
    arrays = _arrays(graph)
    facts: dict[str, Any] = {"label_names": graph.label_names, "per_class": graph.per_class, **graph.counts()}
    facts |= {kind: list(named) for kind, named in _named(graph).items() if named}
    if graph.node_types is not None:
        facts["node_types"] = graph.node_types.categories.tolist()
    folder = folder_of(_fingerprint(facts, graph.node_ids, arrays))
    with lock():
        if not folder.exists():
            with storage.staged(folder) as scratch:
                scratch.mkdir()
                _write(scratch, facts, graph.node_ids, arrays)
                storage.write_json(scratch / dataset_index.COPY, {"datasets": {}})
        else:
            try:
                load(folder.name)
            except storage.Damaged:
                _write(folder, facts, graph.node_ids, arrays)  # in place, so that its other files stay
                storage.seal(folder, _files(arrays))
    return folder.name


def load(fingerprint: str) -> Graph:
    folder = folder_of(fingerprint)
    try:
        facts = storage.read_json(folder / "graph.json")
        with storage.reading(folder, KeyError, TypeError):
            for name in _files(facts["arrays"]):
                storage.verified(folder / name)
            return _load(folder, (folder / "graph.json").stat().st_mtime_ns)
    except storage.Damaged as error:
        raise storage.Damaged(
            f"The stored graph in {folder} is missing or damaged. Import it again with --replace, or "
            "fetch a catalogue dataset again after `gibcore datasets NAME --delete`. That mends its runs too."
        ) from error


def read_array(path: Path) -> np.ndarray:
    """A stored array, mapped where it may be, so that only the parts used are read. Writes miss the file."""
    with storage.reading(path, TokenError):  # NumPy parses the header as Python
        mapped = storage.may_map()
        return np.asarray(np.load(storage.verified(path), "c" if mapped else None, allow_pickle=False))


def register(name: str, graph: Graph, report: dict[str, Any] | None = None) -> None:
    """Store a graph and point `name` at it."""
    with lock():
        entry = {"fingerprint": save(graph), "counts": graph.counts(), "report": report}
        dataset_index.write({**index(), name: entry})


def unregister(name: str) -> None:
    with lock():
        dataset_index.write({other: entry for other, entry in index().items() if other != name})


def _fingerprint(facts: dict[str, Any], node_ids: pd.Index, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps([facts, node_ids.tolist()]).encode())
    for name, array in arrays.items():
        digest.update(name.encode())
        digest.update(np.ascontiguousarray(array).ravel().view(np.uint8).data)
    return digest.hexdigest()[:16]


def _files(arrays: Iterable[str]) -> list[str]:
    return ["nodes.parquet", *(f"{name}.npy" for name in arrays)]


def _write(folder: Path, facts: dict[str, Any], node_ids: pd.Index, arrays: dict[str, np.ndarray]) -> None:
    with storage.staged(folder / "nodes.parquet") as scratch:
        pd.DataFrame({"node": node_ids}).to_parquet(scratch)
    for name, array in arrays.items():
        with storage.staged(folder / f"{name}.npy") as scratch:
            np.save(scratch, array, allow_pickle=False)
    storage.write_json(folder / "graph.json", {**facts, "arrays": list(arrays)})


def _named(graph: Graph) -> dict[str, Mapping[str, np.ndarray]]:
    return {"edge_networks": graph.edge_attributes.networks, "edge_values": graph.edge_attributes.values}


def _arrays(graph: Graph) -> dict[str, np.ndarray]:
    names = ("edges", "labels", "labelled", "split", "noise", "featureless")
    arrays = {name: getattr(graph, name) for name in names} | {"direction": graph.edge_attributes.direction}
    for kind, named in _named(graph).items():  # numbered, so that a user's text never becomes part of a path
        arrays |= {f"{kind}_{number}": values for number, values in enumerate(named.values())}
    if graph.ontology is not None:
        arrays |= {f"ontology_{part}": getattr(graph.ontology, part) for part in _ONTOLOGY}
    if graph.node_types is not None:
        arrays["node_types"] = graph.node_types.codes
    if isinstance(graph.features, sp.csr_array):
        arrays |= {
            f"features_{part}": getattr(graph.features, part) for part in ("data", "indices", "indptr")
        }
    else:
        arrays["features"] = graph.features
    return {name: array for name, array in arrays.items() if array is not None}


@lru_cache(maxsize=4)
def _load(path: Path, written_at: int) -> Graph:
    """`written_at` keeps a graph that another process has repaired from being served from the cache."""
    facts = storage.read_json(path / "graph.json")
    arrays = {name: read_array(path / f"{name}.npy") for name in facts.pop("arrays")}
    features = arrays.get("features")
    if "features_data" in arrays:
        parts = tuple(arrays[f"features_{part}"] for part in ("data", "indices", "indptr"))
        features = sp.csr_array(parts, shape=(facts["nodes"], facts["features"]))
    node_ids = pd.Index(pd.read_parquet(path / "nodes.parquet")["node"]).rename(None)
    if not storage.is_sealed(path):  # as in format 1; the fingerprint is a checksum too, but a slow one
        if _fingerprint(facts, node_ids, arrays) != path.name:
            raise ValueError("the fingerprint differs")
        with suppress(GibError):
            storage.seal(path, _files(arrays))
    networks, values = (
        {name: arrays[f"{kind}_{number}"] for number, name in enumerate(facts.get(kind, ()))}
        for kind in ("edge_networks", "edge_values")
    )
    hierarchy = {part: arrays[key] for part in _ONTOLOGY if (key := f"ontology_{part}") in arrays}
    types = facts.get("node_types")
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
        ontology=Ontology(num_labels=len(facts["label_names"]), **hierarchy) if hierarchy else None,
        node_types=pd.Categorical.from_codes(arrays["node_types"], types) if types else None,
    )
