"""A closed-form first guess at every node's labels, which the networks then correct.

It is Bayesian ridge regression on groups of coordinates. Each group's penalty maximises the evidence of
the training labels, so no validation label is used and useless groups switch themselves off.
"""

import torch
from torch import Tensor

_ROWS = 32_768


def first_guess(groups: list[Tensor], train: Tensor, labels: Tensor, fold: Tensor, folds: int) -> Tensor:
    """(folds + 1, N, C) shifts of the label logits from their priors.

    Slice k is fitted without the training nodes of fold k, and the last slice on all of them.
    `train` lists the training nodes; `labels` and `fold` have a row for each.
    """
    device = labels.device
    prior = label_prior(labels)
    spread = (prior * (1 - prior)).sqrt()
    targets = (labels - prior) / spread
    group = torch.cat([torch.full((g.shape[1],), i, device=device) for i, g in enumerate(groups)])
    centre = torch.cat([g.mean(dim=0) for g in groups])
    size = torch.stack([g.var(dim=0, correction=0).sum().sqrt() for g in groups]).clamp(min=1e-9)[group]

    def design(nodes: Tensor) -> Tensor:
        return torch.cat([g[nodes] for g in groups], dim=1).sub_(centre).div_(size)

    grams = labels.new_zeros(folds + 1, len(group), len(group))  # the last stays 0: nothing is left out
    moments = labels.new_zeros(folds + 1, len(group), labels.shape[1])
    for k in range(folds):
        for rows in (fold == k).nonzero().squeeze(1).split(_ROWS):
            x = design(train[rows])
            grams[k] += x.T @ x
            moments[k] += x.T @ targets[rows]
    gram, moment = grams.sum(dim=0).double(), moments.sum(dim=0).double()
    gram += _penalties(gram, moment, group, targets).diag()
    weights = [
        torch.cholesky_solve(moment - m, torch.linalg.cholesky(gram - g))
        for g, m in zip(grams, moments, strict=True)
    ]
    stacked = (torch.stack(weights) / spread).float()

    guess = labels.new_empty(folds + 1, len(groups[0]), labels.shape[1], dtype=torch.half)
    for nodes in torch.arange(len(groups[0]), device=device).split(_ROWS):
        # Near the prior this is the change in logit; asinh tames it for rare labels.
        guess[:, nodes] = (design(nodes) @ stacked).asinh_().half()
    return guess


def label_prior(labels: Tensor) -> Tensor:
    """(C,) smoothed frequency of each label among these rows: never 0 or 1."""
    return (labels.sum(dim=0) + 0.5) / (len(labels) + 1)


def _penalties(gram: Tensor, moment: Tensor, group: Tensor, targets: Tensor) -> Tensor:
    """MacKay's fixed-point updates, with one penalty for each group of columns."""
    member = torch.nn.functional.one_hot(group).to(gram.dtype)
    least = 0.03 + 1e-5 * len(targets)  # keeps the matrix definite despite float32 sums
    penalty = gram.new_full(group.shape, max(10.0, least))
    for _ in range(3):
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram + penalty.diag()))
        weights = inverse @ moment
        used = (1 - penalty * inverse.diagonal()) @ member
        error = targets.square().sum() - (weights * (2 * moment - gram @ weights)).sum()
        noise = error.clamp(min=1e-6) / (len(targets) - used.sum()).clamp(min=1)
        size = (weights.square().sum(dim=1) @ member).clamp(min=1e-12)
        penalty = member @ (used * noise / size).clamp(least, 1e4)
    return penalty
