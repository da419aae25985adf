"""Results keep to the type of node that makes sense, and explanations lead through the other."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import hypergeom

import gibcore
from gibcore.evaluation import clusters, later
from gibcore.exports import cafa
from gibcore.results import model
from tests.evaluation.two_mode import FILMS, USERS, films_and_users
from tests.figures.reading import edges_in
from tests.oracles import mlgib as plain

HIDDEN_HORROR = 135  # an unlabelled film


@pytest.fixture(scope="module")
def fitted():
    return gibcore.MLGIB(epochs=3).fit(films_and_users())


def test_candidates_and_their_ranks_count_only_films(fitted):
    found = fitted.candidates("Horror", ranges=True)
    assert set(found["node"]) == {f"film {i}" for i in range(FILMS) if i % 3 or i >= HIDDEN_HORROR}
    assert found["worst_rank"].max() == len(found)
    assert fitted.results_.new_labels("user 0").empty
    assert fitted.results_.new_labels("film 0")["label"].sort_values().tolist() == ["Comedy", "Drama"]


def test_each_label_has_its_own_type_and_one_without_members_takes_the_others():
    graph = films_and_users(users_have_labels=True)
    run = gibcore.train(graph, "vote")
    assert run.candidates("Pays")["node"].str.startswith("user").all()
    horror = run.candidates("Horror")
    assert horror["node"].str.startswith("film").all()
    assert horror["precision_nodes"].max() == graph.labelled[:FILMS].sum()

    graph = films_and_users()
    run = gibcore.train(replace(graph, labels=graph.labels * np.array([True, True, False])), "vote")
    assert len(run.candidates("Drama")) == FILMS


def test_nearest_nodes_have_the_nodes_own_type(fitted):
    for node, count in (("film 0", FILMS), ("user 0", USERS)):
        nearest = fitted.results_.nearest(node, most=1000)
        assert nearest["node"].str.startswith(node[:4]).sum() == len(nearest) == count - 1


def test_being_of_one_type_is_no_enrichment():
    graph = films_and_users(users_have_labels=True)
    assert (clusters.enrichment(graph, np.arange(FILMS, FILMS + USERS))["q"] > 0.99).all()
    planted = clusters.enrichment(graph, np.r_[0:30:3, FILMS : FILMS + USERS]).iloc[0]
    assert (planted["label"], planted["share"]) == ("Horror", 1)
    assert planted["q"] == pytest.approx(4 * hypergeom.sf(9, 135, 45, 10))


def test_a_later_release_is_scored_among_films():
    graph = films_and_users()
    gained = np.zeros_like(graph.labels)
    gained[HIDDEN_HORROR, 0] = True
    scores = np.where(gained, 0.5, 0.1)
    scores[FILMS:] = 0.9
    found = later.score(graph, scores, gained, np.ones(3, bool), later.Scope())
    assert found.came_true["rank"].tolist() == [1]
    assert found.labels["chance_ap"].tolist() == pytest.approx([1 / (FILMS - 45)])


def test_the_members_behind_a_film_have_the_earlier_layers_exact_parts(fitted):
    graph, film = fitted.results_.graph, f"film {HIDDEN_HORROR}"
    paths = fitted.members_behind(film, "Horror", neighbours=3)
    parts = fitted.explain(film, "Horror").query("part == 'neighbour'").nlargest(3, "contribution")
    leading = paths.drop_duplicates("neighbour")
    assert leading["neighbour"].tolist() == parts["source"].tolist()
    assert leading["neighbour_contribution"].tolist() == pytest.approx(parts["contribution"].tolist())

    network = model.fitted(fitted.results_)
    inputs = network.inputs[network.fold[HIDDEN_HORROR]]
    earlier = plain.forward(network.predictor.model, inputs, network.predictor.graph)[1][-2]
    for user, rows in paths.groupby("neighbour"):
        watched = graph.adjacency[[graph.find(user)]].indices
        assert set(rows["member"]) == {f"film {i}" for i in watched if i % 3 == 0 and i < HIDDEN_HORROR}
        edges = [graph.position(graph.find(member), graph.find(user)) for member in rows["member"]]
        assert rows["member_contribution"].tolist() == pytest.approx(
            earlier.contribution[edges, 0].tolist(), abs=1e-4
        )


def test_a_member_that_was_hidden_with_the_film_is_not_behind_it(fitted):
    fold = fitted.results_.array("fold")
    members = fitted.results_.graph.node_ids.get_indexer(fitted.members_behind("film 0", "Horror")["member"])
    assert len(members) > 10 and (fold[members] != fold[0]).all()


def test_the_plot_leads_through_users_to_known_films(fitted):
    edges = edges_in(fitted.plot(f"film {HIDDEN_HORROR}", "Horror").to_svg())
    outer = edges[edges["target"] != HIDDEN_HORROR]
    assert len(outer) > 10 and (outer["target"] >= FILMS).all()
    assert set(outer["source"]) <= set(range(0, HIDDEN_HORROR, 3))


def test_a_cafa_file_keeps_to_the_type_that_has_the_labels():
    graph = films_and_users()
    listed = {line.split("\t")[0] for line in cafa.lines(graph, np.full(graph.labels.shape, 0.5))}
    assert listed == {f"film_{i}" for i in range(FILMS)}
