"""Matrices from NumPy and SciPy, in memory or in files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.importer import cells, files, limits, names
from gibcore.importer.nodes import Nodes
from gibcore.importer.report import quoted
from gibcore.importer.table import as_path


@dataclass(frozen=True)
class Matrix:
    name: str
    values: Any  # two-dimensional: an ndarray or a csr_array
    ids: pd.Series | None = None

    def rows(self, nodes: Nodes) -> np.ndarray:
        """The node of each row, or -1."""
        if self.ids is None:
            return nodes.by_position(self.values.shape[0], self.name)
        return nodes.by_id(self.ids, self.name)


def read_matrix(source: Any, role: str) -> Matrix | None:
    """The matrix that `source` is or names, or None if it is something else."""
    if isinstance(source, np.ndarray) or sp.issparse(source):
        return _checked(f"The {role} array", source)
    path = as_path(source)
    if path is None or files.kind(path) not in files.ARRAYS:
        return None
    with files.parsing(path, "a NumPy or SciPy array of numbers"):
        try:
            return _load(path)
        except ValueError as error:
            if "pickle" not in str(error) and "Python objects" not in str(error):
                raise
            raise GibError(
                f"{path.name} is not a plain array, and pickled objects are never opened. Save numbers with "
                "numpy.save or scipy.sparse.save_npz."
            ) from error


def _load(path: Path) -> Matrix:
    files.check_archive(path, "bytes")
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return _checked(path.name, loaded)
    with loaded:
        if "format" in loaded and "shape" in loaded:
            rows, columns = loaded["shape"].tolist()
            limits.check_shape(path.name, rows, columns, dense=False)
            return _checked(path.name, sp.load_npz(path))
        keys = names.matching(loaded.files, f"{names.NODE}|ids|nodeids")[:1]
        others = [key for key in loaded.files if key not in keys]
        if len(others) != 1:
            raise GibError(
                f"{path.name} holds the arrays {quoted(loaded.files, 10)}. Save one matrix in it, and "
                "at most its ids as “nodes”."
            )
        ids = cells.text(pd.Series(loaded[keys[0]].astype(str))) if keys else None
        return _checked(path.name, loaded[others[0]], ids)


def _checked(name: str, values: Any, ids: pd.Series | None = None) -> Matrix:
    if values.ndim not in (1, 2) or values.dtype.kind not in "biuf" or 0 in values.shape:
        raise GibError(
            f"{name} has shape {values.shape} and type {values.dtype}. Give a row of numbers for each node."
        )
    values = values.reshape(values.shape[0], -1)
    limits.check_shape(name, values.shape[0], values.shape[1], dense=not sp.issparse(values))
    if ids is not None and len(ids) != values.shape[0]:
        raise GibError(f"{name} has {len(ids):,} ids for {values.shape[0]:,} rows. Give one for each row.")
    if not sp.issparse(values):
        return Matrix(name, np.asarray(values), ids)
    if hasattr(values, "check_format"):  # SciPy's compiled code trusts the indices
        values.check_format(full_check=True)
    return Matrix(name, sp.csr_array(values), ids)
