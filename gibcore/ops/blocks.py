"""Blocks: the edges that one layer needs to compute a set of target nodes.

Full-graph training, mini-batches and chunked prediction differ only in their blocks, so a model has one
code path. Everything here stays on the device.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from gibcore.graph.graph import Graph
from gibcore.ops.sparse import CSRIndex, Sparse, offsets, row_sum


@dataclass(frozen=True, eq=False)
class Block(CSRIndex):
    """Edges from S sources into T targets. Each target's first edge comes from itself."""

    attr: Mapping[str, Tensor]  # what is known about each edge, by name; each has E rows
    scale: Tensor | None = None  # (E,) how many of the graph's edges each sampled one stands for

    @classmethod
    def of(cls, graph: Graph, device: torch.device) -> "Block":
        """The whole graph, in the order of `graph.incoming`, with nothing in `attr` yet."""
        rowptr, source = (torch.as_tensor(a, device=device).long() for a in graph.incoming)
        return cls(rowptr, source, graph.num_nodes, {})

    def with_attr(self, **attr: Tensor) -> "Block":
        return Block(self.rowptr, self.source, self.num_sources, {**self.attr, **attr})

    def only(self, *names: str) -> "Block":
        attr = {name: values for name, values in self.attr.items() if name in names}
        return Block(self.rowptr, self.source, self.num_sources, attr)

    def normalised(self, weight: Tensor) -> Tensor:
        """(E,) a GCN's weights D̃^-½ Ã D̃^-½ on the whole graph."""
        scale = row_sum(self, weight).rsqrt()
        return weight * scale.index_select(0, self.target) * scale.index_select(0, self.source)

    def weighted(self, name: str = "weight") -> Sparse:
        """The (T, S) matrix of one attribute, unbiased under sampling."""
        weight = self.attr[name]
        return Sparse(self, weight if self.scale is None else weight * self.scale)

    def adjacency(self) -> Sparse:
        """The weights without the self edges."""
        return Sparse(self, self.attr["weight"] * self.from_neighbour)

    @cached_property
    def own(self) -> Tensor:
        """(T,) each target's row among the sources."""
        return self.source[self.rowptr[:-1]]

    @cached_property
    def from_neighbour(self) -> Tensor:
        """(E,) bool: all but the self edges."""
        return torch.ones_like(self.source, dtype=torch.bool).index_fill_(0, self.rowptr[:-1], False)

    @cached_property
    def count_with_self(self) -> Tensor:
        """(T,) how many edges each target has in the whole graph, its edge to itself included."""
        return self.count.float() if self.scale is None else row_sum(self, self.scale)


def block_for(
    graph: Block,
    targets: Tensor,
    fanout: int | None = None,
    without: Tensor | None = None,
    generator: torch.Generator | None = None,
) -> tuple[Block, Tensor]:
    """The edges into `targets`, and the nodes that are their sources.

    Either at most `fanout` sampled neighbours each, or all edges but those at the positions `without`.
    """
    scale = None
    if fanout is not None:
        rowptr, edges, scale = _sample(graph, targets, fanout, generator)
    else:
        rowptr, edges = graph.entries_of(targets)
        if without is not None:
            keep = ~torch.isin(edges, without)
            rowptr, edges = offsets(keep)[rowptr], edges[keep]
    source = graph.source.index_select(0, edges)
    used = torch.zeros(graph.num_sources, dtype=torch.bool, device=source.device).index_fill_(0, source, True)
    nodes = used.nonzero()[:, 0]
    row = used.cumsum(0) - 1  # of each used node among `nodes`
    attr = {name: values.index_select(0, edges) for name, values in graph.attr.items()}
    return Block(rowptr, row.index_select(0, source), len(nodes), attr, scale), nodes


def blocks_for(
    graph: Block, targets: Tensor, layers: int, fanout: int | None = None
) -> tuple[list[Block], Tensor]:
    """A block for each layer, first layer first, and the nodes whose inputs the first one reads."""
    blocks: list[Block] = []
    for _ in range(layers):
        block, targets = block_for(graph, targets, fanout)
        blocks.insert(0, block)
    return blocks, targets


def chunks(graph: Block, edges: int, nodes: Tensor | None = None, fanout: int | None = None) -> list[Tensor]:
    """The nodes, by default all, cut into runs with about `edges` incoming or sampled edges each."""
    device = graph.rowptr.device
    nodes = torch.arange(graph.num_targets, device=device) if nodes is None else nodes
    if len(graph.source) <= edges:  # spares a GPU two waits
        return [nodes] if len(nodes) else []
    rowptr = offsets(graph.count[nodes] if fanout is None else graph.count[nodes].clamp(max=fanout + 1))
    cuts = torch.searchsorted(rowptr, torch.arange(0, int(rowptr[-1]), edges, device=device))[1:]
    return [chunk for chunk in nodes.tensor_split(cuts.tolist()) if len(chunk)]


def _sample(
    graph: Block, targets: Tensor, fanout: int, generator: torch.Generator | None
) -> tuple[Tensor, Tensor, Tensor]:
    # One random neighbour from each of `fanout` equal stretches of the row: distinct, and no sort.
    degree = graph.count[targets] - 1
    taken = degree.clamp(max=fanout)
    rowptr = offsets(taken + 1)
    row = torch.repeat_interleave(taken + 1)
    slot = torch.arange(len(row), device=row.device) - rowptr[row] - 1  # -1 is the self edge
    degree, taken = degree[row], taken.clamp(min=1)[row]
    start = slot * degree // taken
    stretch = ((slot + 1) * degree // taken - start).clamp(min=1)
    pick = start + torch.randint(1 << 31, row.shape, generator=generator, device=row.device) % stretch
    edges = graph.rowptr[targets][row] + torch.where(slot < 0, 0, pick + 1)
    return rowptr, edges, torch.where(slot < 0, 1, stretch).float()
