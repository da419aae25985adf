"""The MLGIB layer: choose neighbours, then hear a Gaussian message from each."""

import torch
from torch import Tensor, nn

from gibcore.data.sampling import Block
from gibcore.data.sparse import aggregate
from gibcore.models.classifier import Heard, State
from gibcore.models.messages import GaussianMessages
from gibcore.models.ops import row_log_softmax
from gibcore.models.selection import belief, sample_edges, structure_information


class MLGIBLayer(nn.Module):
    """out_v = W Σ_u p(u | v) · z_{u→v}, with p = softmax(score) over v and its neighbours (Eq. 15).

    Training draws k edges for each node and a noisy z for each edge. Evaluation takes the expectation:
    every edge, weight p, message μ. Without a `score`, p is uniform and every edge is used (the AIB
    ablation). Without `messages`, z is the source's state (the HIB ablation).

    State of S sources, and a block of E edges → `Heard` for T targets.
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

    def forward(self, state: State, block: Block, detail: bool = False) -> Heard:
        score = self.score(state, block) if self.score else state.hidden.new_zeros(len(block.source))
        if block.scale is not None:
            score = score + block.scale.log()
        log_probability, support = row_log_softmax(block, score)
        probability = log_probability.exp()

        terms = {}
        if self.training and self.score:
            terms["aib"] = structure_information(block, log_probability)
        if not self.messages:
            total = aggregate(block, probability, state.hidden)
        elif not self.training:
            total = self.messages.expected(state.hidden, block, probability)
        else:
            target, source, weight = block.target, block.source, probability
            if self.score:
                edges, weight = sample_edges(block, probability, self.k)
                target, source = target[edges], source[edges]
            total, terms["hib"] = self.messages.sample(state.hidden, block, target, source, weight)

        heard = Heard(self.combine(total), terms=terms)
        if self.vote:
            hidden, heard.logits = self.vote(state, block, probability, support)
            heard.hidden = heard.hidden + hidden
        if detail:
            heard.probability = probability
            heard.variance = self.messages.mean_variance(state.hidden, block) if self.messages else None
        return heard


class Vote(nn.Module):
    """The chosen neighbours' beliefs, averaged with the same p, as evidence for each label.

    One small network, shared by all labels, turns a label's vote, the node's own belief, the label's
    frequency and the node's total score into a change of logit. Sharing it lets rare labels learn from
    common ones.
    """

    prior: Tensor

    def __init__(self, prior: Tensor, width: int) -> None:
        super().__init__()
        self.register_buffer("prior", prior)
        self.to_hidden = nn.Linear(len(prior), width, bias=False)
        self.vote_gain = nn.Parameter(torch.zeros(3, 4))

    def forward(
        self, state: State, block: Block, probability: Tensor, support: Tensor
    ) -> tuple[Tensor, Tensor]:
        spread = self.prior * (1 - self.prior)
        vote = (aggregate(block, probability, (belief(state) - self.prior) / spread)).asinh()
        own = state.logits.index_select(0, block.own) - self.prior.logit()
        count = block.count.float().log()
        context = torch.stack([torch.ones_like(support), support / 2, count / 2], 1)
        gain = context @ self.vote_gain
        g = gain[:, :, None]
        return self.to_hidden(vote), g[:, 0] * vote + g[:, 1] * own * 0.3 + g[:, 2] * vote.square() * 0.3 + g[
            :, 3
        ] * 0.3
