"""From a path to its format, its bytes and its text."""

import gzip
import io
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import chardet

from gibcore.errors import GibError
from gibcore.importer import limits
from gibcore.importer.options import Options
from gibcore.importer.report import Report, quoted

WORKBOOKS = ("xlsx", "xlsm", "xls", "ods")
PARQUET = ("parquet", "pq")
ARRAYS = ("npy", "npz", "mtx")
GRAPHS = ("graphml", "gexf", "xml", "gml", "net", "paj", "sif", "adjlist", "cyjs")
_PICKLES = ("pkl", "pickle", "pt", "pth", "gpickle", "joblib")
_OTHERS = ("cx", "cx2", "dot", "xgmml", "cys", "gephi", "zip", "tar", "mat", "h5", "h5ad", "rds", "rdata")
# Formats that announce themselves, whatever the file is called.
_SIGNATURES = {
    "mtx": rb"%+MatrixMarket",
    "gaf": rb"!gaf-version",
    "net": rb"(?:%.*\s*)*\*(?:vertices|network)\s",
    "html": rb"(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html[\s>]|head>)",
    "lfs": rb"version https://git-lfs",
}
_NOT_DATA = {
    "html": "is a web page (HTML), not the data. Fetch the file behind its “Raw” or “Download” link.",
    "lfs": "is a Git LFS pointer, not the data. Download the file itself, with `git lfs pull`.",
}


def as_path(source: Any) -> Path | None:
    return Path(source).expanduser() if isinstance(source, str | os.PathLike) else None


def stem(path: Path) -> str:
    return Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def kind(path: Path) -> str:
    """The usual ending of the file's format, once it is known to be there and within the limits."""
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
    with parsing(path, "a file"), _opened(path) as file:
        start = file.read(4096)
    signed = (name for name, sign in _SIGNATURES.items() if re.match(rb"(?i)[\s\x80-\xff]*" + sign, start))
    ending = next(signed, "txt" if ending == "net" else ending)  # plain edge lists are called .net too
    if ending in _NOT_DATA:
        raise GibError(f"{path.name} {_NOT_DATA[ending]}")
    return ending


def _opened(path: Path) -> Any:
    with path.open("rb") as file:  # browsers unpack a download and keep its name
        packed = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if packed else path.open("rb")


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
    with parsing(path, "a file"), _opened(path) as file:
        while chunk := file.read(2**24):
            limits.check(f"{path.name}, once unpacked,", limit, size := size + len(chunk))
            chunks.append(chunk)
    return b"".join(chunks)


def check_archive(path: Path, limit: str) -> None:
    """Workbooks and .npz files are zips, which state their unpacked size."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.check(f"{path.name}, once unpacked,", limit, sum(m.file_size for m in archive.infolist()))


def text(path: Path, options: Options, report: Report, limit: str = "bytes of text") -> str:
    """The file's text, with \\n line ends."""
    raw = content(path, limit)
    era = chardet.EncodingEra.MODERN_WEB  # a few accents fit the code pages of DOS as well as any
    encoding = options.encoding or chardet.detect(raw, encoding_era=era, max_bytes=len(raw) + 1)["encoding"]
    if not encoding:
        raise GibError(f"{path.name} is not text, or holds control characters. Save it as CSV in UTF-8.")
    with parsing(path, f"{encoding} text"):
        decoded = io.TextIOWrapper(io.BytesIO(raw), encoding).read()
    if not options.encoding and not decoded.isascii() and not encoding.lower().startswith("utf"):
        report.guessed_encodings[path.name] = encoding
        words = (found[0] for found in re.finditer(r"[A-Za-z]{0,20}[^\x00-\x7f]\w*", decoded))
        sentence = (
            f"{path.name} was read as {encoding}. If {quoted(words, 2)} should look otherwise, set encoding."
        )
        report.note(sentence, warn=True)
    return decoded
