"""Matrices from NumPy, SciPy, PyTorch and Matrix Market, in memory or in files."""

import io
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.graph.columns import Column
from gibcore.importer import limits
from gibcore.importer.options import Options
from gibcore.importer.read import cells, files
from gibcore.importer.report import Report, quoted

_IDS = "(?:node|gene|protein)s?(?:ids?|names?)?|ids?|names?"


@dataclass(frozen=True)
class Matrix:
    name: str
    values: Any  # two-dimensional: an ndarray or a csr_array
    ids: pd.Series | None = None
    first_id: int = 0  # how the format numbers its rows
    columns: tuple[Column, ...] = ()  # what its columns are, where that is known


def read_matrix(source: Any, role: str, options: Options, report: Report) -> Matrix | None:
    """The matrix that `source` is or names, or None if it is something else."""
    if isinstance(source, Matrix):
        return source
    if isinstance(source, np.ndarray) or sp.issparse(source) or _is_tensor(source):
        return checked(f"The {role} array", to_numpy(source))
    path = files.as_path(source)
    if path is None or (kind := files.kind(path)) not in files.ARRAYS:
        return None
    if kind == "mtx":
        return _matrix_market(path, files.text(path, options, report).lstrip().encode())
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


def to_numpy(tensor: Any) -> Any:
    if not _is_tensor(tensor):
        return tensor if sp.issparse(tensor) else np.asarray(tensor)
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()  # NumPy has no bfloat16
    if "sparse" not in str(tensor.layout):
        return tensor.numpy()
    tensor = tensor.to_sparse_coo().coalesce()
    return sp.coo_array((tensor.values().numpy(), tuple(tensor.indices().numpy())), shape=tuple(tensor.shape))


def _is_tensor(source: Any) -> bool:
    return type(source).__module__.startswith("torch") and hasattr(source, "layout")


def _matrix_market(path: Path, content: bytes) -> Matrix:
    from scipy.io import mminfo, mmread

    with files.parsing(path, "Matrix Market"):
        rows, columns, entries, layout, *_ = mminfo(io.BytesIO(content))
        limits.check(path.name, "nodes", max(rows, columns))
        limits.check(path.name, "values" if layout == "array" else "rows", entries)
        return replace(checked(path.name, mmread(io.BytesIO(content), spmatrix=False)), first_id=1)


def _load(path: Path) -> Matrix:
    files.check_archive(path, "bytes")
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return checked(path.name, loaded)
    with loaded:
        if "format" in loaded and "shape" in loaded:
            rows, columns = loaded["shape"].tolist()
            limits.check(path.name, "rows", max(rows, columns))
            return checked(path.name, sp.load_npz(path))
        keys = [key for key in loaded.files if re.fullmatch(_IDS, cells.simplified(key))][:1]
        others = [key for key in loaded.files if key not in keys]
        ids = cells.text(pd.Series(loaded[keys[0]].astype(str))) if keys else None
        if ids is not None and set(others) - {"data"} == {"indices", "indptr"}:  # as PecanPy saves a graph
            data = loaded["data"] if "data" in others else np.ones(len(loaded["indices"]))
            matrix = sp.csr_array((data, loaded["indices"], loaded["indptr"]), shape=(len(ids), len(ids)))
            return checked(path.name, matrix, ids)
        if len(others) != 1:
            raise GibError(
                f"{path.name} holds the arrays {quoted(loaded.files, 10)}. Save one matrix in it, and "
                "at most its ids as “nodes”."
            )
        return checked(path.name, loaded[others[0]], ids)


def checked(name: str, values: Any, ids: pd.Series | None = None) -> Matrix:
    if values.ndim not in (1, 2) or values.dtype.kind not in "biuf" or 0 in values.shape:
        raise GibError(
            f"{name} has shape {values.shape} and type {values.dtype}. Give a row of numbers for each node."
        )
    values = values.reshape(values.shape[0], -1)
    limits.check(name, "rows", max(values.shape))
    limits.check(name, "values", values.size)  # a sparse matrix counts those that it stores
    if ids is not None and len(ids) != values.shape[0]:
        raise GibError(f"{name} has {len(ids):,} ids for {values.shape[0]:,} rows. Give one for each row.")
    if not sp.issparse(values):
        return Matrix(name, np.asarray(values), ids)
    if hasattr(values, "check_format"):  # SciPy's compiled code trusts the indices
        values.check_format(full_check=True)
    return Matrix(name, sp.csr_array(values), ids)
