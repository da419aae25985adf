"""Reading the parts of an import in turn, each matched to the nodes found before it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gibcore.errors import GibError, unknown
from gibcore.importer import limits, sources
from gibcore.importer.join import kinds, labels, leaks, names, node_types
from gibcore.importer.join.columns import TableRows, among_attributes
from gibcore.importer.join.edges import EdgeRows, find_ends, read_edges
from gibcore.importer.join.features import FeatureRows
from gibcore.importer.join.nodes import Nodes
from gibcore.importer.join.split import read_split
from gibcore.importer.options import NONE, Options
from gibcore.importer.read import cells
from gibcore.importer.read.arrays import read_matrix
from gibcore.importer.read.network import Network
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question, Report, quoted
from gibcore.importer.suggest import words
from gibcore.importer.suggest.labels import label_columns

_COLUMN_OPTIONS = ("source_column", "target_column", "weight_column", "distance_column", "type_column")
_SHARED = 0.1  # of min_matched: networks may cover different nodes, but then again they may use other ids


class NodeParts:
    """Reads the labels, features and split of `nodes`, from `given` or from a graph file's `attributes`."""

    nodes: Nodes

    def __init__(self, given: dict[str, Any], options: Options, report: Report) -> None:
        self.given, self.options, self.report = given, options, report
        self.attributes: Table | None = None
        self.edges: dict[str, EdgeRows] = {}  # with pairs of positions in `nodes`
        self._captions: list[str] = []  # the attributes that name nodes
        self._type_attribute: str | None = None
        self._answers: dict[str, pd.DataFrame] = {}  # the label columns, which must not become features

    def labels(self) -> labels.Labels | None:
        self.report.part = "labels"
        if matrix := read_matrix(self.given.get("labels"), "labels", self.options, self.report):
            self.report.use(f"Labels: {matrix.name}.")
            return labels.from_matrix(
                matrix, self.nodes.of_matrix(matrix, "labels"), self.options, self.report
            )
        if not (found := self._table("labels")):
            return None
        table, rows, key, columns = found
        try:
            chosen = label_columns(table, columns, self.options)
        except Question as question:
            if table is not self.attributes:
                raise
            self.report.note(f"No labels were read. {question}", warn=True)  # none were asked for
            return None
        if not chosen and table is not self.attributes:
            raise GibError(
                f"No column of {table.name} seems to hold labels; it has {quoted(table.columns, 10)}. "
                "Add one, or set label_columns."
            )
        if unused := [c for c in columns if c not in chosen and not words.says(c, words.LABEL_DETAIL)]:
            self.report.note(f"Not used as labels (label_columns changes that): {quoted(unused, 6)}.")
        if "split" not in self.given and table is not self.attributes and words.split_columns(columns):
            self.report.note(f"{table.name} also holds a split. To use it, give the file as the split too.")
        if "features" in self.given or self.attributes:
            self._answers = {column: leaks.by_node(table, column, rows) for column in chosen}
        return labels.from_table(table, rows, key, chosen, self.options, self.report) if chosen else None

    def features(self) -> FeatureRows | TableRows | None:
        self.report.part = "features"
        if matrix := read_matrix(self.given.get("features"), "features", self.options, self.report):
            if self.options.exclude_columns:
                raise GibError(
                    f"{matrix.name} has no named columns to exclude. Give the features as a table."
                )
            self.report.use(f"Features: {matrix.name}.")
            rows = self.nodes.of_matrix(matrix, "features")
            return FeatureRows(matrix.name, matrix.values, rows, matrix.columns)
        if not (found := self._table("features")):
            return None
        table, rows, key, columns = found
        answers = {c: self._answers[c] for c in columns if c in self._answers}
        leaked = [c for c in answers if leaks.is_label_column(table, c, rows, answers[c])]
        if table is self.attributes:
            others = [column for column in columns if column not in leaked]
            columns = among_attributes(table, others, self.options, self.report)
            if not (columns or self.options.feature_columns or self.options.include_columns):
                return None
        return TableRows.of(table, rows, key, columns, leaked, self.options)

    def split(self, labelled: np.ndarray) -> np.ndarray | None:
        self.report.part = "split"
        if not (found := self._table("split")):
            return None
        table, rows, _, columns = found
        if table is self.attributes and not words.split_columns(columns):
            return None
        return read_split(table, rows, columns, labelled, self.report)

    def _table(self, role: str) -> tuple[Table, np.ndarray, str | None, list[str]] | None:
        """The table, the node of each row, the column that says so, and the other columns."""
        if role in self.given:
            table = sources.open_table(self.given[role], role, self.nodes)
            rows, key = self.nodes.of_table(table, role)
            others = [column for column in table.columns if column != key]
            # A table of labels that has nothing else holds classes, whatever it calls them.
            if role == "features" or (role == "labels" and len(others) > 1):
                types = self._read_types(table, rows)
                others = [column for column in others if column != types]
            return table, rows, key, others
        if (attributes := self.attributes) is None:
            return None
        # x and y are coordinates, unless x holds a vector as in PyG.
        laid_out = "x" in attributes.frame and not attributes.frame["x"].map(cells.is_list).any()
        drawn = words.matching(attributes.columns, words.DRAWING + "|x|y" * laid_out) + self._captions
        others = [c for c in attributes.columns if c not in (*drawn, self._type_attribute)]
        return attributes, self.nodes.listed, None, others

    def _read_types(self, table: Table, rows: np.ndarray) -> str | None:
        """Give the nodes the types in a table, if it has any. Returns their column."""
        if not self.edges or not node_types.candidates(table, table.columns, self.options):
            return None
        pairs = np.vstack([own.pairs for own in self.edges.values()])
        if column := node_types.column(table, rows, pairs, self.options):
            self.nodes.set_types(rows, node_types.of_rows(table, column))
            self.report.found.setdefault("nodes", {})["node_type_column"] = column
            self.report.note(f"“{column}” of {table.name} gives the nodes' types (node_type_column).")
        return column


class Parts(NodeParts):
    """Reads the edges and the node table at once, which give the nodes."""

    def __init__(self, edges: Any, given: dict[str, Any], options: Options, report: Report) -> None:
        super().__init__(given, options, report)
        opened = self._open(sources.named_networks(edges))
        titles = {name: network.edges.name for name, network in opened.items()}
        own_options = {name: self._options_for(name, opened) for name in opened}
        for name in titles:
            with self._reading(name, len(titles)):
                find_ends(opened[name], own_options[name], report)
        with self._reading(name, len(titles)):
            self._bare = kinds.separate(opened, own_options, report)
        entries, members = None, {}
        types = [network.types for network in opened.values() if network.types is not None]
        for name in titles:
            with self._reading(name, len(titles)):
                members[name] = self._add(name, opened.pop(name), own_options[name], len(titles))
            for by_id in types:
                self.nodes.set_types(self.nodes.ids.get_indexer(by_id.index), by_id)
            if "nodes" in given and entries is None:  # before the other networks, which may go by name
                report.part = "nodes"
                table = sources.open_table(given["nodes"], "nodes", self.nodes)
                entries, rows = names.from_table(table, self.nodes, typing=True)
        self._check_shared(members, titles)
        if entries is not None:
            names.check_overlap(table.name, entries, self.nodes)
            self._read_types(table, rows)
        if self.attributes:
            self._type_attribute = self._read_types(self.attributes, self.nodes.listed)
        for own in members.values():
            self.nodes.type_alike(own)

    @contextmanager
    def _reading(self, name: str, count: int) -> Iterator[None]:
        self.report.part = f"edges:{name}"
        try:
            yield
        except Question as question:
            name = question.network or name
            if count > 1:
                option = next(iter(next(iter(question.answers.values()))))
                remedy = f"{question.remedy} For this file alone, write it as {name}.{option}."
                question = Question(question.doubt, remedy, question.answers)
            question.network = name
            raise question from None

    def _open(self, named: dict[str, Any]) -> dict[str, Network]:
        limits.check("The import", "networks", len(named))
        if stray := [name for name in self.options.per_network or () if name not in named]:
            raise unknown("network", stray[0], named)
        opened = {}
        for name, source in named.items():
            with self._reading(name, len(named)):
                opened[name] = sources.open_network(source, name, self.options.for_network(name), self.report)
                self.report.previews[self.report.part] = opened[name].edges.preview()
        return opened

    def _options_for(self, name: str, opened: dict[str, Network]) -> Options:
        """A column that is named for all files applies to those that have it."""
        lacking: dict[str, Any] = {}
        for option in _COLUMN_OPTIONS:
            if (wanted := getattr(self.options, option)) not in (None, NONE):
                having = [
                    other for other, network in opened.items() if network.edges.find(wanted.split(",")[0])
                ]
                lacking |= {option: None} if having and name not in having else {}
        return replace(self.options, **lacking).for_network(name)

    def _add(self, name: str, network: Network, options: Options, count: int) -> np.ndarray:
        """Join one network, and return its nodes."""
        rows = read_edges(network, options, self.report, alone=count == 1)
        if self.edges:
            members = self.nodes.of_network(rows.ids, network.edges.name)
            rows.pairs = members[rows.pairs]
            if network.attributes and self._captions:
                names.check_same_nodes(network.attributes, members, self.nodes)
        else:
            source = network.edges.name if count == 1 else "the networks"
            self.nodes, members = Nodes(rows.ids, source, self.options, self.report), np.arange(len(rows.ids))
            self.nodes.bare = self._bare
            self.nodes.numbered = network.numbered and not options.first_id
        self.edges[name] = rows
        if network.nodes is not None and not len(self.nodes.listed):
            self.nodes.listed, self.attributes = members, network.attributes
            self.given = network.parts | self.given
            if self.attributes:
                self._captions = names.from_attributes(self.attributes, self.nodes)
        return members

    def _check_shared(self, members: dict[str, np.ndarray], titles: dict[str, str]) -> None:
        if len(members) == 1:
            return
        self.report.part = ""  # no one file is at fault
        networks = np.bincount(np.concatenate([np.unique(own) for own in members.values()]))
        for name, own in reversed(members.items()):
            alone = own[networks[own] == 1]
            others = np.setdiff1d(np.flatnonzero(networks), alone)
            shared = len(own) - len(alone)
            if shared < _SHARED * self.options.min_matched * min(len(own), len(others)):
                raise GibError(
                    f"Only {shared:,} of the {len(own):,} nodes of {titles[name]} are in another network: it "
                    f"has {quoted(self.nodes.ids[alone])}; the rest have {quoted(self.nodes.ids[others])}. "
                    "Use the same kind of id in all, or give a node table with their names. To go on as it "
                    "is, set min_matched to 0."
                )
