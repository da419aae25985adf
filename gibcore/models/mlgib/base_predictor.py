"""A closed-form predictor of every node's labels, which the networks then improve on.

It is Bayesian ridge regression on a node's own columns and on the averages of its neighbours' columns. As it
is linear, its prediction splits into an own part and a vector that each neighbour sends. Each group of
columns has the penalty that maximises the evidence of the training labels, so useless groups switch
themselves off and no validation label is used.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gibcore.features.pca import PCA
from gibcore.models.mlgib.constants import COMPATIBILITY_ERRORS, FEW_NODES, PENALTY_FACTOR, PENALTY_RANGE
from gibcore.ops.dense import asinh
from gibcore.ops.sparse import Sparse, row_sum
from gibcore.training.classifier.batch import BasePrediction, NodeInputs

_ROWS = 32_768


class Relation(NamedTuple):
    """Columns that reach a node from its neighbours."""

    average: Sparse  # (N, N) the weight of each sender
    groups: list[Tensor]  # each (N, R)


class Moments(NamedTuple):
    """Sums over the nodes of each of K folds, from which a regression on any of the folds follows."""

    gram: Tensor  # (K, R, R)
    cross: Tensor  # (K, R, C) with the 0/1 labels
    columns: Tensor  # (K, R)
    positives: Tensor  # (K, C)
    nodes: Tensor  # (K,)

    def of(self, folds: Sequence[int]) -> "Moments":
        # Added up afresh, since subtracting a fold would leave a trace of its labels in the last digit.
        chosen = self.nodes.new_tensor([k in folds for k in range(len(self.nodes))])
        return Moments(*(torch.tensordot(chosen, part, dims=1) for part in self))

    def of_labels(self, labels: Tensor) -> "Moments":
        return self._replace(cross=self.cross[..., labels], positives=self.positives[..., labels])

    @property
    def prior(self) -> Tensor:
        return (self.positives.double() + 0.5) / (self.nodes + 1)

    @property
    def standardised_cross(self) -> Tensor:
        prior = self.prior
        return (self.cross - self.mean[:, None] * self.positives) / (prior * (1 - prior)).sqrt()

    @property
    def mean(self) -> Tensor:
        """(R,) The regression is centred on it, since labelled nodes are seldom a fair sample of all."""
        return self.columns / self.nodes.clamp(min=1)

    @property
    def centred_gram(self) -> Tensor:
        return torch.addr(self.gram, self.columns, self.mean, alpha=-1)


class Design:
    """The regression's columns, in groups: a node's `own`, and those that reach it from its neighbours."""

    own_size: Tensor  # what each own column was divided by

    def __init__(self, own: list[Tensor], relations: list[Relation]) -> None:
        self.own, self.relations = own, relations
        self.nodes = torch.arange(len(own[0]), device=own[0].device)
        self.widths = [group.shape[1] for group in (*own, *(g for r in relations for g in r.groups))]
        self.group = torch.repeat_interleave(self.nodes.new_tensor(self.widths))  # (R,) of each column

    def standardised(self) -> "Design":
        """Centre each group and scale it to a total variance of 1, in place."""
        sizes = [_size(group.sub_(group.mean(dim=0))) for group in self.own]
        for group, size in zip(self.own, sizes, strict=True):
            group.div_(size)
        self.own_size = torch.stack(sizes)[self.group[: sum(self.widths[: len(sizes)])]]
        sample = self.nodes[:: len(self.nodes) // _ROWS + 1]
        for average, groups in self.relations:
            average = average[sample]
            reached = row_sum(average.index, average.values).sum().clamp(min=1e-9)
            for group in groups:
                # Centred at the sender, so that a node without neighbours receives exactly 0.
                group.sub_((average @ group).sum(dim=0) / reached).div_(_size(average @ group))
        return self

    def clear(self) -> None:
        """Free the columns, once no further mask is needed."""
        self.own, self.relations = [], []

    def rows(self, nodes: Tensor) -> Tensor:
        averaged = [a @ g for average, groups in self.relations for a in [average[nodes]] for g in groups]
        return torch.cat([*(group[nodes] for group in self.own), *averaged], dim=1)

    def components(self, base: "BasePredictor", rank: int) -> Tensor:
        """(N, at most `rank`) principal components of the rows, with each group as large as it is useful."""
        size = base.penalty.rsqrt().float()
        pca = PCA.fit(self.rows(self.nodes[:: len(self.nodes) // _ROWS + 1]) * size, rank)
        found = size.new_empty(len(self.nodes), pca.basis.shape[1])
        for nodes in self.nodes.split(_ROWS):
            found[nodes] = pca.transform(self.rows(nodes) * size)
        return found

    def moments(self, labels: Tensor, fold: Tensor, folds: int) -> Moments:
        """`labels` is (N, C). A node whose `fold` is not below `folds` is left out."""
        width, count, zeros = len(self.group), labels.shape[1], self.own[0].new_zeros
        shapes = (width, width), (width, count), (width,), (count,), ()
        moments = Moments(*(zeros(folds, *shape) for shape in shapes))
        for k in range(folds):
            for nodes in self.nodes[fold == k].split(_ROWS):
                x, y = self.rows(nodes), labels[nodes].float()
                for total, part in zip(
                    moments, (x.T @ x, x.T @ y, x.sum(0), y.sum(0), y.new_tensor(len(y))), strict=True
                ):
                    total[k] += part
        return moments


@dataclass(frozen=True)
class BasePredictor:
    penalty: Tensor  # (R,) the same within a group

    @classmethod
    def fit(cls, design: Design, moments: Moments) -> "BasePredictor":
        """MacKay's fixed-point updates, given the sums over all training nodes."""
        gram, cross, nodes, prior = (
            moments.centred_gram.double(),
            moments.standardised_cross,
            moments.nodes,
            moments.prior,
        )
        squares = (moments.positives * (1 - 2 * prior) + nodes * prior.square()) / (prior * (1 - prior))
        member = torch.nn.functional.one_hot(design.group).to(gram.dtype)
        penalty = gram.new_full(design.group.shape, 10.0)
        for _ in range(3):
            inverse = torch.cholesky_inverse(_factor(moments, penalty)).double()
            weights = inverse @ cross
            used = (1 - penalty * inverse.diagonal()).clamp(min=0) @ member
            error = squares.sum() - (weights * (2 * cross - gram @ weights)).sum()
            noise = error.clamp(min=1e-6) / (nodes - used.sum()).clamp(min=1)
            size = (weights.square().sum(dim=1) @ member).clamp(min=1e-12)
            penalty = member @ (used * noise / size).clamp(*PENALTY_RANGE)
        return cls(PENALTY_FACTOR * (1 + FEW_NODES / nodes) * penalty)

    def solve(self, moments: Moments) -> "Ridge":
        """The regression on the nodes that `moments` sums over."""
        prior = moments.prior
        weights = torch.cholesky_solve(moments.standardised_cross.float(), _factor(moments, self.penalty))
        weights = (weights / (prior * (1 - prior)).sqrt()).float()
        return Ridge(weights, -moments.mean @ weights, prior.float(), moments.positives)


class Ridge(NamedTuple):
    """A fitted regression. Its output is a change of each label's logit, as it would be near the prior."""

    weights: Tensor  # (R, C)
    intercept: Tensor  # (C,)
    prior: Tensor  # (C,)
    positives: Tensor  # (C,)

    def of(self, labels: slice | np.ndarray) -> "Ridge":
        return Ridge(*(part[..., labels] for part in self))

    def predict(
        self, design: Design, labels: Tensor, visible: Tensor, key: NodeInputs | None = None
    ) -> BasePrediction:
        """For all nodes. Compatibility is with the `key` labels, or else among these."""
        parts = iter(self.weights.split(design.widths))
        own = _applied(design.own, parts).add_(self.intercept)
        sent = torch.stack([_applied(relation.groups, parts) for relation in design.relations])
        total = own + sum(r.average @ vectors for r, vectors in zip(design.relations, sent, strict=True))
        senders = (key.labels, key.base.prior) if key else (labels, self.prior)
        matrices = own.new_zeros(len(design.relations) - 1, len(senders[1]), len(self.prior))
        for matrix, relation in zip(matrices, design.relations[1:], strict=True):
            matrix += compatibility(relation.average, visible, _z(*senders), _z(labels, self.prior))
        return BasePrediction(self.prior, self.positives, own, sent, asinh(total), matrices)


def compatibility(edges: Sparse, visible: Tensor, senders: Tensor, receivers: Tensor) -> Tensor:
    """The correlation of a sender's labels with a receiver's, over the edges between `visible` nodes.

    On a directed graph, a neighbour may speak for a label other than its own.
    The z-scores of their labels, (N, A) and (N, B) → (A, B)
    """
    index = edges.index
    weight = edges.values * (visible[index.source] & visible[index.target])
    total = weight.sum().clamp(min=1e-12)
    correlation = (Sparse(index, weight) @ senders).T @ receivers / total
    noise = COMPATIBILITY_ERRORS**2 * weight.square().sum() / total.square()
    return correlation * (1 - noise / correlation.square().clamp(min=torch.finfo().tiny)).clamp(min=0)


def _z(labels: Tensor, prior: Tensor) -> Tensor:
    return (labels.float() - prior) / (prior * (1 - prior)).sqrt()


def _applied(groups: list[Tensor], weights: Iterator[Tensor]) -> Tensor:
    total = groups[0] @ next(weights)
    for group in groups[1:]:
        total.addmm_(group, next(weights))
    return total


def _size(x: Tensor) -> Tensor:
    return (torch.linalg.vector_norm(x) / len(x) ** 0.5).clamp(min=1e-4)


def _factor(moments: Moments, penalty: Tensor) -> Tensor:
    margin = 1e-5 * moments.nodes  # keeps the matrix definite in single precision
    matrix = moments.centred_gram
    matrix.diagonal().add_(penalty + margin)
    return torch.linalg.cholesky(matrix.T)  # LAPACK's own layout, which spares a slow copy
