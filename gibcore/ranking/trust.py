"""How well a list's members are found again when held out, beside random lists of the same degrees."""

from dataclasses import dataclass

import numpy as np

from gibcore.evaluation.candidates import best_first
from gibcore.evaluation.clusters import SIGNIFICANT
from gibcore.ranking import random_lists, scoring
from gibcore.ranking.channels import Prepared

FOLDS = 5
FEWEST = FOLDS
TOP = 0.05
SHORTLIST = 20  # about as many candidates as anyone follows up
_AT_ONCE = 10


@dataclass(frozen=True)
class Trust:
    """A place is the share of the other nodes that score higher: near 0 at the top, and 0.5 by chance."""

    places: np.ndarray  # (lists, members) when held out; the first row is the list's own
    hits: float  # held-out members among the best SHORTLIST candidates, on average over the folds
    held_out: float  # members in a fold, on average

    @property
    def typical(self) -> np.ndarray:
        """Each list's geometric mean place. It notices a list of which only a part hangs together."""
        return np.exp(np.log(self.places).mean(axis=1))

    @property
    def p(self) -> float:
        return float(random_lists.p_values(-self.typical[0], -self.typical[1:]))

    @property
    def predictable(self) -> bool:
        return self.p < SIGNIFICANT

    @property
    def reaches_the_top(self) -> bool:
        """The shortlist holds a held-out member on average, or half of the time if only one is held out."""
        return self.hits >= min(1, self.held_out / 2)

    def found(self, tops: np.ndarray) -> np.ndarray:
        """(lists, tops) the share of held-out members within each top share of the ranking."""
        return (self.places[..., None] <= tops).mean(axis=1)

    def band(self, tops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and most that a random list has `found`. At each top, one more such list falls outside
        them with a chance of at most 2 in 50."""
        random = self.found(tops)[1:]
        return random.min(axis=0), random.max(axis=0)

    def summary(self) -> dict[str, float]:
        values = {
            "typical_place": self.typical,
            "auc": 1 - self.places.mean(axis=1),
            "found_in_top": self.found(np.array([TOP]))[:, 0],
        }
        own = {name: float(each[0]) for name, each in values.items()}
        random = {f"random_{name}": float(each[1:].mean()) for name, each in values.items()}
        shortlist = {f"hits_in_top_{SHORTLIST}": self.hits, "held_out": self.held_out}
        return shortlist | {"predictable": self.predictable, "p": self.p} | own | random

    @property
    def headline(self) -> str:
        if not self.predictable:
            return "Cannot be told from a random list"
        return "Predictable" if self.reaches_the_top else "Predictable, but not at the very top"

    @property
    def lead(self) -> str:
        held_out = f"{self.held_out:,.1f}".removesuffix(".0")
        return (
            f"On average {self.hits:.1f} of {held_out} held-out members rank in the top {SHORTLIST}. "
            f"{self.headline}."
        )

    @property
    def comparison(self) -> str:
        own, random = _percent(self.typical[0]), _percent(self.typical[1:].mean())
        return (
            f"A held-out member typically ranks in the top {own}, against {random} for "
            f"{random_lists.COUNT} random lists of the same size and degrees (p = {self.p:.2f})."
        )

    @property
    def verdict(self) -> str:
        return f"{self.lead} {self.comparison}"


def too_few(members: int, nodes: int) -> str:
    """Why a list cannot be checked, if it can't."""
    if members < FEWEST:
        these = "this one node" if members == 1 else f"these {members} nodes"
        return (
            f"Not checked. That takes at least {FEWEST} members. The ranking shows what is close to {these}."
        )
    if nodes - members < FEWEST:
        return "Not checked. The list leaves too few other nodes to compare its members with."
    return ""


def check(prepared: Prepared, members: np.ndarray) -> Trust:
    """Rank each fold of the members from the other folds, weights and all. Random lists get the same."""
    rng = random_lists.generator(members)
    lists = random_lists.with_random_lists(prepared, members, random_lists.COUNT, rng)
    fold, judged = np.arange(len(members)) % FOLDS, np.sort(rng.permutation(len(members))[: scoring.PROBES])
    places = np.empty((len(lists), len(judged)))
    for start in range(0, len(lists), _AT_ONCE):
        chunk = lists[start : start + _AT_ONCE]
        seeds = [scoring.Seeds(each[fold != k]) for each in chunk for k in range(FOLDS)]
        rows = np.unique(np.concatenate([prepared.background, *chunk[:, judged], *(s.probes for s in seeds)]))
        scores = scoring.score(prepared, seeds, rows).scores.reshape(len(chunk), FOLDS, -1)
        for each, by_fold, out in zip(chunk, scores, places[start:], strict=False):
            others = np.sort(by_fold[:, np.searchsorted(rows, np.setdiff1d(prepared.background, each))])
            for k in range(FOLDS):
                held = fold[judged] == k
                own = by_fold[k, np.searchsorted(rows, each[judged[held]])]
                below = sum(np.searchsorted(others[k], own, side) for side in ("left", "right")) / 2
                out[held] = 1 - (below + 0.5) / (others.shape[1] + 1)
    return Trust(places, _hits(prepared, lists[0], fold), len(members) / FOLDS)


def _hits(prepared: Prepared, members: np.ndarray, fold: np.ndarray) -> float:
    """Counted in rankings of the whole graph, since the background is too coarse for the very top."""
    kept, hits = [members[fold != k] for k in range(FOLDS)], []
    for seeds, scores in zip(kept, scoring.score(prepared, [*map(scoring.Seeds, kept)]).scores, strict=True):
        top = best_first(scores, np.setdiff1d(prepared.eligible, seeds, assume_unique=True), SHORTLIST)
        hits.append(np.isin(top, members).sum())
    return float(np.mean(hits))


def _percent(share: float) -> str:
    """The background is too small to tell places within the top 0.1% apart."""
    return f"{share:.0%}" if share >= 0.095 else f"{max(share, 0.001):.1%}"
