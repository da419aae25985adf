"""A list's candidates and networks, each set beside those of random lists of the same degrees."""

import numpy as np
import scipy.sparse as sp

from gibcore.ranking import random_lists, scoring
from gibcore.ranking.channels import Links, Prepared

_SPECIFICITY_LISTS = 25
_LISTS_PER_NETWORK = 100  # enough for a p-value to survive the correction for their number


def specificity(
    prepared: Prepared, seeds: scoring.Seeds, scored: scoring.Scored, nodes: np.ndarray
) -> np.ndarray:
    """By how many standard deviations each node's score exceeds its scores from random lists.

    These are scored with the list's own channel weights, so the part of a node's degree cancels.
    """
    rng = random_lists.generator(seeds.members)
    drawn = random_lists.with_random_lists(prepared, seeds.members, _SPECIFICITY_LISTS, rng)[1:]
    lists = [scoring.Seeds(each, np.setdiff1d(seeds.negatives, each)) for each in drawn]
    *_, values = scoring.channel_values(prepared, lists, nodes)
    random = scored.weights[0] @ values
    excess, spread = scored.scores[0, nodes] - random.mean(axis=0), random.std(axis=0, ddof=1)
    return np.divide(excess, spread, out=np.full_like(excess, np.nan), where=spread > 1e-4)


def network_q_values(prepared: Prepared, members: np.ndarray) -> np.ndarray:
    """For each network, whether it joins the members more closely than it joins random lists.

    The p-values get Benjamini and Hochberg's correction for the number of networks.
    """
    from scipy.stats import false_discovery_control

    networks = prepared.networks
    if len(members) < 2:
        return np.ones(len(networks))
    rng = random_lists.generator(members)
    probes = scoring.Seeds(members).probes
    lists = random_lists.with_random_lists(prepared, probes, _LISTS_PER_NETWORK * len(networks) - 1, rng)
    seeds = scoring.seed_matrix([scoring.Seeds(np.sort(each)) for each in lists], len(prepared.strength))
    closeness = np.column_stack([_closeness(network, seeds, len(prepared.eligible)) for network in networks])
    return false_discovery_control(random_lists.p_values(closeness[0], closeness[1:]))


def _closeness(network: Links, seeds: sp.csr_array, nodes: int) -> np.ndarray:
    """For each list, the walks of one and two steps between its members, beyond what their degrees in this
    network explain. So it gets no credit merely because the members are its hubs."""
    matrix = network.matrix.astype(np.float64)
    back = matrix.power(2).sum(axis=1)  # a walk there and back joins no two members
    degree = matrix.sum(axis=1)
    walks = degree + matrix @ degree - back
    # As if it covered all nodes, since a network that holds little but the list does single it out.
    total = walks.sum() * nodes / max(np.count_nonzero(degree), 1)
    expected = ((seeds @ walks) ** 2 - seeds @ walks**2).clip(min=0) / max(total, 1e-12)
    observed = -(seeds @ back)
    for start in range(0, len(observed), _LISTS_PER_NETWORK):
        span = slice(start, start + _LISTS_PER_NETWORK)
        reached = seeds[span] @ matrix
        observed[span] += (reached * (reached + seeds[span])).sum(axis=1)
    return ((observed - expected) / np.sqrt(expected + 1e-6)).round(6)  # rounding errors break no tie
