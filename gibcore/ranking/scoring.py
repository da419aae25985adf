"""A list's scores: the channels, each scaled and compressed, mixed with weights that adapt to the list.

    score[v] = Σ_c weight[c] · compress(value[c, v] / root mean square of value[c])

compress(v) = 3 · asinh(v / 3) keeps small values, and turns large ones into about their logarithm.

The weights start from one recipe for all graphs. A logistic regression of the members, each scored by the
others, against the background then moves them as far as the list's own evidence warrants.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from gibcore.evaluation.clusters import sample_rows
from gibcore.features.logistic import fit_logistic
from gibcore.ranking.channels import Prepared

# The centre and scale of the prior on each channel's weight. It is Student's t, whose heavy tails let clear
# evidence move a weight far, while noise hardly does.
RECIPE = {
    "one step": (0.085, 0.12),
    "two steps": (0.175, 0.12),
    "long walks": (0.175, 0.12),
    "position": (0.21, 0.12),
    "region": (0.07, 0.12),
    "degree": (0.12, 0.2),
    "features": (0.035, 0.1),
    "neighbour features": (0.07, 0.12),
}
NETWORK = (0.0, 0.12)  # a single network's channel corrects "one step"
BROAD, USUAL = ("degree", "long walks"), 30  # their centres hold for a list of this size
_INTERCEPT = (0.0, 30.0)
_FREEDOM = 3
_MAX_STEP = 1 / 3  # of a channel's weight in one Newton step, so that none overshoots
KNEE = 3  # root mean squares, beyond which a value counts as its logarithm
# Rejected candidates lie among the members, so heavier negatives would push true members down with them.
NEGATIVE = 0.3  # of a member's weight
FULL_NEGATIVES = 3  # more than these share their weight
FEWEST_TO_ADAPT = 4
PROBES = 200  # the most members that the weights are fitted on
_ODDS = 7  # the background counts as this many times the members
_CELLS = 250_000  # lists × nodes at a time
_NONE = np.empty(0, int)


class Seeds(NamedTuple):
    members: np.ndarray
    negatives: np.ndarray = _NONE

    @property
    def probes(self) -> np.ndarray:
        return self.members[sample_rows(len(self.members), PROBES)]


@dataclass(frozen=True)
class Scored:
    """L lists on n nodes, through C channels."""

    seeds: sp.csr_array  # (L, N)
    scales: np.ndarray  # (L, C) the root mean squares
    compressed: np.ndarray  # (L, C, n)
    weights: np.ndarray  # (L, C)

    @property
    def scores(self) -> np.ndarray:
        return (self.weights[:, None] @ self.compressed)[:, 0]

    def gains(self, nodes: np.ndarray) -> np.ndarray:
        """(C, nodes) the first list's score for each unit of a channel's value. Parts scaled by it add up."""
        bent = self.compressed[0][:, nodes].astype(np.float64) / KNEE
        compression = np.divide(bent, np.sinh(bent), out=np.ones_like(bent), where=bent != 0)
        return compression * (self.weights[0] / self.scales[0])[:, None]


def channel_values(
    prepared: Prepared, lists: Sequence[Seeds], rows: np.ndarray | None = None
) -> tuple[sp.csr_array, np.ndarray, np.ndarray]:
    """The `seeds`, `scales` and `compressed` of `Scored`, for all nodes or for `rows`."""
    nodes, channels = len(prepared.strength), prepared.channels
    seeds = seed_matrix(lists, nodes)
    compressed = np.empty((len(lists), len(channels), nodes if rows is None else len(rows)), np.float32)
    scales = np.empty(compressed.shape[:2], np.float32)
    for c, channel in enumerate(channels.values()):
        values, norms = channel.values(seeds, slice(None) if rows is None else rows)
        scales[:, c] = (norms / len(prepared.eligible) ** 0.5).clip(min=1e-12)
        np.divide(values, KNEE * scales[:, c, None], out=compressed[:, c])
    np.arcsinh(compressed, out=compressed)
    compressed *= KNEE
    return seeds, scales, compressed


def score(prepared: Prepared, lists: Sequence[Seeds], rows: np.ndarray | None = None) -> Scored:
    """For all nodes, or for sorted `rows` that hold the background and each list's probes."""
    seeds, scales, compressed = channel_values(prepared, lists, rows)
    probes = [each.probes for each in lists]
    present = np.arange(max(map(len, probes))) < np.array([len(each) for each in probes])[:, None]
    inside, outside = np.zeros(present.shape, int), prepared.background
    inside[present] = np.concatenate(probes)
    others = seeds[:, outside].toarray() <= 0
    if rows is not None:
        inside, outside = np.searchsorted(rows, inside), np.searchsorted(rows, outside)
    x = np.concatenate(
        [np.take_along_axis(compressed, inside[:, None], 2), compressed.take(outside, 2)], axis=2
    )
    return Scored(seeds, scales, compressed, _weights(list(prepared.channels), x, present, others))


def all_scores(prepared: Prepared, lists: Sequence[Seeds]) -> Iterator[np.ndarray]:
    """(N,) for each list in turn, against the nodes of its members' types."""
    step = max(1, _CELLS // len(prepared.strength))
    for typed, run in groupby(lists, lambda each: prepared.for_types_of(each.members)):
        alike = list(run)
        for start in range(0, len(alike), step):
            yield from score(typed, alike[start : start + step]).scores


def seed_matrix(lists: Sequence[Seeds], nodes: int) -> sp.csr_array:
    values = []
    for members, negatives in lists:
        negative = -NEGATIVE * min(1, min(FULL_NEGATIVES, len(members)) / max(len(negatives), 1))
        values += [np.ones(len(members)), np.full(len(negatives), negative)]
    columns = np.concatenate([part for each in lists for part in each]).astype(np.int32)
    starts = np.cumsum([0, *(len(members) + len(negatives) for members, negatives in lists)], dtype=np.int32)
    return sp.csr_array((np.concatenate(values).astype(np.float32), columns, starts), (len(lists), nodes))


def _weights(names: list[str], x: np.ndarray, members: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(L, C) for all lists at once. x holds the columns of `members`, then `others`."""
    recipe, spread = np.array([*(RECIPE.get(name, NETWORK) for name in names), _INTERCEPT], np.float32).T
    count, rest = members.sum(axis=1, keepdims=True), others.sum(axis=1, keepdims=True)
    # The shorter a list, the more of a guess its channels are, and the more the broad ones help.
    broad = np.array([name in BROAD for name in [*names, ""]])
    recipe = np.where(broad, recipe * np.sqrt(USUAL / count).clip(max=2), recipe).astype(np.float32)
    mass = np.hstack([members, others * (_ODDS * count / rest.clip(min=1))]).astype(np.float32)
    mass *= (count >= FEWEST_TO_ADAPT) & (rest >= FEWEST_TO_ADAPT)
    target = np.arange(mass.shape[1]) < members.shape[1]
    x = np.concatenate([x, np.ones_like(x[:, :1])], axis=1)
    start = recipe.copy()
    start[:, -1] = -1 - np.log(_ODDS)
    max_step = [*[_MAX_STEP] * len(names), np.inf]
    weights = fit_logistic(
        x.mT,
        target,
        recipe,
        spread**-2,
        mass,
        degrees_of_freedom=_FREEDOM,
        start=start,
        steps=5,
        max_step=max_step,
    )
    return weights[:, :-1]
