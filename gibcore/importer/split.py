"""The user's own choice of training, validation and test nodes."""

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.graph.splits import Part
from gibcore.importer import cells, names
from gibcore.importer.report import Report, quoted
from gibcore.importer.table import Table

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
    fitting = names.matching(columns, "split") or names.matching(columns, names.SPLIT) or columns
    if len(fitting) != 1:
        raise GibError(f"{table.name} has the columns {quoted(table.columns, 10)}. It needs node and split.")
    parts = table.text(fitting[0]).str.lower().map(_PARTS)
    if parts.isna().any():
        raise table.bad_cell(parts.isna(), fitting[0], "which is not a part. Use train, val or test.")
    entries = pd.DataFrame({"node": rows, "part": parts.to_numpy(np.int8)})
    used = (entries["node"] >= 0) & (entries["part"] != Part.NONE)
    if (twice := used & ~entries.duplicated() & entries["node"].where(used).duplicated()).any():
        raise table.fault(
            twice, "puts a node in a second part. Keep each node in one of train, val and test."
        )
    split = np.zeros(len(labelled), np.int8)
    split[entries["node"][used]] = entries["part"][used]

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
