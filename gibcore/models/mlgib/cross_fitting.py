"""Masking folds of labels, so that no label is an input to its own prediction."""

from functools import cached_property

import numpy as np
import torch

from gibcore.graph.folds import final_folds, separated_folds
from gibcore.graph.graph import Graph
from gibcore.models.mlgib.base_predictor import BasePredictor, Design, Moments, Ridge
from gibcore.models.mlgib.constants import FOLDS
from gibcore.models.mlgib.many_labels import ManyLabels
from gibcore.training.classifier.batch import NodeInputs
from gibcore.training.classifier.cross_fitted import CrossFitted
from gibcore.training.classifier.inference import Predictor


class CrossFitting:
    """Makes inputs in which some folds' labels are masked, for the messages and the base predictor alike."""

    def __init__(
        self,
        design: Design,
        labels: np.ndarray,
        key: np.ndarray,
        fold: np.ndarray,
        folds: int,
        base: BasePredictor | None = None,
    ) -> None:
        """The inputs hold the labels with the numbers `key`. Nodes whose `fold` is `folds` are never visible.

        With no `base`, one is fitted on all folds.
        """
        self.design, self.key, self.folds, device = design, key, folds, design.nodes.device
        self.fold = torch.as_tensor(fold, device=device)
        self.all_labels = torch.as_tensor(labels & (fold < folds)[:, None], device=device)
        self.all_moments = design.moments(self.all_labels, self.fold, folds)
        columns = torch.as_tensor(key, device=device)
        self.labels, self.moments = self.all_labels[:, columns], self.all_moments.of_labels(columns)
        self.base = base or BasePredictor.fit(design, self._visible_sums(self.moments))

    @classmethod
    def of_training(
        cls, design: Design, graph: Graph, key: np.ndarray, is_train: np.ndarray
    ) -> "CrossFitting":
        """Over the training nodes. All scores come from these inputs."""
        folds = min(FOLDS, int(is_train.sum()))
        return cls(design, graph.labels, key, separated_folds(graph, is_train, folds), folds)

    def of_known_nodes(self, graph: Graph) -> "CrossFitting":
        """Over all nodes with known labels, and with the same penalties. This is for the final pass."""
        return CrossFitting(self.design, graph.labels, self.key, *final_folds(graph), self.base)

    @property
    def has_other_labels(self) -> bool:
        return len(self.key) < self.all_labels.shape[1]

    @cached_property
    def ridges(self) -> list[Ridge]:
        """Of all labels, with each fold masked in turn, and at last with none."""
        return [self.base.solve(self._visible_sums(self.all_moments, k)) for k in range(self.folds + 1)]

    def masking(self, *masked: int) -> NodeInputs:
        visible = self.fold < self.folds
        for k in masked:
            visible &= self.fold != k
        if len(masked) == 1:
            ridge = self.ridges[masked[0]].of(self.key)
        else:
            ridge = self.base.solve(self._visible_sums(self.moments, *masked))
        return NodeInputs(
            self.labels, visible, ridge.predict(self.design, self.labels, visible).in_half_precision()
        )

    def each_fold(self) -> list[NodeInputs]:
        """With each fold masked in turn, and at last with none."""
        return [self.masking(k) for k in range(self.folds + 1)]

    def fitted(self, predictor: Predictor) -> CrossFitted:
        if not self.has_other_labels:
            return CrossFitted(predictor, self.each_fold(), self.fold)
        return ManyLabels(predictor, self.each_fold(), self.fold, self.all_labels, self.design, self.ridges)

    def _visible_sums(self, moments: Moments, *masked: int) -> Moments:
        return moments.of([k for k in range(self.folds) if k not in masked])
