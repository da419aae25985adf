"""The default MLGIB's stack of layers."""

from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from gibcore.models.mlgib import migration
from gibcore.models.mlgib.beliefs import BELIEF_SCALARS, Beliefs, Comparison, compare, edges_alone
from gibcore.models.mlgib.constants import USUAL_DEGREE
from gibcore.models.mlgib.label_dictionary import relatedness
from gibcore.models.mlgib.layer import MLGIBLayer, MLGIBOutput
from gibcore.models.mlgib.settings import MLGIBSettings
from gibcore.ops.blocks import Block
from gibcore.training.classifier.batch import Batch, NodeBatch
from gibcore.training.classifier.network import Network

# The first layer's comparison uses no weights, so it is kept for a batch that serves every epoch.
_first_comparisons: WeakKeyDictionary[Batch, Comparison] = WeakKeyDictionary()


class MLGIBNetwork(Network):
    """A node's state is its logit less the prior's, and starts as the base predictor's.

    Each layer sums the messages anew, from the beliefs that the one before has left.
    """

    reads_every_state = False  # a node whose labels are visible sends those
    relatedness: Tensor | None  # (C, C)
    scalar_offset: Tensor  # (A,) with the scale, it standardises the edge scalars
    scalar_scale: Tensor

    def __init__(self, graph: Block, dictionary: Tensor | None, settings: MLGIBSettings) -> None:
        """Without a label `dictionary`, beliefs are not compared. See `many_labels` for why."""
        super().__init__()
        self.density = max(1.0, float(graph.count.median()) / USUAL_DEGREE)
        scalars = graph.attr["features"].shape[1] + (1 if dictionary is None else BELIEF_SCALARS)
        samples = settings.samples * self.density
        self.layers = nn.ModuleList(
            MLGIBLayer(scalars, round(samples), settings) for _ in range(settings.layers)
        )
        related = None if dictionary is None else relatedness(dictionary)
        self.register_buffer("relatedness", related, persistent=False)
        self.register_buffer("scalar_offset", torch.zeros(scalars))
        self.register_buffer("scalar_scale", torch.ones(scalars))
        self.register_load_state_dict_pre_hook(migration.migrate)

    def standardise(self, batches: list[Batch]) -> None:
        """Fit the scalars' offset and scale. On centred inputs the MLPs learn in under half the steps."""
        scalars = torch.cat([self._compare(0, Beliefs(b, self.embed(b.sources))).scalars for b in batches])
        deviation, mean = torch.std_mean(scalars, dim=0, correction=0)
        self.scalar_scale.copy_(0.8 / (deviation + 0.3))  # one that hardly varies here is not blown up
        self.scalar_offset.copy_(-mean * self.scalar_scale)

    def embed(self, nodes: NodeBatch) -> Tensor:
        return nodes.base

    def step(self, depth: int, state: Tensor, batch: Batch, detail: bool = False) -> MLGIBOutput:
        beliefs = Beliefs(batch, state)
        comparison = self._compare(depth, beliefs)
        scalars = torch.addcmul(self.scalar_offset, comparison.scalars, self.scalar_scale)
        return self.layers[depth](beliefs, comparison._replace(scalars=scalars), detail)

    def read(self, state: Tensor, nodes: NodeBatch) -> Tensor:
        return nodes.inputs.base.prior_logit + state

    def _compare(self, depth: int, beliefs: Beliefs) -> Comparison:
        if self.relatedness is None:
            return edges_alone(beliefs)
        if depth:
            return compare(beliefs, self.relatedness)
        if beliefs.batch not in _first_comparisons:
            _first_comparisons[beliefs.batch] = compare(beliefs, self.relatedness)
        return _first_comparisons[beliefs.batch]
