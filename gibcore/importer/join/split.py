"""The user's own choice of training, validation and test nodes."""

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.graph.splits import Part
from gibcore.importer.read import cells
from gibcore.importer.read.table import Table
from gibcore.importer.report import Report, quoted
from gibcore.importer.suggest import words

_PARTS = {
    **dict.fromkeys(("train", "training"), Part.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), Part.VAL),
    **dict.fromkeys(("test", "testing"), Part.TEST),
    # An export of predictions uses these two words, and can serve as a split.
    **dict.fromkeys(("unused", "unlabelled", *cells.GAPS), Part.NONE),
}


def read_split(
    table: Table, rows: np.ndarray, columns: list[str], labelled: np.ndarray, report: Report
) -> np.ndarray:
    """A `Part` code for each node. `rows` gives each row's node, or -1."""
    entries = _entries(table, rows, columns, report)
    used = (entries["node"] >= 0) & (entries["part"] != Part.NONE)
    if (twice := used & ~entries.duplicated() & entries["node"].where(used).duplicated()).any():
        raise table.fault(
            np.arange(len(rows)) == twice.idxmax(),
            "puts a node in a second part. Keep each node in one of train, val and test.",
        )
    split = np.zeros(len(labelled), np.int8)
    split[entries["node"][used.to_numpy()]] = entries["part"][used.to_numpy()]

    sizes = np.bincount(split[labelled], minlength=len(Part))
    if not labelled.any():
        report.note("The split has no effect, because no node is labelled.")
        return split
    if not sizes[Part.TRAIN]:
        raise GibError(f"{table.name} puts no labelled node in train. Add some, or leave the split out.")
    report.note("The split has {:,} training, {:,} validation and {:,} test nodes.".format(*sizes[1:]))
    report.tally("unused", sizes[Part.NONE], "labelled node", "The split leaves {} unused")
    ignored = int(np.count_nonzero(split[~labelled]))
    report.tally("split_unlabelled", ignored, "unlabelled node", "Ignored {} in the split")
    return split


def _entries(table: Table, rows: np.ndarray, columns: list[str], report: Report) -> pd.DataFrame:
    """Nodes and their parts, indexed by the row's position. A column names the parts, or each has a mask."""
    fitting = words.split_columns(columns) or words.matching(columns, words.SPLIT) or columns
    if words.matching(fitting, words.MASK) == fitting and fitting:
        report.use(f"Split: the masks {quoted(fitting)} of {table.name}.")
        parts = []
        for column in fitting:
            if (bad := (flags := cells.flags(table.frame[column])) == cells.NOT_A_FLAG).any():
                raise table.bad_cell(bad, column, "which is neither yes nor no. Use 1 and 0.")
            part = _PARTS[cells.simplified(column).removeprefix("is").removesuffix("mask")]
            parts.append(pd.DataFrame({"node": rows, "part": int(part)})[flags == 1])
        return pd.concat(parts)
    if len(fitting := words.matching(fitting, "split") or fitting) != 1:
        raise GibError(f"{table.name} has the columns {quoted(table.columns, 10)}. It needs node and split.")
    report.use(f"Split: “{fitting[0]}” of {table.name}.")
    named = table.text(fitting[0]).pipe(cells.folded).map(_PARTS)
    if named.isna().any():
        raise table.bad_cell(named.isna(), fitting[0], "which is not a part. Use train, val or test.")
    return pd.DataFrame({"node": rows, "part": named.to_numpy(np.int8)})
