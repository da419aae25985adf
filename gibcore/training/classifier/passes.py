"""What is read off a trained classifier: every node's outputs, and how much its top edges matter."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor

from gibcore.ops.sparse import at_targets
from gibcore.training.classifier.batch import NodeInputs
from gibcore.training.classifier.inference import Computed, Predictor

REMOVAL_NODES = 200
EDGE_VALUES = ("probability", "variance")


def outputs(
    predictor: Predictor,
    passes: Iterable[tuple[NodeInputs, Tensor]],
    edges: bool = False,
    watch: Callable[[Computed], None] = lambda computed: None,
) -> dict[str, np.ndarray]:
    """The `logits` (N, C) of each pass's nodes, and 0 for any other node.

    With `edges`, also the layers' `probability` and `variance` (layers, directed edges) into those nodes, if
    the layers have them. `watch` sees each batch of the last layer.
    """
    graph, found = predictor.graph, dict[str, np.ndarray]()

    def array(name: str, *shape: int) -> np.ndarray:
        if name not in found:
            found[name] = np.zeros(shape, np.float32)
        return found[name]

    for inputs, nodes in passes:
        wanted = torch.zeros_like(inputs.visible).index_fill_(0, nodes, True)
        for computed in predictor.run(predictor.batches(inputs, nodes), detail=edges):
            depth, batch, output = computed
            targets = batch.targets.nodes
            if edges and output.probability is not None:
                # An earlier layer also computes neighbours, whose edges belong to other passes.
                kept = at_targets(batch.block, wanted[targets]).numpy(force=True)
                positions = graph.entries_of(targets)[1].numpy(force=True)[kept]
                for name in EDGE_VALUES:
                    if (values := getattr(output, name)) is not None:
                        table = array(name, predictor.last + 1, len(graph.source))
                        table[depth, positions] = values.numpy(force=True)[kept]
            if depth == predictor.last:
                logits = predictor.read(computed).numpy(force=True)
                array("logits", graph.num_targets, logits.shape[1])[targets.numpy(force=True)] = logits
                watch(computed)
    return found


def removal_effects(
    predictor: Predictor, inputs: NodeInputs, probability: np.ndarray, nodes: Tensor
) -> dict[str, float]:
    """How far predictions move when each node loses its most probable tenth of edges, or a random tenth.

    The measure is the mean total change of a node's label probabilities, over a sample of `nodes` with
    at least three neighbours. The sample is small, so that one node's loss seldom reaches another.
    """
    graph = predictor.graph
    nodes = nodes[graph.count[nodes] > 3]
    if len(nodes) == 0:
        return {}
    nodes = nodes[torch.randperm(len(nodes), device=nodes.device)[:REMOVAL_NODES]]
    rng, top, random = np.random.default_rng(0), [], []
    for first, end in zip((graph.rowptr[nodes] + 1).tolist(), graph.rowptr[nodes + 1].tolist(), strict=True):
        taken = math.ceil((end - first) / 10)
        top.append(first + np.argsort(-probability[first:end], kind="stable")[:taken])
        random.append(first + rng.permutation(end - first)[:taken])
    before, effects = predictor.logits(inputs, nodes).sigmoid(), {}
    for name, edges in (("top_removal", top), ("random_removal", random)):
        removed = torch.as_tensor(np.concatenate(edges), device=nodes.device)
        effects[name] = (
            (predictor.logits(inputs, nodes, removed).sigmoid() - before).abs().sum(1).mean().item()
        )
    return effects
