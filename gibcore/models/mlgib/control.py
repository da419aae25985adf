"""The control: the base predictor on a node's own features and degree, with no messages.

What a model scores above it is what the edges add.
"""

from itertools import chain

import numpy as np
import torch
from torch import Tensor

from gibcore.features.views import FeatureViews
from gibcore.graph.attributes import strength
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part
from gibcore.models.mlgib.base_predictor import BasePredictor, Design
from gibcore.models.mlgib.many_labels import key_labels
from gibcore.ops.dense import asinh
from gibcore.training.task import Problem

SHARPNESS = (4, 2, 8, 16, 32)  # of the softmax over classes; the validation nodes choose, or else the first


@torch.no_grad()
def predict(problem: Problem, own: list[Tensor] | None = None) -> np.ndarray:
    """(test nodes, C) probabilities, from the training labels and with penalties of its own.

    `own` are a model's standardised groups of columns. Without them, they are made from the features.
    """
    graph, device = problem.graph, problem.device
    groups = [torch.as_tensor(columns, device=device).float() for columns in _degree_columns(graph)]
    if own is None and graph.features is not None:
        train = np.flatnonzero(problem.split == Part.TRAIN)
        labels = graph.labels[train][:, key_labels(graph.labels[train], graph.label_names)]
        groups += chain(*FeatureViews.fit(graph, device, labelled=(train, labels))[1].values())
    design = Design([*Design(groups, []).standardised().own, *(own or [])], [])

    left_out = torch.as_tensor(problem.split != Part.TRAIN, device=device).long()
    moments = design.moments(torch.tensor(graph.labels, device=device), left_out, 1).of([0])
    ridge = BasePredictor.fit(design, moments).solve(moments)
    val, test = (
        design.rows(problem.nodes(part)) @ ridge.weights + ridge.intercept for part in (Part.VAL, Part.TEST)
    )
    if not graph.single_label_among(problem.split == Part.TRAIN):
        return (ridge.prior.logit() + asinh(test)).sigmoid().cpu().numpy()

    # Classes exclude each other. A model can learn that much without any edge, so its control must too.
    def log_softmax(change: Tensor, sharpness: float) -> Tensor:
        return (sharpness * ridge.prior * (1 + (1 - ridge.prior) * change)).log_softmax(dim=1)

    truth = torch.as_tensor(graph.labels[problem.split == Part.VAL], device=device)
    best = max(SHARPNESS, key=lambda sharpness: float(log_softmax(val, sharpness)[truth].sum()))
    return log_softmax(test, best).exp().cpu().numpy()


def _degree_columns(graph: Graph) -> list[np.ndarray]:
    """Groups of columns from the degree, and from the weighted degree in each network."""
    log = np.log1p(graph.degree)
    groups = [np.column_stack([log, np.square(log - log.mean()), log == 0])]
    weighted = [
        np.bincount(graph.edges.ravel(), strength(weight).repeat(2), graph.num_nodes)
        for weight in graph.edge_attributes.networks.values()
    ]
    return [*groups, np.log1p(np.column_stack(weighted))] if weighted else groups
