"""From pasted text, a file or Python values to the nodes that they mean."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice, zip_longest
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.graph.matching import Way, match_nodes

Given: TypeAlias = str | Path | Iterable[object]

MOST_CHARACTERS = 2_000_000
MOST_WORDS = 6  # of a name that shares its line with others
_ROW, _COLUMNS = 10_000, 50  # the characters and cells of a table's row that are looked at
_WORD = re.compile(r"[^\s,;|/，、；]+")
_R_VECTOR = re.compile(r"^\s*c\(")
_WRAPPING = "\"'“”‘’[](){}.\ufeff\u200b\u2060"


@dataclass(frozen=True)
class Entries:
    """A list's distinct entries, in the order given."""

    matched: Mapping[str, int]
    ways: Mapping[str, Way]
    ambiguous: Mapping[str, list[int]]
    unknown: Sequence[str]

    @cached_property
    def nodes(self) -> np.ndarray:
        return np.unique(np.fromiter(self.matched.values(), int))

    def problems(self, graph: Graph) -> list[str]:
        """A sentence for each kind of entry that cannot be used."""
        blank = [text for text, node in self.matched.items() if graph.blank[node]]
        several = [f"{text} ({' or '.join(graph.node_ids[n[:4]])})" for text, n in self.ambiguous.items()]
        kinds = {
            "Not in the graph": self.unknown,
            "Ambiguous, so left out": several,
            "Without edges or features, so of no use": blank,
        }
        return [f"{kind}: {_some(texts)}." for kind, texts in kinds.items() if texts]


def match(graph: Graph, given: Given) -> Entries:
    """Text, or that of a file, is split into entries. Anything else holds one entry an item."""
    return match_all(graph, {"": given})[""]


def match_all(graph: Graph, lists: Mapping[str, Given]) -> dict[str, Entries]:
    texts = {name: list(dict.fromkeys(_texts(graph, given))) for name, given in lists.items()}
    distinct = list({text for each in texts.values() for text in each})
    found = match_nodes(distinct, graph.node_ids, graph.names)
    nodes = {text: node for text, node in zip(distinct, found.nodes.tolist(), strict=True) if node >= 0}
    ways = dict(zip(distinct, map(Way, found.ways.tolist()), strict=True))
    return {
        name: Entries(
            {text: nodes[text] for text in each if text in nodes},
            ways,
            {text: found.ambiguous[text] for text in each if text in found.ambiguous},
            [text for text in each if text not in nodes and text not in found.ambiguous],
        )
        for name, each in texts.items()
    }


def split(graph: Graph, text: str) -> list[str]:
    """The entries of a text with any separators. The longest run of words that names a node is one entry,
    so names may hold spaces and commas, as ADE5,7 does."""
    if len(text) > MOST_CHARACTERS:
        raise GibError(f"A list may have {MOST_CHARACTERS:,} characters, and this has {len(text):,}.")
    lines = _without_other_columns(
        graph, [line for line in _R_VECTOR.sub("", text).splitlines() if line.strip()]
    )
    known = _known(graph, lines)
    runs = {line: list(_runs(line)) for line in lines if line not in known and not line.startswith("#")}
    spellings = {s for each in runs.values() for options in each for run in options for s in _spellings(run)}
    known |= _known(graph, spellings)
    fields = [
        field
        for line in lines
        for field in ([[line]] if line in known else _fields(runs.get(line, []), known))
    ]
    # Where spaces seldom part two nodes, words with only spaces between them are one name, even if unknown.
    hits = [sum(entry in known for entry in field) for field in fields]
    spaced = len(fields) < 3 or max(hits) > 2 or sum(count > 1 for count in hits) > len(fields) / 5
    return [
        entry
        for field, count in zip(fields, hits, strict=True)
        for entry in (
            field
            if count == len(field) or (count and spaced) or len(field) > MOST_WORDS
            else [" ".join(field)]
        )
    ]


def read(path: Path) -> dict[str, str | list[str]]:
    """The lists of a file by name: each set of a GMT, or else its whole text."""
    from gibcore.importer.options import Options
    from gibcore.importer.read import files, records
    from gibcore.importer.report import Report

    path = path.expanduser()
    kind = files.kind(path)
    if kind == "gmt":
        sets = records.gene_sets(path, Options(), Report()).frame
        return dict(sets.groupby(sets["label"].str[0], sort=False)["node"].agg(list))
    if kind in files.WORKBOOKS:
        files.check_archive(path, "bytes of markup")
        with files.parsing(path, "a workbook"):
            sheet = pd.read_excel(path, header=None, dtype=str, na_filter=False, engine="calamine")
        return {files.stem(path): "\n".join("\t".join(row) for row in sheet.to_numpy())}
    return {files.stem(path): files.text(path, Options(), Report()) if path.stat().st_size else ""}


def _texts(graph: Graph, given: Given) -> Iterator[str]:
    if isinstance(given, Path):
        given, *more = read(given).values()
        if more:
            raise GibError(f"This takes a single list, and the file holds {1 + len(more):,}.")
    if isinstance(given, pd.DataFrame):
        given = given.to_csv(sep="\t", header=False, index=False)
    if not isinstance(given, Iterable):
        given = [given]
    for value in split(graph, given) if isinstance(given, str) else given:
        if isinstance(value, float | np.floating) and value.is_integer():  # a column of ids with a gap
            value = int(value)
        if (isinstance(value, str) or not pd.isna(value)) and (text := str(value).strip()):
            yield text


def _known(graph: Graph, texts: Iterable[str]) -> set[str]:
    distinct = set(texts) - {""}
    return distinct - set(match_nodes(distinct, graph.node_ids, graph.names).unknown)


def _without_other_columns(graph: Graph, lines: list[str]) -> list[str]:
    """Of a table, only the columns of nodes. A word in a description could pass for an alias."""
    stripped = [line.strip() for line in lines]
    if len(lines) < 3:
        return stripped
    for separator in "\t;,":
        if sum(separator in line for line in lines) >= 0.8 * len(lines):
            rows = [next(csv.reader([line[:_ROW]], delimiter=separator))[:_COLUMNS] for line in lines]
            table = pd.DataFrame(dict(enumerate(zip_longest(*rows, fillvalue=""))), dtype="str")
            cells = table.apply(lambda column: column.str.strip()).replace("", None)
            share = cells.isin(_known(graph, cells.stack().dropna())).sum() / cells.count()
            if share.max() >= 0.5 and (share[cells.count() > len(lines) / 2] < 0.2).any():
                return cells.loc[:, share >= share.max() / 2].stack().dropna().tolist()
    return stripped


def _runs(line: str) -> Iterator[list[str]]:
    """For each word, the texts of one word, two words and so on that start there."""
    words = list(_WORD.finditer(line))
    for at, first in enumerate(words):
        yield [line[first.start() : last.end()] for last in words[at : at + MOST_WORDS]]


def _spellings(run: str) -> tuple[str, ...]:
    return run, run.strip('"'), run.strip(_WRAPPING)


def _fields(runs: list[list[str]], known: set[str]) -> list[list[str]]:
    """A line's entries, grouped where only a space is between them."""
    found, at, field = [], 0, 0
    while at < len(runs):
        fits = (
            (n, s) for n in range(len(runs[at]), 0, -1) for s in _spellings(runs[at][n - 1]) if s in known
        )
        length, entry = next(fits, (1, runs[at][0].strip(_WRAPPING)))
        found.append((field, entry))
        at += length
        field += at < len(runs) and runs[at - 1][1] != f"{runs[at - 1][0]} {runs[at][0]}"
    groups = groupby((pair for pair in found if pair[1]), key=lambda pair: pair[0])
    return [[entry for _, entry in group] for _, group in groups]


def _some(texts: Sequence[str], most: int = 10) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(text[:80] for text in islice(texts, most)) + more
