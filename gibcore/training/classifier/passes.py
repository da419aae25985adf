"""What is read off a trained classifier: every node's outputs, and how much its top edges matter."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from gibcore.ops.sparse import at_targets
from gibcore.training.classifier.batch import NodeInputs
from gibcore.training.classifier.cross_fitted import CrossFitted
from gibcore.training.classifier.inference import Computed, Predictor

REMOVAL_NODES = 200
EDGE_VALUES = ("probability", "variance")


def outputs(
    fitted: CrossFitted,
    edges: bool = False,
    watch: Callable[[Computed], None] = lambda computed: None,
) -> dict[str, np.ndarray]:
    """The `logits` (N, C) of every node that is in a pass, and 0 for any other.

    With `edges`, also the layers' `probability` and `variance` (layers, directed edges) into those nodes, if
    the layers have them. `watch` sees each batch of the last layer.
    """
    predictor, graph = fitted.predictor, fitted.predictor.graph
    found = {"logits": np.zeros((graph.num_targets, fitted.num_labels), np.float32)}
    for k, nodes in fitted.passes():
        wanted = torch.zeros_like(fitted.fold, dtype=torch.bool).index_fill_(0, nodes, True)
        for computed in fitted.run(k, nodes, detail=edges):
            depth, batch, output = computed
            targets, columns = batch.targets.nodes, batch.targets.inputs.columns
            assert isinstance(columns, slice)
            if edges and output.probability is not None and columns.start == 0:
                # An earlier layer also computes neighbours, whose edges belong to other passes.
                kept = at_targets(batch.block, wanted[targets]).cpu().numpy()
                positions = graph.entries_of(targets)[1].cpu().numpy()[kept]
                for name in EDGE_VALUES:
                    if (values := getattr(output, name)) is not None:
                        if name not in found:
                            found[name] = np.zeros((predictor.last + 1, len(graph.source)), np.float32)
                        found[name][depth, positions] = values.cpu().numpy()[kept]
            if depth == predictor.last:
                found["logits"][targets.cpu().numpy(), columns] = predictor.read(computed).cpu().numpy()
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
