"""Edges, labels, features and split, joined by node id into one graph."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gibcore.data import store
from gibcore.data.catalogue import CATALOGUE
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.importer import cells, names
from gibcore.importer import features as feature_forms
from gibcore.importer import labels as label_forms
from gibcore.importer.arrays import read_matrix
from gibcore.importer.edges import read_edges
from gibcore.importer.features import FeatureRows
from gibcore.importer.labels import Labels
from gibcore.importer.networks import read_network
from gibcore.importer.nodes import Nodes
from gibcore.importer.options import Options
from gibcore.importer.report import Report, quoted
from gibcore.importer.split import read_split
from gibcore.importer.table import Table, read_table

_DEFAULTS = Options()


@dataclass(frozen=True)
class Imported:
    graph: Graph
    report: Report


def read_graph(
    edges: Any,
    labels: Any = None,
    features: Any = None,
    split: Any = None,
    options: Options = _DEFAULTS,
    *,
    report: Report | None = None,
) -> Imported:
    """Read a graph without saving it. Its nodes are sorted by id, whatever the order of the rows.

    Each part is a path or a data frame. `edges` may also be a NetworkX graph or a PyG `Data`, and `labels`
    and `features` may be NumPy or SciPy arrays. A `report` that is passed in keeps its previews even if
    the import is refused.
    """
    report = report or Report()
    network = read_network(edges, options, report)
    table = network.edges if network else read_table(edges, "edges", pd.Index([]), options, report)
    report.previews["edges"] = table.preview()
    ids, pairs = read_edges(table, options, report, network.nodes if network else None)
    nodes = Nodes(ids, table.name, options, report, listed=len(ids) if network else 0)
    del table  # by far the largest thing in memory

    given = {"labels": labels, "features": features, "split": split}
    given = (network.parts if network else {}) | {role: s for role, s in given.items() if s is not None}
    parts = _Parts(nodes, given, network.attributes if network else None)
    found_labels, found_features = parts.labels(), parts.features()
    if nodes.ids.empty:
        raise GibError(f"{nodes.source} has no edges, and nothing else names a node. Add rows to it.")

    order = cells.order(nodes.ids)
    ids, place = nodes.ids[order], np.argsort(order)
    matrix, labelled, titles = None, np.zeros(len(ids), bool), None
    if found_labels:
        matrix, labelled, titles = found_labels.dense(place, options.min_positives, report)
    x = found_features.complete(place, ids, report) if found_features else None
    codes = parts.split(labelled[place])
    graph = Graph.build(
        ids, place[pairs], x, matrix, titles, labelled, None if codes is None else codes[order]
    )
    _summarise(graph, report)
    return Imported(graph, report)


def save_dataset(name: str, imported: Imported, replace: bool = False) -> None:
    """Store an import under `name`. Earlier runs keep the graph that they were trained on."""
    if not name:
        raise GibError("The dataset needs a name. Give it one.")
    if not re.fullmatch(r"\w[\w .+()-]{0,63}", name) or name.endswith(" "):
        raise GibError(
            f"{quoted([name])} cannot name a dataset. Use up to 64 letters, digits, spaces and . _ - + ( ), "
            "starting with a letter or digit."
        )
    if name.lower() in CATALOGUE:
        raise GibError(f"“{name}” is the name of a catalogue dataset. Choose another name.")
    with store.lock():
        if name in store.index() and not replace:
            raise GibError(f"A dataset called “{name}” exists already. Choose another name, or replace it.")
        store.register(name, imported.graph, imported.report.as_dict())


class _Parts:
    """Reads each optional part from what was given for it, or else from the graph's node attributes."""

    def __init__(self, nodes: Nodes, given: dict[str, Any], attributes: Table | None) -> None:
        self.nodes, self.given, self.attributes = nodes, given, attributes
        self.options, self.report = nodes.options, nodes.report
        self.answers: dict[str, pd.Series] = {}  # the label columns, which must not become features

    def labels(self) -> Labels | None:
        if matrix := read_matrix(self.given.get("labels"), "labels"):
            return label_forms.from_matrix(matrix, matrix.rows(self.nodes), self.options, self.report)
        if not (found := self._table("labels", self.options.label_node_column)):
            return None
        table, rows, columns = found
        vectors = names.matching(feature_forms.vector_columns(table, columns), names.FEATURES)
        columns = [column for column in columns if column not in vectors]
        chosen = label_forms.label_columns(table, columns, self.options)
        if not chosen and table is not self.attributes:
            raise GibError(
                f"It is not clear which column of {table.name} holds labels; it has "
                f"{quoted(table.columns, 10)}. Add one, or set label_columns."
            )
        if unused := [column for column in columns if column not in chosen]:
            self.report.note(f"Not used as labels (label_columns changes that): {quoted(unused, 10)}.")
        self.answers = {column: table.frame[column] for column in chosen}
        return label_forms.from_table(table, rows, chosen, self.options, self.report) if chosen else None

    def features(self) -> FeatureRows | None:
        if matrix := read_matrix(self.given.get("features"), "features"):
            return FeatureRows(matrix.name, matrix.values, matrix.rows(self.nodes))
        if not (found := self._table("features", self.options.feature_node_column)):
            return None
        table, rows, columns = found
        if table is self.attributes and not self.options.feature_columns:
            columns = names.matching(feature_forms.vector_columns(table, columns), names.FEATURES)
            if not columns:
                return None
        leaks = [c for c in columns if c in self.answers and table.frame[c].equals(self.answers[c])]
        self.report.tally("label_features", len(leaks), "label column", "Kept {} out of the features", leaks)
        columns = [column for column in columns if column not in leaks]
        return feature_forms.from_table(table, rows, columns, self.options, self.report)

    def split(self, labelled: np.ndarray) -> np.ndarray | None:
        found = self._table("split", None)
        if not found or (found[0] is self.attributes and not names.matching(found[2], "split")):
            return None
        return read_split(*found, labelled, self.report)

    def _table(self, role: str, key: str | None) -> tuple[Table, np.ndarray, list[str]] | None:
        if role in self.given:
            table = read_table(self.given[role], role, self.nodes.ids, self.options, self.report)
            return table, *self.nodes.of_rows(table, role, key)
        if self.attributes is None:
            return None
        return self.attributes, np.arange(self.nodes.listed), self.attributes.columns


def _summarise(graph: Graph, report: Report) -> None:
    isolated = graph.node_ids[graph.degree == 0]
    report.tally("isolated", len(isolated), "isolated node", "Kept {} with no edges", isolated)
    if graph.num_labels:
        noun = "classes, one for each node," if graph.single_label else "labels"
        report.note(f"The {noun} are {quoted(graph.label_names, 8)}.")
        unlabelled = graph.node_ids[~graph.labelled]
        sentence = "Kept {}, to be predicted but never trained on or scored"
        report.tally("unlabelled", len(unlabelled), "unlabelled node", sentence, unlabelled)
    else:
        report.counts["unlabelled"] = graph.num_nodes
        report.note("There are no labels, so only methods that learn without labels can be trained.")
    for noun, spellings in (("id", graph.node_ids), ("label", pd.Index(graph.label_names, dtype="str"))):
        alike = spellings[spellings.str.lower().duplicated(keep=False)]
        report.tally(
            f"alike_{noun}s", len(alike), noun, "Kept apart {} that differ only in letter case", alike
        )
    hashed = graph.node_ids[graph.node_ids.str.startswith("# ")]
    report.tally("hashed_ids", len(hashed), "id", "Kept {} that may come from a commented-out row", hashed)
    if graph.features is None:
        report.note("There are no features: the structure of the graph is used instead.")
    always = dict.fromkeys(("duplicates", "self_loops", "isolated", "unlabelled", "unmatched"), 0)
    report.counts = graph.counts() | always | {key: count for key, count in report.counts.items() if count}
