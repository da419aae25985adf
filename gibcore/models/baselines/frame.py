"""The frame that the baselines and the published MLGIB share: hidden states through a stack of layers."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gibcore.ops.blocks import Block
from gibcore.ops.dense import drop_features, dropout, xavier, zero_linear
from gibcore.training.classifier.batch import Batch, NodeBatch
from gibcore.training.classifier.network import LayerOutput, Network


class Standardiser(nn.Module):
    """Gives each column of `features` mean 0 and variance 1. A constant one becomes 0."""

    mean: Tensor
    spread: Tensor

    def __init__(self, features: Tensor) -> None:
        super().__init__()
        spread, mean = torch.std_mean(features, dim=0, correction=0)
        self.register_buffer("mean", mean)
        self.register_buffer("spread", spread.where(spread > 0, 1))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.spread


class Classifier(Network):
    """A layer maps (hidden states, Block, detail: bool) to `LayerOutput`.

    Plain:     h′ = dropout(relu(layer(h))), and the logits are a linear map of the last h.
    Residual:  h′ = LayerNorm(h + dropout(relu(layer(h)))), and that map starts at zero.

    The prior and the base predictor's output are added to the logits.
    """

    def __init__(
        self,
        layers: Sequence[nn.Module],
        labels: int,
        features: int,
        encodings: int,
        width: int,
        dropout: float,
        residual: bool,
    ) -> None:
        super().__init__()
        self.dropout, self.residual = dropout, residual
        self.scale_features: nn.Module = nn.Identity()
        self.from_features = xavier(features, width) if features else None
        self.from_context = nn.Linear(encodings + 2 * labels + 1, width)
        self.base_gain = nn.Parameter(torch.ones(1))
        self.layers = nn.ModuleList(layers)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in layers) if residual else nn.ModuleList()
        self.head = zero_linear(width, labels) if residual else nn.Linear(width, labels)

    def embed(self, rows: NodeBatch) -> Tensor:
        context = [rows.encodings, rows.base, rows.labels, rows.visible]
        hidden = self.from_context(torch.cat([part for part in context if part is not None], dim=1))
        if rows.features is not None and self.from_features is not None:
            features = drop_features(self.scale_features(rows.features), self.dropout, self.training)
            hidden = hidden + features @ self.from_features
        return dropout(hidden, self.dropout, self.training)

    def step(self, depth: int, state: Tensor, batch: Batch, detail: bool = False) -> LayerOutput:
        return self.convolve(depth, state, batch.block, detail)

    def convolve(self, depth: int, hidden: Tensor, block: Block, detail: bool = False) -> LayerOutput:
        out: LayerOutput = self.layers[depth](hidden, block, detail)
        out.state = dropout(F.relu(out.state), self.dropout, self.training)
        if self.residual:
            out.state = self.norms[depth](hidden.index_select(0, block.own) + out.state)
        return out

    def read(self, hidden: Tensor, rows: NodeBatch) -> Tensor:
        return rows.inputs.base.prior_logit + self.base_gain * rows.base + self.head(hidden)

    def forward(
        self, sources: NodeBatch, blocks: Sequence[Block], targets: NodeBatch
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Logits of the last block's targets, and each loss term summed over the layers."""
        hidden = self.embed(sources)
        terms: dict[str, Tensor] = {}
        for depth, block in enumerate(blocks):
            out = self.convolve(depth, hidden, block)
            hidden = out.state
            terms |= {name: terms.get(name, 0) + value for name, value in out.terms.items()}
        return self.read(hidden, targets), terms
