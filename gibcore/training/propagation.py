"""Baselines with no network: they work on labels and edges alone. Their scores are their embedding."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from gibcore.evaluation.labels import neighbour_vote
from gibcore.graph.networks import NetworkTrust
from gibcore.graph.splits import Part
from gibcore.nn.sparse import Sparse, row_sum
from gibcore.training.probe import Probe, cross_validated, quality
from gibcore.training.task import Outcome, Task
from gibcore.transforms.base_predictor import label_prior
from gibcore.transforms.spectral import normalised

ALPHA = 0.9
RESTARTS = (0.15, 0.3, 0.5, 0.7, 0.85)


class _OnEdges(Task):
    @cached_property
    def weight(self) -> np.ndarray:
        graph = self.problem.graph
        return NetworkTrust.fit(graph, self.problem.split == Part.TRAIN).transform(graph)

    @cached_property
    def adjacency(self) -> Sparse:
        return Sparse.from_scipy(self.problem.graph.weighted_adjacency(self.weight), self.problem.device)


class _FromLabels(_OnEdges):
    @abstractmethod
    def predict(self, known: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """The label probabilities of `nodes`, from the labels of the nodes in the mask `known`."""

    def finish(self) -> Outcome:
        graph = self.problem.graph
        predictions = self.predict(self.problem.split == Part.TRAIN, np.arange(graph.num_nodes))
        return Outcome(
            {"predictions": predictions, "embeddings": predictions, **cross_validated(graph, self.predict)}
        )

    def _seeds(self, known: np.ndarray) -> tuple[Tensor, Tensor]:
        """(N, C) the known labels, and their frequencies."""
        labels = torch.as_tensor(
            self.problem.graph.labels & known[:, None], device=self.problem.device
        ).float()
        return labels, label_prior(labels[np.flatnonzero(known)])

    def _walk(self, matrix: Sparse, seeds: Tensor, restart: float) -> Tensor:
        mass = seeds
        for _ in range(self.settings.hops):
            mass = (matrix @ mass).lerp_(seeds, restart)
        return mass


class NeighbourVote(_FromLabels):
    def predict(self, known: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        return neighbour_vote(self.problem.graph, known, self.weight)[nodes]


class LabelSpreading(_FromLabels):
    def predict(self, known: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        labels, prior = self._seeds(known)
        # A column of ones spreads too; dividing by it turns each label's mass into a share.
        seeds = torch.cat([labels, torch.as_tensor(known, device=labels.device)[:, None]], dim=1)
        mass = self._walk(normalised(self.adjacency, damping=1e-9), seeds, 1 - ALPHA)
        return ((mass[:, :-1] + 1e-6 * prior) / (mass[:, -1:] + 1e-6)).clamp(0, 1).cpu().numpy()[nodes]


class RandomWalk(_FromLabels):
    """A walk with restart from each label's members. Its odds grow as the time that it spends at a node."""

    @cached_property
    def restart(self) -> float:
        graph, train, val = (
            self.problem.graph,
            self.problem.split == Part.TRAIN,
            self.problem.split == Part.VAL,
        )
        return max(
            RESTARTS, key=lambda rate: quality(graph.labels[val], self._scores(train, rate)[val], False)
        )

    def predict(self, known: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        return self._scores(known, self.restart)[nodes]

    def _scores(self, known: np.ndarray, restart: float) -> np.ndarray:
        (labels, prior), index, weight = self._seeds(known), self.adjacency.index, self.adjacency.values
        steps = Sparse(index, weight / row_sum(index, weight)[index.source])
        visits = steps @ self._walk(steps, labels, restart)  # one more step leaves out the start itself
        odds = prior / (1 - prior) * visits / visits.mean(dim=0).clamp(min=1e-30)
        return (odds / (1 + odds)).cpu().numpy()


class AdjacencyLogistic(_OnEdges):
    """Logistic regression on each node's row of the adjacency matrix, as in GenePlexus."""

    def finish(self) -> Outcome:
        arrays = Probe(self.problem, self.adjacency).arrays()
        return Outcome({**arrays, "embeddings": arrays["predictions"]})
