"""Formats that name their own columns: Parquet, gene sets (GMT), GO annotations (GAF) and JSON."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gibcore.errors import GibError
from gibcore.importer import limits
from gibcore.importer.options import Options
from gibcore.importer.read import files, grids
from gibcore.importer.read.table import Table, from_frame
from gibcore.importer.report import Report

_GAF = {
    1: "id",
    2: "symbol",
    3: "qualifier",
    4: "term",
    6: "evidence",
    8: "aspect",
    10: "synonym",
    12: "taxon",
}


def parquet(path: Path) -> pd.DataFrame:
    with files.parsing(path, "Parquet"), pq.ParquetFile(path) as file:
        facts = file.metadata
        limits.check_shape(path.name, facts.num_rows, facts.num_columns)
        unpacked = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
        limits.check(f"{path.name}, once unpacked,", "bytes", unpacked)
        # With a gap in it, a column of long integer ids would otherwise be rounded to floats.
        return file.read().to_pandas(integer_object_nulls=True)


def gene_sets(path: Path, options: Options, report: Report) -> Table:
    """A GMT line holds a label, its description, and then its nodes. A list keeps each label's name whole."""
    text, _ = grids.without_preamble(path, options, report)
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        # A quote never spans cells here, though a spreadsheet puts a pair around a cell with a comma.
        parts = [re.sub(r'^"(.*)"$', lambda cell: cell[1].replace('""', '"'), p) for p in line.split("\t")]
        rows += [(number, node.strip('" '), [parts[0]], parts[1]) for node in parts[2:] if node.strip('" ')]
    if not rows:
        raise GibError(
            f"{path.name} holds no set. Write a label, a description and nodes, with tabs between."
        )
    frame = pd.DataFrame(rows, columns=["line", "node", "label", "description"])
    return Table(path.name, frame.set_index("line"), "line")


def annotations(path: Path, options: Options, report: Report) -> Table:
    """The columns of a GAF file that name a gene, and its term."""
    lines = pd.Series(files.text(path, options, report).split("\n"), dtype="str")
    lines = lines.set_axis(lines.index + 1)[~lines.str.fullmatch(r"!.*|\s*").to_numpy()]
    if (short := lines.str.count("\t") < 10).any():
        raise GibError(
            f"{path.name}, line {short.idxmax()} is cut short, or is no GAF line. Download it again."
        )
    parts = pc.split_pattern(pa.array(lines + "\t\t"), "\t")  # the last two columns may be left off
    columns = {title: pc.list_element(parts, at).to_pandas() for at, title in _GAF.items()}
    frame = pd.DataFrame(columns).set_axis(lines.index)
    frame["synonym"] = frame["synonym"].str.replace(r"\|.*", "", regex=True)  # often the systematic name
    return Table(path.name, frame, "line")


def json_value(path: Path, options: Options, report: Report) -> Any:
    """The file's value. Of JSON Lines, the list of its records."""
    text = files.text(path, options, report, "bytes of markup")
    with files.parsing(path, "JSON"):
        if files.kind(path) not in ("jsonl", "ndjson"):
            return json.loads(text)
        return [json.loads(line) for line in text.split("\n") if line.strip()]


def from_json(name: str, value: Any, by_column: bool) -> Table:
    """A list of records or rows, or an object with a value, list or record for each node or column."""
    if not value or not isinstance(value, dict | list):
        raise GibError(
            f"{name} holds no table. Give an object with an entry for each node, or a list of rows."
        )
    if by_column:
        with files.parsing(Path(name), "a table"):
            frame = pd.DataFrame(value, dtype=object).reset_index(drop=True)
        return from_frame(name, frame, "entry")
    if isinstance(value, list):
        rows = [dict(enumerate(row)) if isinstance(row, list) else row for row in value]
        if not all(isinstance(row, dict) for row in rows):
            raise GibError(f"{name} lists single values. Give a record or a row for each entry.")
        return from_frame(name, pd.DataFrame(rows, dtype=object), "entry")
    records = [entry if isinstance(entry, dict) else {"value": entry} for entry in value.values()]
    frame = pd.DataFrame(records, index=pd.Index(list(value), dtype=object, name="key"), dtype=object)
    return from_frame(name, frame, "entry")
