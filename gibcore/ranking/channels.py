"""The ways in which a list reaches a node. Each is linear in the list, and so splits exactly into parts.

`seeds` is a sparse (L, N) matrix with a row for each list: 1 for a member, and below 0 for a negative.
A node's own seed is always left out of its value, so a member is scored by the other members.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TypeAlias, cast

import numpy as np
import scipy.sparse as sp

from gibcore.evaluation.clusters import sample_rows
from gibcore.graph.graph import Graph

BACKGROUND = 1500  # nodes that stand for the whole graph when a list is weighed or checked
Rows: TypeAlias = np.ndarray | slice


@dataclass(frozen=True, eq=False)
class Links:
    """Walks of one or two steps on a symmetrically normalised adjacency."""

    matrix: sp.csr_array
    steps: int

    def values(self, seeds: sp.csr_array, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """(L, rows) values, and the (L,) norm of the values of all nodes."""
        reached, rounding = seeds @ self.matrix, 0.0
        if self.steps == 2:
            returned = _scaled(seeds, self._return)
            reached, rounding = reached @ self.matrix - returned, 1e-3 * _norms(returned)
        return reached[:, rows].toarray(), _norms(reached) + rounding

    def parts(self, seeds: sp.csr_array, nodes: np.ndarray) -> sp.coo_array:
        """(nodes, N) what each neighbour brings, for one list."""
        edges, seed = self.matrix[nodes].tocoo(), seeds.toarray()[0]
        sent = seed[edges.col]
        if self.steps == 2:
            reached = (seeds @ self.matrix).toarray()[0]
            sent = reached[edges.col] - edges.data * seed[nodes[edges.row]]
        return sp.coo_array((edges.data * sent, edges.coords), edges.shape)

    @cached_property
    def _return(self) -> np.ndarray:
        return _norms(self.matrix) ** 2


@dataclass(frozen=True, eq=False)
class Similarity:
    """The kernel `factor @ factor.T`. The factor's columns are orthogonal, and have these `lengths`."""

    factor: np.ndarray
    lengths: np.ndarray

    def values(self, seeds: sp.csr_array, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        weights = seeds @ self.factor
        values, own = weights @ self.factor[rows].T, seeds[:, rows].tocoo()
        values[own.coords] -= own.data * self._diagonal[rows][own.col]
        return values, np.linalg.norm(weights * self.lengths, axis=1)

    def parts(self, seeds: sp.csr_array, nodes: np.ndarray) -> sp.coo_array:
        """(nodes, N) what each seed brings, for one list."""
        others = nodes[:, None] != seeds.indices
        found = sp.coo_array(self.factor[nodes] @ self.factor[seeds.indices].T * seeds.data * others)
        return sp.coo_array((found.data, (found.row, seeds.indices[found.col])), (len(nodes), seeds.shape[1]))

    @cached_property
    def _diagonal(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.factor, self.factor)


@dataclass(frozen=True, eq=False)
class Degree:
    """The centred log degree, which is the same for every list."""

    centred: np.ndarray

    def values(self, seeds: sp.csr_array, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        lists = seeds.shape[0]
        return np.tile(self.centred[rows], (lists, 1)), np.full(lists, np.linalg.norm(self.centred))


Channel: TypeAlias = Links | Similarity | Degree


@dataclass(frozen=True, eq=False)
class Prepared:
    """All that ranking needs of a graph. No label enters it."""

    channels: Mapping[str, Channel]  # a network's own channel is called "network K"
    strength: np.ndarray  # (N,) weighted degree
    eligible: np.ndarray  # the nodes that can be ranked: they have edges or features, and a fitting type
    types: np.ndarray  # (N,) the number of each node's type, or 0 if the graph has no types

    @classmethod
    def of(cls, graph: Graph, arrays: Mapping[str, np.ndarray]) -> "Prepared":
        """From what `prepare` returned."""

        def links(name: str) -> sp.csr_array:
            parts = tuple(arrays[f"{name}.{part}"] for part in ("data", "indices", "indptr"))
            return sp.csr_array(parts, shape=(graph.num_nodes, graph.num_nodes))

        whole = links("links")
        channels: dict[str, Channel] = {"one step": Links(whole, 1), "two steps": Links(whole, 2)}
        channels["degree"] = Degree(arrays["degree"])
        for name, _, part in (key.partition(".") for key in sorted(arrays)):
            if part == "factor":
                channels[name] = Similarity(arrays[f"{name}.factor"], arrays[f"{name}.lengths"])
            elif part == "data" and name != "links":
                channels[name] = Links(links(name), 1)
        types = np.zeros(graph.num_nodes, np.int8) if graph.node_types is None else graph.node_types.codes
        return cls(channels, arrays["strength"], np.flatnonzero(~graph.blank), types)

    def for_types_of(self, members: np.ndarray) -> "Prepared":
        """Candidates, the background and random lists then come only from the members' node types."""
        return _of_types(self, tuple(np.unique(self.types[members])))

    @property
    def links(self) -> sp.csr_array:
        """The normalised adjacency of all networks together."""
        return cast(Links, self.channels["one step"]).matrix

    @cached_property
    def total_weight(self) -> float:
        return float(self.links.data.sum())

    @property
    def networks(self) -> list[Links]:
        """Each network's own channel, in the graph's order. A graph of one network has none."""
        count = sum(name.startswith("network ") for name in self.channels)
        return [cast(Links, self.channels[f"network {number}"]) for number in range(count)]

    @cached_property
    def background(self) -> np.ndarray:
        return self.eligible[sample_rows(len(self.eligible), BACKGROUND)]

    @cached_property
    def by_strength(self) -> np.ndarray:
        """The eligible nodes by rising weighted degree. Ties are shuffled, as ids often follow labels."""
        shuffled = np.random.default_rng(0).permutation(self.eligible)
        return shuffled[np.argsort(self.strength[shuffled], kind="stable")]


@lru_cache(maxsize=8)  # a list's checks are remembered by this object
def _of_types(prepared: Prepared, types: tuple[int, ...]) -> Prepared:
    eligible = prepared.eligible[np.isin(prepared.types[prepared.eligible], types)]
    if len(eligible) == len(prepared.eligible):
        return prepared
    # The channels are scaled among the nodes that compete, however many the other types have.
    channels = dict(prepared.channels)
    for name, channel in channels.items():
        if isinstance(channel, Similarity):
            channels[name] = Similarity(channel.factor, np.linalg.norm(channel.factor[eligible], axis=0))
        elif isinstance(channel, Degree):
            centred, own = np.zeros_like(channel.centred), channel.centred[eligible]
            centred[eligible] = own - own.mean() if np.ptp(own) else 0
            channels[name] = Degree(centred)
    return replace(prepared, channels=channels, eligible=eligible)


def _scaled(matrix: sp.csr_array, columns: np.ndarray) -> sp.csr_array:
    return sp.csr_array((matrix.data * columns[matrix.indices], matrix.indices, matrix.indptr), matrix.shape)


def _norms(matrix: sp.csr_array) -> np.ndarray:
    return np.sqrt(sp.csr_array((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape).sum(axis=1))
