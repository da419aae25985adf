"""How well a list's members are found again when held out, beside random lists of the same degrees."""

from dataclasses import dataclass

import numpy as np

from gibcore.ranking import scoring
from gibcore.ranking.channels import Prepared

FOLDS = 5
FEWEST = FOLDS
RANDOM_LISTS = 49
TOP = 0.05
_NARROWEST, _WIDEST = 8, 50  # nodes in a stratum
_AT_ONCE = 10


@dataclass(frozen=True)
class Trust:
    """A place is the share of the other nodes that score higher: near 0 at the top, and 0.5 by chance."""

    places: np.ndarray  # (1 + RANDOM_LISTS, members) when held out; the first row is the list's own

    @property
    def typical(self) -> np.ndarray:
        """Each list's geometric mean place. It notices a list of which only a part hangs together."""
        return np.exp(np.log(self.places).mean(axis=1))

    @property
    def matched_by(self) -> int:
        """How many of the random lists do as well."""
        return int((self.typical[1:] <= self.typical[0]).sum())

    @property
    def p(self) -> float:
        return (1 + self.matched_by) / len(self.places)

    @property
    def predictable(self) -> bool:
        """One random list in 50 beats all the others by chance."""
        return self.matched_by == 0

    def found(self, tops: np.ndarray) -> np.ndarray:
        """(lists, tops) the share of held-out members within each top share of the ranking."""
        return (self.places[..., None] <= tops).mean(axis=1)

    def summary(self) -> dict[str, float]:
        values = {
            "typical_place": self.typical,
            "auc": 1 - self.places.mean(axis=1),
            "found_in_top": self.found(np.array([TOP]))[:, 0],
        }
        own = {name: float(each[0]) for name, each in values.items()}
        random = {f"random_{name}": float(each[1:].mean()) for name, each in values.items()}
        return {"predictable": self.predictable, "p": self.p, **own, **random}

    @property
    def headline(self) -> str:
        return "Predictable" if self.predictable else "Cannot be told from a random list"

    @property
    def verdict(self) -> str:
        own, random = _percent(self.typical[0]), _percent(self.typical[1:].mean())
        return (
            f"{self.headline}. A held-out member typically ranks in the top {own}, against {random} for "
            f"random lists of the same size and degrees. {self.matched_by or 'None'} of {RANDOM_LISTS} such "
            f"lists did as well (p = {self.p:.2f})."
        )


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
    rng = np.random.default_rng(np.sort(members))  # repeatable, but no two lists share their luck
    lists = _with_random_lists(prepared, members, rng)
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
    return Trust(places)


def _with_random_lists(prepared: Prepared, members: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The list, then lists that take as many nodes from each stratum of weighted degree.

    A list that was itself drawn at random is just one more such row, which makes the test exact.
    """
    order, bounds = prepared.by_strength[::-1], [0]
    widest = max(2, min(max(_WIDEST, len(members)), len(order) // 10))
    while bounds[-1] < len(order):  # narrow among the hubs, whose degrees differ most
        bounds.append(bounds[-1] + min(max(_NARROWEST, bounds[-1] // 10), widest))
    chosen, columns = np.isin(order, members), []
    for stratum in np.unique(np.searchsorted(bounds, np.flatnonzero(chosen), side="right")):
        span = slice(bounds[stratum - 1], bounds[stratum])
        own = rng.permutation(order[span][chosen[span]])
        drawn = rng.permuted(np.tile(order[span], (RANDOM_LISTS, 1)), axis=1)[:, : len(own)]
        columns.append(np.vstack([own, drawn]))
    return np.hstack(columns)


def _percent(share: float) -> str:
    """The background is too small to tell places within the top 0.1% apart."""
    return f"{share:.0%}" if share >= 0.095 else f"{max(share, 0.001):.1%}"
