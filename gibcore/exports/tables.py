"""Tables as files. Users' text stays text: never a spreadsheet formula, Markdown or LaTeX."""

import io
import re
import unicodedata
from collections.abc import Callable
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from gibcore.exports import workbook

_FORMULA = r"\s*[=+\-@]|[\t\r\n]"
_NUMBER = r"[+-]?\d+(\.\d+)?"
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
}
_LATEX |= {c: f"\\{c}" for c in "&%$#_{}"} | {"|": r"\textbar{}", "±": r"$\pm$", "–": "--"}
# Plain LaTeX knows no Greek letter or mathematical sign in text.
_GREEK = {
    c: unicodedata.name(c).split()[-1].lower().replace("lamda", "lambda") for c in "αβγδεζηθικλμνξπρστυφχψω"
}
_MATHS = _GREEK | {c: _GREEK[c.lower()].capitalize() for c in "ΓΔΘΛΞΠΣΦΨΩ"}
_MATHS |= {"≥": "geq", "≤": "leq", "≠": "neq", "≈": "approx", "∞": "infty", "√": "surd", "∈": "in"}
_MATHS |= {"→": "rightarrow", "←": "leftarrow", "↔": "leftrightarrow", "↑": "uparrow", "↓": "downarrow"}
_LATEX |= {c: f"$\\{name}$" for c, name in _MATHS.items()} | {"\N{MINUS SIGN}": "$-$", "\N{PRIME}": "$'$"}
_LATEX |= {"\N{SUPERSCRIPT MINUS}": "$^-$"}
_TYPESET = re.compile(r"[ -~\xc0-\u017f°§\u2014\u2018\u2019\u201c\u201d\u2026]")


def inert(text: pd.Series) -> pd.Series:
    """With an apostrophe before whatever a spreadsheet would run as a formula."""
    risky = text.str.match(f"({_FORMULA})") & ~text.str.fullmatch(_NUMBER)
    return text.mask(risky, "'" + text) if risky.any() else text


def write_csv(table: pd.DataFrame, file: IO[bytes]) -> None:
    columns = [
        pa.array(column if pd.api.types.is_numeric_dtype(column) else inert(column.astype("str")))
        for _, column in table.items()
    ]
    pyarrow.csv.write_csv(pa.table(columns, inert(pd.Series(table.columns, dtype="str")).tolist()), file)


def write_parquet(table: pd.DataFrame, file: IO[bytes]) -> None:
    table.to_parquet(file, index=False)


def write_workbook(table: pd.DataFrame, file: IO[bytes]) -> None:
    workbook.write({"Table": table}, file)


def write_markdown(table: pd.DataFrame, file: IO[bytes]) -> None:
    head, *rows = _cells(table, lambda text: re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", text))
    file.write("".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows]).encode())


def write_latex(table: pd.DataFrame, file: IO[bytes]) -> None:
    # The braces keep a row that starts with [ or * from being read as an option of the line break before it.
    cells = _cells(table, lambda text: re.sub(r"^([\[*])", r"{\1}", "".join(map(_in_latex, text))))
    head, *rows = (" & ".join(row) + r" \\" for row in cells)
    lines = [rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}", r"\hline", head, r"\hline", *rows, r"\hline"]
    file.write("\n".join([*lines, r"\end{tabular}", ""]).encode())


WRITERS: dict[str, Callable[[pd.DataFrame, IO[bytes]], None]] = {
    ".csv": write_csv,
    ".parquet": write_parquet,
    ".xlsx": write_workbook,
    ".md": write_markdown,
    ".tex": write_latex,
}


def to_bytes(table: pd.DataFrame, ending: str) -> bytes:
    file = io.BytesIO()
    WRITERS[ending](table, file)
    return file.getvalue()


def _in_latex(character: str) -> str:
    """Any other sign is spelt out. Letters of other scripts stay, for a document that has their font."""
    if character in _LATEX or _TYPESET.match(character):
        return _LATEX.get(character, character)
    if (simple := unicodedata.normalize("NFKC", character)) != character:
        form = {"<super>": r"\textsuperscript{%s}", "<sub>": r"\textsubscript{%s}"}
        kind = unicodedata.decomposition(character).partition(" ")[0]
        return form.get(kind, "%s") % "".join(map(_in_latex, simple))
    return character if character.isalpha() else f"({unicodedata.name(character, '?').lower()})"


def _cells(table: pd.DataFrame, escape: Callable[[str], str]) -> list[list[str]]:
    def text(value: object) -> str:
        if pd.isna(value):
            return "–"
        return f"{value:.4g}" if isinstance(value, float | np.floating) else " ".join(str(value).split())

    return [[escape(text(value)) for value in row] for row in [table.columns, *table.itertuples(index=False)]]
