"""Tables that cover several species, whose genes may have the same symbols."""

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question, Report, quoted
from gibcore.importer.suggest import words


def keep(table: Table, wanted: str | None, report: Report) -> None:
    """Leave out the rows of other species than `wanted`, if the table says whose they are."""
    if wanted and (taxa := _taxa(table, table.columns)) is not None:
        if not (kept := taxa.isin(wanted.replace("taxon:", "").replace(",", " ").split())).any():
            raise GibError(
                f"{table.name} has no taxon {wanted}. Set taxon to one of {quoted(taxa.unique())}."
            )
        report.tally("other_species", (~kept).sum(), "row", f"Left out {{}} of other species in {table.name}")
        table.frame = table.frame[kept.to_numpy()]


def check_one(table: Table, columns: list[str], rows: np.ndarray) -> None:
    """Ask which species is meant if a node, as `rows` give them, has rows of several."""
    if (taxa := _taxa(table, columns)) is None:
        return
    pairs = pd.DataFrame({"node": rows, "taxon": taxa.array})[rows >= 0].drop_duplicates().dropna()
    if not pairs["node"].is_unique:
        found = pairs["taxon"].value_counts().index
        raise Question(
            f"{table.name} uses the same ids for the genes of several species: taxon {quoted(found, 6)}.",
            "Set taxon to the graph's, or to several joined by commas.",
            {f"Taxon {taxon}": {"taxon": taxon} for taxon in found[:6]},
        )


def _taxa(table: Table, columns: list[str]) -> pd.Series | None:
    """The first number in each cell. In a GAF file, a second is the host's."""
    column = next(iter(words.matching(columns, words.TAXON)), None)
    return table.text(column).str.extract(r"(\d+)", expand=False) if column else None
