"""What each column of a table of features holds, and whether it is left out by default."""

import re
from dataclasses import dataclass

import pandas as pd

from gibcore.graph.columns import COUNTED, Kind
from gibcore.importer.read import cells
from gibcore.importer.read.dates import DATE, PACKED_DATE
from gibcore.importer.read.numbers import as_plain, is_vector
from gibcore.importer.read.table import Table
from gibcore.importer.suggest import words

UNIT = r"^[$€£¥]\s*|\s*[$€£¥%]$"
_NUMBER = rf"(?i:{cells.NUMBER}[\d ,.]*|[-+]?inf)"
_DOTTED = r"\d+(?:\.\d+)*\.\d\d?\.\d+|\d+(?:\.\d+)+\.\d\d?"  # a version or an IP address
_FEW = 50  # values, among which a word and a number are two categories, as chromosomes 22 and X are
_SHARED = 0.3  # the share of rows whose value recurs, from which on a column holds categories
_PROSE = 12  # words in a cell, from which on text is no name; a third as many if the column has no title

# Why a column is left out.
ID, SPLIT, DESCRIPTION, EMPTY, USELESS = "an id", "the split", "a description", "empty", "uninformative"


@dataclass(frozen=True)
class Reading:
    kind: Kind
    objection: str = ""  # why it is no feature unless it is asked for


def reading(table: Table, column: str) -> Reading:
    kind = _kind(table, column)
    if kind is None:
        return Reading(Kind.CATEGORY, EMPTY)
    if kind in (Kind.NUMBER, Kind.CATEGORY) and words.says(column, words.ROW_ID):
        return Reading(kind, ID)
    if kind == Kind.NUMBER and (found := _of_numbers(table, column)).kind != Kind.CATEGORY:
        return found
    if kind not in (Kind.NUMBER, *COUNTED):
        return Reading(kind)
    kind, values = Kind.CATEGORY if kind == Kind.NUMBER else kind, filled(table, column)
    if _is_description(table, column, kind, values):
        return Reading(kind, DESCRIPTION)
    unshared = kind == Kind.CATEGORY and values.duplicated(keep=False).mean() < _SHARED
    if unshared or words.says(column, ".*(?:alias|synonym).*"):
        return Reading(kind, ID)
    return Reading(kind, USELESS if len(values) == len(table.frame) and values.nunique() == 1 else "")


def filled(table: Table, column: str) -> pd.Series:
    """A column's text without its gaps. A list becomes its items, joined by |."""
    given = table.frame[column]
    if given.dtype == object and given.map(cells.is_list).any():
        given = given.map(lambda cell: "|".join(sorted(map(str, cell))) if cells.is_list(cell) else cell)
        values = cells.text(given)
    else:
        values = table.text(column)
    gaps = cells.is_gap(values)
    if gaps.any() and not gaps.all() and cells.all_match(values[~gaps], "[A-Z]{2,4}"):
        gaps &= values != "NA"  # among such codes, it is Namibia or North America
    return cells.without_point(values[~gaps])


def tags_of(cell: str) -> list[str]:
    """The items in a|b, “a; b” or ['a', 'b']."""
    return [tag for part in re.split(r"[|;,]", cell) if (tag := part.strip(" []{}'\""))]


def _kind(table: Table, column: str) -> Kind | None:
    given = table.frame[column]
    if given.dtype.kind in "biufMm":
        kind = {"b": Kind.BOOLEAN, "M": Kind.DATE}.get(given.dtype.kind, Kind.NUMBER)
        return kind if given.notna().any() else None
    if isinstance(given.dtype, pd.CategoricalDtype) and given.cat.categories.dtype.kind in "iuf":
        return Kind.CATEGORY
    if is_vector(table, column):
        return Kind.VECTOR
    if (plain := as_plain(table.text(column))) is not None:
        return Kind.NUMBER if plain.notna().any() else None
    if (values := filled(table, column)).empty:
        return None
    distinct = values.drop_duplicates()
    if _are_booleans(distinct):
        return Kind.BOOLEAN
    if values.str.fullmatch(DATE).mean() > 0.5:
        return Kind.DATE
    return _kind_with_numbers(values) or _kind_of_words(values, distinct)


def _are_booleans(distinct: pd.Series) -> bool:
    if len(distinct) > 8 or cells.all_match(distinct, cells.NUMBER):
        return False
    flags, spelt = set(cells.flags(distinct)), set(distinct.str.lower())
    # X and Y both pass for yes, and a lone F may be female.
    return (flags == {0, 1} and not spelt >= {"x", "y"}) or spelt <= {"true", "false"}


def _kind_with_numbers(values: pd.Series) -> Kind | None:
    """A few stray words leave a column one of numbers, so that the user is told of them."""
    bare = values.str.normalize("NFKC").str.replace(UNIT, "", regex=True)
    numbers = bare.str.fullmatch(_NUMBER) & ~bare.str.fullmatch(_DOTTED)
    if numbers.mean() < 0.5:
        return None
    strays, count = values[~numbers], values.nunique()
    recurring = 0 < strays.nunique() <= len(strays) / 2
    if recurring and count <= min(_FEW, len(values) / 2) and cells.all_match(bare[numbers], cells.WHOLE):
        return Kind.CATEGORY
    return Kind.NUMBER if strays.nunique() <= max(5, count / 10) else None


def _kind_of_words(values: pd.Series, distinct: pd.Series) -> Kind:
    """Cells are taken apart if their parts recur more than they do."""
    some = distinct.sort_values().iloc[:: len(distinct) // 20_000 + 1]
    if some.str.contains(r"[|;,]|^\[").mean() > 0.05:
        tags = some.astype(object).map(tags_of).explode()
        piped = some.str.contains("|", regex=False).mean() > 0.05 and tags.duplicated().mean() > 0.2
        if piped or cells.all_match(some, r"\[.*\]") or tags.nunique() < len(some):
            return Kind.TAGS
    if some.str.contains(r"\s|[\p{Han}\p{Hiragana}\p{Katakana}]{3}").mean() < 0.3:
        return Kind.CATEGORY
    mostly_new = len(distinct) > len(values) / 2
    return Kind.TEXT if mostly_new or some.str.split().explode().nunique() < len(some) / 2 else Kind.CATEGORY


def _of_numbers(table: Table, column: str) -> Reading:
    """Whole numbers may be ids, codes for categories or dates. Mostly only the column's name can tell."""
    last = "".join(words.parts_of(column)[-1:]) if table.headed else ""
    coded = re.fullmatch(f"{words.ID_WORD}|{words.CODE_WORD}", last)
    if not coded and last not in ("date", "index", "idx", "no", "nr", "number"):
        return Reading(Kind.NUMBER)
    values = filled(table, column)
    if not cells.all_match(values, r"-?\d+|\d(?:[.,]\d+)?[eE]\+\d+"):
        return Reading(Kind.NUMBER)
    if last == "date":
        return Reading(Kind.DATE if cells.all_match(values, PACKED_DATE) else Kind.NUMBER)
    if not coded:
        return Reading(Kind.NUMBER, ID if values.is_unique else "")
    return Reading(Kind.CATEGORY)


def _is_description(table: Table, column: str, kind: Kind, values: pd.Series) -> bool:
    if words.says(column, words.ALWAYS_DESCRIPTION):
        return True
    length = values.str.count(r"\s+").mean() + 1
    if words.says(column, words.MOSTLY_DESCRIPTION):
        return bool(kind == Kind.TEXT or length > 2.5)
    # Beside a gene's symbol, its name spells out what it does.
    if kind == Kind.TEXT and words.says(column, ".*name") and words.matching(table.columns, ".*symbol"):
        return True
    return not words.says(column, words.OWN_TEXT) and bool(length >= (_PROSE if table.headed else _PROSE / 3))
