"""Which node a text means: its id, name or alias, in any letter case, whatever its prefix or version."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gibcore.graph.names import Names

_TAXON = r"^\d+\.(\w*\pL)"  # the 4932 of 4932.YMR201C, but not the 3 of 3.5
# Only these databases' ids end in a version. Y110A7A.1 and Y110A7A.10 are two genes of the worm.
_ACCESSION = r"(?i)^((?:\d+\.)?ENS[A-Z]*\d{6,}|[NXY][MRP]_\d+)(?:\.\d+)?$"


class Way(IntEnum):
    """How a text was matched, from the surest way to the loosest."""

    ID = 0
    NAME = 1
    PREFIX = 2
    ALIAS = 3
    VERSION = 4
    CASE = 5
    NONE = 6


@dataclass(frozen=True)
class Matches:
    nodes: np.ndarray  # each text's node, or -1 if it means none or several
    ways: np.ndarray  # each text's `Way`
    ambiguous: dict[str, list[int]]  # the texts that mean several nodes, and those nodes
    unknown: list[str]  # the distinct texts that mean none


def match_nodes(texts: Iterable[str], node_ids: pd.Index, names: Names) -> Matches:
    """Match each text in the surest way that fits it. If that way fits several nodes, none is chosen."""
    given = texts if isinstance(texts, pd.Series | pd.Index) else list(texts)
    codes, distinct = pd.factorize(pd.Series(given, dtype="str").fillna("").str.strip())
    nodes, ways = np.full(len(distinct), -1), np.full(len(distinct), Way.NONE, np.int8)
    ambiguous: dict[str, list[int]] = {}
    pending = (distinct != "") & (len(node_ids) > 0)
    for way, asked, keys in _attempts(pd.Series(distinct), pd.Series(node_ids), names):
        pairs = _equal(asked[pending], keys)
        several = pairs["text"].duplicated(keep=False)
        sure = pairs[~several]
        nodes[sure["text"]], ways[sure["text"]] = sure["node"], way
        ambiguous |= {distinct[t]: sorted(n) for t, n in pairs[several].groupby("text")["node"]}
        pending[pairs["text"]] = False
        if not pending.any():
            break
    unknown = distinct[(nodes < 0) & (distinct != "") & ~distinct.isin(list(ambiguous))]
    return Matches(nodes[codes], ways[codes], ambiguous, unknown.tolist())


def _attempts(texts: pd.Series, ids: pd.Series, names: Names) -> Iterator[tuple[Way, pd.Series, pd.Series]]:
    """The texts as each way spells them, and the keys to compare with, indexed by node."""
    yield Way.ID, texts, ids
    yield Way.NAME, texts, (titles := names.column("name"))
    bare_texts, bare_ids = (s.str.replace(_TAXON, r"\1", regex=True) for s in (texts, ids))
    # The prefix goes from one side at a time, so that two species' genes stay apart.
    looser = [
        (Way.PREFIX, texts, bare_ids),
        (Way.PREFIX, bare_texts, ids),
        (Way.PREFIX, bare_texts, titles),
        (Way.ALIAS, bare_texts, names.aliases),
        (Way.ALIAS, texts, names.aliases),
    ]
    yield from looser
    if texts.str.match(_ACCESSION).any():
        for asked, keys in [(texts, ids), (texts, titles), *(attempt[1:] for attempt in looser)]:
            yield Way.VERSION, _without_version(asked), _without_version(keys)
    yield Way.CASE, texts.str.lower(), pd.concat([ids, titles, bare_ids]).str.lower()
    for _, asked, keys in looser[1:]:
        yield Way.CASE, asked.str.lower(), keys.str.lower()


def _without_version(texts: pd.Series) -> pd.Series:
    return texts.str.replace(_ACCESSION, r"\1", regex=True)


def _equal(texts: pd.Series, keys: pd.Series) -> pd.DataFrame:
    """The distinct pairs of a text's index and a key's index whose values are equal."""
    codes, distinct = pd.factorize(texts)
    # Only the texts are hashed, so one search among a million ids is a scan.
    found = pc.index_in(pa.array(keys, pa.large_string()), pa.array(distinct, pa.large_string()))
    hits = pd.DataFrame({"code": found.fill_null(-1).to_numpy(), "node": keys.index.to_numpy(np.int64)})
    asked = pd.DataFrame({"code": codes, "text": texts.index})
    return asked.merge(hits[hits["code"] >= 0].drop_duplicates())
