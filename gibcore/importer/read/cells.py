"""What a column of cells holds: text, ids, flags or numbers."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

WHOLE = r"-?(?:0|[1-9]\d{0,17})"
NUMBER = r"[-+−]?[.,]?\d[\d.,\x{a0}\x{202f}]*(?:[eE][-+]?\d+)?"
FRACTION = r"[-+−]?\d*[.,]\d*[1-9]\d*(?:[eE][-+]?\d+)?"
# Marks for a missing value. The words among them can also be names: NA is a gene.
GAP_SIGNS = (
    "-",
    "--",
    "–",
    "—",
    "?",
    ".",
    "\\n",
    "<na>",
    "#n/a",
    "#div/0!",
    "#value!",
    "#num!",
    "#ref!",
    "#name?",
)
GAPS = ("", "na", "n/a", "nan", "null", "none", *GAP_SIGNS)
TOTAL = r"(?i:(?:grand )?(?:total|sum)s?:?)"
_TRUE = ("true", "yes", "y", "t", "x", "wahr", "vrai", "verdadero", "1", "1.0", "1,0")
_FALSE = ("false", "no", "n", "f", "falsch", "faux", "falso", "0", "0.0", "0,0")
_FLAGS = dict.fromkeys(_TRUE, 1.0) | dict.fromkeys(_FALSE, 0.0) | dict.fromkeys(GAPS, np.nan)
# How whole numbers come out of a float column: 3.0 from pandas, 3.0e+00 from NumPy, 1e+05 from R.
_AS_FLOAT = rf"{WHOLE}\.0+|\d(?:\.\d+)?(?:[eE]\+0\d|e\+1[0-4])"
NOT_A_FLAG = -1.0


def text(cells: pd.Series) -> pd.Series:
    """The cells as trimmed text with composed accents; a missing value is ""."""
    if cells.dtype.kind == "f" and (cells.abs() < 2**53).all() and (cells % 1 == 0).all():
        cells = cells.astype(np.int64)
    elif cells.dtype == object or cells.dtype.kind == "f":
        cells = cells.astype(object).map(_cell_text)
    array = pc.utf8_trim_whitespace(pa.array(cells.astype("str").fillna("")))
    result = pd.Series(array, dtype="str").set_axis(cells.index)
    if pc.all(pc.string_is_ascii(array), min_count=0).as_py():
        return result
    result = result.str.normalize("NFC")
    wide = result.str.fullmatch("[0-9０-９.．－-]+")  # a number typed on an East Asian keyboard
    return result.mask(wide, result.str.normalize("NFKC")) if wide.any() else result


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) is True else str(cell)


def is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | set | frozenset | np.ndarray)


def all_match(values: pd.Series | pd.Index, pattern: str) -> bool:
    # The first few cells settle most columns, which spares a pass over millions.
    return all(bool(part.str.fullmatch(pattern).all()) for part in (values[:50], values))


def without_point(values: pd.Series) -> pd.Series:
    """In a column of whole numbers, 3.0 becomes 3. Any other column stays as it is."""
    if not all_match(values, rf"|-?\d+|{_AS_FLOAT}"):
        return values
    values = values.str.replace(r"\.0+$", "", regex=True)
    if (exponent := values.str.contains("+", regex=False)).any():
        numbers = values[exponent].astype(float)
        if (numbers % 1 == 0).all():
            return values.mask(exponent, numbers.astype(np.int64).astype("str"))
    return values


def flags(cells: pd.Series) -> np.ndarray:
    """1 for yes, 0 for no, NaN for a gap and NOT_A_FLAG for anything else."""
    codes, distinct = pd.factorize(cells.map(str) if cells.dtype == object else cells, use_na_sentinel=False)
    if all(cell in ("0", "1") for cell in distinct.astype(str)):  # spares the rest for thousands of columns
        return np.array(distinct.tolist(), np.float32)[codes]
    words = without_point(text(pd.Series(distinct))).str.lower()
    return words.map(_FLAGS).mask(~words.isin(_FLAGS), NOT_A_FLAG).to_numpy(np.float32)[codes]


def is_flag(cells: pd.Series, mostly: bool = False) -> bool:
    """Whether the cells say yes or no: all of them, or at least half."""
    found = flags(cells)
    return bool((found == NOT_A_FLAG).sum() <= mostly * (found >= 0).sum())


def is_counter(values: pd.Series) -> bool:
    """Whether the cells count up from 0 or 1, as row numbers do."""
    first = values.iloc[:1].tolist()
    return first in (["0"], ["1"]) and all(
        part.tolist() == [str(int(first[0]) + i) for i in range(len(part))] for part in (values[:9], values)
    )


def is_gap(values: pd.Series) -> pd.Series:
    return values.str.lower().isin(GAPS)


def share(values: pd.Series, pattern: str) -> float:
    """The share of the filled cells that match."""
    filled = values[~is_gap(values)]
    return float(filled.str.fullmatch(pattern).mean()) if len(filled) else 0.0


def simplified(name: str) -> str:
    """A column name without case or punctuation, to compare with the words that people use."""
    return re.sub(r"[\W_]+", "", name.lower())


def folded(values: pd.Series | pd.Index) -> Any:
    """Without the slips by which one word is typed in two ways: case, width and a full stop."""
    return values.str.normalize("NFKC").str.lower().str.rstrip(".")


def order(values: pd.Index) -> np.ndarray:
    """The sorting that puts whole numbers by value, and anything else by text."""
    return (values.astype(np.int64) if all_match(values, WHOLE) else values).argsort(kind="stable")
