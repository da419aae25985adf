"""Random lists with the size, node types and degrees of a given one. Every check compares it with these."""

from functools import lru_cache

import numpy as np

from gibcore.ranking.channels import Prepared

COUNT = 49  # with the list itself there are 50, so p-values come in steps of 0.02
_NARROWEST = 8  # nodes in a stratum
# A list is dense if this share of its pairs is linked, besides what luck gives a short list.
_DENSE, _LUCKY_LINKS = 0.15, 2
_MOST_DENSITY = 0.03  # of a widened stratum, so a clique makes up at most about a sixth of it


def generator(members: np.ndarray) -> np.random.Generator:
    """Repeatable, but no two lists share their luck."""
    return np.random.default_rng(np.sort(members))


def with_random_lists(
    prepared: Prepared, members: np.ndarray, count: int, rng: np.random.Generator, loosely: bool = False
) -> np.ndarray:
    """(1 + count, members) the list, then lists that take as many nodes from each stratum of degree.

    A list that was itself drawn at random is just one more such row, which makes a test against the others
    exact. But the nodes of a complex have about the same degree, so lists drawn from narrow strata would be
    that complex again. A list that is denser than luck makes a random one therefore gets wider strata,
    and so does any list that is to be matched `loosely`.
    """
    dense = loosely or _excess_density(prepared, members) > _DENSE + _LUCKY_LINKS / len(members)
    chosen, columns = np.zeros(len(prepared.strength), bool), []
    chosen[members] = True
    for stratum in _strata(prepared, dense):
        if len(own := stratum[chosen[stratum]]):
            drawn = rng.choice(stratum, (count, len(own)))
            for row in np.flatnonzero((np.diff(np.sort(drawn)) == 0).any(axis=1)):  # a node came twice
                drawn[row] = rng.choice(stratum, len(own), replace=False)
            columns.append(np.vstack([rng.permutation(own), drawn]))
    return np.hstack(columns)


def p_values(own: np.ndarray, random: np.ndarray) -> np.ndarray:
    """For each of the list's statistics, the share of all lists, itself included, that reach it."""
    return (1 + (random >= own).sum(axis=0)) / (1 + len(random))


@lru_cache(maxsize=4)
def _strata(prepared: Prepared, widened: bool) -> list[np.ndarray]:
    """The eligible nodes, in groups of one type and about one weighted degree."""
    order = prepared.by_strength[::-1]
    types = prepared.types[order]
    return [stratum for each in np.unique(types) for stratum in _cut(prepared, order[types == each], widened)]


def _cut(prepared: Prepared, order: np.ndarray, widened: bool) -> list[np.ndarray]:
    """Nodes in `order` of falling degree are cut finest among the hubs, whose degrees differ most.

    If `widened`, a stratum grows until no complex fills it.
    """
    bounds = [0]

    def too_dense(start: int, stop: int) -> bool:
        return widened and _excess_density(prepared, order[start:stop]) > _MOST_DENSITY

    widest = max(_NARROWEST, len(order) // 50)
    while (start := bounds[-1]) < len(order):
        width = min(max(_NARROWEST, start // 10), widest)
        while start + width < len(order) and too_dense(start, start + width):
            width += width // 4
        bounds.append(start + width)
    while len(bounds) > 2 and too_dense(bounds[-2], len(order)):
        del bounds[-2]  # the last stratum can only grow upwards
    return np.split(order, bounds[1:-1])


def _excess_density(prepared: Prepared, nodes: np.ndarray) -> float:
    """The share of these nodes' pairs that are linked, beyond what their degrees explain.

    It is near 1 for a clique, and near 0 for hubs that are linked at random.
    """
    rows, chosen = prepared.links[nodes], np.zeros(len(prepared.strength), np.float32)
    if rows.nnz == 0 or len(nodes) < 2:
        return 0.0
    chosen[nodes] = 1
    degree = rows.sum(axis=1, dtype=np.float64)
    excess = rows @ chosen - degree * (degree.sum() - degree) / prepared.total_weight
    # Weight becomes a number of links by each node's typical link, in which its faint ones hardly count.
    links_per_weight = degree / rows.power(2).sum(axis=1).clip(min=1e-30)
    return float(excess @ links_per_weight / (len(nodes) * (len(nodes) - 1)))
