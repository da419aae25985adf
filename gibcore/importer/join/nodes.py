"""The graph's nodes so far, and which of them each row of a table or matrix is about."""

import re

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.graph.matching import Matches, Way, match_nodes
from gibcore.graph.names import COLUMNS, Names
from gibcore.importer import limits
from gibcore.importer.join import kinds
from gibcore.importer.join.ids import missing, read_ids
from gibcore.importer.options import Options
from gibcore.importer.read import cells
from gibcore.importer.read.arrays import Matrix
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question, Report, amount, quoted
from gibcore.importer.suggest import keys, words

_WAYS = {
    Way.NAME: "by name",
    Way.PREFIX: "with or without a prefix such as “9606.”",
    Way.ALIAS: "by alias",
    Way.VERSION: "with or without a version such as “.12”",
    Way.CASE: "in another letter case",
}


class Nodes:
    """Ids in the order they were met.

    They include the spare rows of a node table, which become nodes only when another file refers to them.
    Without those, the name of a gene outside the graph could be taken for the alias of one inside.
    """

    def __init__(self, ids: pd.Index, source: str, options: Options, report: Report) -> None:
        self.ids, self.used, self.names = ids, np.ones(len(ids), bool), Names()
        self.source, self.options, self.report = source, options, report  # `source` names the edges
        self.listed = np.zeros(0, int)  # the nodes in the order of a graph file or object, if there is one
        self.numbered = False  # the ids are only positions in a matrix
        self.types = np.full(len(ids), "", object)  # "" where nothing has said
        self.bare = ""  # the network that is being imported with several types and no prefixes, if any

    @classmethod
    def of_graph(cls, graph: Graph, source: str, options: Options, report: Report) -> "Nodes":
        nodes = cls(graph.node_ids, source, options, report)
        if graph.node_types is not None:
            nodes.types = np.array(graph.node_types, object)
        return nodes

    def add(self, ids: pd.Index, name: str, used: bool = True) -> np.ndarray:
        """Append new ids, and return their positions."""
        first = len(self.ids)
        limits.check(name, "nodes", first + len(ids))
        self.ids, self.used = self.ids.append(ids), np.append(self.used, np.full(len(ids), used))
        self.types = np.append(self.types, np.full(len(ids), "", object))
        if self.names.nodes is not None:
            self.names = Names(self.name_table())
        return np.arange(first, len(self.ids))

    def set_types(self, nodes: np.ndarray, types: pd.Series) -> None:
        """Give `nodes` these types, unless they have one."""
        free = (nodes >= 0) & (self.types[nodes] == "")
        self.types[nodes[free]] = types.to_numpy(object)[free]

    def type_alike(self, nodes: np.ndarray) -> None:
        """Of one file's `nodes`, those without a type get that of their prefix, or the one the rest have."""
        nodes = nodes[nodes >= 0]
        untyped = nodes[self.types[nodes] == ""]
        if not len(untyped) or not (every := set(self.types) - {""}):
            return
        theirs = set(self.types[nodes]) - {""}
        prefixes = pd.Series(self.ids[untyped]).str.replace(":.*", "", regex=True)
        self.set_types(untyped, prefixes.where(prefixes.isin(every), min(theirs) if len(theirs) == 1 else ""))

    def name_table(self) -> pd.DataFrame:
        """A row for every id."""
        known = pd.DataFrame(self.names.nodes, columns=list(COLUMNS), dtype="str")
        return known.reindex(range(len(self.ids)), fill_value="")

    def match(self, texts: pd.Series) -> Matches:
        whole = cells.without_point(texts)  # 3.0 is node 3, unless there is a node that is really called 3.0
        spelt = texts if whole is texts else whole.mask(self.ids.get_indexer(texts) >= 0, texts)
        if shares := kinds.prefix_shares(spelt, self.ids, self._spellings):
            spelt = max(shares, key=shares.__getitem__) + spelt  # enough to tell which column holds ids
        return match_nodes(spelt, self.ids, self.names)

    def qualify(self, table: Table, column: str) -> None:
        """Where nodes are of several types, settle which type the column's ids mean."""
        if self.types.any():
            table.frame[column] = kinds.of_own_type(table, column, pd.Series(self.types, self.ids), self.bare)
        table.frame[column] = kinds.qualified(table, column, self.ids, self._spellings, self.options)

    @property
    def _spellings(self) -> pd.Index:
        return self.ids.append([pd.Index(self.names.column("name")), pd.Index(self.names.aliases)])

    def recognised(self, texts: list[str]) -> set[str]:
        """Those that mean a node. A header word does so only as an id: “ID” may be some gene's alias."""
        ways = self.match(pd.Series(texts, dtype="str")).ways
        return {
            text
            for text, way in zip(texts, ways, strict=True)
            if way == Way.ID or (way != Way.NONE and not words.says(text, f"{words.NODE}|{words.LABEL}"))
        }

    def key(self, table: Table, role: str) -> str | None:
        """The column of node ids. None means that the table is a bare matrix."""
        option = {"nodes": "node_column"}.get(role, f"{role.removesuffix('s')}_node_column")
        if wanted := getattr(self.options, option):
            key: str | None = table.column(wanted)
        else:
            key = keys.node_column(
                table, role, option, lambda texts: self.match(texts).nodes, self.used.sum()
            )
        if key is not None:
            self.report.found.setdefault(role, {})[option] = key
        return key

    def of_table(self, table: Table, role: str) -> tuple[np.ndarray, str | None]:
        """The node of each row, or -1, and the column that says so."""
        if (key := self.key(table, role)) is None:
            self._restore_empty_rows(table)
            return self._by_position(len(table.frame), table.name), None
        if self._ends_in_totals(table, key):
            self.report.note(f"Skipped the row of totals at the end of {table.name}.")
            table.frame = table.frame.iloc[:-1]
        return self._of_column(table, key, role), key

    def of_matrix(self, matrix: Matrix, role: str) -> np.ndarray:
        if matrix.ids is None:
            return self._by_position(matrix.values.shape[0], matrix.name)
        return self._of_column(Table(matrix.name, matrix.ids.to_frame("node")), "node", role)

    def of_network(self, ids: pd.Index, name: str) -> np.ndarray:
        """The node of each id of a further network. An ambiguous id stays a node of its own."""
        self.qualify(table := Table(name, ids.to_frame(False, "node")), "node")
        ids = pd.Index(table.frame["node"])
        nodes, _ = self._resolve(pd.Series(ids), name, merge=True)
        nodes[nodes < 0] = self.add(ids[nodes < 0], name)
        self.used[nodes] = True
        return nodes

    def check_overlap(self, name: str, ids: pd.Series | pd.Index, matched: int) -> None:
        """Stop if the two have little in common. Either may be much the larger, as a genome's labels are."""
        smaller = min(len(ids), self.used.sum())
        if matched >= self.options.min_matched * smaller:
            return
        share = (
            f"Only {matched:,} of the {len(ids):,} ids in {name} occur"
            if matched
            else f"No id in {name} occurs"
        )
        hints = ["Use the same kind of id in both", "choose other columns of ids"]
        hints += ["give a node table with their names"] * (self.names.nodes is None)
        hints += ["set id_attribute"] * ("attributes" in self.report.previews)
        hints += [
            f"set encoding, as {file} may not be {code}"
            for file, code in self.report.guessed_encodings.items()
        ]
        raise GibError(
            f"{share} in {self.source}: the first has {quoted(ids)}; the second has {quoted(self.ids)}. "
            f"{', or '.join(hints)}. To go on as it is, set min_matched to 0."
        )

    def _of_column(self, table: Table, column: str, role: str) -> np.ndarray:
        self.qualify(table, column)
        codes, ids = read_ids(table, column, self.report)
        return self._by_id(ids, table.name, role)[codes]

    def _resolve(self, ids: pd.Series, name: str, merge: bool) -> tuple[np.ndarray, np.ndarray]:
        """The node of each distinct id or -1, and which ids are ambiguous.

        With `merge`, an id and its alias may both be there. But two spellings that differ only in letter case
        are two things if the file also has the exact one.
        """
        found = self.match(ids)
        nodes, ways = found.nodes, found.ways
        surest = pd.Series(ways).groupby(nodes).transform("min").to_numpy()
        nodes[(ways == Way.CASE) & (surest == Way.ID) if merge else ways > surest] = -1
        for way, how in _WAYS.items():
            loose = np.flatnonzero((ways == way) & (nodes >= 0))
            examples = (f"{ids.iloc[i]} → {self.ids[nodes[i]]}" for i in loose)
            self.report.tally(
                f"by_{way.name.lower()}", len(loose), "id", f"Matched {{}} in {name} {how}", examples
            )
        examples = (
            f"{text} → {' or '.join(self.ids[several[:3]])}" for text, several in found.ambiguous.items()
        )
        sentence = f"Did not match {{}} in {name} that may mean several nodes"
        self.report.tally("ambiguous", len(found.ambiguous), "id", sentence, examples, warn=True)
        return nodes, ids.isin(list(found.ambiguous)).to_numpy()

    def _by_id(self, ids: pd.Series, name: str, role: str) -> np.ndarray:
        nodes, ambiguous = self._resolve(ids, name, merge=role == "labels")
        ids = cells.without_point(ids)
        outside = ~np.append(self.used, False)[nodes] & ~ambiguous
        add = not self.used.any()  # a graph without edges takes its nodes from here
        if not add:
            self._check_numbering(ids, name)
            lost = (nodes < 0) | outside
            self.check_overlap(name, pd.concat([ids[lost], ids[~lost]]), len(np.unique(nodes[~lost])))
            add = role != "split" and self.options.keep_unmatched
            fate = "kept as isolated nodes" if add else "left out"
            sentence = f"Found {{}} in {name} but not in {self.source} ({fate})"
            named = not self.used.all()  # by a node table, which then tells real nodes from strays
            many = outside.mean() > 0.1 and not named
            self.report.tally("unmatched", outside.sum(), "id", sentence, ids[outside], warn=many)
            strays = ids[outside & (nodes < 0) & named]
            sentence = f"Found {{}} in {name} that neither the edges nor the node table have ({fate})"
            self.report.tally("unknown", len(strays), "id", sentence, strays, warn=True)
        if not add:
            return np.where(outside, -1, nodes)
        new = outside & (nodes < 0) & ~missing(pd.Index(ids))
        codes, strangers = pd.factorize(ids[new])
        nodes[new] = self.add(strangers, name)[codes]
        self.used[nodes[nodes >= 0]] = True
        self.type_alike(nodes)
        return nodes

    def _check_numbering(self, ids: pd.Series, name: str) -> None:
        """Nearly every id would match if one file counted from 0 and the other from 1, and all wrongly."""
        if not cells.all_match(ids, cells.WHOLE) or (own := self._numbers()) is None:
            return
        theirs, first = ids.astype(np.int64), own.min()
        # Shifted by one, the file has an id just past one end of the graph's, and lacks the other end.
        shifts = theirs.min() - first, theirs.max() - own.max()
        if (first == 1 and shifts[0] == -1 and shifts[1] < 0) or (
            first == 0 and shifts[1] == 1 and shifts[0] > 0
        ):
            doubt = (
                f"{self.source} numbers the nodes from {first}, and {name} seems to start from {1 - first}."
            )
            if self.numbered:
                raise _first_id_question(doubt)
            if shifts[0] == shifts[1] and len(ids) >= len(own):
                self.report.note(
                    f"{doubt} If so, every row is on the wrong node: renumber one file.", warn=True
                )

    def _numbers(self) -> np.ndarray | None:
        present = self.ids[self.used]
        return present.astype(np.int64).to_numpy() if cells.all_match(present, cells.WHOLE) else None

    def numbers_of_rows(self, count: int, name: str) -> pd.Index | None:
        """Ids for rows that have none, if the nodes are numbered from 0 or 1 and each has a row."""
        if (numbers := self._numbers()) is None:
            return None
        starts = (0, 1) if self.options.first_id is None else (int(self.options.first_id),)
        fitting = [first for first in starts if ((numbers >= first) & (numbers < first + count)).all()]
        if len(fitting) > 1 and len(numbers):
            raise _first_id_question(f"{name} has no node ids, and its first row may be node 0 or node 1.")
        if not fitting:
            return None
        self.report.note(
            f"{name} has no ids, so its rows are nodes {fitting[0]} to {fitting[0] + count - 1:,}."
        )
        return pd.RangeIndex(fitting[0], fitting[0] + count).astype("str")

    def _by_position(self, count: int, name: str) -> np.ndarray:
        limits.check(name, "nodes", count)
        present = self.ids[self.used]
        if (ids := self.numbers_of_rows(count, name)) is not None:
            self.add(ids[self.ids.get_indexer(ids) < 0], name)
            self.used[nodes := self.ids.get_indexer(ids)] = True
            return nodes
        if count == len(self.listed):
            self.report.note(f"{name} has no ids, so its rows follow the order of the graph's nodes.")
            return self.listed
        sizes = pd.Series(self.types[self.listed]).value_counts()
        fitting = [kind for kind in sizes.index[sizes == count] if self.options.id_kind in (None, kind)]
        if len(fitting) > 1:
            raise Question(
                f"{name} has no ids, and as many rows as several types have nodes: {quoted(fitting, 6)}.",
                "Set id_kind to one of these.",
                {quoted([kind]): {"id_kind": kind} for kind in fitting},
            )
        if fitting:
            self.report.note(f"{name} has no ids, so its rows follow the nodes of the type “{fitting[0]}”.")
            return self.listed[self.types[self.listed] == fitting[0]]
        raise GibError(
            f"{name} has no column of node ids, and its {amount(count, 'row')} cannot be paired with the "
            f"{amount(len(present), 'node')} of {self.source} ({quoted(present)}). Add a column “node” "
            "with the ids, or number the nodes from 0 and give a row for each."
        )

    def _ends_in_totals(self, table: Table, key: str) -> bool:
        name, last = table.text(key).iloc[-1], table.frame[table.columns].iloc[-1].drop(key, errors="ignore")
        if not re.fullmatch(cells.TOTAL, name) or name in self.ids:
            return False
        return cells.all_match(cells.text(last.astype(object)), f"|{cells.NUMBER}")

    def _restore_empty_rows(self, table: Table) -> None:
        """Without ids, an empty row may stand for a node, and skipping it would shift the rest."""
        lines = table.frame.index
        every = pd.RangeIndex(lines[0], lines[-1] + 1)
        if len(every) == self.used.sum():
            table.frame = table.frame.reindex(every, fill_value="")
        elif len(lines) not in (len(every), self.used.sum()):
            raise GibError(
                f"{table.name} has no node ids, and {table.unit} {every.difference(lines)[0]} is empty. "
                "Delete it, or write NA in its cells if it stands for a node."
            )


def _first_id_question(doubt: str) -> Question:
    answers = {f"The first row is node {first}": {"first_id": first} for first in "01"}
    return Question(doubt, "Set first_id to 0 or 1.", answers)
