"""A run's results as files, the same from the app, the command line and Python."""

import io
import json
import shutil
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from safetensors import SafetensorError, safe_open

from gibcore import storage
from gibcore.errors import GibError, unknown
from gibcore.evaluation.labels import label_lists
from gibcore.exports import cafa, tables
from gibcore.runs.store.stored import StoredRun

_TABLE = (".csv", ".parquet")
FORMATS = {
    "report": (".html", ".xlsx"),
    "embeddings": (*_TABLE, ".npz", ".tsv", ".zip"),  # .tsv and .zip are the Embedding Projector's two files
    "predictions": (*_TABLE, ".npz"),
    "edges": (*_TABLE, ".npz"),
    "coordinates": (*_TABLE, ".npz"),
    "candidates": _TABLE,
    "cafa": (".tsv", ".txt"),
    "explanations": _TABLE,
    "networks": (*_TABLE, ".md", ".tex"),
    "changes": _TABLE,
    "labels": (*_TABLE, ".md", ".tex"),
    "metrics": (*_TABLE, ".json", ".md", ".tex"),
    "history": _TABLE,
    "weights": (".safetensors",),
}
OPTIONS = {
    "report": {"label"},
    "predictions": {"labels"},
    "candidates": {"label", "unlabelled_only", "among", "ranges"},
    "explanations": {"label"},
    "changes": {"label"},
}


def endings(what: str) -> tuple[str, ...]:
    """Those of `FORMATS`. Whatever is a table also saves as a workbook."""
    return FORMATS[what] + (".xlsx",) * (".csv" in FORMATS[what])


def write(run: StoredRun, what: str, path: Path, **options: Any) -> list[Path]:
    ending, path = path.suffix.lower(), path.expanduser()
    if what not in FORMATS:
        raise unknown("export", what, FORMATS)
    if ending not in endings(what):
        raise GibError(f"Cannot write {what} as {path.name!r}. End the name in {', '.join(endings(what))}.")
    with storage.user_file(path) as file:
        _write(run, what, ending, file, options)
        if (what, ending) != ("embeddings", ".tsv"):
            return [path]
        metadata = path.with_suffix(".metadata.tsv")
        with storage.user_file(metadata) as second:
            second.write(_projector_metadata(run))
    return [path, metadata]


def to_bytes(run: StoredRun, what: str, ending: str, **options: Any) -> bytes:
    file = io.BytesIO()
    _write(run, what, ending, file, options)
    return file.getvalue()


def _write(run: StoredRun, what: str, ending: str, file: IO[bytes], options: dict[str, Any]) -> None:
    if what != "coordinates" and (extra := options.keys() - OPTIONS.get(what, set())):
        raise GibError(f"The export of {what} does not take {', '.join(extra)}.")
    if what == "report":
        from gibcore.reports.run import RunReport  # late, since no other export needs its libraries

        report = RunReport(run, **options)
        file.write(report.to_html().encode() if ending == ".html" else report.to_workbook())
    elif what == "weights":
        run.require("weights")
        path = storage.verified(run.folder / "weights.safetensors")
        with storage.reading(path, SafetensorError), safe_open(path, "np"):  # format 1 has no seal
            weights = path.open("rb")
        with weights:
            shutil.copyfileobj(weights, file)
    elif what == "cafa":
        file.writelines(line.encode() for line in cafa.lines(run.graph, run.probabilities()))
    elif ending == ".json":
        file.write(json.dumps({"run": run.id, **run.spec.as_dict(), **run.summary}, indent=1).encode())
    elif ending == ".tsv":
        vectors = pa.Table.from_pandas(pd.DataFrame(run.array("embeddings")).add_prefix("z"))
        pyarrow.csv.write_csv(vectors, file, pyarrow.csv.WriteOptions(include_header=False, delimiter="\t"))
    elif ending == ".zip":
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("metadata.tsv", _projector_metadata(run))
            with archive.open("vectors.tsv", "w", force_zip64=True) as vectors_file:
                _write(run, what, ".tsv", vectors_file, options)
    elif ending == ".npz":
        np.savez(file, allow_pickle=False, **_arrays(run, what, options))
    else:
        tables.WRITERS[ending](_table(run, what, options), file)


def _table(run: StoredRun, what: str, options: dict[str, Any]) -> pd.DataFrame:
    if what == "metrics":
        return pd.DataFrame(run.metrics, dtype=float).rename_axis("metric").reset_index()
    if what in ("explanations", "changes") and "label" not in options:
        raise GibError(f"Name the label whose {what} to export, as in --label NAME.")
    for flag in ("unlabelled_only", "ranges"):
        if isinstance(options.get(flag), str):  # as the command line gives it
            options = options | {flag: options[flag].lower() in ("true", "yes", "1")}
    return getattr(run, "label_scores" if what == "labels" else what)(**options)


def _arrays(run: StoredRun, what: str, options: dict[str, Any]) -> dict[str, np.ndarray]:
    table, matrices = _table(run, what, options), {}
    if what in ("embeddings", "predictions"):
        front = table.shape[1] - run.array(what).shape[1]
        table, matrices = table.iloc[:, :front], {what: table.iloc[:, front:].to_numpy()}
    if what == "predictions":
        matrices["label"] = np.array(run.graph.label_names)
    return matrices | {
        str(name): column.to_numpy() if pd.api.types.is_numeric_dtype(column) else np.array(column.tolist())
        for name, column in table.items()
    }


def _projector_metadata(run: StoredRun) -> bytes:
    # The Projector knows no quoting, so tabs and line breaks inside a name become spaces.
    table = run.graph.table().assign(labels=label_lists(run.graph, np.arange(run.graph.num_nodes)))
    first, *others = (
        tables.inert(text.astype("str").str.replace(r'[\t\r\n]|^"', " ", regex=True))
        for _, text in table.items()
    )
    return "\n".join(["\t".join(map(str, table)), *first.str.cat(others, sep="\t"), ""]).encode()
