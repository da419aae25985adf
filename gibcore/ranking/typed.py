"""The entries of a list as people type it: with any separators, bullets, numbers and headings."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

import pandas as pd

from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.graph.matching import Way, match_nodes
from gibcore.importer.read import cells
from gibcore.importer.suggest import words

MOST_CHARACTERS = 2_000_000
MOST_WORDS = 6  # of a name that shares its line with others
WORD = re.compile(r"[^\s,;|/，、；]+")
# The "HR:" of "HR: RAD51", but not the "GO:" of GO:0006281.
HEADING = re.compile(r"(?:^|(?<=;))([^:：;,|\t]{1,80})[:：](?=\s|$|[^\W\d]|\*)")
ID_TITLE = rf"{words.NODE}|{words.IDENTIFIER}|{words.NAME}|(?:entrez|ncbi)(?:gene)?|gene(?:list|set)"
_NUMBERING = r"(?:\(?\d+\)|\[\d+\])\s*|\d+\.\s+"
_DOT = r"(?:[-–—*+>]\s+|[•·◦▪●○■‣\uf0b7]\s*)(?:\[[ x]\]\s*)?|[-–—](?=[^\W\d])"  # with any tick box
_BULLET = re.compile(rf"^\s*(?:{_DOT}|[a-z][.)]\s+|{_NUMBERING})(?=\S)")
_NEXT_NUMBER = re.compile(rf"(?<=\s)(?:{_NUMBERING})(?=\S)")
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?")
_SCORE = re.compile(rf":\s*{_NUMBER.pattern}$")
_R_VECTOR = re.compile(r"^\s*c\(")
_WRAPPING = '"“”„«»[](){}.*`\ufeff\u200b\u2060'
_PRIMES = str.maketrans("‘’′", "'''")


def split(graph: Graph, text: str) -> tuple[list[str], list[str]]:
    """The entries, and the headings that were skipped.

    The longest run of words that names a node is one entry, so names may hold spaces and commas, as ADE5,7
    does.
    """
    if len(text) > MOST_CHARACTERS:
        raise GibError(f"A list may have {MOST_CHARACTERS:,} characters, and this has {len(text):,}.")
    lines = [line.strip() for line in _R_VECTOR.sub("", text).splitlines()]
    names = known(graph, lines)
    lines = [line for line in lines if line in names or (line and not line.startswith("#"))]
    lines = [line if line in names else without_bullet(line) for line in lines]
    titles = lines[:1] if len(lines) > 1 and _is_title(graph, lines[0]) else []
    lines, headings = _without_headings(graph, lines[len(titles) :])
    whole = pd.Series(lines, dtype="str")
    return _entries(graph, whole.where(whole.isin(names), cells.without_point(whole))), titles + headings


def in_cells(graph: Graph, texts: list[str]) -> list[str]:
    """The entries of a table's cells. One may hold a group, as in “RAD51;RAD52” or “RAD51 /// RAD52”."""
    names = known(graph, texts)
    parts = (part for text in texts for part in ([text] if text in names else re.split(r"[;,|]|//+", text)))
    return [entry for part in parts if (entry := part if part in names else _unwrapped(part.strip()))]


def known(graph: Graph, texts: Iterable[str]) -> set[str]:
    """Those that mean a node, or several."""
    distinct = set(texts) - {""}
    return distinct - set(match_nodes(distinct, graph.node_ids, graph.names).unknown) if distinct else set()


def without_bullet(line: str) -> str:
    bare = _BULLET.sub("", line)
    numbered = bare != line and re.match(_NUMBERING, line)
    return _NEXT_NUMBER.sub("", bare) if numbered else bare


def surely_nodes(graph: Graph, texts: list[str], loosest: Way = Way.CASE) -> set[str]:
    """Those that mean a node, and so head no column. “ID” is a title though it is some gene's alias."""
    ways = match_nodes(texts, graph.node_ids, graph.names).ways
    return {
        text
        for text, way in zip(texts, ways, strict=True)
        if way <= (Way.NAME if words.says(text, f"{words.NODE}|x") else loosest)
    }


def _is_title(graph: Graph, line: str) -> bool:
    """Whether the line names a single column. R calls one x."""
    return words.says(line, f"{ID_TITLE}|x") and not surely_nodes(graph, [line, *WORD.findall(line)])


def _without_headings(graph: Graph, lines: list[str]) -> tuple[list[str], list[str]]:
    """In “HR: RAD51” the node follows the colon, although HR is a gene too. In “RAD51: repair” it leads."""
    headed = [line for line in lines if HEADING.search(line)]
    names = {name for name in _names_in(graph, headed) if ":" in name}
    headed = [line for line in headed if line not in names and not names.intersection(_spellings_in(line))]
    headings = [heading.strip() for line in headed for heading in HEADING.findall(line)]
    rests = {line: HEADING.sub("", line).strip() for line in headed}
    after = known(graph, _entries(graph, (rest for rest in rests.values() if not _NUMBER.fullmatch(rest))))
    numbering = cells.is_counter(pd.Series(headings, dtype="str"))
    if any(rests.values()) and not numbering and len(known(graph, headings)) > len(after):
        rests = {line: HEADING.sub(r"\1;", _SCORE.sub(":", line)) for line in headed}
        headings = []
    return [rest for line in lines if (rest := rests.get(line, line))], headings


def _entries(graph: Graph, given: Iterable[str]) -> list[str]:
    lines = list(given)
    names = _names_in(graph, lines)
    fields = [field for line in lines for field in ([[line]] if line in names else _fields(line, names))]
    # Where spaces seldom part two nodes, words with only spaces between them are one name, even if unknown.
    hits = [sum(entry in names for entry in field) for field in fields]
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


def _names_in(graph: Graph, lines: list[str]) -> set[str]:
    """The lines that mean a node, and the runs of words in the other lines that do."""
    whole = known(graph, lines)
    return whole | known(graph, (text for line in set(lines) - whole for text in _spellings_in(line)))


def _runs(line: str) -> Iterator[list[str]]:
    """For each word, the texts of one word, two words and so on that start there."""
    found = list(WORD.finditer(line))
    for at, first in enumerate(found):
        yield [line[first.start() : last.end()] for last in found[at : at + MOST_WORDS]]


def _spellings_in(line: str) -> Iterator[str]:
    return (text for options in _runs(line) for run in options for text in _spellings(run))


def _spellings(run: str) -> tuple[str, ...]:
    return run, run.strip('"'), _unwrapped(run)


def _unwrapped(run: str) -> str:
    """An apostrophe at the end goes only with one at the start: IMP2' is another gene than IMP2."""
    bare = run.translate(_PRIMES).strip(_WRAPPING)
    return bare[1:].removesuffix("'").strip(_WRAPPING) if bare.startswith("'") else bare


def _fields(line: str, names: set[str]) -> list[list[str]]:
    """A line's entries, grouped where only a space is between them."""
    runs, found, at, field = list(_runs(line)), [], 0, 0
    while at < len(runs):
        fits = (
            (n, s) for n in range(len(runs[at]), 0, -1) for s in _spellings(runs[at][n - 1]) if s in names
        )
        length, entry = next(fits, (1, _unwrapped(runs[at][0])))
        is_sign = entry not in names and entry in ("-", "–", "—", "=", "&", "and", "•")
        found.append((field, "" if is_sign else entry))
        at += length
        field += is_sign or (at < len(runs) and runs[at - 1][1] != f"{runs[at - 1][0]} {runs[at][0]}")
    groups = groupby((pair for pair in found if pair[1]), key=lambda pair: pair[0])
    return [[entry for _, entry in group] for _, group in groups]
