"""The rows of one edge table, as pairs of ids with their weights, types and direction."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.graph.graph import edge_keys
from gibcore.importer import limits
from gibcore.importer.join.ids import missing, read_ids
from gibcore.importer.options import NONE, Options
from gibcore.importer.read import cells
from gibcore.importer.read.network import Network
from gibcore.importer.read.numbers import read_numbers
from gibcore.importer.read.table import Table
from gibcore.importer.report import Report, quoted
from gibcore.importer.suggest import edges as suggest
from gibcore.importer.suggest.ends import ends, unpack

_FLOAT32 = np.finfo(np.float32)


@dataclass
class EdgeRows:
    """Each array has a row for each row that is kept. Repeats are still there."""

    ids: pd.Index  # those that the input lists come first, in its order
    pairs: np.ndarray  # (R, 2) positions in `ids`
    networks: dict[str, np.ndarray]  # (R,) weights, 0 where absent. A sole network has the name "".
    one_way: np.ndarray  # (R,) bool
    values: dict[str, np.ndarray]
    repeats: str


def read_edges(network: Network, options: Options, report: Report, alone: bool) -> EdgeRows:
    """`alone` says that there is no other edge file."""
    table = network.edges
    source, target = network.ends
    ids, pairs = _pairs(table, source, target, network.nodes, report)
    others = [column for column in table.columns if column not in (source, target, *network.values)]
    said = suggest.direction(table, others)
    others = [column for column in others if column != said]
    chosen = suggest.weights(table, others, options)
    others = [column for column in others if column not in (*chosen.columns, chosen.summary)]
    typed = None if len(chosen.columns) > 1 else suggest.types(table, others, options, report)
    if unused := [column for column in others if column != typed]:
        report.note(f"These columns of {table.name} are not used: {quoted(unused, 6)}.")

    weights = _weights(table, chosen, options, report)
    one_way = _one_way(network, said, options, report)
    codes, types = _types(table, typed, report)
    kept = (pairs >= 0).all(axis=1) & (pairs[:, 0] != pairs[:, 1])
    loops = ids[pd.unique(pairs[(pairs[:, 0] == pairs[:, 1]) & (pairs[:, 0] >= 0), 0])]
    report.tally("self_loops", len(loops), "self-loop", f"Dropped {{}} in {table.name}", loops)
    keys = edge_keys(pairs, len(ids))
    kept = _cut(table, chosen, weights, keys, kept, options, report, alone)
    lost, kept = _narrowed(keys, kept, np.count_nonzero(weights, axis=1) > 0)
    report.tally(
        "zero_weights",
        lost,
        "edge",
        f"Left out {{}} in {table.name} with a weight of 0",
        warn=lost > kept.sum() / 10,
    )
    repeats = options.repeats or "strongest"
    keys = (keys * 2 + (one_way & (pairs[:, 0] > pairs[:, 1]))) * len(types) + codes
    rule = repeats if chosen.columns or options.repeats else ""
    _count_repeats(keys[kept], 2 * len(types), ids, table.name, rule, report)

    weights, codes = weights[kept].astype(np.float32), codes[kept]
    if len(chosen.columns) > 1:
        networks = dict(zip(chosen.columns, weights.T, strict=True))
    else:
        networks = {kind: weights[:, 0] * (codes == code) for code, kind in enumerate(types)}
    valued = [column for column in network.values if column not in chosen.columns]
    values = dict(zip(valued, np.nan_to_num(_single(table, valued, options))[kept].T, strict=True))
    return EdgeRows(ids, pairs[kept], networks, one_way[kept], values, repeats)


def find_ends(network: Network, options: Options, report: Report) -> None:
    table = network.edges
    described = "edge_form" in report.found.get(report.part, {})
    if network.nodes is not None:
        if not described:
            report.use(f"Edges: {table.name}.")
        return
    unpack(table)
    table.check_width(", or set edge_form to adjacency if a line lists a node's neighbours")
    source, target = network.ends = ends(table, options)
    if not described:
        report.use(
            f"Edges: “{source}” and “{target}” of {table.name}.", source_column=source, target_column=target
        )


def _pairs(
    table: Table, source: str, target: str, listed: pd.Series | None, report: Report
) -> tuple[pd.Index, np.ndarray]:
    """The ids, and each row's ends among them: -1 for a mark of a missing value."""
    (first, sources), (second, targets) = (read_ids(table, column, report) for column in (source, target))
    spelt = _whole_numbers([sources, targets]) if listed is None else [listed, sources, targets]
    codes, ids = pd.factorize(pd.concat(spelt, ignore_index=True))
    limits.check(table.name, "nodes", len(ids))
    codes = codes[len(codes) - len(sources) - len(targets) :].astype(np.int32)
    pairs = np.column_stack([codes[first], codes[len(sources) + second]])
    if listed is None and (gaps := missing(ids)).any():
        rows = gaps[pairs].any(axis=1)
        where = f"the first is {table.unit} {table.frame.index[rows.argmax()]}"
        sentence = f"Left out {{}} of {table.name} with {quoted(ids[gaps])} in place of an end ({where})"
        report.tally("missing_ends", rows.sum(), "row", sentence, warn=True)
        return ids[~gaps], np.where(gaps, -1, np.cumsum(~gaps) - 1)[pairs]
    return ids, pairs


def _whole_numbers(both: list[pd.Series]) -> list[pd.Series]:
    whole = [cells.without_point(end) for end in both]
    for this, other in ((0, 1), (1, 0)):
        # Among text, 3.0 is a name, and it must be the same name at both ends.
        if whole[this] is not both[this] and whole[other] is both[other]:
            whole[this] = whole[this].mask(both[this].isin(both[other]), both[this])
    return whole


def _single(table: Table, columns: list[str], options: Options) -> np.ndarray:
    """Numbers that single precision can hold, with none rounded to 0."""
    values = read_numbers(table, columns, options.decimal)
    for column, own in zip(columns, values.T, strict=True):
        if (huge := np.abs(own) > _FLOAT32.max).any():
            raise table.bad_cell(huge, column, "which is too large. Correct it or scale the column down.")
        tiny = np.abs(own) < _FLOAT32.tiny
        own[tiny] = np.sign(own[tiny]) * _FLOAT32.tiny
    return values


def _weights(table: Table, chosen: suggest.Weights, options: Options, report: Report) -> np.ndarray:
    """A column for each of `chosen`, or one of ones."""
    if not chosen.columns:
        report.found.setdefault(report.part, {})["weight_column"] = NONE
        return np.ones((len(table.frame), 1))
    limits.check(table.name, "networks", len(chosen.columns))
    weights, column = _single(table, chosen.columns, options), chosen.columns[0]
    if len(chosen.columns) > 1:
        left = f" “{chosen.summary}” is derived from them, and is left out." * bool(chosen.summary)
        sentence = f"Weights: a network for each of {quoted(chosen.columns, 8)} of {table.name}.{left}"
        report.use(sentence, weight_column=",".join(chosen.columns))
        return np.nan_to_num(weights, copy=False)
    where = table.name if table.unit == "entry" else f"“{column}” of {table.name}"
    if (gaps := np.isnan(weights[:, 0])).any():
        if options.min_weight is not None or gaps.all():
            raise table.fault(gaps, f"has no weight in the column “{column}”. Fill it in or delete the row.")
        weights[gaps] = np.nanmedian(weights)
        first = f"the first is {table.unit} {table.frame.index[gaps.argmax()]}"
        sentence = f"Gave the median weight to {{}} with a gap in {where} ({first})"
        report.tally("filled_weights", gaps.sum(), "row", sentence, warn=True)
    if not chosen.distances:
        if len(weights) and (least := weights.min()) < (most := weights.max()):
            report.use(f"Weights: {where}, from {least:g} to {most:g}.", weight_column=column)
        return weights
    if (negative := weights[:, 0] < 0).any():
        raise table.bad_cell(negative, column, "and a distance cannot be negative. Correct it.")
    middle = np.median(weights[weights > 0]) if weights.any() else 1
    sentence = f"Weights: the distances d in {where}, as 1 / (1 + d / {middle:g}), by their median."
    report.use(sentence, distance_column=column, weight_column=NONE)
    return np.maximum(1 / (1 + weights / middle), _FLOAT32.tiny)


def _one_way(network: Network, column: str | None, options: Options, report: Report) -> np.ndarray:
    table = network.edges
    if options.directed or not column:
        one_way = np.full(
            len(table.frame), options.directed == "yes" if options.directed else network.directed
        )
    else:
        one_way = (table.text(column).str.lower() == "directed").to_numpy() | (
            cells.flags(table.frame[column]) == 1
        )
    report.found.setdefault(report.part, {})["directed"] = "yes" if one_way.any() else "no"
    return one_way


def _types(table: Table, column: str | None, report: Report) -> tuple[np.ndarray, list[str]]:
    if column is None or table.frame.empty:
        return np.zeros(len(table.frame), np.int8), [""]
    codes, spellings = pd.factorize(table.text(column).replace("", "no type"))
    counts = pd.Series(np.bincount(codes), spellings)
    commonest = counts.groupby(cells.folded(spellings)).transform("idxmax")  # Binds and binds are one type
    merged, types = pd.factorize(commonest, sort=True)
    limits.check(table.name, "networks", len(types))
    report.use(f"Types: a network for each value in “{column}” of {table.name}.", type_column=column)
    return merged[codes], types.tolist()


def _cut(
    table: Table,
    chosen: suggest.Weights,
    weights: np.ndarray,
    keys: np.ndarray,
    kept: np.ndarray,
    options: Options,
    report: Report,
    alone: bool,
) -> np.ndarray:
    """The rows of `kept` that reach min_weight."""
    if (least := options.min_weight) is None or table.frame.empty:
        return kept
    if not chosen.columns:
        if alone:
            raise GibError(
                f"min_weight needs a column of weights, and {table.name} has {quoted(table.columns, 10)}. "
                "Set weight_column."
            )
        report.note(f"{table.name} has no weights, so min_weight leaves it whole.")
        return kept
    columns = [chosen.summary] if chosen.summary else chosen.columns
    judged = np.nan_to_num(_single(table, columns, options) if chosen.summary else weights).max(axis=1)
    # In single precision, a weight of 0.7 would fall just below a cut-off of 0.7.
    strong = judged >= (np.float32(least) if table.frame[columns[0]].dtype == np.float32 else least)
    span = f"{quoted(columns)} runs from {judged.min():g} to {judged.max():g}"
    if not strong.any():
        raise GibError(f"No edge in {table.name} reaches min_weight {least:g}: {span}. Lower it.")
    lost, kept = _narrowed(keys, kept, strong)
    report.tally(
        "below_cutoff", lost, "edge", f"Left out {{}} of {table.name} with {quoted(columns)} below {least:g}"
    )
    if not lost:
        report.note(f"min_weight {least:g} removes nothing from {table.name}: {span}.", warn=True)
    return kept


def _narrowed(keys: np.ndarray, kept: np.ndarray, wanted: np.ndarray) -> tuple[int, np.ndarray]:
    """How many edges lose all their rows if only the `wanted` ones stay, and the rows that do stay."""
    left = kept & wanted
    lost = 0 if (left == kept).all() else len(pd.unique(keys[kept])) - len(pd.unique(keys[left]))
    return lost, left


def _count_repeats(keys: np.ndarray, kinds: int, ids: pd.Index, name: str, rule: str, report: Report) -> None:
    """`keys` tell rows apart by their ends and then, within `kinds`, by direction and type."""
    keys = np.sort(keys)
    edges = pd.unique(keys[1:][keys[1:] == keys[:-1]] // kinds)
    examples = (" – ".join(ids[list(divmod(edge, len(ids)))]) for edge in edges)
    kept = {"": "", "strongest": ", keeping the strongest weight"}.get(
        rule, f", taking the {rule} of their weights"
    )
    sentence = f"Merged the rows of {{}} that {name} repeats or gives both ways{kept}"
    report.tally("duplicates", len(edges), "edge", sentence, examples)
