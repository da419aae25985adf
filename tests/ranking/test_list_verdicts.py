"""Each verdict on a list fires rarely without a signal, and fires on a planted one."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import gibcore
from gibcore.graph.graph import Graph
from gibcore.ranking import cache, controls, entries, scoring, trust
from gibcore.ranking.result import Ranking
from tests.helpers import with_networks

TRIALS = 40
RARELY = 5  # of TRIALS. A rate of 5% exceeds it once in 70 seeds.


def ranker(graph):
    graph, prepared = cache.opened(graph)
    return lambda nodes, **options: Ranking(
        graph, prepared, entries.match(graph, list(graph.node_ids[nodes])), **options
    )


def random_pairs(nodes, count, seed):
    pairs = np.random.default_rng(seed).integers(nodes, size=(count, 2))
    return np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0)


def with_clique(size, nodes=600):
    """The first nodes are a clique, which also makes them the hubs."""
    return Graph.build(
        range(nodes), np.vstack([random_pairs(nodes, 3 * nodes, 0), [*combinations(range(size), 2)]])
    )


@pytest.fixture(scope="module")
def rank_groups(groups):
    return ranker(groups)


@pytest.fixture(scope="module")
def noise(rank_groups):
    """For random lists on a graph whose labels follow its groups: each ranking, check and enrichment."""
    rng = np.random.default_rng(2)
    rankings = (rank_groups(rng.choice(360, 12, replace=False)) for _ in range(TRIALS))
    return [(each, each.trust, each.enrichment()) for each in rankings]


def test_random_lists_get_even_p_values_and_a_verdict_that_agrees(noise):
    checks = [check for _, check, _ in noise]
    assert sum(check.predictable for check in checks) <= RARELY
    assert np.mean([check.p for check in checks]) == pytest.approx(0.5, abs=0.12)
    assert np.mean([check.hits for check in checks]) < 0.4  # 2.4 · 20 / 350 = 0.14 by chance


@pytest.mark.parametrize(
    ("as_good", "printed", "called"), [(0, 0.02, True), (1, 0.04, True), (2, 0.06, False)]
)
def test_the_verdict_follows_the_printed_p_value(as_good, printed, called):
    places = np.array([0.01] + [0.005] * as_good + [0.5] * (49 - as_good))[:, None]
    verdict = trust.Trust(places, hits=2, held_out=2).verdict
    assert f"p = {printed}" in verdict and ("Predictable." in verdict) == called


@pytest.mark.parametrize(("clique", "listed"), [(20, 10), (20, 20), (60, 10), (12, 6)])
def test_part_of_a_clique_is_predictable(clique, listed):
    assert gibcore.examine_list(with_clique(clique), range(listed)).trust.predictable


def test_lists_that_only_favour_hubs_are_seldom_predictable_even_beside_a_clique():
    graph = with_clique(25)
    (_, prepared), rng, chance = cache.opened(graph), np.random.default_rng(0), graph.degree
    lists = (rng.choice(600, 20, replace=False, p=chance / chance.sum()) for _ in range(TRIALS))
    assert sum(trust.check(prepared, members).predictable for members in lists) <= RARELY


def test_the_very_largest_hubs_are_not_predictable():
    rng, weight = np.random.default_rng(0), np.arange(1, 601) ** -0.6
    graph = Graph.build(range(600), rng.choice(600, (4000, 2), p=weight / weight.sum()))
    assert not gibcore.examine_list(graph, np.argsort(-graph.degree)[:16]).trust.predictable


def test_the_verdict_leads_with_the_held_out_members_in_the_top_20():
    # The 10 unlisted and 2 held-out nodes of the small clique fit in the top 20, but not 112 nodes.
    small, large = (gibcore.examine_list(with_clique(size, 1500), range(10)) for size in (20, 120))
    assert small.verdict.startswith("On average 2.0 of 2 held-out members rank in the top 20. Predictable.")
    assert small.trust.summary()["hits_in_top_20"] == 2
    assert re.match(r"On average 0\.\d of 2 .* Predictable, but not at the very top\.", large.verdict)


def test_the_range_of_random_lists_holds_other_random_lists_but_not_a_group(noise, rank_groups):
    def outside(check):
        tops = np.array([0.05, 0.2, 0.5])
        (low, high), own = check.band(tops), check.found(tops)[0]
        return (own < low) | (own > high)

    assert np.sum([outside(check) for _, check, _ in noise], axis=0).max() <= RARELY
    assert outside(rank_groups(range(12)).trust)[:2].all()


@pytest.mark.parametrize("among", ["members", "candidates"])
def test_random_lists_seldom_have_enriched_labels_and_a_group_has_its_own(noise, rank_groups, among):
    assert sum(among in set(found["among"]) for _, _, found in noise) <= RARELY
    found = rank_groups(range(60, 70)).enrichment()
    assert found.loc[found["among"] == among, "label"].iloc[0] == "Label 2"


def test_a_real_list_seldom_has_enriched_labels_if_the_labels_are_random(groups):
    (_, prepared), rng, fired = cache.opened(groups), np.random.default_rng(0), 0
    for _ in range(TRIALS):
        graph = replace(groups, labels=np.vstack([rng.permutation(groups.labels[:360]), groups.labels[360:]]))
        ranking = Ranking(graph, prepared, entries.match(graph, list(graph.node_ids[:10])))
        fired += "candidates" in set(ranking.enrichment()["among"])
    assert fired <= RARELY


def test_accepted_candidates_enrich_no_label(rank_groups):
    assert rank_groups(range(0, 360, 30), accepted=range(1, 15)).enrichment().empty


def test_specificity_is_a_standard_score_for_nodes_that_the_list_did_not_choose(noise):
    nodes, found = np.arange(0, 360, 9), []
    for ranking, _, _ in noise:
        seeds = scoring.Seeds(ranking.listed)
        found.append(
            controls.specificity(ranking.prepared, seeds, scoring.score(ranking.prepared, [seeds]), nodes)
        )
    assert abs(np.mean(found)) < 0.15 and 0.8 < np.std(found) < 1.4 and np.mean(np.array(found) > 2) < 0.08


def test_specificity_tells_a_hub_from_a_member_of_the_group(groups):
    spokes = [(360, node) for node in range(360)]
    graph = Graph.build(groups.node_ids, np.vstack([groups.edges, spokes]))
    table = gibcore.examine_list(graph, groups.node_ids[:10]).candidates(30)
    assert table.loc[360, "specificity"] < 1 < table.loc[range(10, 30), "specificity"].min()


def test_identical_networks_get_equal_shares_and_a_random_one_none(groups):
    real = (groups.edges, 1)
    graph = with_networks(groups, one=real, noise=(random_pairs(360, 2000, 0), 1), two=real)
    shares = ranker(graph)(range(15)).networks().set_index("network")["share"]
    assert shares.to_dict() == pytest.approx({"one": 0.5, "two": 0.5, "noise": 0}, abs=1e-3)


def test_random_networks_seldom_get_any_share(groups):
    rank = ranker(with_networks(groups, **{f"n{k}": (random_pairs(360, 700, k), 1) for k in range(4)}))
    rng = np.random.default_rng(0)
    shares = [rank(rng.choice(360, 15, replace=False)).networks()["share"] for _ in range(TRIALS)]
    assert sum(each.any() for each in shares) <= RARELY


def test_a_random_network_seldom_gets_a_share_for_having_the_members_as_hubs(groups):
    rng, weight = np.random.default_rng(0), np.where(np.arange(360) < 120, 5, 1)
    skewed = rng.choice(360, (1500, 2), p=weight / weight.sum())
    networks = {"even": random_pairs(360, 6000, 0), "skewed": skewed[skewed[:, 0] != skewed[:, 1]]}
    rank = ranker(with_networks(groups, **{name: (pairs, 1) for name, pairs in networks.items()}))
    shares = [rank(rng.choice(120, 15, replace=False)).networks()["share"] for _ in range(TRIALS)]
    assert sum(each.any() for each in shares) <= RARELY


def test_a_network_that_joins_the_members_through_neighbours_gets_the_share(groups):
    shared = np.array([(member, node) for member in range(10) for node in range(100, 104)])
    both = np.vstack([shared, random_pairs(360, 500, 1)])
    graph = with_networks(groups, noise=(random_pairs(360, 1000, 0), 1), through=(both, 1))
    assert ranker(graph)(range(10)).networks().set_index("network").loc["through", "share"] == 1
