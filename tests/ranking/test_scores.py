"""Scores, their parts, the trust check, networks and enrichment, on graphs whose answer is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import gibcore
from gibcore.data import store
from gibcore.graph.graph import Graph
from gibcore.ranking import cache, entries, trust
from gibcore.ranking.channels import Links
from gibcore.ranking.result import Ranking
from tests.helpers import ODD_GRAPHS, directed, make_graph, with_networks

TEN = [f"id{i}" for i in range(10)]
REST = {f"id{i}" for i in range(10, 30)}


def test_the_rest_of_a_group_ranks_first_and_nodes_without_edges_last(groups):
    table = gibcore.rank(groups, TEN)
    assert list(table) == ["list", "node", "name", "score", "rank", "in_list"]
    assert table["rank"].tolist() == list(range(1, 363)) and table["score"].is_monotonic_decreasing
    assert set(table.loc[table["in_list"], "node"]) == set(TEN)
    assert set(table.loc[~table["in_list"], "node"][:20]) == REST
    assert table["name"].tolist()[-2:] == ["GEN360", "GEN361"]


def test_no_label_enters_a_ranking(groups):
    bare = replace(groups, labels=groups.labels[:, :0], label_names=(), labelled=np.zeros(362, bool))
    pd.testing.assert_frame_equal(gibcore.rank(bare, TEN), gibcore.rank(groups, TEN))


def test_a_list_among_many_is_ranked_as_it_is_alone(groups):
    lists = {"a": TEN, "b": ["id100"], "c": [f"id{i}" for i in range(60, 300)]}
    together = gibcore.rank(groups, lists).set_index(["list", "node"])["score"]
    for name, nodes in lists.items():
        alone = gibcore.rank(groups, nodes).set_index("node")["score"]
        np.testing.assert_allclose(together[name][alone.index], alone, atol=1e-3)


def test_two_steps_by_hand_leave_out_the_walk_back():
    path = sp.csr_array(np.array([[0, 2, 0], [2, 0, 3], [0, 3, 0]], np.float32))
    values, _ = Links(path, 2).values(sp.csr_array(np.array([[1, 1, 0]], np.float32)), slice(None))
    assert values.tolist() == [[0, 0, 6]]


def test_weights_and_features_count():
    rng, side = np.random.default_rng(0), np.arange(120) < 30
    pairs = np.argwhere(np.triu(rng.random((120, 120)) < 0.3, 1))
    plain = Graph.build(range(120), pairs)
    weighted = with_networks(plain, w=(pairs, np.where(side[pairs].all(axis=1), 1, 0.1)))
    described = replace(plain, features=(rng.normal(size=(120, 6)) + 3 * side[:, None]).astype(np.float32))
    found = [side[gibcore.examine_list(g, range(15)).top(15)].sum() for g in (plain, weighted, described)]
    assert found[0] < 8 and min(found[1:]) >= 13


def test_the_parts_add_up_and_name_real_members_and_neighbours():
    graph = make_graph()
    graph = with_networks(graph, a=(graph.edges[::2], 2), b=(graph.edges[1::3], 1))
    members, negatives = graph.node_ids[graph.labels[:, 0]][:12], graph.node_ids[~graph.labels[:, 0]][:3]
    ranking = gibcore.examine_list(graph, members, negatives=negatives)
    for node, score in ranking.table().set_index("node")["score"][::7].items():
        parts = ranking.explain(node)
        assert parts["contribution"].sum() == pytest.approx(score, abs=1e-4)
        sources = {part: set(parts.loc[parts["part"] == part, "source"]) for part in parts["part"]}
        assert sources["member"] == set(members) - {node} and sources["negative"] == set(negatives) - {node}
        neighbours = graph.node_ids[graph.adjacency[[graph.find(node)]].indices]
        assert sources.get("neighbour", set()) <= set(neighbours)


def test_arrows_signs_and_missing_features_do_not_stop_a_ranking(groups):
    described = np.arange(362) % 3 > 0
    features = sp.csr_array(np.random.default_rng(0).random((362, 4), np.float32) * described[:, None])
    for graph in (
        directed(groups.edges, groups.labels),
        with_networks(groups, up=(groups.edges, 2), down=(groups.edges[1::2], -1)),
        replace(groups, features=features, featureless=~described),
    ):
        assert (gibcore.examine_list(graph, graph.node_ids[:10]).top(15) < 30).all()


def test_a_candidate_is_put_down_to_the_member_and_neighbour_that_lead_to_it():
    graph = Graph.build([*"abcxyz"], np.array([[0, 1], [1, 2], [3, 4], [4, 5]]))
    shown = gibcore.examine_list(graph, "a x").candidates().set_index("node")
    assert shown.loc["c", "neighbours"] == "b" and shown.loc["z", "neighbours"] == "y"
    assert shown.loc["b", "members"].startswith("a") and shown.loc["y", "members"].startswith("x")


def test_negatives_leave_the_candidates_and_push_their_own_group_down(groups):
    mixed = [*TEN, *(f"id{i}" for i in range(60, 70))]
    before = gibcore.examine_list(groups, mixed)
    after = gibcore.examine_list(groups, mixed, negatives="id70 id71 id72")
    change = after.scores - before.scores
    assert change[73:90].mean() < min(change[10:30].mean(), 0) - 0.05
    assert {70, 71, 72} <= set(before.top(40)) and not {70, 71, 72} & set(after.top(None))


def test_a_negative_comes_last_in_the_table(groups):
    table = gibcore.rank(groups, TEN)
    best = table.loc[~table["in_list"], "node"].iloc[0]
    ranking = gibcore.examine_list(groups, TEN, negatives=[best])
    for table in (ranking.table(), gibcore.rank(groups, TEN, negatives=[best])):
        assert table["node"].iloc[-1] == best and table["score"].is_monotonic_decreasing
        assert ranking.explain(best)["contribution"].sum() == pytest.approx(table["score"].iloc[-1], abs=1e-4)


def test_edges_of_negative_weight_are_no_support(groups):
    opposed = np.array([(member, node) for member in range(10) for node in (100, 360)])
    pairs = np.vstack([groups.edges, opposed])
    weights = np.r_[np.ones(len(groups.edges)), -np.ones(len(opposed))]
    signed = with_networks(groups, r=(pairs, weights))
    store.register("signed", signed)
    expected = gibcore.rank(with_networks(groups, r=(groups.edges, 1)), TEN).set_index("node")["score"]
    for dataset in (signed, "signed"):
        ranking = gibcore.examine_list(dataset, TEN)
        assert set(ranking.candidates(20)["node"]) == REST
        np.testing.assert_allclose(ranking.scores, expected[groups.node_ids], atol=0.05)
    with pytest.raises(gibcore.GibError, match="negative weight"):
        gibcore.rank(with_networks(groups, r=(groups.edges, -1)), TEN)


def test_tied_parts_keep_the_order_of_the_nodes():
    pairs = np.array([(end, middle) for middle in range(2, 90) for end in (0, 1)])
    graph = with_networks(Graph.build(range(90), pairs), w=(pairs, 1 + pairs[:, 1] % 2))
    parts = gibcore.examine_list(graph, [1]).explain(0).query("part == 'neighbour'")
    tied = [group.astype(int) for _, group in parts.groupby("contribution")["source"] if len(group) > 20]
    assert tied and all(group.is_monotonic_increasing for group in tied)


def test_a_group_is_predictable_and_random_lists_seldom_are(groups):
    assert gibcore.examine_list(groups, TEN).trust.headline == "Predictable"
    (_, prepared), rng = cache.opened(groups), np.random.default_rng(1)
    checks = [trust.check(prepared, rng.choice(360, 12, replace=False)) for _ in range(40)]
    assert sum(check.predictable for check in checks) <= 4
    assert np.mean([check.summary()["auc"] for check in checks]) == pytest.approx(0.5, abs=0.07)
    assert "Cannot be told from a random list." in next(c for c in checks if not c.predictable).verdict


def test_a_list_of_hubs_is_found_again_but_no_better_than_other_hubs():
    rng, weight = np.random.default_rng(0), np.r_[np.full(100, 12.0), np.ones(500)]
    graph = Graph.build(range(600), rng.choice(600, (4000, 2), p=weight / weight.sum()))
    facts = gibcore.examine_list(graph, range(20)).trust.summary()
    assert facts["auc"] > 0.8 and facts["random_auc"] > 0.8 and not facts["predictable"]


def test_accepted_candidates_change_the_ranking_but_not_the_trust_check(groups):
    _, prepared = cache.opened(groups)
    given = entries.match(groups, [f"id{i}" for i in range(0, 360, 30)])
    plain, grown = (Ranking(groups, prepared, given, accepted=more) for more in ((), range(1, 12)))
    assert (grown.top(10) < 30).all() and not (plain.top(10) < 30).all()
    assert grown.verdict == plain.verdict and "Cannot be told" in grown.verdict


def test_the_network_that_joins_the_list_gets_the_credit(groups):
    first = (groups.edges < 30).all(axis=1)
    noise = np.argwhere(np.triu(np.random.default_rng(0).random((360, 360)) < 0.03, 1))
    graph = with_networks(
        groups, one=(groups.edges[first], 1), rest=(groups.edges[~first], 1), noise=(noise, 1)
    )
    for start, best in ((0, "one"), (60, "rest")):
        table = (
            gibcore.examine_list(graph, [f"id{start + i}" for i in range(20)]).networks().set_index("network")
        )
        assert table.loc[best, "share"] > 0.8 and table["share"].sum() == pytest.approx(1)
        assert (
            table.loc[best, "links"]
            == ((groups.edges >= start) & (groups.edges < start + 20)).all(axis=1).sum()
        )


def test_the_groups_label_is_enriched_in_the_list_and_among_its_candidates(groups):
    found = gibcore.examine_list(groups, TEN).enrichment().groupby("among").first()
    assert found["label"].to_dict() == {"members": "Label 0", "candidates": "Label 0"}
    assert found["members"].to_dict() == {"members": 10, "candidates": 20}


@pytest.mark.parametrize(
    ("nodes", "negatives", "message"),
    [
        (" ,\n", (), "list is empty"),
        ("nope, never", (), "Not in the graph: nope, never.*for example, GEN0"),
        ("id360", (), "Without edges or features"),
        ([f"id{i}" for i in range(360)], (), "covers the whole graph"),
        ("id1 id2", "GEN2", "among the negatives: GEN2"),
    ],
)
def test_a_list_that_cannot_be_ranked_says_why(groups, nodes, negatives, message):
    for call in (gibcore.rank, gibcore.examine_list):
        with pytest.raises(gibcore.GibError, match=message):
            call(groups, nodes, negatives=negatives)


def test_a_list_of_one_is_ranked_but_not_checked(groups):
    ranking = gibcore.examine_list(groups, "GEN5")
    assert (ranking.top(10) < 30).all() and ranking.trust is None
    assert "at least 5 members" in ranking.verdict


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")
@pytest.mark.parametrize("name", ODD_GRAPHS)
def test_odd_graphs_give_finite_scores_or_a_reason(name):
    graph = ODD_GRAPHS[name]
    if name == "no edges or features":
        with pytest.raises(gibcore.GibError, match="nothing to rank by"):
            gibcore.rank(graph, graph.node_ids[:2])
        return
    for size in (1, graph.num_nodes // 2, (~graph.blank).sum() - 1):
        ranking = gibcore.examine_list(graph, graph.node_ids[:size])
        assert np.isfinite(ranking.scores).all() and len(ranking.candidates()) > 0
        assert "nan" not in ranking.verdict + ranking.figure(by_contribution=True).to_svg()
        ranking.enrichment()
