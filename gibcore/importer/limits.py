"""How much can be imported. Delve, the largest benchmark, is well inside every limit."""

from gibcore.errors import GibError

GIB = 2**30

# What is counted: the most allowed, and what to do about more.
LIMITS = {
    "bytes": (8 * GIB, "Import a part of it."),
    "bytes of text": (2 * GIB, "Save it as Parquet or NumPy, or import a part of it."),
    "bytes of markup": (GIB // 2, "Save it as CSV or Parquet."),
    "rows": (50_000_000, "Import a part of it."),
    "columns": (100_000, "Keep fewer, or reduce them first."),
    "values": (1_000_000_000, "Keep fewer columns, or use a SciPy sparse file."),
    "nodes": (10_000_000, "Import a part of the graph."),
    "labels": (10_000, "Check label_columns, or set min_positives to leave out the rare ones."),
    "networks": (32, "Give fewer files or weight columns, or set type_column to none."),
    "node types": (100, "Set node_type_column to another column, or to none."),
    "edge attributes": (256, "Keep fewer, or reduce them first."),
}


def check(name: str, what: str, count: int) -> None:
    """Refuse the input called `name` if it has too many of `what`."""
    most, remedy = LIMITS[what]
    if count > most:
        raise GibError(f"{name} has more than the limit of {most:,} {what}. {remedy}")


def check_shape(name: str, rows: int, columns: int, dense: bool = True) -> None:
    check(name, "rows", rows)
    check(name, "columns", columns)
    if dense:
        check(name, "values", rows * columns)
