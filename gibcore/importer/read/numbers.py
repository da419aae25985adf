"""Numbers as people write them, with a decimal point or a decimal comma."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gibcore.importer import limits
from gibcore.importer.read import cells
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question

_MARKS = {"point": ".", "comma": ","}
_ITEM = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_NEXT = rf"(?:[,;\s]+{_ITEM})"
# Three or more numbers, two with points, or any in brackets. 1,5 may be one number, and so may (3).
_VECTOR = rf"{_ITEM}{_NEXT}{{2,}}|-?\d+\.\d+[,;\s]+-?\d+\.\d+|\[\s*{_ITEM}{_NEXT}*\s*\]|\({_ITEM}{_NEXT}+\)"
_THOUSANDS = r"[-+]?\d+(?:,\d\d)?(?:[,\s]\d{3}){0,4}(?:[.,]\d*)?"


def is_numeric(table: Table, column: str) -> bool:
    """Whether the column is meant to hold numbers, even if a few cells do not."""
    values = table.frame[column]
    if values.dtype.kind in "biuf":
        return bool(values.notna().any())
    if _starts_plain(values):
        return True
    values = cells.text(values[values.notna() & (values != "")].head(1000))
    return cells.share(values.str.normalize("NFKC"), rf"(?i:{cells.NUMBER}[\d ,.]*|true|false)") >= 0.5


def read_numbers(table: Table, columns: list[str], decimal: str | None) -> np.ndarray:
    """The columns as a matrix with NaN for gaps. Any other cell that is no finite number is refused."""
    written = {c: table.text(c) for c in columns if table.frame[c].dtype.kind not in "biuf"}
    mark = _MARKS[decimal] if decimal else _decimal_mark(table, written)
    matrix = np.empty((len(table.frame), len(columns)), order="F")
    for position, column in enumerate(columns):
        values = _parse(table, column, written[column], mark) if column in written else table.frame[column]
        matrix[:, position] = values.to_numpy(float, na_value=np.nan)
        if (huge := np.isinf(matrix[:, position])).any():
            raise table.bad_cell(huge, column, "which is too large. Correct it or leave it empty.")
    return matrix


def _starts_plain(values: pd.Series) -> bool:
    """Most columns start with plain numbers, and a table may have thousands of columns."""
    first = values.array[:30].tolist()
    return len(first) == 30 and all(isinstance(cell, str) and re.fullmatch(_ITEM, cell) for cell in first)


def is_vector(table: Table, column: str) -> bool:
    """Whether the cells are lists of numbers, as such or written out."""
    values = table.frame[column]
    if values.dtype.kind in "biuf" or _starts_plain(values):
        return False
    values = values[values.notna()].head(50)
    if values.dtype == object and len(values) and cells.is_list(values.iloc[0]):
        lists = filter(cells.is_list, table.frame[column])
        first = next((cell for cell in lists if len(cell)), ())
        return all(isinstance(item, int | float | np.number) for item in first)
    values = cells.text(values).str.normalize("NFKC")
    return cells.share(values, _VECTOR) > 0.3 and cells.share(values, _THOUSANDS) < 0.9


def read_vectors(table: Table, column: str) -> list[np.ndarray]:
    """The numbers in each cell of the column; none for a gap."""
    vectors = []
    for row, cell in enumerate(table.frame[column]):
        if isinstance(cell, str):
            cell = [] if cell.lower() in cells.GAPS else re.findall(r"[^\s,;\[\]()]+", cell)
        try:
            gap = pd.isna(cell) is True
            vectors.append(
                np.array([] if gap else list(cell) if isinstance(cell, set) else cell, float).ravel()
            )
        except (ValueError, TypeError) as error:
            here = np.arange(len(table.frame)) == row
            raise table.bad_cell(here, column, "which is not a list of numbers. Correct it.") from error
    return vectors


def stacked(table: Table, column: str) -> np.ndarray:
    """A column of vectors as a matrix, with NaN in the rows of gaps."""
    vectors = read_vectors(table, column)
    lengths = np.array([len(vector) for vector in vectors])
    width = lengths[np.argmax(lengths > 0)]
    if (odd := (lengths > 0) & (lengths != width)).any():
        raise table.bad_cell(
            odd, column, f"which is not a list of {width} numbers like the first. Correct it."
        )
    limits.check_shape(table.name, len(vectors), width)
    matrix = np.full((len(vectors), width), np.nan)
    matrix[lengths > 0] = np.concatenate(vectors).reshape(-1, max(width, 1))
    return matrix


def _grouped(mark: str) -> str:
    return rf"[-+]?[1-9]\d{{0,2}}(?:[{mark} \x{{a0}}\x{{202f}}]\d{{3}})+"


def _decimal_mark(table: Table, written: dict[str, pd.Series]) -> str:
    """1,5 and 1.5 show the mark. 1,500 does not, and is refused unless another cell settles it."""
    commas = {c: has for c, values in written.items() if (has := values.str.contains(",", regex=False)).any()}
    if not commas:
        _check_points(table, written)
        return "."
    for mark in ",.":
        for values in written.values():
            ends = values.str.fullmatch(rf"{cells.NUMBER}|[\d .,]+") & values.str.contains(
                rf"[{mark}][^.,]*$"
            )
            if (ends & ~values.str.fullmatch(_grouped(mark))).any():
                return mark
    for column in commas:
        if (unclear := written[column].str.fullmatch(r"[-+]?\d+,\d{3}")).any():
            raise _mark_question(table, unclear, column, "comma")
    return "."


def _check_points(table: Table, written: dict[str, pd.Series]) -> None:
    """Beside 900, 1.400 is odd: a program that drops the decimals of 900 would write 1.4."""
    doubtful = None
    for column, values in written.items():
        head = values.head(5000)
        pointed = head[head.str.contains(".", regex=False)]
        if not cells.all_match(pointed, _grouped(".")):
            return
        if pointed.str.endswith("0").any() and head.str.fullmatch(r"\d{2,3}").any():
            doubtful = doubtful or column
    if doubtful:
        raise _mark_question(table, written[doubtful].str.contains(".", regex=False), doubtful, "point")


def _mark_question(table: Table, rows: pd.Series, column: str, mark: str) -> Question:
    doubt = table.bad_cell(rows, column, f"where the {mark} may mark decimals or thousands.")
    answers = {f"Decimals follow a {choice}": {"decimal": choice} for choice in _MARKS}
    return Question(str(doubt), "Set decimal to comma or point.", answers)


def as_plain(values: pd.Series) -> pd.Series | None:
    """The texts as numbers, if each is empty or as a program would write it. This is the quick way."""
    try:
        return pc.cast(pa.array(values.mask(values == "")), pa.float64()).to_pandas()
    except pa.ArrowInvalid:
        return None


def _parse(table: Table, column: str, values: pd.Series, mark: str) -> pd.Series:
    if mark == "." and (plain := as_plain(values)) is not None:
        return plain
    values = values.str.normalize("NFKC").str.replace("−", "-").str.lower()
    thousands = "," if mark == "." else "."
    grouped = values.str.fullmatch(rf"{_grouped(thousands)}(?:[{mark}]\d*)?")
    values = values.mask(grouped, values.str.replace(f"[{thousands} ]", "", regex=True))
    numbers = pd.to_numeric(
        values.str.replace(mark, ".").replace({"true": "1", "false": "0"}), errors="coerce"
    )
    if (bad := numbers.isna() & ~cells.is_gap(values)).any():
        raise table.bad_cell(bad, column, "which is not a number. Correct it or leave it empty.")
    return numbers
