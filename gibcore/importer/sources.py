"""From what the user gave, a path or an object, to the reader for it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from gibcore.errors import GibError
from gibcore.importer.join.nodes import Nodes
from gibcore.importer.options import Options
from gibcore.importer.read import cells, files, graphs, grids, records
from gibcore.importer.read.arrays import read_matrix
from gibcore.importer.read.network import Network
from gibcore.importer.read.objects import read_object
from gibcore.importer.read.table import Table, from_frame
from gibcore.importer.report import Report
from gibcore.importer.suggest import forms, header

_JSON = ("json", "jsonl", "ndjson")
_ANNOTATIONS = {"gmt": records.gene_sets, "gaf": records.annotations}


def named_networks(edges: Any) -> dict[str, Any]:
    """Each input of edges under its name: its key in a dict, or its file's stem."""
    if isinstance(edges, Mapping):
        named = {str(name): source for name, source in edges.items()}
    else:
        named, several = {}, isinstance(edges, list | tuple)
        for number, source in enumerate(edges if several else [edges], 1):
            name = (
                files.stem(path)
                if (path := files.as_path(source))
                else f"network {number}"
                if several
                else "network"
            )
            named[f"{name} ({number})" if name in named else name] = source
    if not named:
        raise GibError("No edges were given. Give a path, a data frame or a graph.")
    return named


def open_network(source: Any, name: str, options: Options, report: Report) -> Network:
    if found := read_object(source, options, report):
        return found
    if matrix := read_matrix(source, name):
        return forms.from_array(matrix, options, report)
    if isinstance(source, pd.DataFrame | pd.Series):
        return forms.from_data_frame(f"“{name}” (a data frame)", pd.DataFrame(source), options, report)
    if (path := files.as_path(source)) is None:
        raise GibError(
            f"The edges cannot be a {type(source).__name__}. Give a path, a data frame or a graph."
        )
    if (kind := files.kind(path)) in files.GRAPHS:
        return graphs.read_graph_file(path, options, report)
    if kind in files.PARQUET:
        return forms.from_data_frame(path.name, records.parquet(path), options, report)
    if kind in _JSON:
        if graphs.is_json_graph(value := records.json_value(path, options, report)):
            return graphs.from_json_graph(path, value, options, report)
        if isinstance(value, dict) and value and all(isinstance(entry, dict) for entry in value.values()):
            raise GibError(
                f"{path.name} is not a graph. Give a list of edges, or each node's list of neighbours."
            )
        return forms.from_table(records.from_json(path.name, value))
    if kind in _ANNOTATIONS:
        raise GibError(f"{path.name} cannot give the edges. Give it as the labels.")
    return forms.from_grid(grids.read_grid(path, "edges", options, report), options, report)


def open_table(source: Any, role: str, nodes: Nodes) -> Table:
    """The table of node names, labels, label descriptions, features or the split."""
    options, report = nodes.options, nodes.report
    if isinstance(source, pd.DataFrame | pd.Series):
        table = from_frame(f"“{role}” (a data frame)", pd.DataFrame(source))
    elif isinstance(source, Mapping):
        table = _by_node(records.from_json(f"“{role}” (a dict)", dict(source)), role, nodes)
    elif (path := files.as_path(source)) is None:
        raise GibError(f"The {role} cannot be a {type(source).__name__}. Give a path or a data frame.")
    elif (kind := files.kind(path)) in files.PARQUET:
        table = from_frame(path.name, records.parquet(path))
    elif kind in _JSON:
        table = _by_node(records.from_json(path.name, records.json_value(path, options, report)), role, nodes)
    elif kind in _ANNOTATIONS and role.startswith("label"):
        table = _ANNOTATIONS[kind](path, options, report)
    elif kind in (*files.ARRAYS, *files.GRAPHS, *_ANNOTATIONS):
        raise GibError(f"{path.name} cannot give the {role}. Give a table, such as a CSV file.")
    else:
        grid = grids.read_grid(path, role, options, report)
        forced = getattr(options, f"{role}_header", None)
        table = header.table_of(grid, role, forced, report, nodes.recognised)
    report.previews[role] = table.preview()
    table.check_width()
    if table.frame.empty:
        raise GibError(f"{table.name} has no rows of data. Add some, or leave the {role} out.")
    return table


def _by_node(table: Table, role: str, nodes: Nodes) -> Table:
    """Lists of nodes under each label or part, turned into a row for each node."""
    if role not in ("labels", "split") or table.columns != ["key", "value"]:
        return table
    if not table.frame["value"].map(cells.is_list).all():
        return table
    members = table.frame.explode("value").dropna()
    keys, values = ((nodes.match(cells.text(members[column])).nodes >= 0).mean() for column in members)
    if members.empty or keys >= values:
        return table
    kept_whole = members["key"].map(lambda key: [key]) if role == "labels" else members["key"]
    return Table(table.name, pd.DataFrame({"node": members["value"], role: kept_whole}), table.unit)
