"""From what the user gave, a path or an object, to the reader for it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from gibcore.errors import GibError
from gibcore.importer.join.nodes import Nodes
from gibcore.importer.options import Options
from gibcore.importer.read import files, graphs, grids, records, terms
from gibcore.importer.read.arrays import read_matrix
from gibcore.importer.read.network import Network
from gibcore.importer.read.objects import read_object
from gibcore.importer.read.table import Table, from_frame
from gibcore.importer.report import Report, amount
from gibcore.importer.suggest import forms, header, hierarchy, sets, species, words

_JSON = ("json", "jsonl", "ndjson")
_ANNOTATIONS = {"gmt": records.gene_sets, "gaf": records.annotations}


def named_networks(edges: Any) -> dict[str, Any]:
    """Each input of edges under its name: its key in a dict, or its file's stem."""
    if isinstance(edges, Mapping):
        named = {str(name): source for name, source in edges.items()}
    else:
        named, several = {}, isinstance(edges, list | tuple)
        for number, source in enumerate(edges if several else [edges], 1):
            path = files.as_path(source)
            name = files.stem(path) if path else "network" + f" {number}" * several
            named[f"{name} ({number})" if name in named else name] = source
    if not named:
        raise GibError("No edges were given. Give a path, a data frame or a graph.")
    return named


def open_network(source: Any, name: str, options: Options, report: Report) -> Network:
    if found := read_object(source, options, report):
        return found
    if matrix := read_matrix(source, name, options, report):
        return forms.from_array(matrix, options, report)
    if isinstance(source, pd.DataFrame | pd.Series):
        return forms.from_data_frame(f"“{name}” (a data frame)", pd.DataFrame(source), options, report)
    if (path := files.as_path(source)) is None:
        raise GibError(
            f"The edges cannot be a {type(source).__name__}. Give a path, a data frame or a graph."
        )
    if (kind := files.kind(path)) in files.GRAPHS and not (
        kind == "sif" and _has_header(path, options, report)
    ):
        return graphs.read_graph_file(path, options, report)
    if kind in files.PARQUET:
        return forms.from_data_frame(path.name, records.parquet(path), options, report)
    if kind in _JSON:
        if graphs.is_json_graph(value := records.json_value(path, options, report)):
            return graphs.from_json_graph(path, value, options, report)
        table = _from_json(path.name, value)
        if not table.headed:
            rows = table.frame.set_axis(range(table.frame.shape[1]), axis=1).reset_index(drop=True)
            return forms.from_data_frame(path.name, rows.infer_objects(), options, report)
        if table.columns[0] == "key" and table.columns[1:] != ["value"]:
            raise GibError(
                f"{path.name} is not a graph. Give a list of edges, or each node's list of neighbours."
            )
        return forms.from_table(table)
    if kind == "obo":
        raise GibError(f"{path.name} cannot give the edges. Give it as the ontology.")
    if kind in _ANNOTATIONS:
        raise GibError(f"{path.name} cannot give the edges. Give it as the labels.")
    return forms.from_grid(grids.read_grid(path, "edges", options, report), options, report)


def open_table(source: Any, role: str, nodes: Nodes) -> Table:
    """The table of node names, labels, label descriptions, features, the split or an ontology."""
    options, report = nodes.options, nodes.report
    if isinstance(source, pd.DataFrame | pd.Series):
        table = from_frame(f"“{role}” (a data frame)", pd.DataFrame(source))
        table.indexed = source.index.equals(pd.RangeIndex(len(source)))
    elif isinstance(source, Mapping):
        table = _from_json(f"“{role}” (a dict)", dict(source))
    elif (path := files.as_path(source)) is None:
        raise GibError(f"The {role} cannot be a {type(source).__name__}. Give a path or a data frame.")
    elif (kind := files.kind(path)) in files.PARQUET:
        table = from_frame(path.name, records.parquet(path))
    elif kind in _JSON:
        table = _from_json(path.name, records.json_value(path, options, report))
    elif kind in _ANNOTATIONS and role.startswith("label"):
        table = _ANNOTATIONS[kind](path, options, report)
    elif kind in (*files.ARRAYS, *files.GRAPHS, *_ANNOTATIONS, "obo"):
        raise GibError(f"{path.name} cannot give the {role}. Give a table, such as a CSV file.")
    else:
        grid = grids.read_grid(path, role, options, report, nodes.recognised)
        forced = getattr(options, f"{role}_header", None)
        if role == "ontology":
            forced = "yes" if hierarchy.has_header(grid, nodes.ids) else "no"
        table = header.table_of(grid, role, forced, report, nodes.recognised)
    report.previews[role] = table.preview()
    table.check_width()
    species.keep(table, options.taxon, report)
    if table.frame.empty:
        raise GibError(f"{table.name} has no rows of data. Add some, or leave the {role} out.")
    if role == "split" or (role == "labels" and not options.label_node_column):
        form = options.label_form if role == "labels" else None
        return sets.by_node(table, role, form, lambda texts: nodes.match(texts).nodes)
    return table


def open_ontology(source: Any, labels: Nodes) -> terms.Terms:
    """The terms of an OBO file or of a table. `labels` has the labels in the place of nodes."""
    path, report = files.as_path(source), labels.report
    if path and (kind := files.kind(path)) in ("obo", "owl"):
        if kind == "owl":
            raise GibError(f"{path.name}: OWL is not read. Download the ontology as an OBO file.")
        found = terms.from_obo(path, labels.options, report)
        report.use(f"Ontology: {amount(len(found.ids), 'term')} of {path.name}, with is_a and part_of.")
        return found
    return hierarchy.terms_of(open_table(source, "ontology", labels), report)


def _has_header(path: Path, options: Options, report: Report) -> bool:
    """A SIF file that names its columns is a table like any other."""
    row = re.split(r"[\s,;]+", files.text(path, options, report).lstrip().partition("\n")[0])
    return words.names_ends(row) or bool(words.names_twins(row) and words.matching(row[1:2], ".+type"))


def _from_json(name: str, value: Any) -> Table:
    """An object's keys are nodes, unless they are words for columns, as pandas writes them."""
    titles = list(map(str, value))[:50] if isinstance(value, dict) else []
    by_column = len(titles) < 50 and (words.names_ends(titles) or words.matching(titles[:1], words.NODE))
    return records.from_json(name, value, by_column=bool(by_column))
