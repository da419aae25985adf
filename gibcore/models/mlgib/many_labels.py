"""Graphs with more labels than the model compares at once.

An edge's probability, coefficients and variance are the same for every label. So the model learns on a
sample of key labels. All labels then pass along the edges, a group at a time.

It does not favour the edges whose ends share key labels. That would suit those labels, and be noise for the
unrelated ones.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gibcore.models.mlgib.base_predictor import Design, Relation, Ridge
from gibcore.models.mlgib.beliefs import Beliefs
from gibcore.models.mlgib.constants import KEY_LABELS
from gibcore.models.mlgib.inputs import averages
from gibcore.models.mlgib.layer import MLGIBLayer, MLGIBOutput
from gibcore.training.classifier.batch import Batch, NodeInputs
from gibcore.training.classifier.cross_fitted import CrossFitted
from gibcore.training.classifier.inference import Computed

GROUP = {"cpu": 128, "cuda": 1024}  # labels at a time; more would leave a CPU's cache


def key_labels(labels: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    """The numbers of at most `KEY_LABELS` labels, given the training nodes' (n, C) `labels`.

    A label's chance grows with the root of its frequency: common labels teach most, and the model must
    also learn how to treat rare ones.
    """
    if len(names) <= KEY_LABELS:
        return np.arange(len(names))
    counts = labels.sum(axis=0)
    order = np.lexsort((names, counts))
    size = np.sqrt(counts[order] + 0.5).cumsum()
    points = (np.arange(KEY_LABELS) + 0.5) * size[-1] / KEY_LABELS
    return np.unique(order[np.searchsorted(size, points)])


@dataclass(frozen=True)
class ManyLabels(CrossFitted):
    """Its `inputs` hold the key labels. The others' would be too large to keep, and are made as needed."""

    labels: Tensor  # (N, C) bool
    design: Design
    ridges: list[Ridge]  # one for each of the `inputs`

    @property
    def num_labels(self) -> int:
        return self.labels.shape[1]

    @torch.no_grad()
    def run(
        self,
        k: int,
        nodes: Tensor,
        without: Tensor | None = None,
        detail: bool = False,
        labels: np.ndarray | None = None,
    ) -> Iterator[Computed]:
        of_key_labels, predictor = list(super().run(k, nodes, without, detail)), self.predictor
        size = GROUP[nodes.device.type]
        groups = [slice(start, start + size) for start in range(0, self.num_labels, size)]
        for columns in groups if labels is None else [labels]:
            inputs, states = self._inputs(k, columns), dict[int, Tensor]()
            for depth, key_batch, key in of_key_labels:
                batch = Batch.of(inputs, key_batch.block, key_batch.sources.nodes, key_batch.targets.nodes)
                layer = predictor.model.layers[depth]
                assert isinstance(layer, MLGIBLayer) and isinstance(key, MLGIBOutput)
                state = predictor.source_states(states.get(depth - 1), batch)
                output = layer.receive(Beliefs(batch, state, key.beliefs), key.weights)
                if depth < predictor.last:
                    states[depth] = predictor.store(states.get(depth), batch, output.state)
                yield Computed(depth, batch, output)

    def _inputs(self, k: int, columns: slice | np.ndarray) -> NodeInputs:
        key, labels = self.inputs[k], self.labels[:, columns].contiguous()
        base = self.ridges[k].of(columns).predict(self.design, labels, key.visible, key)
        return NodeInputs(labels, key.visible, base, columns=columns)

    def tensors(self) -> dict[str, Tensor]:
        found = super().tensors() | {f"design.own.{i}": group for i, group in enumerate(self.design.own)}
        for r, relation in enumerate(self.design.relations):
            found |= {f"design.{r}.{i}": group for i, group in enumerate(relation.groups)}
        for name in Ridge._fields:
            found[f"ridges.{name}"] = torch.stack([getattr(ridge, name) for ridge in self.ridges])
        return found

    @classmethod
    def restore(cls, key: CrossFitted, labels: Tensor, tensors: Mapping[str, Tensor]) -> "ManyLabels":
        def groups(owner: object) -> list[Tensor]:
            count = sum(name.startswith(f"design.{owner}.") for name in tensors)
            return [tensors[f"design.{owner}.{i}"] for i in range(count)]

        relations = [Relation(average, groups(r)) for r, average in enumerate(averages(key.predictor.graph))]
        ridges = list(map(Ridge, *(tensors[f"ridges.{name}"] for name in Ridge._fields)))
        return cls(key.predictor, key.inputs, key.fold, labels, Design(groups("own"), relations), ridges)
