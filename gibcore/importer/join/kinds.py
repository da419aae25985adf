"""Nodes of several types whose ids may clash, as user 1 and movie 1 do.

Ids that clash get their type as a prefix: user:1 and movie:1.
"""

from collections.abc import Mapping, Sequence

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


def separate(networks: Mapping[str, Network], options: Mapping[str, Options], report: Report) -> str:
    """Give `types` to the networks whose ends say them, and prefix the ids if any stands for two nodes.

    Returns the name of a network that has two types with bare ids, or else "".
    """
    said = {name: _typed_ends(network, options[name]) for name, network in networks.items()}
    mixed = [name for name, ends in said.items() if ends and pd.concat(ends)["kind"].nunique() > 1]
    if not mixed:
        return ""
    nodes = pd.concat([end for ends in said.values() for end in ends]).drop_duplicates()
    nodes = nodes[(nodes["id"] != "") & ~missing(pd.Index(nodes["id"]))]
    clashing, first = nodes[nodes["id"].duplicated(keep=False)], networks[mixed[0]]
    if not _are_apart(clashing, mixed[0], first, options[mixed[0]]):
        # The targets of a regulator are genes too, even if none of them regulates another.
        if not clashing.empty or set(nodes["kind"]) - set(ENDS) == {"gene"}:
            return ""
        first.types = nodes.set_index("id")["kind"]
        return mixed[0]
    ids = pd.Index(nodes["kind"] + ":" + nodes["id"])
    first.types = nodes["kind"].set_axis(ids)
    for name, network in networks.items():
        table = network.edges
        for end, column in enumerate(network.ends):
            if said[name]:
                kinds = said[name][end]["kind"]
                prefix = kinds.iloc[0] if network.axes else kinds
                table.frame[column] = _prefixed(prefix + ":", cells.without_point(table.text(column)))
            elif network.nodes is None:
                table.frame[column] = qualified(table, column, ids, ids, options[name])
        if said[name] and network.axes:
            network.nodes = pd.concat(end["kind"] + ":" + end["id"] for end in said[name])
            network.directed = False
    report.use(
        f"Each type of node has its own ids, which start with the type, as in {quoted(ids[:1])} "
        "(end_kinds changes that).",
        end_kinds="different",
    )
    return ""


def of_own_type(table: Table, column: str, types: pd.Series, network: str) -> pd.Series:
    """A column's ids, in a graph with bare ids. The column may bring a movie with a user's number.

    `types` are by id. If `network` is still being imported, the user is asked. A stored graph has settled it.
    """
    texts, own = table.text(column), words.thing(column)
    if own == "" or not (types == own).any():
        return texts
    ids = cells.without_point(texts)
    found = ids.map(types[types != ""]).fillna(own)
    other = ((found != own) & ids.str.isdecimal()).to_numpy()
    if network and other.any():
        id_, kind = ids[other].iloc[0], found[other].iloc[0]
        raise _one_or_two(table.name, f"{own} {id_}", f"{kind} {id_}", network)
    return texts.mask(other, f"{own}:" + ids)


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
            f"The ids in “{column}” of {table.name} fit several types of node: {quoted(close, 6)}.",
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


def _typed_ends(network: Network, options: Options) -> list[pd.DataFrame]:
    """The id and kind of the sources, and of the targets; nothing if the network does not say."""
    table, told = network.edges, bool(options.end_kinds or network.two_mode)
    if options.end_kinds == "same" or table.frame.empty or (network.nodes is not None and not network.axes):
        return []
    kinds: Sequence[pd.Series | str]
    if network.axes:
        kinds = _kinds_of_axes(*network.axes, told)
    elif columns := words.kind_columns(network.ends, table.columns):
        kinds = [table.text(column).replace("", "node") for column in columns]
    else:
        things = words.things_at_ends(*network.ends) if table.headed else ("", "")
        kinds = ENDS if told and things[0] == things[1] else [thing for thing in things if thing]
    ends = network.axes or (table.text(column) for column in network.ends)
    return [
        pd.DataFrame({"id": cells.without_point(ids), "kind": kind})
        for kind, ids in zip(kinds, ends, strict=False)
    ]


def _kinds_of_axes(rows: pd.Series, columns: pd.Series, told: bool) -> Sequence[str]:
    first, second = (words.thing(str(axis.name or "")) for axis in (rows, columns))
    if first and second and first != second and words.are_different_things([first, second]):
        return first, second
    if not told and (set(rows) == set(columns) or first == second != ""):
        return ()
    return (first or "row", second or "column") if first != second else ("row", "column")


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
