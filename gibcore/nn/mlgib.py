"""The MLGIB layer: choose neighbours, then hear a Gaussian message from each."""

import torch
from torch import Tensor, nn

from gibcore.nn.classifier import LayerOutput, State
from gibcore.nn.messages import GaussianMessages
from gibcore.nn.ops import row_log_softmax
from gibcore.nn.sampling import Block
from gibcore.nn.selection import belief, sample_edges, structure_information
from gibcore.nn.sparse import spmm


class MLGIBLayer(nn.Module):
    """out_v = W Σ_u p(u | v) · z_{u→v}, with p = softmax(score) over v and its neighbours (Eq. 15).

    Training draws k edges for each node and a noisy z for each edge. Evaluation takes the expectation:
    every edge, weight p, message μ. Without a `score`, p is uniform and every edge is used (the AIB
    ablation). Without `messages`, z is the source's state (the HIB ablation).

    State of S sources, and a block of E edges → `LayerOutput` for T targets.
    """

    def __init__(
        self,
        width: int,
        k: int,
        score: nn.Module | None,
        messages: GaussianMessages | None,
        vote: "Vote | None",
    ) -> None:
        super().__init__()
        self.k, self.score, self.messages, self.vote = k, score, messages, vote
        self.combine = nn.Linear(messages.size if messages else width, width)

    def forward(self, state: State, block: Block, detail: bool = False) -> LayerOutput:
        score = self.score(state, block) if self.score else state.hidden.new_zeros(len(block.source))
        if block.scale is not None:
            score = score + block.scale.log()
        log_probability, support = row_log_softmax(block, score)
        probability = log_probability.exp()

        terms = {}
        if self.training and self.score:
            terms["aib"] = structure_information(block, log_probability)
        if not self.messages:
            total = spmm(block, probability, state.hidden)
        elif not self.training:
            total = self.messages.expected(state.hidden, block, probability)
        else:
            target, source, weight = block.target, block.source, probability
            if self.score:
                edges, weight = sample_edges(block, probability, self.k)
                target, source = target[edges], source[edges]
            total, terms["hib"] = self.messages.sample(state.hidden, block, target, source, weight)

        heard = LayerOutput(self.combine(total), terms=terms)
        if self.vote:
            heard.logits = self.vote(state, block, probability, support)
        if detail:
            heard.probability = probability
            heard.variance = self.messages.mean_variance(state.hidden, block) if self.messages else None
        return heard


class Vote(nn.Module):
    """The neighbours' beliefs, averaged with the same p, as a change of each label's logit. (T, C)

    The change mixes four signals: the vote, the node's own belief, how many labels it is believed to have,
    and a constant. The mix depends on the node's degree and total score, and is the same for all labels,
    so that rare labels learn from common ones.
    """

    prior: Tensor

    def __init__(self, prior: Tensor) -> None:
        super().__init__()
        self.register_buffer("prior", prior, persistent=False)  # the classifier stores it
        self.mix_gain = nn.Parameter(torch.zeros(3, 4))

    def forward(self, state: State, block: Block, probability: Tensor, support: Tensor) -> Tensor:
        prior = self.prior
        vote = spmm(block, probability, (belief(state) - prior) / (prior * (1 - prior))).asinh()
        own = state.logits.index_select(0, block.own)
        crowding = (own.detach().sigmoid().sum(dim=1, keepdim=True) / prior.sum() + 1e-6).log()
        context = torch.stack([torch.ones_like(support), support / 2, block.candidates.log() / 2], dim=1)
        for_vote, for_own, for_crowding, constant = (context @ self.mix_gain).split(1, dim=1)
        return (
            for_vote * vote
            + 0.3 * for_own * (own - prior.logit())
            + (for_crowding * crowding + 0.3 * constant)
        )
