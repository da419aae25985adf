"""Labels in their several forms, as pairs of a node and a label."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.graph.ontology import marks
from gibcore.importer import limits
from gibcore.importer.join import annotations
from gibcore.importer.join.names import described
from gibcore.importer.options import Options
from gibcore.importer.read import cells
from gibcore.importer.read.arrays import Matrix
from gibcore.importer.read.numbers import is_vector, read_vectors, stacked
from gibcore.importer.read.table import Table
from gibcore.importer.report import Report, quoted
from gibcore.importer.suggest import labels as suggest
from gibcore.importer.suggest import species

RARE = 5  # with fewer positives, a 60/20/20 split cannot put one in every part
_BRACKETED = r"\[.*\]|\{.*\}"
_LIST_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^,\s][^,]*)""")
_MAYBE_MISSING = ("na", "n/a", "nan", "null", "none", "unknown", "-", "?", "-1", "#n/a")


@dataclass(frozen=True)
class Labels:
    source: str
    names: pd.Index
    node: np.ndarray  # with `label`: each positive. Node -1 is an id that was left out.
    label: np.ndarray
    known: np.ndarray  # the nodes that count as labelled
    descriptions: dict[str, str] = field(default_factory=dict)

    def matrix(self, place: np.ndarray | None = None) -> sp.csr_array:
        """(nodes, names) bool, with node i in row `place[i]`, or else in row i."""
        place = np.arange(self.node.max(initial=0) + 1) if place is None else place
        kept = self.node >= 0
        pairs = np.column_stack([place[self.node[kept]], self.label[kept]])
        return marks(pairs, place.max() + 1, len(self.names))

    def dense(self, place: np.ndarray, least: int, report: Report) -> tuple[np.ndarray, np.ndarray, pd.Index]:
        """The label matrix, the labelled mask and the names, with node i in row `place[i]`."""
        matrix = self.matrix(place)
        labelled = np.zeros(count := matrix.shape[0], bool)
        labelled[place[self.known[self.known >= 0]]] = True
        positives = matrix.sum(axis=0)
        keep = positives >= least
        if not keep.any():
            raise GibError(
                f"No label in {self.source} has {least:,} nodes; the commonest has {positives.max():,}. "
                "Lower min_positives."
            )
        limits.check(self.source, "labels", keep.sum())
        limits.check_shape(self.source, count, keep.sum())
        labels = matrix[:, keep].toarray()
        if keep.sum() > 1 and (matrix.sum(axis=1)[labelled] == 1).all():
            labelled = labels.any(axis=1)  # a node whose class went is in none of the others: unknown
        sentence = f"Left out {{}} that fewer than {least:,} nodes carry"
        report.tally("dropped_labels", (~keep).sum(), "label", sentence, self.names[~keep])
        rare = self.names[keep & (positives < RARE)]
        sentence = f"Found {{}} on fewer than {RARE} nodes, too rare to learn (min_positives leaves them out)"
        report.tally("rare_labels", len(rare), "label", sentence, rare)
        if everywhere := self.names[keep & (positives == labelled.sum())].tolist():
            report.note(
                f"No labelled node lacks {quoted(everywhere)}, so there is no negative to learn from. "
                "The Rank page and `gibcore rank` find candidates from positives alone.",
                warn=True,
            )
        return labels, labelled, self.names[keep]


def from_table(
    table: Table, rows: np.ndarray, key: str | None, columns: list[str], options: Options, report: Report
) -> Labels:
    """`rows` gives each row's node, by the column `key`, and `columns` hold the labels."""
    keyed = f", by “{key}”" if key else ""
    report.use(f"Labels: {quoted(columns)} of {table.name}{keyed}.", label_columns=",".join(columns))
    others = [column for column in table.columns if column != key and column not in columns]
    rows = np.where(annotations.counted(table, others, options, report), rows, -1)
    if not options.taxon:
        species.check_one(table, others, rows)
    distinct = pd.DataFrame({"node": rows, "cell": table.text(columns[0]).array})[rows >= 0].drop_duplicates()
    rows_a_node = len(distinct) / max(distinct["node"].nunique(), 1)
    if suggest.is_wide(table, columns, rows_a_node > 1, options):
        return _wide(table, rows, columns, bool(key) or table.unit == "node", options, report)
    if len(columns) == 1 and (matrix := _indicators(table, columns[0])):
        return from_matrix(matrix, rows, options, report)
    if rows_a_node > 1 and not options.label_columns:
        suggest.check_no_denials(table, columns[0], others)
    if len(columns) == 1 and not (options.label_form or options.label_separator):
        suggest.check_one_label_a_cell(table, columns[0])
    parts = [_entries(table, column, rows_a_node, options, report) for column in columns]
    labels = _from_entries(
        table.name, pd.concat(part.set_axis(rows).explode() for part in parts), options, report
    )
    if len(columns) == 1 and (about := suggest.description_column(table, columns[0], others)):
        single = parts[0].reset_index(drop=True).explode()
        if len(single) == len(rows) and (found := described(cells.text(single), table.text(about))):
            report.use(f"Label descriptions: “{about}” of {table.name}.")
            return replace(labels, descriptions=found)
    return labels


def _indicators(table: Table, column: str) -> Matrix | None:
    """A column whose cells each hold a 0 or 1 for every label, as GraphSAGE's class map does."""
    if not is_vector(table, column):
        return None
    first = read_vectors(replace(table, frame=table.frame.head(100)), column)
    if len({len(v) for v in first} - {0}) != 1 or not np.isin(np.concatenate(first), (0, 1)).all():
        return None
    return Matrix(table.name, stacked(table, column))


def from_matrix(matrix: Matrix, rows: np.ndarray, options: Options, report: Report) -> Labels:
    """A column of class numbers, or a 0/1 column for each label. NaN and negative numbers are unknown."""
    values, width = matrix.values, matrix.values.shape[1]
    stored = values.data if sp.issparse(values) else values
    if width == 1 and not sp.issparse(values) and values.dtype != bool:
        if ((values % 1 != 0) & ~np.isnan(values)).any():
            raise GibError(f"{matrix.name} holds fractions. Give class numbers, or 0 and 1 for each label.")
        classes = pd.Series(values[:, 0], index=rows)
        return _from_entries(matrix.name, classes[classes >= 0], options, report)
    if (other := (stored > 0) & (stored != 1)).any():
        raise GibError(f"{matrix.name} holds {stored[other][0]}. Give 0 and 1, with a column for each label.")
    filled = np.ones(len(rows), bool) if sp.issparse(values) else (values >= 0).any(axis=1)
    titles = [f"Label {column}" for column in range(width)]
    return _from_flags(matrix.name, titles, rows, (values == 1).nonzero(), filled, False, options, report)


def _wide(
    table: Table, rows: np.ndarray, columns: list[str], keyed: bool, options: Options, report: Report
) -> Labels:
    flags = np.column_stack([cells.flags(table.frame[column]) for column in columns])
    for column, bad in zip(columns, (flags == cells.NOT_A_FLAG).T, strict=True):
        if bad.any():
            raise table.bad_cell(
                bad, column, "which is neither yes nor no. Use 1 and 0, or set label_columns."
            )
    gaps = np.isnan(flags)
    filled = ~gaps.all(axis=1)
    report.note(f"{table.name} has a column for each label.")
    sentence = "Read {} beside filled label cells as “no”"
    report.tally("label_gaps", gaps[filled].sum(), "empty cell", sentence)
    titles = columns if table.headed else [f"Label {column}" for column in range(len(columns))]
    return _from_flags(table.name, titles, rows, (flags == 1).nonzero(), filled, keyed, options, report)


def _from_flags(
    name: str,
    titles: list[str],
    rows: np.ndarray,
    positives: tuple[np.ndarray, ...],
    filled: np.ndarray,
    keyed: bool,
    options: Options,
    report: Report,
) -> Labels:
    zeros = filled.copy()
    zeros[positives[0]] = False
    # A bare matrix must have a row for every node, so zeros are its only way to say "unknown".
    negative = keyed or len(titles) == 1 or not filled.all()
    meaning = options.zero_rows or ("negative" if negative else "unlabelled")
    sentence = f"Read {{}} with no label set as {meaning} (zero_rows changes that)"
    report.tally("zero_rows", zeros.sum(), "row", sentence)
    known = filled if meaning == "negative" else filled & ~zeros
    if not known.any():
        raise GibError(f"{name} gives no node a label. Fill some in, or leave the labels out.")
    return Labels(name, pd.Index(titles), rows[positives[0]], positives[1], rows[known])


def _entries(table: Table, column: str, rows_a_node: float, options: Options, report: Report) -> pd.Series:
    """Each cell's label, or its list of labels."""
    raw, values = table.frame[column], table.text(column)
    if raw.dtype == object and raw.map(cells.is_list).any():
        lists = raw.map(lambda cell: list(cell) if cells.is_list(cell) else [cell])
    elif options.label_form in ("long", "class"):
        lists = None
    elif not options.label_separator and cells.share(values, _BRACKETED) == 1:  # pandas and Gephi
        lists = values.astype(object).map(lambda cell: ["".join(i) for i in _LIST_ITEM.findall(cell[1:-1])])
    elif separator := options.label_separator or suggest.separator(
        table, column, rows_a_node, options.label_form
    ):
        lists = values.str.split(separator, regex=False)
    else:
        lists = None
    if lists is not None and lists.str.len().max() > 1:
        report.note(f"A cell in the column “{column}” of {table.name} holds a list of labels.")
    return values if lists is None else lists


def _from_entries(name: str, entries: pd.Series, options: Options, report: Report) -> Labels:
    """`entries` holds a label a row, indexed by node."""
    entries = cells.text(entries)
    entries = entries[(entries != "") & (entries != options.missing_label) & (entries.index >= 0)]
    gaps = cells.is_gap(entries)
    if not gaps.all() and cells.share(entries, cells.NUMBER) == 1:
        entries = entries[~gaps]  # among class numbers, NA is no name
    if entries.empty:
        raise GibError(f"{name} gives no node a label. Fill some in, or choose other label_columns.")
    entries = cells.without_point(entries)
    titles = pd.Index(entries.unique())
    titles = titles[cells.order(titles)]
    if doubtful := titles[titles.str.lower().isin(_MAYBE_MISSING)].tolist():
        report.note(
            f"Read as labels: {quoted(doubtful)}. If one means unlabelled, set missing_label.", warn=True
        )
    nodes = entries.index.to_numpy()
    return Labels(name, titles, nodes, titles.get_indexer(entries), nodes)
