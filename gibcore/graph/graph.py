"""The graph type that every dataset becomes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.errors import GibError, unknown
from gibcore.graph.attributes import EdgeAttributes
from gibcore.graph.columns import Column, Kind, Values
from gibcore.graph.matching import match_nodes
from gibcore.graph.names import Names
from gibcore.graph.ontology import Ontology

if TYPE_CHECKING:
    from torch_geometric.data import Data

Features: TypeAlias = np.ndarray | sp.csr_array
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True, eq=False)
class Graph:
    """A graph with N nodes, E edges, F features and C labels. Every edge carries a message each way."""

    node_ids: pd.Index  # (N,) the user's own ids, as text
    edges: np.ndarray  # (E, 2) int32, as `canonical_edges` returns them
    features: Features | None  # (N, F) float32, or float64 where that would blur a column
    labels: np.ndarray  # (N, C) bool; all False for an unlabelled node
    labelled: np.ndarray  # (N,) bool: whether the node's labels are known
    label_names: tuple[str, ...]
    split: np.ndarray | None = None  # (N,) int8 `Part` codes, when the data fixes the split
    per_class: int | None = None  # otherwise: train and validation nodes a class; None is 60/20/20
    noise: np.ndarray | None = None  # (E,) bool: edges known to have been added at random
    edge_attributes: EdgeAttributes = field(default_factory=EdgeAttributes)
    featureless: np.ndarray | None = None  # (N,) bool: nodes whose row of `features` is only a filler
    names: Names = field(default_factory=Names)
    ontology: Ontology | None = None  # if there is one, `labels` have been passed up it
    node_types: pd.Categorical | None = None  # (N,) such as user and film, if there are several

    @classmethod
    def build(
        cls,
        node_ids: Iterable[object],
        pairs: np.ndarray,
        features: Features | None = None,
        labels: np.ndarray | None = None,
        label_names: Iterable[object] | None = None,
        labelled: np.ndarray | None = None,
        split: np.ndarray | None = None,
        per_class: int | None = None,
    ) -> "Graph":
        """Make a graph from raw node-index pairs. By default a node with no label is unlabelled."""
        ids = pd.Index(node_ids).astype("str")
        labels = np.zeros((len(ids), 0), bool) if labels is None else np.asarray(labels, bool)
        if label_names is None:
            label_names = (f"Label {i}" for i in range(labels.shape[1]))
        return cls(
            node_ids=ids,
            edges=canonical_edges(pairs, len(ids)),
            features=None if features is None else compact(features),
            labels=labels,
            labelled=np.asarray(labels.any(axis=1) if labelled is None else labelled, bool),
            label_names=tuple(map(str, label_names)),
            split=split,
            per_class=per_class,
        )

    @property
    def num_nodes(self) -> int:
        return len(self.node_ids)

    @property
    def num_labels(self) -> int:
        return len(self.label_names)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each column of `features`. It is empty if the columns came without names."""
        fitting = self.features is not None and self.features.shape[1] == len(self.names.features)
        return self.names.features if fitting else ()

    @cached_property
    def feature_columns(self) -> tuple[Column, ...]:
        """The columns of the user's table that `features` were made from; none if they had no names."""
        if self.feature_names and self.names.columns:
            return self.names.columns
        return tuple(Column(name, Kind.NUMBER) for name in self.feature_names)

    @property
    def feature_sources(self) -> tuple[str, ...]:
        """For each column of `features`, the column of the user's table that it was made from."""
        sources = tuple(column.name for column in self.feature_columns for _ in column.terms)
        return sources or tuple(f"feature {i}" for i in range(self.counts()["features"]))

    @cached_property
    def node_columns(self) -> pd.DataFrame:
        """The numbers, categories, Booleans and dates of the user's table, with a row for each node."""
        values = self.column_values(vectors=False)
        shown = {name: own for name, own in values.items() if not isinstance(own.dtype, pd.StringDtype)}
        return pd.DataFrame(shown, index=pd.RangeIndex(self.num_nodes))

    def column_values(self, vectors: bool = True) -> dict[str, Values]:
        """The columns of the user's table as they were read, with their gaps."""
        kept = {} if self.names.table is None else dict(self.names.table.items())
        found: dict[str, Values] = {}
        x, end = self.features.tocsc() if isinstance(self.features, sp.csr_array) else self.features, 0
        for column in self.feature_columns:
            start, end = end, end + len(column.terms)
            if column.name in kept:
                found[column.name] = kept[column.name]
            elif x is not None and (column.kind == Kind.NUMBER or (vectors and column.kind == Kind.VECTOR)):
                block = x[:, start:end] if isinstance(x, np.ndarray) else x[:, start:end].toarray()
                if self.featureless is not None:
                    block = np.where(self.featureless[:, None], np.nan, block)
                found[column.name] = pd.Series(block[:, 0]) if column.kind == Kind.NUMBER else block
        return found | kept

    def of_same_type(self, nodes: np.ndarray) -> np.ndarray:
        """(N,) bool: the nodes that have the type of any of `nodes`, which are numbers or a mask."""
        if self.node_types is None:
            return np.ones(self.num_nodes, bool)
        return np.isin(self.node_types.codes, self.node_types.codes[nodes])

    @cached_property
    def single_label(self) -> bool:
        """Whether the labels are classes: each labelled node has exactly one of several."""
        return self.single_label_among(self.labelled)

    def single_label_among(self, nodes: np.ndarray) -> bool:
        """The same for some nodes. Training asks this of its own, so that no test label has a say."""
        return self.num_labels > 1 and bool((self.labels[nodes].sum(axis=1) == 1).all())

    @cached_property
    def blank(self) -> np.ndarray:
        """(N,) bool: nodes with neither real edges nor features, of which nothing can be predicted."""
        real = self.edges if self.noise is None else self.edges[~self.noise]
        lone = np.bincount(real.ravel(), minlength=self.num_nodes) == 0
        if self.features is None:
            return lone
        return lone & (False if self.featureless is None else self.featureless)

    @cached_property
    def known(self) -> np.ndarray:
        """(N,) bool: the labelled nodes that can be learned from and scored."""
        return self.labelled & ~self.blank

    @cached_property
    def titles(self) -> pd.Index:
        """(N,) what to call each node: its name, or else its id."""
        if self.names.nodes is None:
            return self.node_ids
        name = pd.Index(self.names.nodes["name"]).rename(None)
        return name.where(name != "", self.node_ids)

    @cached_property
    def label_titles(self) -> tuple[str, ...]:
        """What to show for each label: an ontology's name for it, with its id if another has that name."""
        if self.ontology is None:
            return self.label_names
        titles = [self.names.labels.get(label) or label for label in self.label_names]
        uses = Counter(titles)
        return tuple(
            title if uses[title] == 1 else f"{title} ({label})"
            for label, title in zip(self.label_names, titles, strict=True)
        )

    @cached_property
    def adjacency(self) -> sp.csr_array:
        """The symmetric 0/1 matrix, with sorted rows and an empty diagonal."""
        return self.weighted_adjacency(np.ones(len(self.edges), np.float32))

    def weighted_adjacency(self, weight: np.ndarray) -> sp.csr_array:
        """The symmetric matrix of a positive weight for each of `edges`."""
        upper = sp.csr_array((weight, tuple(self.edges.T)), shape=(self.num_nodes, self.num_nodes))
        return (upper + upper.T).tocsr()

    @cached_property
    def edge_rows(self) -> np.ndarray:
        """For each directed edge of `incoming`, its row in `edges`; -1 for a self edge."""
        rows = self.weighted_adjacency(np.arange(1, len(self.edges) + 1, dtype=np.int32)).data - 1
        return np.insert(rows, self.adjacency.indptr[:-1], -1)

    @cached_property
    def incoming(self) -> tuple[np.ndarray, np.ndarray]:
        """`rowptr` and `source` of the directed edges that carry messages, grouped by target.

        A node's group holds the node itself, then its neighbours in order. Every per-edge array of a
        run follows this order.
        """
        adjacency, nodes = self.adjacency, np.arange(self.num_nodes + 1)
        source = np.insert(adjacency.indices, adjacency.indptr[:-1], nodes[:-1])
        return adjacency.indptr + nodes, source

    @cached_property
    def degree(self) -> np.ndarray:
        return np.bincount(self.edges.ravel(), minlength=self.num_nodes)

    @cached_property
    def incoming_noise(self) -> np.ndarray:
        """`noise` in the order of `incoming`; all False if no edge is known to be random."""
        return (
            np.zeros(len(self.incoming[1]), bool) if self.noise is None else self.both_ways(self.noise, False)
        )

    @cached_property
    def arrows(self) -> np.ndarray:
        """(directed edges, 2) bool, as in `incoming`: an arrow along the message, and one against it."""
        (rowptr, source), direction = self.incoming, self.edge_attributes.direction
        given = self.both_ways(np.ones((len(self.edges), 2), bool) if direction is None else direction, False)
        ascending = source < np.repeat(np.arange(self.num_nodes), np.diff(rowptr))
        return np.where(ascending[:, None], given, given[:, ::-1])

    @cached_property
    def _label_bits(self) -> np.ndarray:
        packed = np.packbits(self.labels, axis=1)
        return np.ascontiguousarray(np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8)))).view(np.uint64)

    def shared_labels(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """How many labels each pair of nodes has in common."""
        return np.bitwise_count(self._label_bits[first] & self._label_bits[second]).sum(
            axis=1, dtype=np.int64
        )

    def edges_into(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions in `incoming` of the edges from neighbours into `nodes`, and their targets."""
        degree = self.degree[nodes]
        first = self.incoming[0][nodes] + 1 - (degree.cumsum() - degree)
        return np.repeat(first, degree) + np.arange(degree.sum()), np.repeat(nodes, degree)

    def position(self, source: int, target: int) -> int:
        """The position in `incoming` of one directed edge."""
        rowptr, sources = self.incoming
        found = np.flatnonzero(sources[rowptr[target] : rowptr[target + 1]] == source)
        if len(found) == 0:
            raise GibError(f"No edge joins {self.node_ids[source]!r} and {self.node_ids[target]!r}.")
        return int(rowptr[target] + found[0])

    def both_ways(self, values: np.ndarray, own: float) -> np.ndarray:
        """Spread a value for each of `edges` over `incoming`, with `own` on each node's self edge."""
        return np.concatenate([values, np.full((1, *values.shape[1:]), own, values.dtype)])[self.edge_rows]

    def counts(self) -> dict[str, int]:
        return {
            "nodes": self.num_nodes,
            "edges": len(self.edges),
            "labels": self.num_labels,
            "labelled": int(self.labelled.sum()),
            "features": 0 if self.features is None else self.features.shape[1],
        }

    def find(self, node_id: str) -> int | None:
        # A scan is quicker than building a hash table of a million ids.
        found = np.flatnonzero(self.node_ids == node_id)
        return int(found[0]) if len(found) else None

    def search(self, text: str, most: int) -> list[int]:
        """The nodes that `text` means, or else those with it in their id, name or an alias, in any case."""
        text = text.replace("\u2060", "").strip()  # the app's headings may hold one, and be pasted here
        meant = match_nodes([text], self.node_ids, self.names)
        if meant.nodes[0] >= 0 or meant.ambiguous:
            return meant.ambiguous.get(text, meant.nodes.tolist())[:most]
        spellings = pd.concat([self.names.column("name"), pd.Series(self.node_ids), self.names.aliases])
        return spellings.index[spellings.str.contains(text, case=False, regex=False)].unique()[:most].tolist()

    def number_of(self, text: str) -> int:
        """The one node that an id, name or alias means."""
        meant = match_nodes([text], self.node_ids, self.names)
        for several in meant.ambiguous.values():
            raise GibError(
                f"{text!r} names several nodes. Use an id: {', '.join(self.node_ids[several[:10]])}."
            )
        if meant.nodes[0] < 0:
            raise GibError(f"This graph has no node {text!r}.")
        return int(meant.nodes[0])

    def label_number(self, text: str) -> int:
        """The label with this id, or else the only one with this name in any letter case."""
        if text in self.label_names:
            return self.label_names.index(text)
        if text in self.label_titles:
            return self.label_titles.index(text)
        wanted = str(text).casefold()
        named = [label for label in self.label_names if self.names.labels.get(label, "").casefold() == wanted]
        if not named or not wanted:
            raise unknown("label", text, dict.fromkeys(self.label_names + self.label_titles))
        if len(named) > 1:
            raise GibError(f"{text!r} names several labels. Use an id: {', '.join(named[:10])}.")
        return self.label_names.index(named[0])

    def table(self, nodes: np.ndarray | None = None, column: str = "node") -> pd.DataFrame:
        """The ids of `nodes`, by default all, and any names. It is indexed by node number."""
        rows = slice(None) if nodes is None else nodes
        columns = {column: self.node_ids[rows]}
        if self.names.nodes is not None:
            columns["name" if column == "node" else f"{column}_name"] = self.titles[rows]
        return pd.DataFrame(columns, index=nodes)

    def label_table(self, labels: np.ndarray) -> pd.DataFrame:
        """The ids of `labels`, with their names if they are an ontology's terms."""
        columns = {"label": self.label_names} | ({"label_name": self.label_titles} if self.ontology else {})
        return pd.DataFrame(columns, dtype="str").iloc[labels].reset_index(drop=True)

    def labels_of(self, node: int) -> list[str]:
        return [self.label_names[c] for c in np.flatnonzero(self.labels[node])]

    def to_pyg(self, seed: int = 0) -> "Data":
        """A copy as PyG's `Data`, with the split that a run with this seed has. Row i is `node_ids[i]`."""
        from gibcore.graph.pyg import as_data  # it brings in torch

        return as_data(self, seed)


def compact(features: Features) -> Features:
    """In single precision, unless that would blur a column, as it would times in seconds since 1970."""
    if isinstance(features, sp.sparray | sp.spmatrix):
        features = sp.csr_array(features)
        if not np.can_cast(features.dtype, np.float32) and features.nnz:
            features, some = (
                features.astype(np.float64, copy=False),
                slice(None, None, features.nnz // 10**6 + 1),
            )
            by_column = pd.Series(features.data[some]).groupby(features.indices[some])
            spread = by_column.quantile(0.75) - by_column.quantile(0.25)
            if (
                _blurs(by_column.median().to_numpy(), spread.to_numpy())
                or np.abs(features.data).max() > _LARGEST
            ):
                return features
        return features.astype(np.float32, copy=False)
    features = np.asarray(features)
    if np.can_cast(features.dtype, np.float32) or features.size == 0:
        return np.ascontiguousarray(features, np.float32)
    low, middle, high = np.quantile(
        features[:: len(features) // 2000 + 1].astype(np.float64), [0.25, 0.5, 0.75], axis=0
    )
    exact = _blurs(middle, high - low) or not max(-float(features.min()), float(features.max())) <= _LARGEST
    return np.ascontiguousarray(features, np.float64 if exact else np.float32)


def _blurs(middle: np.ndarray, spread: np.ndarray) -> bool:
    """Whether single precision would leave the middle half of any column under some 10,000 steps."""
    return bool(((spread > 0) & (np.abs(middle) / 1000 > spread)).any())


def edge_keys(pairs: np.ndarray, num_nodes: int) -> np.ndarray:
    """One integer for each pair, the same in both directions."""
    u, v = np.asarray(pairs, np.int64).reshape(-1, 2).T
    return np.minimum(u, v) * num_nodes + np.maximum(u, v)


def canonical_edges(pairs: np.ndarray, num_nodes: int) -> np.ndarray:
    """Each distinct undirected edge once, smaller end first, sorted, without self-loops."""
    keys = np.sort(edge_keys(pairs, num_nodes))
    u, v = np.divmod(keys[np.diff(keys, prepend=-1) != 0], max(num_nodes, 1))
    return np.column_stack([u, v])[u != v].astype(np.int32)
