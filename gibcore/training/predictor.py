"""A classifier together with its graph and inputs: predictions and per-edge values for any nodes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gibcore.nn.classifier import Classifier, Rows, State
from gibcore.nn.messages import GaussianMessages
from gibcore.nn.sampling import Block, block_for, blocks_for, chunks
from gibcore.transforms.inputs import NodeInputs

CHUNK_EDGES = 1 << 18
REMOVAL_NODES = 200


@dataclass
class Predictor:
    model: Classifier
    inputs: NodeInputs
    graph: Block

    def batch(self, nodes: Tensor, masked_fold: int, fanout: int | None = None) -> tuple[Rows, list[Block]]:
        """The model's arguments for predicting `nodes` in one pass."""
        blocks, sources = blocks_for(self.graph, nodes, len(self.model.layers), fanout)
        return self.inputs.rows(sources, masked_fold), blocks

    @torch.no_grad()
    def everything(self) -> dict[str, Tensor]:
        """`predictions` (N, C), `embeddings` (N, H), and if the layers have them `probability` and
        `variance` (L, directed edges), on the CPU.

        Each node, with the edges into it, comes from the pass that hides its own labels, so no node's
        labels are an input to its own prediction.
        """
        self.model.eval()
        out: dict[str, Tensor] = {}
        for masked_fold in range(self.inputs.passes):
            self._fill(out, masked_fold)
        return out

    @torch.no_grad()
    def without(self, removed: Tensor, nodes: Tensor) -> Tensor:
        """(len(nodes), C) predictions for nodes of one pass, when the edges at `removed` carry nothing."""
        self.model.eval()
        blocks, sources = blocks_for(self.graph, nodes, len(self.model.layers), without=removed)
        return self.model(self.inputs.rows(sources, int(self.inputs.fold[nodes[0]])), blocks)[0].sigmoid()

    def removal_effects(self, probability: np.ndarray, nodes: Tensor) -> dict[str, float]:
        """How far predictions move when each node loses its most probable tenth of edges, or a random tenth.

        The measure is the mean total change of a node's label probabilities, over a sample of `nodes` with
        at least three neighbours. The sample is small, so that one node's loss seldom reaches another.
        """
        graph = self.graph
        nodes = nodes[graph.count[nodes] > 3]
        if len(nodes) == 0:
            return {}
        nodes = nodes[torch.randperm(len(nodes), device=nodes.device)[:REMOVAL_NODES]]
        rng, top, random = np.random.default_rng(0), [], []
        for first, end in zip(
            (graph.rowptr[nodes] + 1).tolist(), graph.rowptr[nodes + 1].tolist(), strict=True
        ):
            taken = math.ceil((end - first) / 10)
            top.append(first + np.argsort(-probability[first:end], kind="stable")[:taken])
            random.append(first + rng.permutation(end - first)[:taken])
        before = self.without(nodes[:0], nodes)
        effects = {}
        for name, edges in (("top_removal", top), ("random_removal", random)):
            after = self.without(torch.as_tensor(np.concatenate(edges), device=nodes.device), nodes)
            effects[name] = (after - before).abs().sum(dim=1).mean().item()
        return effects

    @torch.no_grad()
    def variances(self, edge: int) -> Tensor:
        """(L, M) the variance of one edge's message in each layer and dimension."""
        self.model.eval()
        target = torch.searchsorted(self.graph.rowptr, self.graph.rowptr.new_tensor([edge]), right=True) - 1
        rows, blocks = self.batch(target, int(self.inputs.fold[target]))
        # The target's row in each block, found by following its self edge from the last block back.
        places = [target.new_zeros(1)]
        for block in blocks[:0:-1]:
            places.insert(0, block.own[places[0]])
        state, found = self.model.embed(rows), []
        for depth, (block, place) in enumerate(zip(blocks, places, strict=True)):
            position = block.rowptr[place] + edge - self.graph.rowptr[target]
            messages = self.model.get_submodule(f"layers.{depth}.messages")
            assert isinstance(messages, GaussianMessages)
            found.append(messages.variance(state.hidden, block, position))
            state, _ = self.model.step(depth, state, block)
        return torch.cat(found)

    @cached_property
    def _chunks(self) -> list[Tensor]:
        return chunks(self.graph, CHUNK_EDGES)

    def _fill(self, out: dict[str, Tensor], masked_fold: int) -> None:
        """One pass, layer by layer and chunk by chunk, keeping what belongs to the nodes that it hides."""
        model, mine = self.model, self.inputs.fold == masked_fold
        layers, nodes = len(model.layers), self.graph.num_targets

        def keep(name: str, shape: tuple[int, ...], index: Any, values: Tensor) -> None:
            if name not in out:
                out[name] = torch.zeros(shape, device="cpu")
            out[name][index] = values.cpu()

        def advance(state: State | None, depth: int, targets: Tensor, kept: bool) -> State:
            """The targets after `depth` layers, given all nodes after one fewer."""
            if state is None:
                return model.embed(self.inputs.rows(targets, masked_fold))
            block, sources = block_for(self.graph, targets)
            part, heard = model.step(depth - 1, state.rows(sources), block, detail=kept)
            for name, values in (("probability", heard.probability), ("variance", heard.variance)):
                if values is not None:
                    edges = self.graph.entries_of(targets)[1].cpu()
                    keep(name, (layers, len(self.graph.source)), (depth - 1, edges), values)
            return part

        state = None
        for depth in range(layers + 1):
            after = None
            for kept in (True, False) if depth < layers else (True,):
                for targets in filter(len, (chunk[mine[chunk] == kept] for chunk in self._chunks)):
                    part = advance(state, depth, targets, kept)
                    if depth == layers:
                        final = {"predictions": model.read(part).sigmoid(), "embeddings": part.hidden}
                        for name, values in final.items():
                            keep(name, (nodes, values.shape[1]), targets.cpu(), values)
                        continue
                    after = after or State(*(rows.new_empty(nodes, rows.shape[1]) for rows in part))
                    for whole, rows in zip(after, part, strict=True):
                        whole[targets] = rows
            state = after
