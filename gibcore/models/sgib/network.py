"""SGIB: two GCN encoders on two DropEdge views, trained without labels."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gibcore.ops.dense import prelu, xavier
from gibcore.ops.sparse import Sparse

PAIRS = 512  # the most nodes from which a step estimates the node–node term


def jsd(positive: Tensor, negative: Tensor) -> Tensor:
    """The Jensen–Shannon bound E[−sp(−D(pos))] − E[sp(D(neg))] (Eq. 22). Chance is −2·log 2, the most 0."""
    return -F.softplus(-positive).mean() - F.softplus(negative).mean()


class Encoder(nn.Module):
    """h′ = PReLU(Â h W + b) in each layer (Eqs. 12, 13). The first product, X·W, is left to the caller."""

    def __init__(self, features: int, width: int, layers: int) -> None:
        super().__init__()
        self.weights = nn.ParameterList(
            xavier(width if depth else features, width) for depth in range(layers)
        )
        self.biases = nn.ParameterList(torch.zeros(width) for _ in range(layers))
        self.slopes = nn.ParameterList(torch.full((1,), 0.25) for _ in range(layers))

    def layer(self, depth: int, h: Tensor | Sparse, view: Sparse) -> Tensor:
        return self._spread(depth, h @ self.weights[depth], view)

    def forward(self, projected: Tensor, views: Sequence[Sparse]) -> Tensor:
        """(S, H) X·W of the first view's sources → (T, H) for the last view's targets."""
        h = self._spread(0, projected, views[0])
        for depth in range(1, len(views)):
            h = self.layer(depth, h, views[depth])
        return h

    def _spread(self, depth: int, projected: Tensor, view: Sparse) -> Tensor:
        return prelu((view @ projected).add_(self.biases[depth]), self.slopes[depth])


class SGIB(nn.Module):
    """Maximises I(z⁽¹⁾; c⁽²⁾) and I(z⁽²⁾; c⁽¹⁾), and minimises I(z⁽¹⁾; z⁽²⁾) (Eq. 16).

    The node–graph critic is bilinear. The node–node critic is Σ wᵢ z⁽¹⁾ᵢ z⁽²⁾ᵢ + b; it descends the
    `node_node` term's reversed gradient, and so keeps the estimate tight while the encoders lower it.

    With `orthogonal_start` both encoders begin as one nearly linear map that keeps distances, so training
    starts from the inputs' own geometry instead of having to recover it.
    """

    def __init__(self, features: int, width: int, layers: int, orthogonal_start: bool) -> None:
        super().__init__()
        first, second = self.first, self.second = [Encoder(features, width, layers) for _ in range(2)]
        if orthogonal_start:
            for weight, slope in zip(first.weights, first.slopes, strict=True):
                nn.init.orthogonal_(weight)
                nn.init.constant_(slope, 0.5)
            second.load_state_dict(first.state_dict())
        self.node_graph = xavier(width, width)
        self.node_node = nn.Parameter(torch.zeros(width + 1))

    def forward(
        self,
        inputs: Sequence[Tensor | Sparse],
        views: Sequence[Sequence[Sparse]],
        order: Tensor,
        pairs: Tensor,
        negatives: int = 0,
    ) -> dict[str, Tensor]:
        """The loss terms, given each view's features and layers.

        `order` relabels the sources for the negatives. `pairs` picks targets, in random order, for the
        node–node term; each is a negative for the next. The node–graph term takes `negatives` evenly
        spaced targets, or with 0 all of them: they may be the same in each step, since `order` is not.
        """
        real, fake = [], []
        for encoder, x, view in zip((self.first, self.second), inputs, views, strict=True):
            projected = x @ encoder.weights[0]  # permuting the rows of X permutes the rows of X·W
            real.append(encoder(projected, view))
            nearest, *further = *view[:-1], view[-1].spaced_rows(negatives)
            fake.append(encoder(projected, [nearest.relabelled(order), *further]))
        summaries = [self.node_graph @ (z.sum(dim=0) / len(z)).sigmoid() for z in real]
        bounds, chosen = [], []
        for z, shuffled, summary in zip(real, fake, summaries[::-1], strict=True):
            bounds.append(jsd(z @ summary, shuffled @ summary))
            chosen.append(z.index_select(0, pairs))

        first, second = chosen
        critic = _Reversed.apply(self.node_node)
        positive, negative = (
            (first * other) @ critic[1:] + critic[0] for other in (second, second.roll(1, 0))
        )
        return {"node_graph": torch.stack(bounds).mean(), "node_node": jsd(positive, negative)}


class _Reversed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        return x.view_as(x)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Tensor:
        return -grads[0]
