"""A classifier on its graph: logits and per-edge values for any nodes, under any label mask."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from gibcore.nn.classifier import LayerOutput, Network
from gibcore.nn.rows import NodeInputs, Rows
from gibcore.nn.sampling import Block, block_for, chunks

CHUNK_EDGES = 1 << 18


class Piece(NamedTuple):
    """What one layer needs to compute some nodes."""

    nodes: Tensor
    block: Block
    sources: Rows


Plan = list[Iterable[Piece]]  # for each layer but the last


@dataclass(frozen=True)
class Predictor:
    """The work goes layer by layer and chunk by chunk, over the nodes that can reach those asked for."""

    model: Network
    graph: Block

    def pieces(self, inputs: NodeInputs, nodes: Tensor, without: Tensor | None = None) -> Iterator[Piece]:
        """`without` holds the positions of edges that are to carry nothing."""
        for chunk in chunks(self.graph, CHUNK_EDGES, nodes):
            block, sources = block_for(self.graph, chunk, without=without)
            yield Piece(chunk, block, Rows(inputs, sources))

    def plan(self, inputs: NodeInputs, nodes: Tensor, without: Tensor | None = None) -> Plan:
        plan: Plan = []
        for _ in self.model.layers[1:]:
            reached = torch.zeros_like(inputs.visible)
            reached[self.graph.source[self.graph.entries_of(nodes)[1]]] = True
            if not self.model.reads_every_state:
                reached &= ~inputs.visible
            nodes = reached.nonzero().squeeze(1)
            plan.insert(0, self.pieces(inputs, nodes, without))
        return plan

    @torch.no_grad()
    def states(self, plan: Plan) -> Iterator[Tensor | None]:
        """What each layer reads: (N, H) states, filled where they are needed. The first layer reads none."""
        table = None
        yield table
        for depth, pieces in enumerate(plan):
            before, table = table, None
            for piece in pieces:
                hidden = self.step(depth, before, piece).hidden
                if table is None:
                    table = hidden.new_zeros(self.graph.num_targets, hidden.shape[1])
                table[piece.nodes] = hidden
            yield table

    def last_states(self, plan: Plan) -> Tensor | None:
        """What the last layer reads. The earlier layers' tables are freed on the way."""
        return deque(self.states(plan), maxlen=1).pop()

    def entering(self, states: Tensor | None, piece: Piece) -> Tensor:
        """(S, H) the states of a piece's sources."""
        if states is None:
            return self.model.embed(piece.sources)
        return states.index_select(0, piece.sources.nodes)

    @torch.no_grad()
    def step(self, depth: int, states: Tensor | None, piece: Piece, detail: bool = False) -> LayerOutput:
        hidden = self.entering(states, piece)
        if len(self.model.layers) == 0:
            return LayerOutput(hidden.index_select(0, piece.block.own))
        return self.model.step(depth, hidden, piece.sources, piece.block, detail)

    @torch.no_grad()
    def last_layer(
        self, inputs: NodeInputs, nodes: Tensor, without: Tensor | None = None, detail: bool = False
    ) -> Iterator[tuple[Piece, LayerOutput]]:
        """For each chunk of `nodes`, whose labels must be hidden: its piece and its output."""
        plan = self.plan(inputs, nodes, without)
        states = self.last_states(plan)
        for piece in self.pieces(inputs, nodes, without):
            yield piece, self.step(len(plan), states, piece, detail)

    @torch.no_grad()
    def read(self, piece: Piece, out: LayerOutput) -> Tensor:
        """The logits of a piece's nodes, from the last layer's output."""
        return self.model.read(out.hidden, Rows(piece.sources.inputs, piece.nodes))

    def logits(self, inputs: NodeInputs, nodes: Tensor, without: Tensor | None = None) -> Tensor:
        return torch.cat([self.read(*chunk) for chunk in self.last_layer(inputs, nodes, without)])

    @torch.no_grad()
    def every_layer(self, inputs: NodeInputs, nodes: Tensor) -> Iterator[tuple[int, Piece, LayerOutput]]:
        """Each layer's depth and detailed output, for each chunk of `nodes`."""
        for depth, states in enumerate(self.states(self.plan(inputs, nodes))):
            for piece in self.pieces(inputs, nodes):
                yield depth, piece, self.step(depth, states, piece, detail=True)
