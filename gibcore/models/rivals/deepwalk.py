"""DeepWalk (Perozzi et al., 2014): skip-gram on random walks, here with negative sampling."""

import math
from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gibcore.graph.graph import Graph
from gibcore.graph.networks import NetworkTrust
from gibcore.models.rivals.settings import DeepWalkSettings
from gibcore.training.task import BATCHES_AN_EPOCH, NetworkTask, Outcome, Problem

FEWEST_WALKS, MOST_WALKS = 16, 4096  # in a step, unless the user sets it
SHARED_NEGATIVES = 16  # drawn once for a whole walk, so that scoring them is a matrix product
NOISE_POWER = 0.75  # word2vec draws a negative by this power of its frequency


class Walker:
    """Steps along an edge with a chance in proportion to its weight, and so uniformly without weights."""

    def __init__(self, graph: Graph, device: torch.device) -> None:
        adjacency = graph.weighted_adjacency(NetworkTrust.equal(graph).transform(graph))
        # The edges lie end to end on a line, each as long as its weight. A node's edges are one stretch.
        ends = np.r_[0, adjacency.data.cumsum(dtype=np.float64)]
        strength = np.diff(ends[adjacency.indptr])
        self.ends = torch.as_tensor(ends[1:], device=device)
        self.start = torch.as_tensor(ends[adjacency.indptr[:-1]], device=device)
        self.strength = torch.as_tensor(strength, device=device)
        self.neighbour = torch.as_tensor(adjacency.indices, device=device).long()
        self.linked = torch.as_tensor(np.flatnonzero(strength), device=device)
        self.noise_ends = torch.as_tensor((strength**NOISE_POWER).cumsum(), device=device)

    def walks(self, length: int) -> Tensor:
        """(walks, length): one from each node that has an edge, in random order."""
        steps = [self.linked[torch.randperm(len(self.linked), device=self.linked.device)]]
        for _ in range(length - 1):
            here = steps[-1]
            points = self.start[here] + self.strength[here] * self._uniform(len(here))
            steps.append(self.neighbour[_stretch_at(self.ends, points)])
        return torch.stack(steps, dim=1)

    def negatives(self, *shape: int) -> Tensor:
        return _stretch_at(self.noise_ends, self.noise_ends[-1] * self._uniform(*shape))

    def _uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, dtype=torch.float64, device=self.ends.device)


def _stretch_at(ends: Tensor, points: Tensor) -> Tensor:
    return torch.searchsorted(ends, points, right=True).clamp(max=len(ends) - 1)


class SkipGram(nn.Module):
    """Each node has a vector as a centre, which is its embedding, and another as a context."""

    pairs: Tensor  # (length, length) how much each place of a walk counts as the context of each other

    def __init__(self, nodes: int, settings: DeepWalkSettings) -> None:
        super().__init__()
        self.negatives = settings.negatives
        self.centre = nn.Parameter((torch.rand(nodes, settings.width) - 0.5) / settings.width)
        self.context = nn.Parameter(torch.zeros(nodes, settings.width))
        place = torch.arange(settings.walk_length)
        apart = (place[:, None] - place).abs()
        # word2vec draws each window's size from 1 to `window`. This is how often that reaches a place.
        pairs = (settings.window + 1 - apart).clamp(min=0) * (apart > 0)
        self.register_buffer("pairs", pairs / pairs.sum(), persistent=False)

    def forward(self, walks: Tensor, negatives: Tensor) -> Tensor:
        """The mean over pairs of −log σ(centre · context) − k · E log σ(−centre · negative)."""
        others = F.embedding(torch.cat([walks, negatives], dim=1), self.context)
        scores = F.embedding(walks, self.centre) @ others.mT
        real, noise = scores.split([walks.shape[1], negatives.shape[1]], dim=2)
        attraction = (F.logsigmoid(real) * self.pairs).sum(dim=(1, 2))
        repulsion = (F.logsigmoid(-noise).mean(dim=2) * self.pairs.sum(dim=1)).sum(dim=1)
        return -(attraction + self.negatives * repulsion).sum() / max(len(walks), 1)


class DeepWalk(NetworkTask):
    model: SkipGram
    settings: DeepWalkSettings

    def __init__(self, problem: Problem, settings: DeepWalkSettings) -> None:
        super().__init__(problem, settings)
        self.walker, self.batch_size = Walker(problem.graph, problem.device), settings.batch_size
        self.model = SkipGram(problem.graph.num_nodes, settings).to(problem.device)

    def losses(self) -> Iterator[dict[str, Tensor]]:
        walks = self.walker.walks(self.settings.walk_length)
        # Adam visits every node's vectors in each step, so a larger graph takes larger steps.
        suited = min(max(math.ceil(len(walks) / BATCHES_AN_EPOCH), FEWEST_WALKS), MOST_WALKS)
        for batch in walks.tensor_split(math.ceil(len(walks) / (self.batch_size or suited)) or 1):
            yield {"loss": self.model(batch, self.walker.negatives(len(batch), SHARED_NEGATIVES))}

    def finish(self) -> Outcome:
        """A node without edges is on no walk, and gets zeros."""
        embeddings = self.model.centre.detach() * (self.walker.strength > 0)[:, None]
        return Outcome({"embeddings": embeddings.cpu().numpy()})
