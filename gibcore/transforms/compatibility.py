"""Which labels point at which: on a directed graph, a neighbour may speak for a label other than its own."""

import torch
from torch import Tensor

from gibcore.nn.sparse import Sparse

DOUBT = 2  # standard errors within which a correlation counts as none


def compatibility(edges: Sparse, labels: Tensor, visible: Tensor, prior: Tensor) -> Tensor:
    """(C, C) the correlation of a sender's label with a receiver's, over edges between `visible` nodes."""
    index = edges.index
    weight = edges.values * (visible[index.source] & visible[index.target])
    scores = (labels.float() - prior).div_((prior * (1 - prior)).sqrt()).mul_(visible[:, None])
    total = weight.sum().clamp(min=1e-12)
    correlation = (Sparse(index, weight) @ scores).T @ scores / total
    variance = weight.square().sum() / total.square()
    return correlation * (1 - DOUBT**2 * variance / correlation.square().clamp(min=torch.finfo().tiny)).clamp(
        min=0
    )
