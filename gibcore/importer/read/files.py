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
from gibcore.importer.report import Question, Report, quoted

WORKBOOKS = ("xlsx", "xlsm", "xls", "ods")
PARQUET = ("parquet", "pq")
ARRAYS = ("npy", "npz", "mtx")
GRAPHS = ("graphml", "gexf", "xml", "gml", "net", "paj", "sif", "adjlist", "cyjs", "cx", "cx2")
_PICKLES = ("pkl", "pickle", "pt", "pth", "gpickle", "joblib")
_ARCHIVES = ("zip", "tar", "tgz", "7z", "bz2", "xz")
_OTHERS = ("dot", "xgmml", "cys", "gephi", "mat", "h5", "h5ad", "rds", "rdata")
# Formats that announce themselves, whatever the file is called.
_SIGNATURES = {
    "mtx": rb"%+MatrixMarket",
    "gaf": rb"!gaf-version",
    "obo": rb"format-version:|\[Term\]",
    "net": rb"(?:(?s:.*)[\r\n][ \t]*)?\*(?:vertices +\d|network\s)",
    "html": rb"(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html[\s>]|head>)",
    "lfs": rb"version https://git-lfs",
}
_WESTERN = "Windows-1252"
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
    if ending in _ARCHIVES + _OTHERS:
        remedy = "Unpack it" if ending in _ARCHIVES else "Export it as CSV or GraphML"
        raise GibError(f"{path.name}: .{ending} files are not read. {remedy}.")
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
    """The file's text, with \\n line ends. The option `encoding` is for files that are not Unicode."""
    raw = content(path, limit)
    era = chardet.EncodingEra.MODERN_WEB  # a few accents fit the code pages of DOS as well as any
    guesses = chardet.detect_all(raw, ignore_threshold=True, encoding_era=era, max_bytes=len(raw) + 1)
    likeliest = guesses[0]["encoding"] or ""
    is_unicode = likeliest.lower().startswith("utf")
    if not (encoding := likeliest if is_unicode else options.encoding or likeliest):
        raise GibError(f"{path.name} is not text, or holds control characters. Save it as CSV in UTF-8.")
    with parsing(path, f"{encoding} text"):
        decoded = io.TextIOWrapper(io.BytesIO(raw), encoding).read()
    if is_unicode or options.encoding or decoded.isascii():
        return decoded
    words = _accented_words(decoded)
    # A few Western names fit other code pages about as well: Søren is Sřren in the Czech one.
    if any(g["encoding"] == _WESTERN and 2 * g["confidence"] > guesses[0]["confidence"] for g in guesses[1:]):
        western = {word: word.encode(encoding).decode(_WESTERN, "replace") for word in words}
        for word in (word for word in words if western[word] != word):
            raise Question(
                f"{path.name} has “{western[word]}” in {_WESTERN}, and “{word}” in {encoding}.",
                "Save the file as UTF-8, or set encoding to the right one.",
                {western[word]: {"encoding": _WESTERN}, word: {"encoding": encoding}},
            )
    report.guessed_encodings[path.name] = encoding
    sentence = (
        f"{path.name} was read as {encoding}. If {quoted(words, 20)} should look otherwise, set encoding."
    )
    report.note(sentence, warn=True)
    return decoded


def _accented_words(text: str) -> list[str]:
    """A word for each letter beyond ASCII, since a wrong code page may get all but one of them right."""
    letters = sorted(letter for letter in set(text) if not letter.isascii())[
        :128
    ]  # as many as a code page has
    words = []
    for at in sorted(map(text.index, letters)):
        before, after = text[max(at - 20, 0) : at], text[at + 1 : at + 20]
        words.append(re.split(r"\W", before)[-1] + text[at] + re.split(r"\W", after)[0])
    return list(dict.fromkeys(words))
