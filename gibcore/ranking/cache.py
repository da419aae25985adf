"""A dataset's prepared arrays, kept beside its graph. They can always be made again."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

import numpy as np

from gibcore import storage
from gibcore.data import catalogue, store
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.ranking.channels import Prepared

FOLDER = "ranking-3"  # raise the number when `prepare` would give other arrays
Progress: TypeAlias = Callable[[str, float], None]

_unkept: dict[Path, Prepared] = {}  # the last one that could not be written


def opened(dataset: str | Graph, progress: Progress = lambda *_: None) -> tuple[Graph, Prepared]:
    """A graph and what ranking needs of it, which for a stored dataset is made only once.

    The graph comes without its edges of negative weight.
    """
    if isinstance(dataset, Graph):
        graph = _without_negative_edges(dataset)
        return graph, Prepared.of(graph, _made(graph, progress))
    graph, fingerprint = _without_negative_edges(catalogue.load(dataset)), catalogue.fingerprint(dataset)
    folder = store.folder_of(fingerprint) / FOLDER
    with suppress(storage.Damaged):
        return graph, _unkept.get(folder) or _read(folder)
    progress("Preparing the graph", 0)
    with storage.lock(f"ranking-{fingerprint}"):
        with suppress(storage.Damaged):  # another process may have made it meanwhile
            return graph, _read(folder)
        arrays = _made(graph, progress)
        progress("Keeping it for the next list", 0.9)
        try:
            _write(folder, arrays)
        except GibError:  # a read-only workspace or a full disk only costs time
            _unkept.clear()
            return graph, _unkept.setdefault(folder, Prepared.of(graph, arrays))
    return graph, _read(folder)


def _without_negative_edges(graph: Graph) -> Graph:
    """An anti-correlation or a distrust is no sign that two nodes belong together."""
    networks = graph.edge_attributes.networks
    if not any((weight < 0).any() for weight in networks.values()):
        return graph
    kept = np.any([weight > 0 for weight in networks.values()], axis=0)
    if not kept.any() and graph.features is None:
        raise GibError(
            "Every edge of this graph has a negative weight, so there is nothing to rank by. If such an edge "
            "does mean that its nodes belong together, import the weights without their signs."
        )
    positive = replace(graph.edge_attributes, networks={name: w.clip(min=0) for name, w in networks.items()})
    return replace(
        graph,
        edges=graph.edges[kept],
        edge_attributes=positive.mapped(lambda values: values[kept]),
        noise=None if graph.noise is None else graph.noise[kept],
    )


def _made(graph: Graph, progress: Progress) -> dict[str, np.ndarray]:
    if graph.blank.all():
        raise GibError("This graph has neither edges nor features, so there is nothing to rank by.")
    from gibcore.ranking.prepare import prepare

    return prepare(graph, progress)


def _write(folder: Path, arrays: dict[str, np.ndarray]) -> None:
    storage.discard(folder)
    with storage.staged(folder) as scratch:
        scratch.mkdir()
        for name, array in arrays.items():
            np.save(scratch / f"{name}.npy", array, allow_pickle=False)
        storage.write_json(scratch / "arrays.json", {"arrays": list(arrays)})


def _read(folder: Path) -> Prepared:
    with storage.reading(folder, KeyError, TypeError):
        names = tuple(storage.read_json(folder / "arrays.json")["arrays"])
        if not storage.is_sealed(folder):
            raise ValueError("the checksums are missing")
        written = tuple(storage.verified(folder / f"{name}.npy").stat().st_mtime_ns for name in names)
        return _loaded(folder, names, written)


@lru_cache(maxsize=4)
def _loaded(folder: Path, names: tuple[str, ...], written: tuple[int, ...]) -> Prepared:
    arrays = {name: store.read_array(folder / f"{name}.npy") for name in names}
    return Prepared.of(_without_negative_edges(store.load(folder.parent.name)), arrays)
