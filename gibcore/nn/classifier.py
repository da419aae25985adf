"""The frame that MLGIB and the supervised baselines share, so that only their graph layers differ."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gibcore.nn.ops import drop_features, dropout, xavier, zero_linear
from gibcore.nn.sampling import Block
from gibcore.nn.sparse import Sparse


class Rows(NamedTuple):
    """The inputs of S nodes in one pass."""

    features: Tensor | Sparse | None  # (S, F)
    structure: Tensor  # (S, R) coordinates; R may be 0
    guess: Tensor  # (S, C) logit shifts; 0 with raw inputs
    labels: Tensor  # (S, C) 0/1; 0 where not shown
    shown: Tensor  # (S, 1) bool


class State(NamedTuple):
    """What is known about S nodes between two layers."""

    hidden: Tensor  # (S, H)
    logits: Tensor  # (S, C) the belief so far
    labels: Tensor  # (S, C) training labels, where shown
    shown: Tensor  # (S, 1) bool

    def rows(self, index: Tensor) -> "State":
        return State(*(part.index_select(0, index) for part in self))


@dataclass
class LayerOutput:
    """What a graph layer gathers for its T targets over its E edges."""

    hidden: Tensor  # (T, H)
    logits: Tensor | None = None  # (T, C) to add to the belief
    terms: dict[str, Tensor] = field(default_factory=dict)  # scalar loss terms
    probability: Tensor | None = None  # (E,) sums to 1 for each target
    variance: Tensor | None = None  # (E,) mean over the message's dimensions


class Classifier(nn.Module):
    """Inputs → graph layers → label logits. A layer maps (State, Block, detail: bool) to `LayerOutput`.

    Plain:     h′ = dropout(relu(layer(h))), and the logits are a linear map of the last h.
    Residual:  h′ = LayerNorm(h + dropout(relu(layer(h)))), and the logits start at the prior plus the
               first guess, to which each layer adds a correction.
    """

    prior: Tensor

    def __init__(
        self,
        layers: Sequence[nn.Module],
        prior: Tensor,
        features: int,
        structure: int,
        width: int,
        dropout: float,
        residual: bool,
    ) -> None:
        super().__init__()
        labels = len(prior)
        self.dropout, self.residual = dropout, residual
        self.register_buffer("prior", prior)
        self.from_features = xavier(features, width) if features else None
        self.from_context = nn.Linear(structure + 2 * labels + 1, width)
        self.guess_gain = nn.Parameter(torch.ones(1))
        self.layers = nn.ModuleList(layers)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in layers) if residual else nn.ModuleList()
        self.head = zero_linear(width, labels) if residual else nn.Linear(width, labels)

    def embed(self, rows: Rows) -> State:
        context = torch.cat([rows.structure, rows.guess, rows.labels, rows.shown], dim=1)
        hidden = self.from_context(context)
        if rows.features is not None and self.from_features is not None:
            hidden = hidden + drop_features(rows.features, self.dropout, self.training) @ self.from_features
        hidden = dropout(hidden, self.dropout, self.training)
        return State(hidden, self.prior.logit() + self.guess_gain * rows.guess, rows.labels, rows.shown)

    def step(self, depth: int, state: State, block: Block, detail: bool = False) -> tuple[State, LayerOutput]:
        """One layer. `detail` asks for each edge's probability and variance."""
        heard = self.layers[depth](state, block, detail)
        own = state.rows(block.own)
        hidden = dropout(F.relu(heard.hidden), self.dropout, self.training)
        if self.residual:
            hidden = self.norms[depth](own.hidden + hidden)
        logits = own.logits if heard.logits is None else own.logits + heard.logits
        return State(hidden, logits, own.labels, own.shown), heard

    def read(self, state: State) -> Tensor:
        return state.logits + self.head(state.hidden)

    def forward(self, rows: Rows, blocks: Sequence[Block]) -> tuple[Tensor, dict[str, Tensor]]:
        """Logits of the last block's targets, and each loss term summed over the layers."""
        state = self.embed(rows)
        terms: dict[str, Tensor] = {}
        for depth, block in enumerate(blocks):
            state, heard = self.step(depth, state, block)
            terms = {name: terms.get(name, 0) + value for name, value in heard.terms.items()}
        return self.read(state), terms
