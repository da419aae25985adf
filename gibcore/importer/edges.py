"""Which columns of a table are the ends of edges, and what becomes of direction, weights and repeats."""

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.graph.graph import edge_keys
from gibcore.importer import cells, limits, names
from gibcore.importer.numbers import is_numeric, read_numbers
from gibcore.importer.options import Options
from gibcore.importer.report import Report, quoted
from gibcore.importer.table import Table

_CYTOSCAPE_NAME = r"(.+?) \(.*\) (.+)"  # "TP53 (interacts with) MDM2"


def read_edges(
    table: Table, options: Options, report: Report, listed: pd.Series | None = None
) -> tuple[pd.Index, np.ndarray]:
    """The node ids, and an (E, 2) array of positions in them.

    `listed` holds the nodes of a format that names them itself. They come first, and stay as they are.
    """
    source, target = _end_columns(table, options)
    report.columns |= {"source_column": source, "target_column": target}
    ends = [table.ids(source), table.ids(target)]
    if listed is None:
        report.note(f"Edges run between the columns “{source}” and “{target}” of {table.name}.")
        ends = _whole_numbers(ends)
    codes, ids = pd.factorize(pd.concat(ends if listed is None else [listed, *ends], ignore_index=True))
    limits.check(table.name, "nodes", len(ids))
    pairs = codes[len(codes) - 2 * len(table.frame) :].reshape(2, -1).T
    pairs = pairs[_strong_enough(table, [source, target], options, report)]

    loops = pairs[:, 0] == pairs[:, 1]
    report.tally("self_loops", loops.sum(), "self-loop", "Dropped {}", ids[pd.unique(pairs[loops, 0])])
    keys = np.sort(edge_keys(pairs[~loops], len(ids)))
    repeats = keys[1:][keys[1:] == keys[:-1]]
    examples = (" – ".join(ids[list(divmod(key, len(ids)))]) for key in pd.unique(repeats[:1000]))
    report.tally("duplicates", len(repeats), "repeated or reversed edge", "Merged {}", examples)
    if len(keys):
        report.note("Direction is not kept: every edge carries messages both ways.")
    return ids, pairs


def _whole_numbers(ends: list[pd.Series]) -> list[pd.Series]:
    whole = [cells.without_point(end) for end in ends]
    for this, other in ((0, 1), (1, 0)):
        # Among text, 3.0 is a name, and it must be the same name at both ends.
        if whole[this] is not ends[this] and whole[other] is ends[other]:
            whole[this] = whole[this].mask(ends[this].isin(ends[other]), ends[this])
    return whole


def _end_columns(table: Table, options: Options) -> tuple[str, str]:
    given = [table.column(name) if name else None for name in (options.source_column, options.target_column)]
    if given[0] and given[0] == given[1]:
        raise GibError(f"source_column and target_column are both “{given[0]}”. Choose two columns.")
    guessed = [] if all(given) else [column for column in _guess_ends(table) if column not in given]
    source = given[0] or (guessed.pop(0) if guessed else None)
    target = given[1] or (guessed.pop() if guessed else None)
    if source is None or target is None:
        raise GibError(
            f"{table.name} needs a column for each end of an edge, and has {quoted(table.columns, 10)}. "
            "Add the missing column, or set separator, source_column or target_column."
        )
    # NetworkX writes each edge's attributes after it as {...}, with spaces inside.
    if table.overflow and not (len(table.columns) > 2 and table.text(table.columns[2]).str[:1].eq("{").all()):
        table.check_width()
    return source, target


def _guess_ends(table: Table) -> list[str]:
    columns = table.columns
    if ends := names.named_ends(columns) or names.numbered_ends(columns):
        return list(ends)
    for column in names.matching(columns, "sharedname|name"):
        if cells.all_match(table.text(column), _CYTOSCAPE_NAME):
            table.frame[["source", "target"]] = table.text(column).str.extract(f"^{_CYTOSCAPE_NAME}$")
            return ["source", "target"]
    if _is_matrix(table):
        raise GibError(f"{table.name} is an adjacency matrix. Save it as a list with a row for each edge.")
    details = names.matching(columns, names.EDGE_DETAIL)
    if len(columns) == 2:  # as in "id, friend"
        details = names.matching(details, names.WEIGHT)
    columns = [column for column in columns if column not in details]
    if len(columns) > 2 and not is_numeric(table, columns[2]):
        first, second, third = (table.text(column).head(100_000) for column in columns[:3])
        if third.isin(first).any() and not second.isin(first).any():  # "A binds B"
            return [columns[0], columns[2]]
    return columns[:2]


def _is_matrix(table: Table) -> bool:
    rows, width = table.frame.shape
    if width < 3 or width - rows not in (0, 1) or not is_numeric(table, table.columns[-1]):
        return False
    if table.text(table.frame.columns[0]).tolist() == list(table.frame)[1:]:
        return True
    return rows > 3 and all((cells.flags(table.frame[c]) != cells.NOT_A_FLAG).all() for c in table.columns)


def _weight_column(table: Table, ends: list[str], options: Options) -> str | None:
    if options.weight_column:
        return table.column(options.weight_column)
    others = [column for column in table.columns if column not in ends]
    named = names.matching(others, "combinedscore") + names.matching(others, names.WEIGHT)
    numeric = (c for c in (named or others) if is_numeric(table, c) or table.frame.empty)
    return next(numeric, None) if named or (len(others) == 1 and not table.headed) else None


def _strong_enough(table: Table, ends: list[str], options: Options, report: Report) -> np.ndarray | slice:
    column, least = _weight_column(table, ends, options), options.min_weight
    if column is None:
        if least is not None:
            raise GibError(
                f"min_weight needs a column of weights, and {table.name} has {quoted(table.columns, 10)}. "
                "Set weight_column."
            )
        if others := [other for other in table.columns if other not in ends]:
            report.note(f"Edges have no weights, so these columns are not used: {quoted(others)}.")
        return slice(None)
    report.columns["weight_column"] = column
    if least is None:
        report.note(
            f"The weights in “{column}” are not used: every edge counts the same. Set min_weight to leave "
            "out weak edges."
        )
        return slice(None)
    weights = read_numbers(table, [column], options.decimal, np.float64)[:, 0]
    if (gaps := np.isnan(weights)).any():
        raise table.fault(gaps, f"has no weight in the column “{column}”. Fill it in or delete the row.")
    # In single precision, a weight of 0.7 would fall just below a cut-off of 0.7.
    strong = weights >= (np.float32(least) if table.frame[column].dtype == np.float32 else least)
    if len(weights) and not strong.any():
        raise GibError(
            f"No edge in {table.name} reaches min_weight {least:g}: “{column}” runs from {weights.min():g} "
            f"to {weights.max():g}. Lower it."
        )
    report.tally("below_cutoff", (~strong).sum(), "edge", f"Left out {{}} with “{column}” below {least:g}")
    report.note("Weights serve only as the cut-off: every edge that is kept counts the same.")
    return strong
