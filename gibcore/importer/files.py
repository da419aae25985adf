"""From a path to bytes, text or a grid of cells. Nothing here knows what the cells mean."""

import csv
import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from clevercsv import Detector
from python_calamine import CalamineWorkbook

from gibcore.errors import GibError
from gibcore.importer import limits
from gibcore.importer.options import SEPARATORS, Options
from gibcore.importer.report import Report, quoted

WORKBOOKS = ("xlsx", "xlsm", "xls", "ods")
PARQUET = ("parquet", "pq")
ARRAYS = ("npy", "npz")
NETWORKS = ("graphml", "gexf", "xml")
_PICKLES = ("pkl", "pickle", "pt", "pth", "gpickle", "joblib")
_OTHERS = ("json", "cyjs", "cx", "cx2", "gml", "net", "dot", "mtx", "xgmml", "cys", "gephi", "zip", "tar")
# Other code pages cannot be told apart in a short list of ids, so they need the `encoding` option.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")
# Comments above the table. "#tag" may be an id, so a comment needs a space or a second mark.
_PREAMBLE = re.compile(r"(?:(?:[#%](?:[#% ].*)?|```\w*|sep=.|[ \t]*)\n)*+")
TOO_MANY_CELLS = "has more cells than the table has columns. Quote a cell that holds the separator."


def kind(path: Path) -> str:
    """The ending that names the file's format, once it is known to be there and within the limits."""
    if not path.is_file():
        raise GibError(f"There is no file at {path}. Check the path.")
    limits.check(path.name, "bytes", path.stat().st_size)
    ending = Path(path.name.lower().removesuffix(".gz")).suffix[1:]
    if ending in _PICKLES:
        raise GibError(
            f"{path.name} is a pickle, which can run code and is never opened. Save it as CSV, Parquet or "
            "NumPy, or load it yourself and pass the object in Python."
        )
    if ending in _OTHERS:
        raise GibError(f"{path.name}: .{ending} files are not read. Unpack it, or save it as CSV or GraphML.")
    return ending


@contextmanager
def parsing(path: Path, form: str) -> Iterator[None]:
    """One message for a damaged file. The parsers' own exceptions have no narrower common base."""
    try:
        yield
    except GibError:
        raise
    except Exception as error:
        reason = str(error).strip().rstrip(".")[:200] or type(error).__name__
        raise GibError(
            f"{path.name} cannot be read as {form} ({reason}). Save or export it again."
        ) from error


def content(path: Path, limit: str) -> bytes:
    """The file's bytes, unpacked if it is gzipped."""
    limits.check(path.name, limit, path.stat().st_size)
    chunks, size = [], 0
    with parsing(path, "a file"), (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        while chunk := file.read(2**24):
            limits.check(f"{path.name}, once unpacked,", limit, size := size + len(chunk))
            chunks.append(chunk)
    return b"".join(chunks)


def check_archive(path: Path, limit: str) -> None:
    """Workbooks and .npz files are zips, which state their unpacked size."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.check(f"{path.name}, once unpacked,", limit, sum(m.file_size for m in archive.infolist()))


def text(path: Path, options: Options, report: Report) -> str:
    """The file's text with \\n line ends. Comments at the top are left empty, so line numbers hold."""
    raw = content(path, "bytes of text")
    encoding = (
        options.encoding
        or (chardet.detect(raw, include_encodings=_ENCODINGS, max_bytes=len(raw) + 1)["encoding"])
    )
    if not encoding:
        raise GibError(f"{path.name} is not text, or holds control characters. Save it as CSV in UTF-8.")
    with parsing(path, f"{encoding} text"):
        decoded = io.TextIOWrapper(io.BytesIO(raw), encoding).read()
    if not options.encoding and "1252" in encoding:
        report.note(f"{path.name} was read as {encoding}. If accents look wrong, set encoding.")
    decoded = decoded.rstrip("\n").removesuffix("\n```") + "\n"
    preamble = next(_PREAMBLE.finditer(decoded))[0]
    if len(preamble) == len(decoded):
        raise GibError(f"{path.name} is empty. Save or export it again.")
    _count_comments(sum(bool(line.strip()) for line in preamble.split("\n")), path, report)
    return "\n" * preamble.count("\n") + decoded[len(preamble) :]


def _count_comments(count: int, path: Path, report: Report) -> None:
    report.tally("comment_lines", count, "comment line", f"Skipped {{}} in {path.name}")


def delimited(path: Path, options: Options, report: Report) -> pd.DataFrame:
    """Every cell of a text table, indexed by line number."""
    body = text(path, options, report)
    head = [line for line in body[: 2**22].split("\n", 500)[:500] if line.strip()] or [""]
    with parsing(path, "a table"):
        separator = SEPARATORS[options.separator] if options.separator else _separator(head)
        # Further down, "# 1" can be an id, so a comment must not have the cells of a row.
        rest = ".*" if separator == " " else f"[^{separator}\\n]*"
        body, comments = re.subn(rf"\n#+ {rest}(?=\n)", "\n", body)
        _count_comments(comments, path, report)
        if separator == " ":
            head = [line.replace("\t", " ") for line in head]
        width = max(map(len, csv.reader(head, delimiter=separator, skipinitialspace=True)))
        lines = body.count("\n")
        limits.check_shape(path.name, lines, width)
        try:
            chunks = pd.read_csv(
                io.BytesIO(body.encode()),
                sep=r"\s+" if separator == " " else separator,
                names=range(width + 1),  # pandas cuts a long row short, unasked, when it starts a chunk
                dtype="str",
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                chunksize=20_000,
            )
            grid = pd.concat(chunks)
        except pd.errors.ParserError as error:
            if long := re.search(r"in line (\d+), saw", str(error)):
                raise GibError(f"{path.name}, line {long[1]} {TOO_MANY_CELLS}") from error
            if opened := re.search(r"string starting at row (\d+)", str(error)):
                line = int(opened[1]) + 1
                raise GibError(f"{path.name}, line {line} opens a quote. Close or remove it.") from error
            raise
    grid.index = pd.RangeIndex(1, len(grid) + 1)
    if len(grid) < lines:  # quoted cells span lines
        breaks = sum(grid[column].str.count("\n").to_numpy() for column in grid)
        grid.index += np.cumsum(breaks) - breaks
    return grid


def sheet(path: Path, role: str, report: Report) -> pd.DataFrame:
    """The sheet that is named after `role`, or else the first with a table, indexed by row number."""
    with parsing(path, "a workbook"):
        check_archive(path, "bytes of XML")
        with CalamineWorkbook.from_path(path) as book:
            names = sorted(book.sheet_names, key=lambda name: name.strip().lower() != role)
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            found = next((candidate for candidate in sheets if candidate.width > 1), None)
            if found is None:
                raise GibError(f"{path.name} has no sheet with two or more columns. Add the {role} to it.")
            limits.check_shape(path.name, found.total_height, found.total_width)
            rows = found.to_python(skip_empty_area=False)
    if len(names) > 1:
        report.note(
            f"The {role} came from the sheet {quoted([found.name])} of {path.name}. A sheet named "
            f"“{role}” is preferred to the first."
        )
    return pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object)


def parquet(path: Path) -> pd.DataFrame:
    with parsing(path, "Parquet"), pq.ParquetFile(path) as file:
        facts = file.metadata
        limits.check_shape(path.name, facts.num_rows, facts.num_columns)
        unpacked = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
        limits.check(f"{path.name}, once unpacked,", "bytes", unpacked)
        # With a gap in it, a column of long integer ids would otherwise be rounded to floats.
        return file.read().to_pandas(integer_object_nulls=True)


def _separator(lines: list[str]) -> str:
    sample = "\n".join(line[:2000] for line in lines[:60])
    dialect = Detector().detect(sample, delimiters=",;\t ")  # not "|", which is inside ids like sp|P04637
    return (dialect and dialect.delimiter) or ","
