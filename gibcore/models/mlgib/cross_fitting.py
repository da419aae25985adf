"""Masking folds of labels, so that no label is an input to its own prediction."""

import numpy as np
import torch

from gibcore.graph.folds import final_folds, separated_folds
from gibcore.graph.graph import Graph
from gibcore.models.mlgib.base_predictor import BasePredictor, Design
from gibcore.models.mlgib.constants import FOLDS
from gibcore.training.classifier.batch import NodeInputs


class CrossFitting:
    """Makes inputs in which some folds' labels are masked, for the messages and the base predictor alike."""

    def __init__(
        self,
        design: Design,
        labels: np.ndarray,
        fold: np.ndarray,
        folds: int,
        base: BasePredictor | None = None,
    ) -> None:
        """Nodes whose `fold` is `folds` are never visible. With no `base`, one is fitted on all folds."""
        self.design, self.folds = design, folds
        self.fold = torch.as_tensor(fold, device=design.nodes.device)
        self.labels = torch.as_tensor(labels & (fold < folds)[:, None], device=design.nodes.device)
        self.moments = design.moments(self.labels, self.fold, folds)
        self.base = base or BasePredictor.fit(design, self.moments.of(range(folds)))

    @classmethod
    def of_training(cls, design: Design, graph: Graph, is_train: np.ndarray) -> "CrossFitting":
        """Over the training nodes. All scores come from these inputs."""
        folds = min(FOLDS, int(is_train.sum()))
        return cls(design, graph.labels, separated_folds(graph, is_train, folds), folds)

    def of_all_labels(self, graph: Graph) -> "CrossFitting":
        """Over all nodes with known labels, and with the same penalties. This is for the final pass."""
        return CrossFitting(self.design, graph.labels, *final_folds(graph), self.base)

    def masking(self, *masked: int) -> NodeInputs:
        kept = [k for k in range(self.folds) if k not in masked]
        visible = torch.isin(self.fold, self.fold.new_tensor(kept))
        base = self.base.predict(self.design, self.moments.of(kept), self.labels, visible)
        return NodeInputs(self.labels, visible, base)

    def each_fold(self) -> list[NodeInputs]:
        """With each fold masked in turn, and at last with none."""
        return [self.masking(k) for k in range(self.folds + 1)]
