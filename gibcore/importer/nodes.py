"""The graph's nodes so far, and which of them each row of a table or matrix is about."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.importer import cells, limits, names
from gibcore.importer.numbers import is_numeric
from gibcore.importer.options import Options
from gibcore.importer.report import Report, amount, quoted
from gibcore.importer.table import Table


@dataclass
class Nodes:
    """Ids in the order they were met. Labels and features may add more at the end."""

    ids: pd.Index
    source: str  # the name of the file with the edges
    options: Options
    report: Report
    listed: int = 0  # how many nodes a graph file or object put in an order of its own

    def find(self, ids: pd.Series | pd.Index) -> np.ndarray:
        return self.ids.get_indexer(ids)

    def of_rows(self, table: Table, role: str, wanted: str | None) -> tuple[np.ndarray, list[str]]:
        """The node of each row, or -1, and the columns that are left for values."""
        key = table.column(wanted) if wanted else self._key(table, role)
        if key is None:
            self._restore_empty_rows(table)
            return self.by_position(len(table.frame), table.name), table.columns
        self.report.columns[f"{role.removesuffix('s')}_node_column"] = key
        if self._ends_in_totals(table, key):
            self.report.note(f"Skipped the row of totals at the end of {table.name}.")
            table.frame = table.frame.iloc[:-1]
        rows = self.by_id(table.ids(key), table.name, add=role != "split")
        return rows, [column for column in table.columns if column != key]

    def by_id(self, ids: pd.Series, name: str, add: bool = True) -> np.ndarray:
        ids = self._spelled(ids)
        rows = self.find(ids)
        strangers = pd.Index(ids[rows < 0].unique())
        if strangers.empty:
            return rows
        if self.ids.empty:  # a graph without edges takes its nodes from here
            return self._add(strangers, name).get_indexer(ids)
        recased = strangers[strangers.str.lower().isin(self.ids.str.lower())]
        if (rows < 0).all():
            raise GibError(
                f"No id in {name} occurs in {self.source}: the first has {quoted(strangers)}; the second "
                f"has {quoted(self.ids)}. Use the same {'letter case' if len(recased) else 'kind of id'} in "
                "both, or choose another node column."
            )
        add = add and self.options.keep_unmatched
        fate = "kept as isolated nodes" if add else "left out"
        sentence = f"{{}} in {name} matched nothing in {self.source} ({fate})"
        self.report.tally("unmatched", len(strangers), "id", sentence, strangers)
        if len(recased):
            self.report.note(f"Only letter case keeps some ids from matching: {quoted(recased)}.")
        return self._add(strangers, name).get_indexer(ids) if add else rows

    def by_position(self, count: int, name: str) -> np.ndarray:
        """The node of each row of a matrix without ids."""
        limits.check(name, "nodes", count)
        numbers = self.ids.astype(np.int64) if cells.all_match(self.ids, cells.WHOLE) else None
        if numbers is not None and (first := self._first_id(numbers.to_numpy(), count, name)) is not None:
            ids = pd.RangeIndex(first, first + count).astype("str")
            self.report.note(f"{name} has no ids, so its rows are nodes {first} to {first + count - 1:,}.")
            return self._add(ids[self.find(ids) < 0], name).get_indexer(ids)
        if count == self.listed:
            self.report.note(f"{name} has no ids, so its rows follow the order of the graph's nodes.")
            return np.arange(count)
        raise GibError(
            f"{name} has no column of node ids, and its {amount(count, 'row')} cannot be paired with the "
            f"{amount(len(self.ids), 'node')} of {self.source} ({quoted(self.ids)}). Add a column “node” "
            "with the ids, or number the nodes from 0 and give a row for each."
        )

    def _ends_in_totals(self, table: Table, key: str) -> bool:
        name, last = table.text(key).iloc[-1], table.frame[table.columns].iloc[-1].drop(key, errors="ignore")
        if name.lower().rstrip(":s") not in ("total", "sum", "grand total") or name in self.ids:
            return False
        return cells.all_match(cells.text(last.astype(object)), f"|{cells.NUMBER}")

    def _restore_empty_rows(self, table: Table) -> None:
        """Without ids, an empty row may stand for a node, and skipping it would shift the rest."""
        lines = table.frame.index
        every = pd.RangeIndex(lines[0], lines[-1] + 1)
        if len(every) == len(self.ids):
            table.frame = table.frame.reindex(every, fill_value="")
        elif len(lines) not in (len(every), len(self.ids)):
            raise GibError(
                f"{table.name} has no node ids, and {table.unit} {every.difference(lines)[0]} is empty. "
                "Delete it, or write NA in its cells if it stands for a node."
            )

    def _first_id(self, numbers: np.ndarray, count: int, name: str) -> int | None:
        starts = (0, 1) if self.options.first_id is None else (int(self.options.first_id),)
        fitting = [first for first in starts if ((numbers >= first) & (numbers < first + count)).all()]
        if len(fitting) > 1 and len(numbers):
            raise GibError(
                f"{name} has no node ids, and its first row may be node 0 or node 1. Set first_id to 0 or 1."
            )
        return fitting[0] if fitting else None

    def _add(self, ids: pd.Index, name: str) -> pd.Index:
        self.ids = self.ids.append(ids)
        limits.check(name, "nodes", len(self.ids))
        return self.ids

    def _spelled(self, ids: pd.Series) -> pd.Series:
        """3.0 is node 3, unless the graph has a node that is really called 3.0."""
        whole = cells.without_point(ids)
        return ids if whole is ids else whole.mask(self.find(ids) >= 0, ids)

    def _key(self, table: Table, role: str) -> str | None:
        """The column of node ids. None means that the table is a bare matrix."""
        named = names.matching(table.columns, names.NODE)
        named.sort(key=lambda column: cells.simplified(column) != "node")
        others = [c for c in dict.fromkeys(table.columns[:20] + table.columns[-1:]) if c not in named]
        plausible = [column for column in others if _could_be_ids(table, column, role)]
        hits = {c: (self.find(self._spelled(table.text(c))) >= 0).mean() for c in named + plausible}
        if named and (max(hits[column] for column in named) or not any(hits.values())):
            return max(named, key=hits.__getitem__)
        if good := [column for column in plausible if hits[column] >= 0.5]:
            return good[0]
        if table.row_numbers and (self.find(table.text(table.row_numbers)) >= 0).any():
            counts_from_zero = table.text(table.row_numbers).iloc[0] == "0" and "0" not in self.ids
            return None if counts_from_zero and str(len(table.frame)) in self.ids else table.row_numbers
        if any(hits.values()):
            best = max(hits, key=hits.__getitem__)
            if role == "features" and table.headed and is_numeric(table, best):
                raise GibError(
                    f"{table.name}: few numbers in the column “{best}” are node ids, so it may be a feature. "
                    "Add a column “node” with the ids, or set feature_node_column."
                )
            return best
        return others[0] if plausible and plausible[0] == others[0] else None


def _could_be_ids(table: Table, column: str, role: str) -> bool:
    """Classes, flags and counts can equal numeric node ids by chance."""
    values = cells.without_point(table.text(column).head(5000))
    if len(table.columns) == 1:
        return False
    if cells.share(values, rf"(?i:{cells.NUMBER}|true|false)") < 1:
        return True
    if not cells.all_match(values, r"-?\d*"):
        return False
    if role == "labels":  # a node may have many rows
        is_flag = [(cells.flags(table.frame[c]) != cells.NOT_A_FLAG).all() for c in table.columns[:3]]
        return not (all(is_flag) and values.nunique() < len(values)) and not names.matching(
            [column], names.LABEL
        )
    return values.nunique() >= 0.9 * len(values)
