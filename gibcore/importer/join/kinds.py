"""Nodes of several kinds whose ids clash, as user 1 and movie 1 do.

Such ids get their kind as a prefix: user:1 and movie:1. Nothing else records the kinds, so those of a stored
graph are read from its ids.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gibcore.errors import unknown
from gibcore.importer.join.ids import missing
from gibcore.importer.options import Options
from gibcore.importer.read import cells
from gibcore.importer.read.network import ENDS, Network
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question, Report, quoted
from gibcore.importer.suggest import words
from gibcore.importer.suggest.evidence import MARGIN

_MOST = 32  # prefixes; more are a part of the ids, not kinds


@dataclass(frozen=True)
class Bare:
    """Kinds whose ids do not clash in the edges. A table may still bring a movie with a user's number."""

    network: str
    kinds: pd.Series  # by id

    def check(self, table: Table, column: str) -> None:
        ids = cells.without_point(table.text(column))
        if (own := words.thing(column)) in self.kinds.unique():
            found = ids.map(self.kinds).fillna(own)
            if (other := ((found != own) & ids.str.isdecimal()).to_numpy()).any():
                id_, kind = ids[other].iloc[0], found[other].iloc[0]
                raise _one_or_two(table.name, f"{own} {id_}", f"{kind} {id_}", self.network)


def separate(networks: Mapping[str, Network], options: Mapping[str, Options], report: Report) -> Bare | None:
    """Prefix the ends in all edge tables, if any id would otherwise stand for nodes of two kinds.

    If there are kinds but no id is shared, the ids stay bare and are returned with their kinds.
    """
    tables = {name: network for name, network in networks.items() if network.nodes is None}
    said = {name: _kinds_of_ends(network, options[name]) for name, network in tables.items()}
    mixed = [name for name, kinds in said.items() if kinds and not kinds[0].equals(kinds[1])]
    if not mixed:
        return None
    ends = [
        pd.DataFrame({"id": cells.without_point(tables[name].edges.text(column)), "kind": kind})
        for name, kinds in said.items()
        for column, kind in zip(tables[name].ends, kinds, strict=False)
    ]
    nodes = pd.concat(ends).drop_duplicates()
    nodes = nodes[(nodes["id"] != "") & ~missing(pd.Index(nodes["id"]))]
    clashing = nodes[nodes["id"].duplicated(keep=False)]
    if not _are_apart(clashing, mixed[0], tables[mixed[0]], options[mixed[0]]):
        return Bare(mixed[0], nodes.set_index("id")["kind"]) if clashing.empty else None
    ids = pd.Index(nodes["kind"] + ":" + nodes["id"])
    for name, network in tables.items():
        table = network.edges
        for end, column in enumerate(network.ends):
            texts = cells.without_point(table.text(column))
            table.frame[column] = (
                _prefixed(said[name][end] + ":", texts)
                if said[name]
                else qualified(table, column, ids, ids, options[name])
            )
    sizes = ", ".join(f"{quoted([kind])} ({size:,})" for kind, size in nodes.groupby("kind").size().items())
    report.use(
        f"Kinds of node: {sizes}. Each has its own ids, which start with the kind, as in {quoted(ids[:1])} "
        "(end_kinds changes that).",
        end_kinds="different",
    )
    return None


def qualified(table: Table, column: str, ids: pd.Index, plain: pd.Index, options: Options) -> pd.Series:
    """A column's ids with the prefix of the kind of node that they mean, if they lack one that `ids` have.

    `plain` are the texts that mean a node as they stand.
    """
    texts = table.text(column)
    if not (shares := prefix_shares(texts, ids, plain)):
        return texts
    texts = cells.without_point(texts)
    prefixes = {prefix.rstrip(":"): prefix for prefix in shares}
    for other in words.matching(table.columns, words.NODE_KIND):
        if (typed := table.text(other).map(prefixes)).notna().mean() > 0.5:
            return _prefixed(typed.fillna(table.text(other) + ":"), texts)
    named = [prefix for kind, prefix in prefixes.items() if words.thing(kind) == words.thing(column) != ""]
    if len(named) == 1:
        return _prefixed(named[0], texts)
    if options.id_kind and options.id_kind not in prefixes:
        raise unknown("id_kind", options.id_kind, prefixes)
    best = max(shares.values())
    close = [kind for kind, prefix in prefixes.items() if shares[prefix] > best * (1 - MARGIN)]
    if len(close) > 1 and not options.id_kind:
        raise Question(
            f"The ids in “{column}” of {table.name} fit several kinds of node: {quoted(close, 6)}.",
            "Set id_kind to one of these, or name the column after it.",
            {quoted([kind]): {"id_kind": kind} for kind in close},
        )
    return _prefixed(prefixes[options.id_kind if options.id_kind and len(close) > 1 else close[0]], texts)


def prefix_shares(texts: pd.Series, ids: pd.Index, plain: pd.Index) -> dict[str, float]:
    """For each prefix of `ids`, the share of the texts that it makes an id. Empty if none helps."""
    if not len(ids) or ":" not in ids[0]:
        return {}
    prefixes = ids.str.replace(r"^([^:]+:+)?.*", r"\1", regex=True).unique().drop("", errors="ignore")
    distinct = cells.without_point(texts).drop_duplicates()
    shares = {prefix: _share_among(prefix + distinct, ids) for prefix in prefixes if len(prefixes) <= _MOST}
    return shares if max(shares.values(), default=0) > _share_among(distinct, plain) else {}


def _share_among(texts: pd.Series, ids: pd.Index) -> float:
    found = pc.is_in(pa.array(texts, pa.large_string()), pa.array(ids, pa.large_string()))  # pandas is slower
    return pc.mean(found).as_py() or 0.0


def _prefixed(prefix: pd.Series | str, texts: pd.Series) -> pd.Series:
    """Empty cells and marks for a gap stay, so that they are still seen as such."""
    gaps = (texts == "") | missing(pd.Index(texts))
    return texts.where(gaps, prefix + texts.astype("str"))


def _kinds_of_ends(network: Network, options: Options) -> list[pd.Series]:
    """The kind of each row's source and target; nothing if the table does not say."""
    table = network.edges
    if options.end_kinds == "same" or table.frame.empty:
        return []
    if columns := words.kind_columns(network.ends, table.columns):
        return [table.text(column).rename("kind").replace("", "node") for column in columns]
    things = words.things_at_ends(*network.ends) if table.headed else ("", "")
    if (options.end_kinds or network.two_mode) and things[0] == things[1]:
        things = ENDS
    return [pd.Series(thing, table.frame.index, "str", "kind") for thing in things if thing]


def _are_apart(clashing: pd.DataFrame, name: str, network: Network, options: Options) -> bool:
    """Whether an id that occurs as two kinds is two nodes. A TF and its target may well be one gene."""
    if options.end_kinds or clashing.empty:
        return bool(options.end_kinds)
    kinds = clashing["kind"].unique().tolist()
    numbered = cells.share(clashing["id"], r"\d+") > 0.5
    typed = bool(words.kind_columns(network.ends, network.edges.columns))
    if network.two_mode or words.are_different_things(kinds) or (typed and numbered):
        return True
    if not (numbered or typed):
        return False
    example = clashing[clashing["id"] == clashing["id"].iloc[0]]
    first, second = (f"{kind} {id_}" for id_, kind in example.head(2).itertuples(index=False))
    raise _one_or_two(network.edges.name, first, second, name)


def _one_or_two(file: str, first: str, second: str, network: str) -> Question:
    return Question(
        f"{file}: {quoted([first])} and {quoted([second])} may be one node or two.",
        "Set end_kinds to same or different.",
        {"One node": {"end_kinds": "same"}, "Two nodes": {"end_kinds": "different"}},
        network,
    )
