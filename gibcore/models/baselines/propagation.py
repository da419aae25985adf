"""Baselines with no network: they work on labels and edges alone. Their scores are their embedding."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from gibcore.evaluation.labels import neighbour_vote
from gibcore.graph.graph import Graph
from gibcore.graph.networks import NetworkTrust
from gibcore.graph.splits import Part
from gibcore.training.cross_validation import cross_validated, quality
from gibcore.training.task import Outcome, Task

ALPHA = 0.9
RESTARTS = (0.15, 0.3, 0.5, 0.7, 0.85)
SCIPY_WORK = 2 * 10**8  # edges × labels × hops. Beyond it, torch's faster product repays its import.


class _OnEdges(Task):
    @cached_property
    def weight(self) -> np.ndarray:
        graph = self.problem.graph
        return NetworkTrust.fit(graph, self.problem.split == Part.TRAIN).transform(graph)

    @cached_property
    def adjacency(self) -> sp.csr_array:
        return self.problem.graph.weighted_adjacency(self.weight.astype(np.float32))

    def on_device(self, matrix: sp.csr_array) -> Any:
        from gibcore.ops.sparse import Sparse

        return Sparse.from_scipy(matrix, self.problem.device)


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


class NeighbourVote(_FromLabels):
    @classmethod
    def needs_torch(cls, graph: Graph, settings: Any) -> bool:
        return False

    def predict(self, known: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        return neighbour_vote(self.problem.graph, known, self.weight)[nodes]


class _Walk(_FromLabels):
    power: float  # the matrix is D^(power − 1) A D^−power

    @classmethod
    def needs_torch(cls, graph: Graph, settings: Any) -> bool:
        return len(graph.edges) * graph.num_labels * settings.hops > SCIPY_WORK

    @cached_property
    def matrix(self) -> Any:
        degree = self.adjacency.sum(axis=1).clip(min=1e-9)
        matrix = (
            sp.diags_array(degree ** (self.power - 1)) @ self.adjacency @ sp.diags_array(degree**-self.power)
        )
        return matrix.tocsr() if isinstance(self.problem.device, str) else self.on_device(matrix.tocsr())

    def seeds(self, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(N, C) the known labels, and their frequencies, which are never 0 or 1."""
        labels = (self.problem.graph.labels & known[:, None]).astype(np.float32)
        return labels, (labels.sum(axis=0) + 0.5) / (int(known.sum()) + 1)

    def walk(self, seeds: Any, restart: float, step_on: bool = False) -> np.ndarray:
        if not isinstance(self.matrix, sp.csr_array):
            seeds = self.matrix.values.new_tensor(seeds)
        mass, restarting = seeds, restart * seeds
        for _ in range(self.settings.hops):
            mass = self.matrix @ mass
            mass *= 1 - restart
            mass += restarting
        mass = self.matrix @ mass if step_on else mass
        return mass if isinstance(mass, np.ndarray) else mass.cpu().numpy()


class LabelSpreading(_Walk):
    power = 0.5

    def predict(self, known: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        labels, prior = self.seeds(known)
        # A column of ones spreads too; dividing by it turns each label's mass into a share.
        mass = self.walk(np.column_stack([labels, known]), 1 - ALPHA)[nodes]
        return ((mass[:, :-1] + 1e-6 * prior) / (mass[:, -1:] + 1e-6)).clip(0, 1)


class RandomWalk(_Walk):
    """A walk with restart from each label's members. Its odds grow as the time that it spends at a node."""

    power = 1.0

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
        labels, prior = self.seeds(known)
        visits = self.walk(labels, restart, step_on=True)  # one more step leaves out the start itself
        odds = (
            prior
            / (1 - prior)
            * visits
            / visits.mean(axis=0, dtype=np.float64).astype(np.float32).clip(min=1e-30)
        )
        return odds / (1 + odds)


class AdjacencyLogistic(_OnEdges):
    """Logistic regression on each node's row of the adjacency matrix, as in GenePlexus."""

    def finish(self) -> Outcome:
        from gibcore.training.probe import Probe

        arrays = Probe(self.problem, self.on_device(self.adjacency)).arrays()
        return Outcome({**arrays, "embeddings": arrays["predictions"]})
