"""A table of features: which columns are used, and their values for each node."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.graph.columns import COUNTED, Column, Kind, Values
from gibcore.graph.graph import Graph
from gibcore.importer import encoding, limits
from gibcore.importer.join import leaks
from gibcore.importer.join.features import FeatureRows, report_gaps, with_features
from gibcore.importer.options import Options
from gibcore.importer.read import cells
from gibcore.importer.read.dates import read_dates
from gibcore.importer.read.numbers import is_vector, read_numbers, read_vectors, stacked
from gibcore.importer.read.table import Table
from gibcore.importer.report import ColumnUse, Report, quoted
from gibcore.importer.suggest import words
from gibcore.importer.suggest.columns import (
    DESCRIPTION,
    EMPTY,
    ID,
    SPLIT,
    UNIT,
    USELESS,
    Reading,
    filled,
    reading,
)
from gibcore.importer.suggest.lists import holds_indices

LABELS, COPY, UNTICKED = "the labels", "a copy of the labels", "unticked"
# For each reason to leave a column out: the report's key, and the end of its sentence.
_LEFT_OUT = {
    ID: ("id_columns", "with ids or unique names"),
    SPLIT: ("split_columns", "with the split"),
    LABELS: ("label_features", "with the labels"),
    COPY: ("label_copies", "with a copy of the labels, which would make the scores meaningless"),
    DESCRIPTION: ("description_columns", "with descriptions, which often restate the labels"),
    USELESS: ("unshared_columns", "in which no category or word sets some nodes apart"),
    EMPTY: ("empty_columns", "with nothing in it"),
    UNTICKED: ("excluded_columns", "as you asked"),
}
_PLURALS = {Kind.CATEGORY: "categories", Kind.TAGS: "tags", Kind.TEXT: "words"}
_FEWEST_COPIED = 10  # nodes, or a tenth of all; a rare category may well coincide with a rare label


@dataclass
class TableRows:
    table: Table
    rows: np.ndarray  # the node of each row, or -1
    key: str | None
    readings: dict[str, Reading]
    asked: set[str]  # the columns that are used whatever they hold
    options: Options

    @classmethod
    def of(
        cls,
        table: Table,
        rows: np.ndarray,
        key: str | None,
        columns: list[str],
        labels: Collection[str],
        options: Options,
    ) -> "TableRows":
        """`columns` are those that have no other role, and `labels` those of them that hold the labels."""
        only, added, unticked = (
            table.several(wanted) if wanted else []
            for wanted in (options.feature_columns, options.include_columns, options.exclude_columns)
        )
        asked = {*only, *added} - {*unticked}
        split = set(words.split_columns(columns))
        readings = {}
        for column in dict.fromkeys([*only, *columns, *added]):
            found = reading(table, column)
            objection = LABELS if column in labels else SPLIT if column in split else found.objection
            if column == table.find(options.description_column or ""):
                objection = DESCRIPTION
            if column in asked and objection != EMPTY:
                objection = ""
            elif not objection and (only or column in unticked):
                objection = UNTICKED
            readings[column] = Reading(found.kind, objection)
        return cls(table, rows, key, readings, asked, options)

    def added_to(self, graph: Graph, place: np.ndarray, report: Report) -> Graph:
        """`graph` with these features, where node i is in row `place[i]`."""
        report.part = "features"
        self._show([], report)  # so that a column which is refused can be unticked
        values = self._by_node(graph, place, report)
        columns = [encoding.fit(name, self.readings[name].kind, own) for name, own in values.items()]
        for column in columns:
            if not column.terms:
                self._leave_out(column.name, USELESS)
        self._leave_out_copies([column for column in columns if column.terms], values, graph, report)
        columns = [column for column in columns if not self.readings[column.name].objection]
        self._show(columns, report)
        self._report(columns, values, report)

        gaps = {column.name: _gaps(values[column.name]) for column in columns}
        absent = np.all([own.all(axis=1) for own in gaps.values()], axis=0)
        filled_in = {c.name: gaps[c.name][~absent].sum() for c in columns if c.kind not in COUNTED}
        filler = "the column's median" if filled_in else "zeros"
        report_gaps(self.table.name, sum(filled_in.values()), filler, absent, graph, report)
        # Numbers without gaps can be read back from the features, and a table may have thousands of those.
        kept = {
            c.name: values[c.name]
            for c in columns
            if c.kind != Kind.VECTOR and (c.kind != Kind.NUMBER or filled_in[c.name])
        }
        kept |= self._spare(graph, place)
        kinds = {column.kind for column in columns}
        positions = (not self.table.headed and kinds <= {Kind.NUMBER, Kind.VECTOR}) or (
            len(columns) == 1 and kinds == {Kind.VECTOR}
        )
        names = (
            graph.names
            if positions
            else graph.names.with_columns(columns, pd.DataFrame(kept) if kept else None)
        )
        return with_features(graph, encoding.transform(columns, values), absent, names)

    def _having(self, *objections: str) -> list[str]:
        return [name for name, found in self.readings.items() if found.objection in objections]

    def _leave_out(self, name: str, objection: str) -> None:
        self.readings[name] = Reading(self.readings[name].kind, objection)

    def _by_node(self, graph: Graph, place: np.ndarray, report: Report) -> dict[str, Values]:
        """The used columns. A node with several rows gets their mean, or the first text in the alphabet."""
        kinds = {name: self.readings[name].kind for name in self._having("")}
        if not kinds:
            return {}
        blocks, texts = self._read(kinds, report)
        matrix = np.hstack(list(blocks.values()))
        ends = np.cumsum([block.shape[1] for block in blocks.values()])
        matrix, _ = FeatureRows(self.table.name, matrix, self.rows).by_node(place, graph.node_ids, report)
        found = dict(zip(blocks, np.split(matrix, ends[:-1], axis=1), strict=True))
        return {
            name: _typed(kind, self._of_nodes(texts[name], graph, place) if name in texts else found[name])
            for name, kind in kinds.items()
        }

    def _read(
        self, kinds: dict[str, Kind], report: Report
    ) -> tuple[dict[str, np.ndarray], dict[str, pd.Series]]:
        """Each column as numbers with a row for each of the table's, and those that are texts as such too."""
        table, blocks, texts = self.table, {}, {}
        numbers = [name for name, kind in kinds.items() if kind == Kind.NUMBER]
        matrix = read_numbers(_without_units(table, numbers), numbers, self.options.decimal)
        blocks |= {name: matrix[:, position : position + 1] for position, name in enumerate(numbers)}
        for name, kind in kinds.items():
            if kind == Kind.VECTOR:
                blocks[name] = _vectors(table, name, self.options, report)
            elif kind == Kind.BOOLEAN:
                blocks[name] = cells.flags(table.text(name))[:, None]
            elif kind == Kind.DATE:
                dates = read_dates(table, name, self.options.date_order).to_numpy("datetime64[s]")
                blocks[name] = np.where(np.isnat(dates), np.nan, dates.astype(np.int64))[:, None]
            elif kind in COUNTED:
                texts[name] = filled(table, name).reindex(table.frame.index)
                blocks[name] = pd.factorize(texts[name])[0][:, None].astype(float)  # to tell rows apart
        return blocks, texts

    def _of_nodes(self, values: pd.Series, graph: Graph, place: np.ndarray) -> pd.Series:
        by_node = values[self.rows >= 0].set_axis(place[self.rows[self.rows >= 0]]).dropna()
        if not by_node.index.is_unique:
            by_node = by_node.sort_values()
        return by_node[~by_node.index.duplicated()].reindex(pd.RangeIndex(graph.num_nodes))

    def _spare(self, graph: Graph, place: np.ndarray) -> dict[str, Values]:
        """Unticked columns can still colour the nodes. Others are kept as text, since a model that was
        trained on a larger table may know their values as categories."""
        spare: dict[str, Values] = {}
        for name in self._having(ID, USELESS, EMPTY):
            spare[name] = self._of_nodes(
                filled(self.table, name).reindex(self.table.frame.index), graph, place
            )
        for name in self._having(UNTICKED):
            if (kind := self.readings[name].kind) not in (Kind.TEXT, Kind.TAGS, Kind.VECTOR):
                with suppress(GibError):  # it may have been unticked because it cannot be read
                    spare |= replace(self, readings={name: Reading(kind)})._by_node(graph, place, Report())
        return spare

    def _leave_out_copies(
        self, columns: list[Column], values: dict[str, Values], graph: Graph, report: Report
    ) -> None:
        if not graph.labelled.any():
            return
        found: list[tuple[Column, int, str, bool]] = []  # a feature, its label, and whether that settles it
        if measured := [column for column in columns if column.kind not in COUNTED]:
            owners = [(column, term) for column in measured for term in range(len(column.terms))]
            x = np.hstack([encoding.measures(column, values[column.name]) for column in measured])
            for feature, label in leaks.copies(x, graph, ~np.isnan(x).all(axis=1)).items():
                column, term = owners[feature]
                found.append((column, term, label, column.kind != Kind.VECTOR))
        for column in (column for column in columns if column.kind in COUNTED):
            has = encoding.counts(column, own := values[column.name])
            copied = leaks.copies(has, graph, described := ~_gaps(own)[:, 0])
            uses, least = graph.labelled @ has, min(_FEWEST_COPIED, (described & graph.labelled).sum() / 10)
            for term in (term for term in copied if uses[term] >= least):
                restates = column.kind != Kind.TEXT or _is_label_word(column.terms[term], graph)
                found.append((column, term, copied[term], restates))
        for column, _, _, settled in found:
            if settled and column.name not in self.asked:
                self._leave_out(column.name, COPY)
        staying = [each for each in found if not self.readings[each[0].name].objection]
        leaks.warn({quoted([c.feature_names[term]]): label for c, term, label, _ in staying}, report)

    def _show(self, columns: list[Column], report: Report) -> None:
        widths = {column.name: len(column.terms) for column in columns}
        report.columns = {
            name: ColumnUse(found.kind, found.objection, widths.get(name, 0))
            for name, found in self.readings.items()
        }

    def _report(self, columns: list[Column], values: dict[str, Values], report: Report) -> None:
        name = self.table.name
        if not columns:
            why = "; ".join(f"{quoted([c])} is {own.objection}" for c, own in list(self.readings.items())[:8])
            raise GibError(
                f"{name} has no column that can be a feature{': ' * bool(why)}{why}. Add one, set "
                "include_columns, or leave the features out."
            )
        by_kind = {kind: [c.name for c in columns if c.kind == kind] for kind in Kind}
        parts = "; ".join(
            f"{_PLURALS.get(k, f'{k}s')} from {quoted(own)}" for k, own in by_kind.items() if own
        )
        keyed = f", by “{self.key}”" if self.key else ""
        used = ",".join(column.name for column in columns[:20])
        report.use(f"Features: {parts} of {name}{keyed}.", feature_columns=used)
        for objection, (key, reason) in _LEFT_OUT.items():
            left = self._having(objection)
            remedy = " (include_columns changes that)" * (objection in (COPY, DESCRIPTION))
            sentence = f"Left out {{}} of {name} {reason}{remedy}"
            report.tally(key, len(left), "column", sentence, left, warn=objection == COPY)
        constant = [c for c in by_kind[Kind.NUMBER] if values[c].min() == values[c].max()]
        report.tally("constant_columns", len(constant), "feature", "Kept {} with only one value", constant)


def among_attributes(table: Table, columns: list[str], options: Options, report: Report) -> list[str]:
    """Of a graph's node attributes, only a vector such as x is a feature, unless more are asked for."""
    used = [column for column in words.matching(columns, words.FEATURES) if is_vector(table, column)]
    if not (options.feature_columns or options.include_columns):
        others = [c for c in columns if c not in used and c not in words.split_columns(columns)]
        sentence = "Did not use {} as features (feature_columns changes that)"
        report.tally("unused_attributes", len(others), "attribute", sentence, others)
    return used


def _typed(kind: Kind, values: Values) -> Values:
    if isinstance(values, pd.Series):
        return values.astype("category") if kind == Kind.CATEGORY else values
    if kind == Kind.VECTOR:
        return values
    numbers = pd.Series(values[:, 0], copy=False)
    if kind == Kind.DATE:
        return numbers.round().astype("datetime64[s]")
    return numbers.round().astype("boolean") if kind == Kind.BOOLEAN else numbers


def _gaps(values: Values) -> np.ndarray:
    return np.asarray(pd.isna(values)).reshape(len(values), -1)


def _is_label_word(word: str, graph: Graph) -> bool:
    """Whether the word starts like one in a label's name. Text may tell classes apart without naming them."""
    return any(
        part[:4] == word[:4] for title in graph.label_titles for part in re.split(r"[\W_]+", title.lower())
    )


def _without_units(table: Table, columns: list[str]) -> Table:
    """With $5 and 5% as 5, and durations in seconds."""
    changed = {}
    for name in columns:
        if (given := table.frame[name]).dtype.kind == "m":
            changed[name] = given.dt.total_seconds()
        elif given.dtype.kind not in "biuf" and (text := table.text(name)).str.contains("[$€£¥%]").any():
            changed[name] = text.str.replace(UNIT, "", regex=True)
    return replace(table, frame=table.frame.assign(**changed)) if changed else table


def _vectors(table: Table, column: str, options: Options, report: Report) -> np.ndarray:
    if not holds_indices(table, column, options.feature_lists):
        return stacked(table, column)
    report.note(f"The lists in “{column}” of {table.name} number the features that are 1.")
    vectors = read_vectors(table, column)
    indices = np.concatenate(vectors)
    limits.check_shape(table.name, len(vectors), width := int(indices.max()) + 1)
    matrix = np.zeros((len(vectors), width), np.float32)
    matrix[np.repeat(np.arange(len(vectors)), [len(vector) for vector in vectors]), indices.astype(int)] = 1
    return matrix
