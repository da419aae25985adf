"""Which columns of a table hold labels, and how their cells are to be read."""

import pandas as pd

from gibcore.errors import GibError
from gibcore.importer.options import Options
from gibcore.importer.read import cells
from gibcore.importer.read.numbers import is_vector
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question, quoted
from gibcore.importer.suggest import words
from gibcore.importer.suggest.evidence import choose

_MARKS = r"[;|\[\n]"


def label_columns(table: Table, columns: list[str], options: Options, types: str | None = None) -> list[str]:
    """Those of `columns` that hold labels; none if no column could. Node `types` are the last resort."""
    if options.label_columns:
        return table.several(options.label_columns)
    if types:
        others = [column for column in columns if column != types]
        likely = any(_is_categorical(table, column) for column in others)
        return (label_columns(table, others, options) if likely else []) or [types]
    split = words.split_columns(columns)
    columns = [c for c in columns if c not in split and not _is_other(table, c, len(columns))]
    flagged = [column for column in columns if cells.is_flag(table.frame[column])]
    worded = {_stem(column) for column in words.matching(columns, words.LABEL) if column not in flagged}
    flagged = [column for column in flagged if _stem(column) not in worded]  # label1 is a list's if label2 is
    details = set(words.matching(columns, words.LABEL_DETAIL)) - set(flagged)
    sources = words.matching(columns, "source")
    columns = [column for column in columns if column not in details]
    if sources and all(cells.share(table.head(c), cells.FRACTION) > 0.5 for c in columns):
        columns = sources  # a pathway or regulator as the source, and its gene as the target
    if options.label_form == "wide" or (len(columns) == 1 and table.unit != "node"):
        return flagged if options.label_form == "wide" and flagged else columns
    ragged = _is_ragged(table, columns)
    if (ragged and _are_alike(table, columns)) or (options.label_form == "list" and not table.headed):
        return columns
    scores: dict[tuple[str, ...], float] = {tuple(columns): 1} if ragged else {}
    if flagged:
        # A column of mostly yes and no belongs with them, so that its mistyped cell is refused.
        mistyped = [c for c in columns if c not in flagged and cells.is_flag(table.frame[c], mostly=True)]
        mistyped = [c for c in mistyped if not _is_number(table.text(c)) and _stem(c) not in worded]
        flagged = [column for column in columns if column in mistyped or column in flagged]
        scores[tuple(flagged)] = 1 if table.headed else 0.4  # nameless flags are as often words
        if len(flagged) > 1:
            scores |= {(column,): 1.25 for column in words.matching(flagged, "label|class")}
        elif words.says(flagged[0], words.LABEL):
            scores[tuple(flagged)] += 1
    for column in columns:
        if column not in flagged and _is_categorical(table, column):
            group = [c for c in columns if _stem(c) == _stem(column) and table.headed]  # label1, label2
            # Whole numbers are as often counts, unless their name says otherwise.
            score = 0.25 if _is_number(table.text(column)) and not words.says(column, words.LABEL_LIKE) else 1
            score += 1.25 if words.says(column, words.LABEL) else 0.25 * words.says(column, words.LABEL_LIKE)
            scores.setdefault(tuple(group or [column]), score)
    if table.unit == "node":  # among a graph's attributes, plain numbers are no reason to expect labels
        scores = {reading: score for reading, score in scores.items() if score > 0.25}
    if not scores:
        return []

    def same(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
        return table.unit != "node" and len(first) == len(second) == 1 and pairs_off(table, *first, *second)

    return list(choose(table, "its labels", scores, "label_columns", same=same))


def description_column(table: Table, label: str, others: list[str]) -> str | None:
    """A column with one text for each label: its description, or a term's name beside its id."""
    if table.text(label).is_unique and table.frame[label].dtype != object:
        return None  # any column would do, and it may as well describe the nodes
    for column in words.matching(others, f"{words.DESCRIPTION}|.*(?:term|label|class|pathway).*"):
        if not _is_number(table.text(column)) and pairs_off(table, label, column, one_way=True):
            return column
    return None


def pairs_off(table: Table, first: str, second: str, one_way: bool = False) -> bool:
    """Whether each value of `first` goes with one value of `second`, and unless `one_way` the reverse."""
    pairs = pd.DataFrame({0: table.text(first), 1: table.text(second)}).drop_duplicates()
    return pairs[0].is_unique and (one_way or (pairs[1].is_unique and len(pairs) > 1))


def _is_other(table: Table, column: str, among: int) -> bool:
    """Empty, or the features."""
    if table.unit == "node" and words.says(column, words.FEATURES):
        return True
    if among == 1:
        return False
    return bool(table.text(column).isin(("", *cells.GAP_SIGNS)).all()) or (
        not words.says(column, words.LABEL_LIKE) and is_vector(table, column)
    )


def _stem(column: str) -> str:
    return cells.simplified(column).rstrip("0123456789")


def _is_number(values: pd.Series) -> bool:
    return cells.share(values.head(5000), cells.NUMBER) == 1


def _is_categorical(table: Table, column: str) -> bool:
    """Neither a name for each node nor a measurement."""
    values = table.text(column)
    values = values[values != ""]
    if values.empty or cells.share(values, cells.FRACTION) > 0.5:
        return False
    distinct = values.nunique()
    if distinct == 1 and len(values) == len(table.frame) > 2 and not words.says(column, words.LABEL):
        return False
    return distinct <= 0.9 * len(values) or values.str.contains(_MARKS).mean() > 0.05


def _is_ragged(table: Table, columns: list[str]) -> bool:
    """A node, then any number of labels, with no header."""
    if table.headed or len(columns) < 2:
        return False
    entries = pd.DataFrame({column: table.text(column) for column in columns})
    filled = entries != ""
    if filled.all(axis=None) or (filled.astype(int).diff(axis=1) > 0).any(axis=None):
        return False
    listed = entries.stack()[filled.stack()].astype("str")
    return listed.droplevel(1).reset_index().duplicated().mean() <= 0.1  # flags repeat within a row


def _are_alike(table: Table, columns: list[str]) -> bool:
    """Whether the later columns hold more of what the first does, and not remarks on it."""
    first, later = table.text(columns[0]), pd.concat([table.text(column) for column in columns[1:]])
    later = later[later != ""]
    stems = pd.concat([first, later]).str.replace(r"\d+$", "0", regex=True)  # K1 and K5, or two GO ids
    return (_is_number(first) and _is_number(later)) or stems.nunique() == 1 or bool(later.isin(first).any())


def is_wide(table: Table, columns: list[str], repeats: bool, options: Options) -> bool:
    """Whether each column is one label, with yes or no in its cells."""
    if options.label_form:
        return options.label_form == "wide"
    if len(columns) > 1:
        mostly = not words.matching(columns, words.LABEL)
        return all(cells.is_flag(table.frame[c], mostly) for c in columns) and not _is_ragged(table, columns)
    if repeats or not cells.is_flag(table.frame[columns[0]]):
        return False
    # Under a name such as "class", 0 and 1 or X and Y are two classes. Under "essential", they are one label.
    values = table.text(columns[0]).str.lower()
    classes = not table.headed or words.says(columns[0], f"{words.LABEL_LIKE}|value")
    if classes and not values.isin(["true", "false"]).any():
        return False
    flags = pd.Series(cells.flags(values.drop_duplicates())).dropna()
    return flags.is_unique and len(flags) > 0


def check_one_label_a_cell(table: Table, column: str) -> None:
    """Refuse a lone column that holds something else."""
    values = table.text(column)
    values = values[values != ""]
    if cells.share(values, cells.FRACTION.replace(",", "")) > 0.5:
        kind, role = "measurements", "features"
    elif len(values) >= 10 and values.is_unique and not values.str.contains(r"[;|,\[ ]").any():
        kind, role = "names, one for each node", "the node table"
    else:
        return
    raise GibError(
        f"{table.name}: the column “{column}” looks like {kind}. Set label_columns to another "
        f"column, give the file as {role}, or set label_form to class if its values are labels."
    )


def separator(table: Table, column: str, rows_a_node: float, form: str | None) -> str | None:
    """What parts the labels in a cell. Commas and spaces are often part of a name, and need evidence."""
    values = table.text(column)
    distinct = values.drop_duplicates()
    for mark in "\n;|, ":
        joined = distinct[distinct.str.contains(mark, regex=False)]
        if joined.empty:
            continue
        pieces = joined.str.split(mark, regex=False).explode().str.strip()
        pieces = pieces[pieces != ""]
        alone = pieces.isin(distinct).mean()
        recurring = (pieces.isin(distinct) | pieces.duplicated(keep=False)).mean()
        long = rows_a_node > 1.2  # a row for each label leaves no need for lists
        if form == "list" or mark == "\n" or (mark in ";|" and (not long or alone > 0)):
            return mark
        if mark == " " and not long and (alone >= 0.8 or cells.all_match(pieces, r"\d*|[A-Z]+:\d+")):
            return mark
        if mark == ",":
            plural = words.says(column, ".*[^siu]s")
            if alone >= (0.75 if long else 0.5) or (plural and not long):
                return mark
            if not long or plural or recurring > 0.75:
                doubt = table.bad_cell(values.str.contains(","), column, "which may be one label or several.")
                answers = {"One label": {"label_form": "class"}, "Several labels": {"label_form": "list"}}
                raise Question(str(doubt), "Set label_form to class or list.", answers)
    return None


def check_no_denials(table: Table, label: str, others: list[str]) -> None:
    """With a row for each node and label, a column of yes and no may say that the node lacks the label."""
    for other in others:
        if cells.is_flag(table.frame[other]) and set(cells.flags(table.frame[other])) >= {0, 1}:
            raise Question(
                f"{table.name}: a 0 in {quoted([other])} may mean that the node lacks the row's label.",
                f"Delete such rows, or set label_columns to “{label}” to count them all.",
                {"Count every row": {"label_columns": label}},
            )
