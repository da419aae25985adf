"""The published MLGIB layer as a PyG convolution."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.nn import Linear

from gibcore.models.mlgib.label_dictionary import learn_dictionary
from gibcore.models.mlgib_paper.layer import DictionaryScore, PublishedLayer, initialise, shortened
from gibcore.models.mlgib_paper.messages import GaussianMessages
from gibcore.nn.edges import BlockLayer


class Attention(NamedTuple):
    edge_index: Tensor  # (2, E) the given edges without their self-loops, then a loop for each node
    probability: Tensor  # (E,) sums to 1 over the edges into a node
    variance: Tensor  # (E,) of the edge's message, averaged over its dimensions


class MLGIBConv(BlockLayer):
    """The published MLGIB layer. A node v selects among itself and the sources u of its incoming edges.

    With h a linear map of x, and D the label dictionary:

        out_v = W Σ_u p(u | v) · z_{u→v} + b
        p(u | v) ∝ weight_{u→v} · exp(MLP(h_v)ᵀ D Dᵀ MLP(h_u))
        z_{u→v} ~ N(MLP₁(h_v ‖ h_u), softplus(MLP₂(h_v ‖ h_u)))

    Training samples edges and messages, and evaluation takes the expectation. Until a dictionary is fitted
    or set, no label is related to another.

    x (N, in_channels), edge_index (2, E), edge_weight (E,) → (N, out_channels)

    Args:
        in_channels: The size of x, or -1 to take it from the first call.
        out_channels: The size of the output, which has no activation.
        num_labels: How many labels the dictionary has.
        hidden_channels: The size of h.
        message_channels: The size of z.
        samples: How many edges training draws for each node.
        components: How many Gaussians the prior over z mixes.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        num_labels: int,
        *,
        hidden_channels: int = 64,
        message_channels: int = 32,
        samples: int = 8,
        components: int = 6,
    ) -> None:
        super().__init__()
        if min(out_channels, num_labels, hidden_channels, message_channels, samples, components) < 1:
            raise ValueError("The channels, num_labels, samples and components must each be at least 1.")
        self.in_channels, self.out_channels, self.num_labels = in_channels, out_channels, num_labels
        self.lin = Linear(in_channels, hidden_channels, bias=False, weight_initializer="glorot")
        score = DictionaryScore(shortened(torch.eye(num_labels)), hidden_channels)
        messages = GaussianMessages(hidden_channels, message_channels, components)
        self.layer = PublishedLayer(hidden_channels, samples, score, messages, out_channels)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new weights. The dictionary stays."""
        self.lin.reset_parameters()
        initialise(self.layer)
        self.terms: dict[str, Tensor] = {}  # `aib` and `hib` of the last call, if that was in training

    def fit_dictionary(self, y: Tensor, width: int = 128) -> Tensor:
        """Learn, set and return the dictionary, from the training nodes' (n,) classes or (n, C) 0/1 rows."""
        if y.dim() == 1 and torch.isin(y, torch.arange(self.num_labels, device=y.device)).all():
            y = F.one_hot(y.long(), self.num_labels)
        if y.shape[1:] != (self.num_labels,) or len(y) == 0 or ((y != 0) & (y != 1)).any():
            raise ValueError(
                f"y must hold class numbers from 0 to {self.num_labels - 1}, or {self.num_labels} columns of "
                "0 and 1. Give the training nodes' rows alone, as in data.y[data.train_mask]."
            )
        dictionary = learn_dictionary(y, width)
        self.set_dictionary(dictionary)
        return dictionary

    @torch.no_grad()
    def set_dictionary(self, dictionary: Tensor) -> None:
        """Use these (C, d) label embeddings. Only the cosines between them count, and go in `state_dict`."""
        if dictionary.shape[:-1] != (self.num_labels,):
            raise ValueError(f"The dictionary must have {self.num_labels} rows, one for each label.")
        gram = self.get_buffer("layer.score.gram")
        dictionary = shortened(dictionary.to(gram))
        gram.copy_(dictionary @ dictionary.T)

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_weight: Tensor | None = None,
        return_attention_weights: bool | None = None,
    ) -> Tensor | tuple[Tensor, Attention]:
        """The output and, with `return_attention_weights`, also `(edge_index, probability, variance)`.

        As in `GATConv`, that index has the given edges without their self-loops, then a loop for each node.
        The probabilities of the edges into a node sum to 1. The variance is that of training's noise,
        averaged over a message.
        """
        edges, hooks = self.edges(x, edge_index, edge_weight), self._message_forward_hooks.values()
        hidden = self.lin(x).to(edges.weight.dtype)
        with torch.autocast(x.device.type, enabled=False):  # the sparse products have no half precision
            out = self.layer(hidden, edges.block, detail=bool(return_attention_weights or hooks))
        self.terms = out.terms
        if out.probability is None:
            return out.state
        attention = Attention(edges.index, edges.divided(out.probability), edges.listed(out.variance))
        for hook in hooks:  # PyG's AttentionExplainer listens for an `alpha` in the order of its own edges
            hook(self, ({"alpha": _as_given(attention.probability, edge_index, len(x))},), None)
        return (out.state, attention) if return_attention_weights else out.state

    def bottleneck_loss(self) -> Tensor:
        """AIB + HIB of the last call, as means over the nodes. It is 0 after a call in evaluation mode.

        The dict `terms` holds the two apart.
        """
        return sum(self.terms.values(), self.layer.combine.bias.new_zeros(()))

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"terms": {}}  # a tensor inside an autograd graph cannot be copied


def _as_given(values: Tensor, edge_index: Tensor, nodes: int) -> Tensor:
    """From the order of `Attention` to that of `edge_index`, whose self-loops may be anywhere."""
    source, target = edge_index
    between = source != target
    return values[torch.where(between, between.cumsum(0) - 1, len(values) - nodes + target)]
