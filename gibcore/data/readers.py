"""Readers for the benchmark graphs, in the layouts that their authors published."""

import io
import pickle
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.graph.graph import Features, Graph
from gibcore.graph.splits import Part

Files = Mapping[str, Path]

HUMLOC_LABELS = (
    "Centriole", "Cytoplasm", "Cytoskeleton", "Endosome", "Endoplasmic reticulum", "Extracell",
    "Golgi apparatus", "Lysosome", "Microsome", "Mitochondrion", "Nucleus", "Peroxisome",
    "Plasma membrane", "Synapse",
)  # fmt: skip
DBLP_LABELS = ("DB", "DM", "AI", "IR")


def pcg(files: Files) -> Graph:
    labels = _matrix(files["labels.csv"])
    return Graph.build(
        range(len(labels)), _pairs(files["edges_undir.csv"]), _matrix(files["features.csv"]), labels
    )


def humloc(files: Files) -> Graph:
    return Graph.build(
        pd.read_csv(files["nodes.csv"], dtype=str, keep_default_na=False)["uniprot"],
        _pairs(files["edge_list.csv"], header=0),
        _matrix(files["features.csv"]),
        _matrix(files["labels.csv"]),
        HUMLOC_LABELS,
    )


def blogcatalog(files: Files) -> Graph:
    pairs, groups = _pairs(files["edges.csv"]) - 1, _pairs(files["group-edges.csv"]) - 1
    labels = np.zeros((pairs.max() + 1, groups[:, 1].max() + 1), bool)
    labels[groups[:, 0], groups[:, 1]] = True
    names = (f"Group {c + 1}" for c in range(labels.shape[1]))
    return Graph.build(range(1, len(labels) + 1), pairs, None, labels, names)


def dblp(files: Files) -> Graph:
    labels = sp.load_npz(files["label.npz"]).toarray()
    features = _unit_rows(files["node_attr.npz"]) if "node_attr.npz" in files else None
    return Graph.build(
        range(len(labels)), _pairs(files["dblp.edgelist"], "\t"), features, labels, DBLP_LABELS
    )


def delve(files: Files) -> Graph:
    path, matrices = files["delve.zip"], "delve/delve_multi2_matrices"
    try:
        with zipfile.ZipFile(path) as archive:
            pairs = _pairs(archive.open("delve/delve_multi2.edgelist"), "\t")
            labels = sp.load_npz(io.BytesIO(archive.read(f"{matrices}/label.npz"))).astype(bool).toarray()
            features = _unit_rows(io.BytesIO(archive.read(f"{matrices}/lsi_ngram.npz")))
    except (zipfile.BadZipFile, KeyError) as error:
        raise GibError(f"{path} is not the Delve archive: {error.args[0]}.") from error
    return Graph.build(range(len(labels)), pairs, features, labels)


def planetoid(files: Files) -> Graph:
    """Cora, Citeseer or PubMed with the public split. The files must have passed their checksums."""
    paths = {name.split(".", 2)[2]: path for name, path in files.items()}
    test = np.loadtxt(paths.pop("test.index"), np.int64)
    parts = {part: _unpickle(path) for part, path in paths.items()}
    n, train = len(parts["graph"]), len(parts["y"])
    # Citeseer lists no row for 15 nodes, so rows are placed by index instead of being stacked.
    rows = np.concatenate([np.arange(len(parts["ally"])), test])
    place = sp.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), shape=(n, len(rows)))
    labels = place @ np.vstack([parts["ally"], parts["ty"]])
    split = np.zeros(n, np.int8)
    split[:train], split[train : train + 500], split[test] = Part.TRAIN, Part.VAL, Part.TEST
    return Graph.build(
        range(n),
        np.array([(u, v) for u, neighbours in parts["graph"].items() for v in neighbours]),
        place @ sp.vstack([parts["allx"], parts["tx"]]),
        labels,
        (f"Class {c}" for c in range(labels.shape[1])),
        split=split,
    )


def coauthor(files: Files) -> Graph:
    (path,) = files.values()
    try:
        with np.load(path, allow_pickle=False) as arrays:
            adjacency, counts = (
                sp.csr_array(
                    (arrays[f"{name}_data"], arrays[f"{name}_indices"], arrays[f"{name}_indptr"]),
                    shape=tuple(arrays[f"{name}_shape"]),
                )
                for name in ("adj", "attr")
            )
            classes = arrays["labels"]
            try:
                names = arrays["class_names"].astype(str).tolist()
            except (KeyError, ValueError):  # absent, or a pickle, which is never opened
                names = [f"Class {c}" for c in range(classes.max() + 1)]
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
        raise GibError(
            f"{path} is damaged or is not a Coauthor file. Delete it to download it again."
        ) from error
    labels = np.eye(len(names), dtype=bool)[classes]
    pairs = np.column_stack(adjacency.nonzero())
    # Word counts become 0/1, as in the published experiments.
    return Graph.build(range(len(labels)), pairs, counts > 0, labels, names, per_class=30)


def _matrix(path: Path) -> np.ndarray:
    return np.loadtxt(path, np.float32, delimiter=",")


def _pairs(file: Path | IO[bytes], separator: str = ",", header: int | None = None) -> np.ndarray:
    return pd.read_csv(file, sep=separator, header=header, usecols=[0, 1]).to_numpy(np.int64)


def _unit_rows(file: Path | IO[bytes]) -> Features:
    matrix = sp.csr_array(sp.load_npz(file), dtype=np.float32)
    matrix.data /= np.repeat(sp.linalg.norm(matrix, axis=1).clip(1e-12), np.diff(matrix.indptr))
    # LSI vectors are published in a sparse container although they have hardly a zero.
    return matrix.toarray() if matrix.nnz > 0.3 * np.prod(matrix.shape) else matrix


def _unpickle(path: Path) -> Any:
    with warnings.catch_warnings(action="ignore"):  # they name modules that SciPy has since moved
        return pickle.loads(path.read_bytes(), encoding="latin1")
