"""A list's modules: groups of its members that lie close together in the graph, and apart from each other.

The members are clustered by the likeness of their positions. Any list falls into clusters, so random lists of
the same degrees are clustered too, and a module must beat the best cluster of nearly all of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gibcore.evaluation import clusters
from gibcore.graph.graph import Graph
from gibcore.ranking import random_lists, trust
from gibcore.ranking.channels import Prepared, Similarity

ALIKE = 0.1  # the mean cosine from which two clusters are one, and a node is near a module
SMALLEST = 4
CLUSTERED = 400  # members. Those beyond join their nearest module afterwards.
CONSIDERED = 5000  # the best candidates, from which a shortlist is drawn
NONE = 0  # in place of a module's number
# A module is owed this much of its share of the list. Its whole share cost held-out members.
_OWED = 0.4
_LEAST_OWED = 1 / 30  # of the places, so that a small module's first is due by place 15
_LOOSE = 0.25  # the weight of a member in no module, which may well be noise
_COMPARED = 3000  # members of the random lists that show how crowded a cluster's surroundings are
_NODES_PER_AXIS, _FEWEST_AXES = 16, 8  # on a small graph, further axes are noise that splits groups
_NAMING = 0.25  # a label must be on this share of a module's members to name it
_SHOWN = 3  # members that name a module without such a label


@dataclass(frozen=True, eq=False)
class Module:
    members: np.ndarray  # the most central first
    centre: np.ndarray  # the mean of their directions
    p: float


@dataclass(frozen=True, eq=False)
class _Cluster:
    members: np.ndarray
    as_close: np.ndarray  # for the innermost member, the next and so on: the share of random members as close

    def surprise(self, listed: int) -> float:
        """A scan statistic: the largest Poisson log likelihood ratio of the members within some distance of
        the centre, against the number that a random list of `listed` members has there.

        So a few members in a small corner of the graph count as much as many in its crowded core.
        """
        observed, expected = np.arange(1, len(self.members) + 1), listed * self.as_close
        ratios = observed * np.log(observed / expected) - observed + expected
        return float(ratios.max(where=observed > expected, initial=0))


def find(prepared: Prepared, members: np.ndarray) -> tuple[Module, ...]:
    """Largest first. A list with a single one has none, since its own ranking serves that one."""
    if len(members) < 2 * SMALLEST or trust.too_few(len(members), len(prepared.eligible)):
        return ()
    sample, rng = members[clusters.sample_rows(len(members), CLUSTERED)], random_lists.generator(members)
    # Any part of the list may be a complex, which narrowly matched lists would hold again.
    lists = random_lists.with_random_lists(prepared, sample, random_lists.COUNT, rng, loosely=True)
    clustered = _clustered(prepared, lists)
    if len(own := next(clustered)) < 2:
        return ()
    listed, found = len(sample), []
    best = np.array([max((each.surprise(listed) for each in random), default=0) for random in clustered])
    for cluster in sorted(own, key=lambda each: -each.surprise(len(sample))):
        p = float(random_lists.p_values(np.array(cluster.surprise(listed)), best))
        if p < clusters.SIGNIFICANT:
            found.append(Module(cluster.members, _directions(prepared, cluster.members).mean(axis=0), p))
            listed -= len(cluster.members)  # these could not also have fallen into the next cluster
    if len(found) < 2:
        return ()
    rest = np.setdiff1d(members, sample)
    homes = nearest(prepared, found, rest)
    whole = (_joined(prepared, each, rest[homes == number]) for number, each in enumerate(found, 1))
    return tuple(sorted(whole, key=lambda each: (-len(each.members), each.members.min())))


def nearest(prepared: Prepared, found: Sequence[Module], nodes: np.ndarray) -> np.ndarray:
    """For each node the number of its nearest module, from 1, or NONE if it is near none."""
    likeness = _directions(prepared, nodes) @ np.array([each.centre for each in found]).T
    return np.where(likeness.max(axis=1) > ALIKE, likeness.argmax(axis=1) + 1, NONE)


def shortlist(
    prepared: Prepared, found: Sequence[Module], members: int, ordered: np.ndarray, most: int
) -> np.ndarray:
    """The first `most` of the `ordered` candidates, except that no module is left out.

    Each is owed places by its share of the list's `members`. One that is half a place short gets the next,
    for its best candidate. The members in no module are owed fewer, for the candidates near no module.
    """
    sizes = [len(each.members) for each in found]
    shares = _OWED * np.array([_LOOSE * (members - sum(sizes)), *sizes]) / members
    shares[1:] = shares[1:].clip(min=_LEAST_OWED)
    homes, free = nearest(prepared, found, ordered), np.ones(len(ordered), bool)
    left = np.bincount(homes, minlength=len(shares))
    given, chosen = np.zeros(len(shares)), []
    for place in range(1, most + 1):
        short = np.where(left > 0, shares * place - given, 0)
        allowed = free & (homes == short.argmax()) if short.max() >= 0.5 else free
        chosen.append(best := allowed.argmax())
        free[best] = False
        given[homes[best]] += 1
        left[homes[best]] -= 1
    return ordered[chosen]


def table(graph: Graph, found: Sequence[Module], members: np.ndarray) -> pd.DataFrame:
    """A module is named by its most enriched label or, if none suits, by its most central members."""
    rows, names = [], list[str]()
    for number, module in enumerate(found, 1):
        titles = graph.titles[module.members]
        labels = (label for label in _labels(graph, module.members, members) if label not in names)
        names.append(next(labels, f"Around {', '.join(titles[:_SHOWN])}"))
        rows.append((number, names[-1], len(titles), module.p, ", ".join(titles)))
    return pd.DataFrame(rows, columns=["module", "name", "size", "p", "members"])


def _labels(graph: Graph, own: np.ndarray, members: np.ndarray) -> list[str]:
    """The enriched labels that set a module apart: one that the whole list has would name every module."""
    if graph.num_labels == 0:
        return []
    enriched = clusters.enrichment(graph, own).query(f"q < {clusters.SIGNIFICANT}")
    labels = pd.Index(graph.label_names).get_indexer(enriched["label"])
    inside, outside = (
        graph.labels[nodes][:, labels].mean(axis=0) for nodes in (own, np.setdiff1d(members, own))
    )
    return [graph.label_titles[label] for label in labels[(inside >= _NAMING) & (inside >= 2 * outside)]]


def _directions(prepared: Prepared, nodes: np.ndarray) -> np.ndarray:
    """Rows whose products are the nodes' likeness: the mean cosine of their positions and of their regions.

    A graph without edges has only features to go by.
    """
    names = ("position", "region") if "position" in prepared.channels else ("features",)
    channels = (prepared.channels[name] for name in names)
    leading = max(len(prepared.strength) // _NODES_PER_AXIS, _FEWEST_AXES)  # a factor's strongest come last
    rows = [
        clusters.unit_rows(each.factor[nodes, -leading:]) for each in channels if isinstance(each, Similarity)
    ]
    return np.hstack(rows) / len(rows) ** 0.5


def _clustered(prepared: Prepared, lists: np.ndarray) -> Iterator[list[_Cluster]]:
    """Each list's clusters by average linkage, each compared with the members of the other lists."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    rows, columns = np.unravel_index(clusters.sample_rows(lists.size, _COMPARED), lists.shape)
    compared = _directions(prepared, lists[rows, columns])
    for row, members in enumerate(lists):
        directions = _directions(prepared, members)
        likeness = directions @ directions.T
        distances = squareform((1 - likeness).clip(min=0), checks=False)
        numbers, found = fcluster(linkage(distances, "average"), 1 - ALIKE, "distance"), []
        np.fill_diagonal(likeness, 0)
        for number in np.flatnonzero(np.bincount(numbers) >= SMALLEST):
            inside = numbers == number
            own = np.sort(likeness[np.ix_(inside, inside)].sum(axis=1) / (inside.sum() - 1))[::-1]
            others = np.sort((compared @ directions[inside].mean(axis=0))[rows != row])
            closer = len(others) - np.searchsorted(others, own)
            found.append(_Cluster(members[inside], (closer + 0.5) / (len(others) + 0.5)))
        yield found


def _joined(prepared: Prepared, module: Module, more: np.ndarray) -> Module:
    members = np.union1d(module.members, more)
    return replace(
        module, members=members[np.argsort(-_directions(prepared, members) @ module.centre, kind="stable")]
    )
