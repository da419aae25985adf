"""Baselines with no weights: they only move training labels along edges. Their scores are their embedding."""

import numpy as np
import torch
import torch.nn.functional as F

from gibcore.evaluation.labels import neighbour_vote
from gibcore.graph.splits import Part
from gibcore.training.task import Outcome, Task
from gibcore.transforms.base_predictor import label_prior
from gibcore.transforms.coordinates import normalised_adjacency

ALPHA = 0.9


def _outcome(predictions: np.ndarray) -> Outcome:
    return Outcome({"predictions": predictions, "embeddings": predictions})


class NeighbourVote(Task):
    def finish(self) -> Outcome:
        return _outcome(neighbour_vote(self.problem.graph, self.problem.split))


class LabelSpreading(Task):
    def finish(self) -> Outcome:
        from torch_geometric.nn import LabelPropagation

        graph, device, train = self.problem.graph, self.problem.device, self.problem.nodes(Part.TRAIN)
        labels = torch.as_tensor(graph.labels, device=device)[train].float()
        # A column of ones spreads too; dividing by it turns each label's mass into a share.
        seeds = labels.new_zeros(graph.num_nodes, graph.num_labels + 1)
        seeds[train] = F.pad(labels, (0, 1), value=1.0)
        matrix = normalised_adjacency(graph, device, damping=1e-9)
        spread = LabelPropagation(self.settings.hops, ALPHA)
        mass = spread(seeds, matrix.to_torch(), edge_weight=matrix.values, post_step=lambda x: x)
        shares = (mass[:, :-1] + 1e-6 * label_prior(labels)) / (mass[:, -1:] + 1e-6)
        return _outcome(shares.clamp(0, 1).cpu().numpy())
