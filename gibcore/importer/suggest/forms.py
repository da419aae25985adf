"""Whether cells hold a row for each edge, an adjacency list, an adjacency matrix or an edge index."""

import re
from typing import Any

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.importer.options import Options
from gibcore.importer.read import cells, network
from gibcore.importer.read.arrays import Matrix
from gibcore.importer.read.grids import Grid
from gibcore.importer.read.network import Network
from gibcore.importer.read.numbers import read_numbers
from gibcore.importer.read.table import Table, from_frame
from gibcore.importer.report import Question, Report
from gibcore.importer.suggest import header, words

_FORMS = {
    "list": "a row for each edge",
    "adjacency": "an adjacency list: a node, then its neighbours",
    "matrix": "an adjacency matrix",
    "index": "a row of sources and a row of targets",
}
_DECLARED = r"(?i)\bdirected graph|^% *asym"  # by SNAP and KONECT
_ENTRY = rf"(?i:{cells.NUMBER}|true|false|na|nan|)"


def from_grid(grid: Grid, options: Options, report: Report) -> Network:
    rows, name = grid.cells, grid.name
    if not options.edge_form and len(rows) > 3 and rows.shape[1] > 3:  # titles would hide the shape
        rows = rows.iloc[np.argmax((rows.iloc[:30, 1] != "") | rows.iloc[:30, 0].isin(rows.iloc[:30, 1])) :]
    form = "list" if grid.turned else options.edge_form or _form(name, rows, options)
    if form != "list":
        report.use(f"Edges: {name} is {_FORMS[form]}.", edge_form=form)
    if form == "matrix":
        return _matrix(Table(name, rows.rename(columns=lambda c: str(c + 1)), grid.unit), options)
    if form == "adjacency":
        rows = grid.cells
        return network.from_lists(name, rows.iloc[:, 0], rows.iloc[:, 1:].stack().droplevel(1), grid.unit)
    grid = grid.on_its_side() if form == "index" else grid
    table = header.table_of(grid, "edges", options.edges_header, report, lambda _: set())
    if grid.open_ended:
        _check_last_id(table, report)
    found = from_table(table)
    found.directed = any(re.search(_DECLARED, line) for line in grid.comments)
    return found


def from_table(table: Table) -> Network:
    """A table of edges, unless its second column lists each node's neighbours."""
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


def from_data_frame(name: str, frame: pd.DataFrame, options: Options, report: Report) -> Network:
    if len(frame) > 1 and all(dtype.kind in "biuf" for dtype in frame.dtypes) and options.edge_form != "list":
        rows, columns = (cells.text(pd.Series(axis.to_flat_index())) for axis in frame.axes)
        if frame.columns.equals(pd.RangeIndex(frame.shape[1])) and frame.shape[1] > 2:
            return from_array(Matrix(name, frame.to_numpy()), options, report)
        if options.edge_form == "matrix" or set(rows.head(len(columns) + 1)) == set(columns):
            report.use(f"Edges: {name} is {_FORMS['matrix']}.", edge_form="matrix")
            return network.from_matrix(name, frame.to_numpy(float), rows, columns)
    return from_table(from_frame(name, frame))


def from_array(matrix: Matrix, options: Options, report: Report) -> Network:
    values, name = matrix.values, matrix.name
    form = options.edge_form or "matrix"
    if not options.edge_form and isinstance(values, np.ndarray) and matrix.ids is None:
        rows, width = values.shape
        if rows == 2 < width or (rows == 3 and width > 4):
            form = "index"
        elif width in (2, 3) and not (rows == width == 3 and _is_square(values)):
            form = "list"
    report.use(f"Edges: {name} is {_FORMS[form]}.", edge_form=form)
    if form == "matrix":
        return network.from_array(name, values, int(options.first_id or matrix.first_id), matrix.ids)
    if form == "adjacency" or not isinstance(values, np.ndarray):
        raise GibError(f"{name} cannot be read as {_FORMS[form]}. Leave edge_form unset.")
    return Network(from_frame(name, pd.DataFrame(values.T if form == "index" else values)))


def _form(name: str, rows: pd.DataFrame, options: Options) -> str:
    count, width = rows.shape
    top = rows.iloc[0, :50].tolist()
    if width < 3 or options.source_column or options.target_column or words.names_ends(top):
        return "list"
    if count <= width + 1 and cells.all_match(rows.iloc[1:40, 1:40].stack().astype("str"), _ENTRY):
        across, down = set(rows.iloc[0]) - {""}, set(rows.iloc[1:, 0])
        if count == width and len(down) == count - 1 and down <= across:
            return "matrix"
        is_bare = cells.all_match(rows.iloc[0], _ENTRY)
        if count == width and is_bare and (width > 4 or _is_square(rows.to_numpy(), "0")):
            return "matrix"
        if count == width + 1 and width > 4 and not words.names_twins(top):
            return "matrix"  # names above it only
        if count == width - 1 > 4 and not cells.all_match(rows.iloc[:, 0], _ENTRY):
            return "matrix"  # names beside it only
    lengths = (rows.head(5000) != "").sum(axis=1)
    if count in (2, 3) and lengths.min() >= width - 1 and _are_ends(rows.iloc[:, 1:]):
        return "index" if width > 5 else _ask(name, "index") if width > 3 else "list"
    first, later = rows.iloc[:, 0], rows.iloc[:5000, 2:].stack()
    if count > 3 and first.head(5000).is_unique and (width > 3 or lengths.nunique() > 1):
        later = later[later != ""]
        if later.isin(pd.concat([first, rows.iloc[:, 1]])).mean() > (0.5 if lengths.nunique() > 2 else 0.9):
            return "adjacency" if lengths.nunique() > 2 else _ask(name, "adjacency")
    return "list"


def _ask(name: str, form: str) -> str:
    raise Question(
        f"{name} may be {_FORMS['list']}, or {_FORMS[form]}.",
        f"Set edge_form to list or {form}.",
        {_FORMS[choice].capitalize(): {"edge_form": choice} for choice in ("list", form)},
    )


def _is_square(values: np.ndarray, zero: Any = 0) -> bool:
    """Whether a square too small to tell by its shape is a matrix, and not a few weighted edges."""
    return bool((values == values.T).all() or (values.diagonal() == zero).all())


def _are_ends(rows: pd.DataFrame) -> bool:
    """Whether two rows hold ids of one kind, as no header and no weighted edge does."""
    first, second = (cells.without_point(rows.iloc[i]) for i in (0, 1))
    if cells.all_match(first, r"\d+") and cells.all_match(second, r"\d+"):
        return True
    worded = cells.share(pd.concat([first, second]), cells.NUMBER) == 0
    return worded and first.isin(second).mean() > 0.3 and (first != second).mean() > 0.8


def _matrix(table: Table, options: Options) -> Network:
    """The names may stand above the numbers, beside them, in both places or nowhere."""
    rows = table.frame
    top, side = rows.iloc[0], rows.iloc[:, 0]
    count, width = rows.shape
    both = count == width and side.iloc[1:].is_unique and set(side.iloc[1:]) <= set(top) and count > 2
    both = both and (top.iloc[0] == "" or top.is_unique)
    above = both or count == width + 1 or not cells.all_match(top.iloc[1:], _ENTRY)
    beside = both or count == width - 1 or not cells.all_match(side.iloc[1:], _ENTRY)
    table.frame = rows.iloc[int(above) :, int(beside) :]
    values = read_numbers(table, table.columns, options.decimal)
    across = (top.iloc[:-1] if top.iloc[-1] == "" else top.iloc[1:]) if beside else top  # R leaves no corner
    down = side.iloc[int(above) :]
    if above and beside:
        return network.from_matrix(table.name, values, down, across)
    ids = across if above else down if beside else None
    return network.from_array(table.name, values, int(options.first_id or 0), ids)


def _check_last_id(table: Table, report: Report) -> None:
    """A file that breaks off inside its last id still has every cell."""
    ids = table.text(table.frame.columns[-1])
    if len(table.columns) == 2 and len(ids) > 10 and (last := ids.iloc[-1]) and not last.isdecimal():
        others = pd.concat([table.head(table.columns[0]), ids.iloc[:-1].head(50_000)])
        if len(last) < others.str.len().min() and others.str.startswith(last).any():
            raise table.fault(
                np.arange(len(ids)) == len(ids) - 1,
                f"is the last, and seems cut short at “{last}”. Copy the file again, or end the line.",
            )
