"""From pasted text, a file or Python values to the nodes that they mean."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.graph.matching import Way, match_nodes
from gibcore.importer.options import Options
from gibcore.importer.read import files, records
from gibcore.importer.read.table import Table, from_frame
from gibcore.importer.report import Question, Report
from gibcore.ranking import columns, typed
from gibcore.ranking.selection import DEFAULT, Selection

Given: TypeAlias = str | Path | Iterable[object]


@dataclass(frozen=True)
class Entries:
    """A list's distinct entries, in the order given."""

    matched: Mapping[str, int]
    ways: Mapping[str, Way]
    ambiguous: Mapping[str, list[int]]
    unknown: Sequence[str]
    reading: str = ""  # which column and rows of a table they are, or which headings were skipped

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


def match(graph: Graph, given: Given, selection: Selection = DEFAULT) -> Entries:
    """Text, a file or a data frame is split into entries. Anything else holds one entry an item."""
    return match_all(graph, {"": given}, selection)[""]


def match_negatives(graph: Graph, given: Given) -> Entries:
    """No option applies to them, so a question about their table has another answer."""
    try:
        return match(graph, given)
    except Question as question:
        raise GibError(f"The negatives: {question.doubt} Give them as a single column.") from None


def match_all(graph: Graph, lists: Mapping[str, Given], selection: Selection = DEFAULT) -> dict[str, Entries]:
    texts = {name: split(graph, given, selection) for name, given in lists.items()}
    distinct = list({text for each, _ in texts.values() for text in each})
    found = match_nodes(distinct, graph.node_ids, graph.names)
    nodes = {text: node for text, node in zip(distinct, found.nodes.tolist(), strict=True) if node >= 0}
    ways = dict(zip(distinct, map(Way, found.ways.tolist()), strict=True))
    return {
        name: Entries(
            {text: nodes[text] for text in each if text in nodes},
            ways,
            {text: found.ambiguous[text] for text in each if text in found.ambiguous},
            [text for text in each if text not in nodes and text not in found.ambiguous],
            reading,
        )
        for name, (each, reading) in texts.items()
    }


def split(graph: Graph, given: Given, selection: Selection = DEFAULT) -> tuple[list[str], str]:
    """The distinct entries, and a sentence on how they were read if that is not plain."""
    if isinstance(given, Path):
        given, *more = read(given).values()
        if more:
            raise GibError(f"This takes a single list, and the file holds {1 + len(more):,}.")
    if isinstance(given, pd.DataFrame) and given.empty:
        return [], ""
    chooses_column = selection not in (DEFAULT, Selection(top=selection.top))
    if table := table_of(graph, given, chooses_column):
        cells, reading = selection.take(graph, table)
        return list(dict.fromkeys(typed.in_cells(graph, cells))), reading
    if chooses_column:
        raise GibError("The list is no table with rows, so it has no column to choose or to cut by.")
    texts, headings = typed.split(graph, given) if isinstance(given, str) else (list(_texts(given)), [])
    reading = f"Skipped as headings: {_some(list(dict.fromkeys(headings)))}." if headings else ""
    return list(dict.fromkeys(texts))[: selection.top], reading


def table_of(graph: Graph, given: Given, expected: bool = False) -> Table | None:
    """None for a plain list. If a table is `expected`, any text that breaks into columns is one."""
    if isinstance(given, pd.DataFrame):
        return None if given.empty else from_frame(columns.NAME, given)
    return columns.table_in(graph, given, expected) if isinstance(given, str) else None


def read(path: Path) -> dict[str, Given]:
    """The lists of a file by name: each set of a GMT, or else its whole content."""
    path = path.expanduser()
    kind = files.kind(path)
    if kind == "gmt":
        sets = records.gene_sets(path, Options(), Report()).frame
        return dict(sets.groupby(sets["label"].str[0], sort=False)["node"].agg(list))
    if kind in files.PARQUET:
        return {files.stem(path): records.parquet(path)}
    if kind in files.WORKBOOKS:
        files.check_archive(path, "bytes of markup")
        with files.parsing(path, "a workbook"):
            sheet = pd.read_excel(path, header=None, dtype=str, na_filter=False, engine="calamine")
        return {files.stem(path): sheet.to_csv(sep="\t", header=False, index=False)}
    return {files.stem(path): files.text(path, Options(), Report()) if path.stat().st_size else ""}


def _texts(given: object) -> Iterator[str]:
    for value in given if isinstance(given, Iterable) else [given]:
        if isinstance(value, float | np.floating) and value.is_integer():  # a column of ids with a gap
            value = int(value)
        if (isinstance(value, str) or not pd.isna(value)) and (text := str(value).strip()):
            yield text


def _some(texts: Sequence[str], most: int = 10) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(text[:80] for text in islice(texts, most)) + more
