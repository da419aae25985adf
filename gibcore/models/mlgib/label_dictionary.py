"""Label embeddings by skip-gram with negative sampling (MLGIB, Eq. 16)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from gibcore.training.loop import AdamW

NEGATIVES = 5


def pair_weights(labels: Tensor) -> tuple[Tensor, Tensor]:
    """(C, C) the expected shares of positive and of negative (label, context) pairs, in either order.

    Each label of a node has the node's other labels as contexts, and for each context 5 negatives drawn
    from outside the set. A lone label draws 5 negatives too, so classes repel each other.
    """
    size = labels.sum(dim=1, keepdim=True)
    positive = (labels.T @ labels).fill_diagonal_(0)
    draws = NEGATIVES * (size - 1).clamp(min=1) / (labels.shape[1] - size).clamp(min=1)
    negative = (labels * draws).T @ (1 - labels)
    pairs = (positive.sum() + negative.sum()).clamp(min=1)
    return 2 * positive / pairs, (negative + negative.T) / pairs


def skip_gram_gradient(dictionary: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
    """Of Eq. 16's expectation over its negative samples, given the `pair_weights`."""
    return (dictionary @ dictionary.T).sigmoid_().mul_(positive + negative).sub_(positive) @ dictionary


def learn_dictionary(labels: Tensor, width: int, steps: int = 100) -> Tensor:
    """(C, width) embeddings from the (n, C) label sets of the training nodes."""
    weights = pair_weights(labels.float())
    dictionary = torch.randn(labels.shape[1], width, device=labels.device) / width**0.5
    optimiser = AdamW([dictionary], lr=0.01, weight_decay=0, fused=True)
    for _ in range(steps):
        dictionary.grad = skip_gram_gradient(dictionary, *weights)
        optimiser.step()
    return dictionary.detach()


def relatedness(dictionary: Tensor) -> Tensor:
    """(C, C) how much closer two labels are than the usual pair. Negative sampling pushes them all apart."""
    unit = F.normalize(dictionary, dim=1)
    cosine, pairs = (unit @ unit.T).fill_diagonal_(0), max(len(unit) * (len(unit) - 1), 1)
    return (cosine - cosine.sum() / pairs).relu().fill_diagonal_(0)
