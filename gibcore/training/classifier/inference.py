"""Running a classifier on its graph without gradients, for any nodes and any label mask."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from gibcore.ops.blocks import Block, block_for, chunks
from gibcore.training.classifier.batch import Batch, NodeInputs
from gibcore.training.classifier.network import LayerOutput, Network

CHUNK_EDGES = {"cpu": 1 << 18, "cuda": 1 << 21}


class Computed(NamedTuple):
    """One layer's output for one batch."""

    depth: int
    batch: Batch
    output: LayerOutput


@dataclass(frozen=True)
class Predictor:
    """The work goes layer by layer and batch by batch, over the nodes that can reach those asked for."""

    model: Network
    graph: Block
    fanout: int | None = None  # if only so many of a node's neighbours are read
    generator: torch.Generator | None = None  # that draws them
    chunk_edges: int = 0  # about the most in a batch, if not as many as suit the device

    @property
    def last(self) -> int:
        """The depth of the last layer. A network without layers is run as if it had one."""
        return max(len(self.model.layers), 1) - 1

    def batch(self, inputs: NodeInputs, nodes: Tensor, without: Tensor | None = None) -> Batch:
        """`without` holds the positions of edges that are left out."""
        block, sources = block_for(self.graph, nodes, self.fanout, without, self.generator)
        return Batch.of(inputs, block, sources, nodes)

    def batches(
        self, inputs: NodeInputs, nodes: Tensor, without: Tensor | None = None
    ) -> list[Iterator[Batch]]:
        """For each layer, the batches that lead to `nodes`. Each is built when its turn comes."""
        targets, size = [nodes], self.chunk_edges or CHUNK_EDGES[nodes.device.type]
        for _ in range(self.last):
            senders = self.graph.source.index_select(0, self.graph.entries_of(targets[0])[1])
            needed = torch.zeros_like(inputs.visible).index_fill_(0, senders, True)
            if not self.model.reads_every_state:
                needed &= ~inputs.visible
            targets.insert(0, needed.nonzero().squeeze(1))
        return [
            (self.batch(inputs, chunk, without) for chunk in chunks(self.graph, size, each, self.fanout))
            for each in targets
        ]

    @torch.no_grad()
    def run(self, batches: Sequence[Iterable[Batch]], detail: bool = False) -> Iterator[Computed]:
        """Each layer's output for each of its batches, first layer first."""
        states = None
        for depth, layer_batches in enumerate(batches):
            before, states = states, None
            for batch in layer_batches:
                state = self.source_states(before, batch)
                if self.model.layers:
                    output = self.model.step(depth, state, batch, detail)
                else:
                    output = LayerOutput(state.index_select(0, batch.block.own))
                if depth < len(batches) - 1:
                    states = self.store(states, batch, output.state)
                yield Computed(depth, batch, output)

    def source_states(self, states: Tensor | None, batch: Batch) -> Tensor:
        """(S, H) rows of the (N, H) `states` that the layer before has left. The first layer has none."""
        return self.model.embed(batch.sources) if states is None else batch.sources.gather(states)

    def store(self, states: Tensor | None, batch: Batch, state: Tensor) -> Tensor:
        """Write the targets' `state` into the (N, H) table `states`, which is made if there is none yet."""
        if states is None:
            states = state.new_zeros(self.graph.num_targets, state.shape[1])
        return states.index_copy_(0, batch.targets.nodes, state)

    @torch.no_grad()
    def read(self, computed: Computed) -> Tensor:
        """The logits of a batch of the last layer."""
        return self.model.read(computed.output.state, computed.batch.targets)

    def last_layer(self, batches: Sequence[Iterable[Batch]], detail: bool = False) -> Iterator[Computed]:
        return (computed for computed in self.run(batches, detail) if computed.depth == self.last)

    def logits(self, inputs: NodeInputs, nodes: Tensor, without: Tensor | None = None) -> Tensor:
        """(n, C) for `nodes`, whose labels must be masked in `inputs`."""
        return torch.cat([self.read(each) for each in self.last_layer(self.batches(inputs, nodes, without))])
