"""The MLGIB layer as published: choose neighbours, then receive a Gaussian message from each."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gibcore.models.mlgib_paper.messages import GaussianMessages, MixturePrior
from gibcore.ops.blocks import Block
from gibcore.ops.selection import log_softmax, sample_edges, structure_information
from gibcore.ops.sparse import sddmm, spmm
from gibcore.training.classifier.network import LayerOutput

# The squared length of a label's embedding. Skip-gram leaves about 30, with which Eq. 18's softmax starts out
# with all its mass on one neighbour, and has no gradient to leave it by.
SELF_SCORE = 0.1


class DictionaryScore(nn.Module):
    """score(u → v) = z_v · z_u with z = MLP(h)ᵀ D (Eqs. 17 and 18). (E,)

    It is computed as MLP(h_v)ᵀ (D Dᵀ) MLP(h_u), in C dimensions instead of the dictionary's.
    """

    gram: Tensor

    def __init__(self, dictionary: Tensor, width: int) -> None:
        super().__init__()
        self.register_buffer("gram", dictionary @ dictionary.T)
        self.pseudo_labels = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, len(dictionary))
        )

    def forward(self, hidden: Tensor, block: Block) -> Tensor:
        pseudo = self.pseudo_labels(hidden)
        return sddmm(block, pseudo.index_select(0, block.own) @ self.gram, pseudo)


class PublishedLayer(nn.Module):
    """out_v = W Σ_u p(u | v) · z_{u→v}, with p = softmax(score) over v and its neighbours (Eq. 15).

    Training draws k edges for each node and a noisy z for each edge. Evaluation takes the expectation:
    every edge, weight p, message μ. Without a `score`, p is uniform and every edge is used (the AIB
    ablation). Without `messages`, z is the source's state (the HIB ablation). On a weighted graph, an
    edge's log weight is added to its score.

    (S, H) states of the sources, and a block of E edges → `LayerOutput` for T targets.
    """

    def __init__(
        self,
        width: int,
        k: int,
        score: DictionaryScore | None,
        messages: GaussianMessages | None,
        outputs: int | None = None,
    ) -> None:
        super().__init__()
        self.k, self.score, self.messages = k, score, messages
        self.combine = nn.Linear(messages.size if messages else width, outputs or width)

    def forward(self, hidden: Tensor, block: Block, detail: bool = False) -> LayerOutput:
        score = hidden.new_zeros(len(block.source))
        if self.score:
            score = self.score(hidden, block) + block.attr["weight"].log()
        log_probability = log_softmax(block, score)
        probability = log_probability.exp()

        terms = {}
        if self.training and self.score:
            terms["aib"] = structure_information(block, log_probability)
        if not self.messages:
            total = spmm(block, probability, hidden)
        elif not self.training:
            total = self.messages.expected(hidden, block, probability)
        else:
            target, source, weight = block.target, block.source, probability
            if self.score:
                sample = sample_edges(block, probability, self.k)
                edges = torch.repeat_interleave(sample.draws)
                target, source, weight = target[edges], source[edges], sample.weight.index_select(0, edges)
            total, terms["hib"] = self.messages.sample(hidden, block, target, source, weight)

        out = LayerOutput(self.combine(total), terms)
        if detail:
            out.probability = probability
            out.variance = self.messages.mean_variance(hidden, block) if self.messages else None
        return out


def shortened(dictionary: Tensor) -> Tensor:
    """(C, d) the labels' embeddings at the length that the scores expect."""
    return F.normalize(dictionary, dim=1) * SELF_SCORE**0.5


def initialise(model: nn.Module) -> None:
    """Xavier uniform matrices and zero biases, in every part of `model` (Appendix C.4)."""
    for part in model.modules():
        if isinstance(part, nn.Linear):
            nn.init.xavier_uniform_(part.weight)
            if part.bias is not None:
                nn.init.zeros_(part.bias)
        elif isinstance(part, MixturePrior):
            nn.init.xavier_uniform_(part.mean)
            nn.init.zeros_(part.logits)
            nn.init.zeros_(part.log_variance)
