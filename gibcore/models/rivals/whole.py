"""Methods that need the whole graph in every step. Their `memory` refuses a graph that would not fit."""

from abc import abstractmethod
from typing import Any

import torch
from torch import Tensor

from gibcore.models.sgib.task import Contrastive
from gibcore.ops.sparse import Sparse
from gibcore.training.task import NetworkTask, Problem


class Unbatched(NetworkTask):
    def __init__(self, problem: Problem, settings: Any) -> None:
        super().__init__(problem, settings)
        self.batch_size = 0

    def shrink(self) -> bool:
        return False


class WholeGraph(Unbatched, Contrastive):
    views = 1

    @abstractmethod
    def embedding(self, x: Tensor | Sparse, views: list[Sparse]) -> Tensor: ...

    def encoders(self) -> list[Any]:
        raise NotImplementedError("The embedding is not made chunk by chunk.")

    def _embed(self) -> Tensor:
        view = Sparse(self.graph, self._with_own(self.adjacency.values))
        return self.embedding(self.x, [view] * self.settings.layers)

    def random_nodes(self, count: int) -> Tensor:
        return torch.randint(self.graph.num_targets, (count,), device=self.problem.device)
