"""On a graph of films and users, a list of films gets films, and reasons that lead back to films."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import gibcore
from gibcore.graph.graph import Graph
from gibcore.ranking import cache, random_lists
from tests.ranking.test_list_verdicts import RARELY, TRIALS, ranker

FILMS, USERS = [f"f{i}" for i in range(300)], [f"u{i}" for i in range(200)]


@pytest.fixture(scope="module")
def ratings():
    """Ten genres of 30 films, each with 20 fans."""
    rng = np.random.default_rng(0)
    chance = np.where(np.arange(300)[:, None] // 30 == np.arange(200) // 20, 0.3, 0.005)
    graph = Graph.build(FILMS + USERS, np.argwhere(rng.random(chance.shape) < chance) + np.array([0, 300]))
    return replace(graph, node_types=pd.Categorical(["film"] * 300 + ["user"] * 200))


def test_a_ranking_holds_only_the_type_of_its_members(ratings):
    untyped = gibcore.examine_list(replace(ratings, node_types=None), FILMS[:10])
    assert untyped.candidates(20)["node"].isin(USERS).any()
    ranking = gibcore.examine_list(ratings, FILMS[:10], negatives="u199 f299")
    assert set(ranking.candidates(20)["node"]) == set(FILMS[10:30]) and (ranking.top(None) < 300).all()
    for table in (ranking.table(), ranking.full_table()):
        assert set(table["node"]) == set(FILMS) and table["rank"].tolist() == list(range(1, 301))
        assert table["node"].iloc[-1] == "f299"
    with pytest.raises(gibcore.GibError, match="another type"):
        ranking.explain("u0")
    with pytest.raises(gibcore.GibError, match="all nodes of its type"):
        gibcore.rank(ratings, USERS)


def test_each_of_many_lists_keeps_to_its_own_types(ratings):
    lists = {"films": FILMS[:10], "users": USERS[:8], "both": ["f0", "u0"], "more films": FILMS[30:40]}
    table = gibcore.rank(ratings, lists)
    nodes = table.groupby("list")["node"].agg(set).to_dict()
    assert nodes == {"films": {*FILMS}, "users": {*USERS}, "both": {*FILMS, *USERS}, "more films": {*FILMS}}
    for name, members in lists.items():
        alone = gibcore.examine_list(ratings, members).table().set_index("node")["score"]
        together = table[table["list"] == name].set_index("node")["score"]
        np.testing.assert_allclose(together[alone.index], alone, atol=1e-3)


@pytest.mark.parametrize(("films", "users"), [(10, 0), (0, 10), (7, 3)])
def test_random_lists_have_as_many_nodes_of_each_type(ratings, films, users):
    members, (_, prepared) = np.r_[:films, 300 : 300 + users], cache.opened(ratings)
    rng = np.random.default_rng(0)
    lists = random_lists.with_random_lists(prepared.for_types_of(members), members, 30, rng)
    assert ((lists < 300).sum(axis=1) == films).all() and len(np.unique(lists)) > 30


def test_random_films_are_not_predictable_for_being_films(ratings):
    rank, rng = ranker(ratings), np.random.default_rng(0)
    checks = [rank(rng.choice(300, 12, replace=False)).trust for _ in range(TRIALS)]
    assert sum(check.predictable for check in checks) <= RARELY
    assert np.mean([check.summary()["auc"] for check in checks]) == pytest.approx(0.5, abs=0.07)
    assert rank(range(12)).trust.headline == "Predictable"


def test_a_list_of_two_genres_has_two_modules(ratings):
    assert gibcore.examine_list(ratings, FILMS[:12] + FILMS[30:40]).modules()["size"].tolist() == [12, 10]


def test_reasons_lead_through_a_user_to_the_members_that_they_rated():
    ids = ["Alien", "Brazil", "Casino", "Dune", "Elf", "Ann", "Bob"]
    graph = Graph.build(ids, np.array([(0, 5), (1, 5), (3, 5), (2, 6), (4, 6)]))
    graph = replace(graph, node_types=pd.Categorical(["film"] * 5 + ["user"] * 2))
    ranking = gibcore.examine_list(graph, ids[:3])
    reasons = ranking.candidates().set_index("node")["neighbours"].to_dict()
    assert reasons == {"Dune": "Ann → Alien, Brazil", "Elf": "Bob → Casino"}
    for film, others in (("Dune", "Alien, Brazil"), ("Alien", "Brazil")):
        assert ranking.explain(film).set_index("source").loc["Ann", "leads_to"] == others
    for by_contribution in (False, True):
        edges = ranking.figure(by_contribution=by_contribution).edges
        assert edges[["source", "target"]].values.tolist() == [[0, 3], [1, 3], [2, 4]]


def test_sparse_words_and_categories_rank_films_whose_ratings_say_nothing():
    rng, genre, is_film = np.random.default_rng(0), np.arange(1700) // 30, np.arange(1700) < 1500
    words = rng.random((1700, 3000)) < np.where(genre[:, None] == np.arange(3000) // 10, 0.4, 0.002)
    categories = np.eye(4)[rng.integers(4, size=1700)]
    features = sp.csr_array(np.hstack([words, categories]) * is_film[:, None], dtype=np.float32)
    bare = Graph.build(range(1700), np.argwhere(rng.random((1500, 200)) < 0.03) + np.array([0, 1500]))
    bare = replace(bare, node_types=pd.Categorical(np.where(is_film, "film", "user")))
    described = replace(bare, features=features, featureless=~is_film)
    without, found = ((gibcore.examine_list(g, range(15)).top(15) < 30).sum() for g in (bare, described))
    assert without < 5 and found >= 12
    assert np.isfinite(gibcore.examine_list(described, range(1500, 1508)).scores).all()
