"""Labels in their several forms, as pairs of a node and a label."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.importer import cells, limits, names
from gibcore.importer.arrays import Matrix
from gibcore.importer.options import Options
from gibcore.importer.report import Report, quoted
from gibcore.importer.table import Table

RARE = 5  # with fewer positives, a 60/20/20 split cannot put one in every part
_FRACTION = r"[-+]?\d*[.,]\d*[1-9]\d*(?:[eE][-+]?\d+)?"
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

    def dense(self, place: np.ndarray, least: int, report: Report) -> tuple[np.ndarray, np.ndarray, pd.Index]:
        """The label matrix, the labelled mask and the names, with node i in row `place[i]`."""
        kept = self.node >= 0
        entries = (np.ones(kept.sum(), bool), (place[self.node[kept]], self.label[kept]))
        matrix = sp.csr_array(entries, shape=(len(place), len(self.names)))
        labelled = np.zeros(len(place), bool)
        labelled[place[self.known[self.known >= 0]]] = True
        positives = matrix.sum(axis=0)
        keep = positives >= least
        if not keep.any():
            raise GibError(
                f"No label in {self.source} has {least:,} nodes; the commonest has {positives.max():,}. "
                "Lower min_positives."
            )
        limits.check(self.source, "labels", keep.sum())
        limits.check_shape(self.source, len(place), keep.sum())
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
                f"No labelled node lacks {quoted(everywhere)}, so there is no negative to learn from."
            )
        return labels, labelled, self.names[keep]


def label_columns(table: Table, columns: list[str], options: Options) -> list[str]:
    """Those of `columns` that hold labels; none if that is unclear."""
    if options.label_columns:
        return table.several(options.label_columns)
    details = names.matching(columns, names.LABEL_DETAIL)
    flagged = [column for column in columns if _is_flag(table.frame[column])]
    columns = [column for column in columns if column in flagged or column not in details]
    if len(columns) == 1 and table.unit != "node":
        return columns
    worded = [c for c in columns if c not in flagged and _is_categorical(table.text(c))]
    titled = names.matching(columns, names.LABEL)
    named = [column for column in titled if column not in flagged]
    if table.unit == "node" or set(flagged + worded) - set(titled):
        named = [column for column in named if column in worded]  # Gephi's "Label" is a display name
    if named and options.label_form != "wide":
        stems = {_stem(column) for column in named}
        return [column for column in titled if _stem(column) in stems] if len(stems) == 1 else []
    if flagged:
        # A column of mostly yes and no belongs with them, so that its mistyped cell is refused.
        return [column for column in columns if _is_flag(table.frame[column], mostly=True)]
    return worded if len(worded) == 1 else []


def from_table(
    table: Table, rows: np.ndarray, columns: list[str], options: Options, report: Report
) -> Labels:
    """`rows` gives each row's node, and `columns` are the ones that `label_columns` chose."""
    report.columns["label_columns"] = ",".join(columns)
    distinct = pd.DataFrame({"node": rows, "cell": table.text(columns[0]).to_numpy()}).drop_duplicates()
    repeats = bool(distinct["node"][distinct["node"] >= 0].duplicated().any())
    if options.label_form == "wide" or (not options.label_form and _is_wide(table, columns, repeats)):
        return _wide(table, rows, columns, options, report)
    if repeats and not options.label_columns:
        for other in (c for c in table.columns[1:] if c not in columns and _is_flag(table.frame[c])):
            if (
                other != report.columns.get("label_node_column")
                and (cells.flags(table.frame[other]) == 0).any()
            ):
                raise GibError(
                    f"{table.name}: a 0 in “{other}” may mean that the node lacks the row's label. Delete "
                    f"such rows, or set label_columns to “{columns[0]}” to count them all."
                )
    parts = [_entries(table, column, repeats, options, report).set_axis(rows).explode() for column in columns]
    return _from_entries(table.name, pd.concat(parts), options, report)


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


def _stem(column: str) -> str:
    return cells.simplified(column).rstrip("0123456789")


def _is_flag(column: pd.Series, mostly: bool = False) -> bool:
    flags = cells.flags(column)
    return bool((flags == cells.NOT_A_FLAG).sum() <= mostly * (flags >= 0).sum())


def _is_categorical(values: pd.Series) -> bool:
    """Neither a name for each node nor a measurement."""
    values = values[values != ""]
    if values.empty or cells.share(values, _FRACTION) > 0.5:
        return False
    return values.nunique() <= 0.9 * len(values) or bool(values.str.contains(r"[;|\[]").any())


def _is_wide(table: Table, columns: list[str], repeats: bool) -> bool:
    if len(columns) > 1:
        mostly = not names.matching(columns, names.LABEL)
        return all(_is_flag(table.frame[column], mostly) for column in columns)
    if repeats or not _is_flag(table.frame[columns[0]]):
        return False
    # Under a name such as "class", 0 and 1 or X and Y are two classes. Under "essential", they are one label.
    values = table.text(columns[0]).str.lower()
    if (not table.headed or names.matching(columns, names.LABEL)) and not values.isin(
        ["true", "false"]
    ).any():
        return False
    flags = pd.Series(cells.flags(values.drop_duplicates())).dropna()
    return flags.is_unique and len(flags) > 0


def _wide(table: Table, rows: np.ndarray, columns: list[str], options: Options, report: Report) -> Labels:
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
    keyed = "label_node_column" in report.columns or table.unit == "node"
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


def _entries(table: Table, column: str, repeats: bool, options: Options, report: Report) -> pd.Series:
    """Each cell's label, or its list of labels."""
    raw, values = table.frame[column], table.text(column)
    if raw.dtype == object and raw.map(cells.is_list).any():
        lists = raw.map(lambda cell: list(cell) if cells.is_list(cell) else [cell])
    elif options.label_form in ("long", "class"):
        lists = None
    elif not options.label_form and cells.share(values, _FRACTION.replace(",", "")) > 0.5:
        raise GibError(
            f"{table.name}: the column “{column}” looks like measurements. Give it as features, or set "
            "label_form to class if its values are names."
        )
    elif not options.label_separator and cells.share(values, _BRACKETED) == 1:  # pandas and Gephi
        lists = values.astype(object).map(lambda cell: ["".join(i) for i in _LIST_ITEM.findall(cell[1:-1])])
    elif separator := options.label_separator or _separator(table, column, repeats, options.label_form):
        lists = values.str.split(separator, regex=False)
    else:
        lists = None
    form = "one label" if lists is None else "a list of labels"
    report.note(f"Each cell in the column “{column}” of {table.name} holds {form}.")
    return values if lists is None else lists


def _separator(table: Table, column: str, repeats: bool, form: str | None) -> str | None:
    """What parts the labels in a cell. Commas and spaces are often part of a name, and need evidence."""
    values = table.text(column)
    distinct = values.drop_duplicates()
    for separator in ";|, ":
        joined = distinct[distinct.str.contains(separator, regex=False)]
        if joined.empty:
            continue
        pieces = joined.str.split(separator, regex=False).explode().str.strip()
        alone = pieces[pieces != ""].isin(distinct)
        stands_alone = alone.any()
        if form == "list" or (separator in ";|" and (stands_alone or not repeats)):
            return separator
        if separator == " " and not repeats and (alone.mean() >= 0.8 or cells.all_match(pieces, r"\d*")):
            return separator
        if separator == "," and not repeats:
            if stands_alone or (column.lower().endswith("s") and not column.lower().endswith(("ss", "is"))):
                return separator
            raise table.bad_cell(
                values.str.contains(","),
                column,
                "which may be one label or several. Set label_form to class or list.",
            )
    return None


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
        report.note(f"Read as labels: {quoted(doubtful)}. If one means unlabelled, set missing_label.")
    nodes = entries.index.to_numpy()
    return Labels(name, titles, nodes, titles.get_indexer(entries), nodes)
