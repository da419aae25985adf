"""One input of edges, and the forms of it that are not yet a row for each edge."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.importer import limits
from gibcore.importer.read import cells
from gibcore.importer.read.table import Table, from_frame

ENDS = ("source", "target")


@dataclass
class Network:
    edges: Table
    nodes: pd.Series | None = None  # set by a format that lists its nodes
    directed: bool = False  # whether the input says so
    attributes: Table | None = None  # a row for each of `nodes`
    parts: dict[str, Any] = field(default_factory=dict)  # labels, features and split that came with it
    values: list[str] = field(default_factory=list)  # columns to keep as they are, such as PyG's edge_attr
    numbered: bool = False  # the nodes have no ids, only positions
    two_mode: bool = False  # the input says that sources and targets are numbered apart
    ends: tuple[str, str] = ENDS
    axes: tuple[pd.Series, ...] = ()  # the ids of a matrix's rows and columns, each under any title it has
    types: pd.Series | None = None  # of its nodes, by id, as far as it says


def from_matrix(name: str, values: Any, rows: pd.Series, columns: pd.Series) -> Network:
    """An adjacency matrix, whose rows and columns have these ids. One triangle alone has no direction."""
    matrix = sp.coo_array(values).astype(np.float64)
    matrix.data[np.isnan(matrix.data)] = 0
    matrix.eliminate_zeros()
    limits.check(name, "rows", matrix.nnz)
    directed, complete, two_mode, axes = False, False, False, (rows, columns)
    if len(rows) != len(columns):
        # A symmetric corner is more likely what is left of a square matrix that was cut short.
        corner = matrix.tocsr()[: min(matrix.shape), : min(matrix.shape)]
        cut = corner.nnz > corner.shape[0] and (corner != corner.T).nnz == 0
        two_mode = not cut and any(map(cells.is_counter, axes))
    elif set(rows) == set(columns) and rows.is_unique:
        matrix = sp.coo_array(matrix.tocsc()[:, pd.Index(columns).get_indexer(rows)])
        columns, count = rows, len(rows)
        complete = (
            count > 2 and (matrix.data > 0).sum() == count * (count - 1) and not matrix.diagonal().any()
        )
        directed = sp.triu(matrix, 1).nnz > 0 and sp.tril(matrix, -1).nnz > 0
    edges = pd.DataFrame({"source": rows.array[matrix.row], "target": columns.array[matrix.col]})
    # Distances look just like this: something for every pair, and 0 from each node to itself.
    edges["entry" if complete and np.ptp(matrix.data) else "weight"] = matrix.data
    nodes = pd.concat([rows, columns]).drop_duplicates()
    return Network(from_frame(name, edges, "entry"), nodes, directed, two_mode=two_mode, axes=axes)


def from_array(name: str, values: Any, first_id: int, ids: pd.Series | None = None) -> Network:
    """A matrix without ids in its cells. One that is not square has other nodes in its columns."""
    count, width = values.shape
    if ids is not None and width != count:
        raise GibError(
            f"{name} has {count:,} rows and {width:,} columns, and ids for only one of the two. Give ids "
            "both above it and beside it, or none."
        )
    limits.check(name, "nodes", max(count, width))
    rows, columns = (pd.Series(range(first_id, first_id + size)).astype("str") for size in values.shape)
    network = from_matrix(name, values, *((rows, columns) if ids is None else [ids.rename(None)] * 2))
    network.numbered = ids is None
    return network


def from_lists(name: str, nodes: pd.Series, neighbours: pd.Series, unit: str = "line") -> Network:
    """An adjacency list. `neighbours` has one a row, under the index that its node has in `nodes`."""
    neighbours = neighbours[neighbours.notna() & (neighbours != "")]
    limits.check(name, "rows", len(neighbours))
    edges = pd.DataFrame({"source": nodes.loc[neighbours.index].array, "target": neighbours})
    return Network(Table(name, edges, unit), nodes)
