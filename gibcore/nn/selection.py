"""MLGIB's choice of neighbours: scores (Eqs. 17, 18), the AIB term (Eq. 19) and sampling."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gibcore.nn.classifier import State
from gibcore.nn.sampling import Block
from gibcore.nn.sparse import offsets, sddmm

MIN_OVERLAP = 0.01


class DictionaryScore(nn.Module):
    """score(u → v) = z_v · z_u with z = MLP(h)ᵀ D, as published. (E,)

    It is computed as MLP(h_v)ᵀ (D Dᵀ) MLP(h_u), in C dimensions instead of the dictionary's.
    """

    gram: Tensor

    def __init__(self, dictionary: Tensor, width: int) -> None:
        super().__init__()
        self.register_buffer("gram", dictionary @ dictionary.T)
        self.pseudo_labels = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, len(dictionary))
        )

    def forward(self, state: State, block: Block) -> Tensor:
        pseudo = self.pseudo_labels(state.hidden)
        return sddmm(block, pseudo.index_select(0, block.own) @ self.gram, pseudo)


class OverlapScore(nn.Module):
    """score(u → v) = log(q_vᵀ K q_u + 0.01) + w · evidence(u, v). (E,)

    q is a node's `belief`, so q_vᵀ q_u is the expected number of shared labels. K = I + s·cos⁺(D) gives
    partial credit to labels that the dictionary finds related. `evidence` is `edge_evidence`, and w starts
    at (1, 0, 0, 0). The `last` layer learns only the self edge's weight, so that its ranking of neighbours
    rests on shared labels and reliability alone.
    """

    related: Tensor
    learned: Tensor

    def __init__(self, dictionary: Tensor, last: bool) -> None:
        super().__init__()
        unit = F.normalize(dictionary, dim=1)
        self.register_buffer("related", (unit @ unit.T).relu().fill_diagonal_(0))
        self.register_buffer("learned", torch.tensor([not last, not last, not last, True]))
        self.credit_gain = nn.Parameter(torch.tensor(-3.0))
        self.evidence_gain = nn.Parameter(torch.zeros(4))

    def forward(self, state: State, block: Block) -> Tensor:
        q = belief(state)
        own = q.index_select(0, block.own)
        overlap = sddmm(block, own + self.credit_gain.sigmoid() * (own @ self.related), q)
        return (
            (overlap + MIN_OVERLAP).log()
            + block.attr[:, 0]
            + block.attr @ (self.learned * self.evidence_gain)
        )


def belief(state: State) -> Tensor:
    """(S, C) a node's labels where they are shown, and otherwise their predicted probabilities.

    No gradient flows back: the loss cannot bend a belief away from a prediction to move an edge's score.
    """
    return torch.where(state.shown, state.labels, state.logits.detach().sigmoid())


def structure_information(block: Block, log_probability: Tensor) -> Tensor:
    """AIB: KL(p ‖ uniform) = Σ p·log(p · candidates), averaged over the targets."""
    each = log_probability if block.scale is None else log_probability - block.scale.log()
    return (log_probability.exp() * each).sum() / block.num_targets + block.candidates.log().mean()


def sample_edges(block: Block, probability: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Positions and weights of at most k edges for each target, such that Σ weight·z is unbiased for Σ p·z.

    A target with up to k candidates keeps them all, with weight p. Any other takes the edges under k
    evenly spaced points of its cumulative probabilities, so an edge is taken with probability min(1, k·p).
    The weight is then 1/k, written p / (k·p) so that the gradient reaches the scores. The number of
    samples depends on the block alone, so a GPU never waits to learn it.
    """
    if ("slots", k) not in block.memo:
        taken = block.count.clamp(max=k)
        row = torch.repeat_interleave(taken)
        slot = torch.arange(len(row), device=row.device) - offsets(taken)[row]
        block.memo["slots", k] = row, slot, block.rowptr[row], block.rowptr[row + 1] - 1, block.count[row] > k
    row, slot, first, last, crowded = block.memo["slots", k]
    fixed = probability.detach()
    # Whole numbers: their running sum is exact, and deterministic on CUDA.
    cumulative = offsets((fixed * (1 << 30)).long())
    share = (slot + torch.rand(block.num_targets, device=row.device)[row]).double() / k
    point = cumulative[first] + (share * (cumulative[last + 1] - cumulative[first])).long()
    drawn = (torch.searchsorted(cumulative, point, right=True) - 1).clamp(first, last)
    edges = torch.where(crowded, drawn, first + slot)
    expected_draws = torch.where(crowded, k * fixed[edges].clamp(min=1e-12), 1.0)
    return edges, probability.index_select(0, edges) / expected_draws
