"""Whether cells hold a row for each edge, an adjacency list, an adjacency matrix or an edge index."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.importer.options import Options
from gibcore.importer.read import cells, network
from gibcore.importer.read.arrays import Matrix
from gibcore.importer.read.grids import Grid, turned_grid
from gibcore.importer.read.network import Network
from gibcore.importer.read.table import Table, from_frame
from gibcore.importer.report import Question, Report
from gibcore.importer.suggest import header, matrices, words

_FORMS = {
    "list": "a row for each edge",
    "adjacency": "a node and its neighbours on each line",
    "matrix": "an adjacency matrix",
    "index": "a row of sources and a row of targets",
}
_DECLARED = r"(?i)\bdirected graph|^% *asym"  # by SNAP and KONECT


def from_grid(grid: Grid, options: Options, report: Report) -> Network:
    rows, name = _without_titles(grid.cells), grid.name
    chosen = grid.turned or options.source_column or options.target_column
    form = options.edge_form or ("list" if chosen else _settled(name, _plausible(rows)))
    if form != "list":
        report.use(f"Edges: {name} holds {_FORMS[form]}.", edge_form=form)
    if form == "matrix":
        return matrices.from_cells(Table(name, rows, grid.unit, trimmed=True), options, report)
    if form == "adjacency":
        neighbours = rows.iloc[:, 1:].stack().droplevel(1)
        neighbours = neighbours[neighbours != ""].str.split("\n").explode()  # a long line is folded
        return network.from_lists(name, _nodes(rows), cells.text(neighbours), grid.unit)
    grid = turned_grid(name, rows.to_numpy().tolist()) if form == "index" and not grid.turned else grid
    table = header.table_of(grid, "edges", options.edges_header, report, lambda _: set())
    if grid.open_ended:
        _check_last_id(table)
    found = from_table(table)
    found.directed = any(re.search(_DECLARED, line) for line in grid.comments)
    found.two_mode = any(re.match(r"% *bip\b", line) for line in grid.comments)  # KONECT
    return found


def from_table(table: Table) -> Network:
    """A table of edges, unless its second column lists each node's neighbours."""
    if {"_id", "_start", "_end"} <= set(table.columns):
        return _from_neo4j(table)
    if len(table.columns) != 2 or table.frame.empty or not table.head(table.columns[0]).is_unique:
        return Network(table)
    nodes, lists = table.text(table.columns[0]), table.frame[table.columns[1]]
    if not (lists.dtype == object and lists.map(cells.is_list).any()):
        text = table.text(table.columns[1]).str.strip("[]").str.replace("['\"]", "", regex=True)
        for mark in (r"\s*[;|,]\s*", r"\s+"):
            joined = text[text.str.contains(mark) & ~text.isin(nodes)].head(1000)
            if len(joined) and joined.str.split(mark).explode().isin(nodes).mean() > 0.6:
                lists = text.str.split(mark)
                break
        else:
            return Network(table)
    return network.from_lists(table.name, nodes, cells.text(lists.explode()), table.unit)


def _from_neo4j(table: Table) -> Network:
    """APOC puts the nodes and the edges in one table, each with the other's cells empty."""
    is_edge = (table.text("_start") != "").to_numpy()
    nodes, edges = (rows.loc[:, (rows != "").any()] for rows in (table.frame[~is_edge], table.frame[is_edge]))
    edges = edges.assign(source=table.text("_start"), target=table.text("_end"))
    edges = replace(table, frame=edges.drop(columns=["_start", "_end"], errors="ignore"))
    attributes = Table(table.name, nodes.drop(columns="_id", errors="ignore"), "node")
    return Network(edges, table.text("_id")[~is_edge], True, attributes)


def from_data_frame(name: str, frame: pd.DataFrame, options: Options, report: Report) -> Network:
    if len(frame) > 1 and all(dtype.kind in "biuf" for dtype in frame.dtypes) and options.edge_form != "list":
        titled = frame.index.name and frame.columns.name
        if frame.columns.equals(pd.RangeIndex(frame.shape[1])) and frame.shape[1] > 2 and not titled:
            return from_array(Matrix(name, frame.to_numpy()), options, report)
        pivoted = frame.shape[1] > 2 and (frame.columns.name or frame.columns.dtype.kind in "iu")
        if options.edge_form == "matrix" or pivoted or len(frame) == frame.shape[1]:
            rows, columns = (cells.text(pd.Series(a.to_flat_index())).rename(a.name) for a in frame.axes)
            if options.edge_form or set(rows) == set(columns) or (pivoted and frame.index.name):
                report.use(f"Edges: {name} holds {_FORMS['matrix']}.", edge_form="matrix")
                return network.from_matrix(name, frame.to_numpy(float, na_value=np.nan), rows, columns)
    return from_table(from_frame(name, frame))


def from_array(matrix: Matrix, options: Options, report: Report) -> Network:
    values, name = matrix.values, matrix.name
    form = options.edge_form or "matrix"
    if not options.edge_form and isinstance(values, np.ndarray) and matrix.ids is None:
        rows, width = values.shape
        if rows == 2 < width or (rows == 3 and width > 4):
            form = "index"
        elif 2 <= width <= 4 and not (rows == width > 2 and _is_small_matrix(values)):
            form = "list"
    report.use(f"Edges: {name} holds {_FORMS[form]}.", edge_form=form)
    if form == "matrix":
        return network.from_array(name, values, int(options.first_id or matrix.first_id), matrix.ids)
    if form == "adjacency" or not isinstance(values, np.ndarray):
        raise GibError(f"{name} cannot hold {_FORMS[form]}. Leave edge_form unset.")
    return Network(from_frame(name, pd.DataFrame(values.T if form == "index" else values)))


def _settled(name: str, forms: list[str]) -> str:
    if len(forms) == 1:
        return forms[0]
    raise Question(
        f"{name} may hold {', or '.join(_FORMS[form] for form in forms)}.",
        f"Set edge_form to {' or '.join(forms)}.",
        {_FORMS[form].capitalize(): {"edge_form": form} for form in forms},
    )


def _plausible(rows: pd.DataFrame) -> list[str]:
    """The forms that cells of this shape may have."""
    count, width = rows.shape
    top = rows.iloc[0, :50].tolist()
    if width < 3 or words.names_ends(top):
        return ["list"]
    head = rows.iloc[: 50_000 // width + 30]
    lengths, filled = (head != "").sum(axis=1), head.stack().astype("str")
    filled = filled[filled != ""]
    numbers = cells.all_match(filled, cells.NUMBER)
    if count in (width, width + 1) and _may_be_edges(rows.iloc[count - width :]):  # square by chance
        return ["list"] if words.matching(top, words.STRENGTH) else ["list", "matrix"]
    if matrices.has_ids(rows) or (min(count, width) > 5 and matrices.is_pivoted(rows)):
        return ["matrix"]
    if count in (2, 3) and width > 3 and lengths.min() >= width - 1 and _are_ends(rows.iloc[:, 1:]):
        return ["index"] if width > 5 else ["list", "index"]
    if numbers and count > 2 and (lengths.min() == width or lengths.diff().abs().iloc[1:].eq(1).all()):
        ones = filled.nunique() <= 2 and lengths.min() == width and width > 3
        if ones or (count == width and (width > 4 or _is_small_matrix(rows.to_numpy(), "0"))):
            return ["matrix"]
    ragged = lengths.nunique() > 2 and not ((head == "").astype(int).diff(axis=1) < 0).any(axis=None)
    if count > 3 and _nodes(head).is_unique and (width > 3 or lengths.nunique() > 1):
        later = filled[filled.index.get_level_values(1).isin(rows.columns[2:])]
        nodes = later.isin(pd.concat([_nodes(rows), rows.iloc[:, 1]])).mean()
        if ragged and nodes > 0.5:
            return ["adjacency"]
        if nodes > 0.9 or (ragged and (lengths.iloc[0] < width or lengths.nunique() > 4)):
            return ["list", "adjacency"]
    if width > 4 and cells.all_match(cells.without_point(filled), r"\d+"):
        return ["list", "index" if count < 4 else "adjacency", "matrix"]
    return ["list"]


def _without_titles(rows: pd.DataFrame) -> pd.DataFrame:
    """Words above a wide table would hide its shape. A node alone on its line is no title."""
    top = rows.head(30)
    title = (top.iloc[:, 2:] == "").all(axis=1) & top.iloc[:, 0].str.contains(r"\pL.*[ :]")
    return rows.iloc[title.argmin() :] if rows.shape[1] > 3 else rows


def _nodes(rows: pd.DataFrame) -> pd.Series:
    return rows.iloc[:, 0].str.removesuffix(":")


def _is_small_matrix(values: np.ndarray, zero: Any = 0) -> bool:
    """Whether a square too small to tell by its shape is a matrix, and not a few weighted edges."""
    return bool((values == values.T).all() or (values.diagonal() == zero).all())


def _may_be_edges(square: pd.DataFrame) -> bool:
    """Whether a square of numbers starts with distinct pairs of nodes, and is unlike a graph's matrix."""
    ends = square.iloc[:, :2]
    first, second = ends.iloc[:, 0], ends.iloc[:, 1]
    paired = (first != second).all() and first.isin(second).any() and not ends.duplicated().any()
    if len(square) < 5 or not paired or not cells.all_match(ends.stack(), r"\d+"):
        return False
    return cells.all_match(square.stack(), cells.NUMBER) and not _is_small_matrix(square.to_numpy(), "0")


def _are_ends(rows: pd.DataFrame) -> bool:
    """Whether two rows hold ids of one kind, as no header and no weighted edge does."""
    first, second = (cells.without_point(rows.iloc[i]) for i in (0, 1))
    whole = cells.share(pd.concat([first, second]), r"\d+")
    if whole or cells.share(pd.concat([first, second]), cells.NUMBER):
        return whole > 0.9
    return bool(first.isin(second).mean() > 0.3 and (first != second).mean() > 0.8)


def _check_last_id(table: Table) -> None:
    """A file that breaks off inside its last id still has every cell."""
    ids = table.text(table.frame.columns[-1])
    if len(table.columns) == 2 and len(ids) > 10 and (last := ids.iloc[-1]) and not last.isdecimal():
        others = pd.concat([table.head(table.columns[0]), ids.iloc[:-1].head(50_000)])
        if len(last) < others.str.len().min() and others.str.startswith(last).any():
            raise table.fault(
                np.arange(len(ids)) == len(ids) - 1,
                f"is the last, and seems cut short at “{last}”. Copy the file again, or end the line.",
            )
