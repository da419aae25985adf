"""A run applied to another graph."""

from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file
from sklearn.metrics.pairwise import cosine_similarity

import gibcore
from gibcore.data import store
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.runs import deletion
from gibcore.studies import studies
from tests.helpers import cli_json, make_graph, with_networks

NEW = make_graph(500)
KEPT = np.arange(500) % 10 > 0


@pytest.fixture(autouse=True)
def releases():
    pairs = (KEPT.cumsum() - 1)[NEW.edges[KEPT[NEW.edges].all(axis=1)]]
    parts = NEW.features[KEPT], NEW.labels[KEPT], NEW.label_names, NEW.labelled[KEPT]
    store.register("old", Graph.build(NEW.node_ids[KEPT], pairs, *parts))
    store.register("new", NEW)


def test_a_new_release_is_predicted_with_the_same_weights_and_split():
    old = gibcore.train("old", epochs=6)
    answer = cli_json("predict", old.id, "new")
    new = gibcore.open_run(answer["run"])
    assert (answer["status"], answer["epochs"]) == ("finished", 0)
    np.testing.assert_equal(*(load_file(run.folder / "weights.safetensors") for run in (old, new)))
    assert new.predictions()["split"][KEPT].tolist() == old.predictions()["split"].tolist()
    again = gibcore.train(replace(NEW, split=new.array("split")), epochs=6)
    assert new.metrics["test"]["macro_auc"] == pytest.approx(again.metrics["test"]["macro_auc"], abs=0.015)
    assert studies.plan("methods", ["new"], ["mlgib"], 1, {"epochs": 6}).runs() == [None]

    before, after = (set(run.candidates("Label 1", 20)["node"]) for run in (old, new))
    changes = new.changes("Label 1").groupby("change")["node"].agg(set)
    assert changes.to_dict() == {"entered": after - before, "left": before - after}
    deletion.delete(old.id)
    assert (new.explain("node 0", "Label 1")["part"] == "neighbour").sum() == NEW.degree[0]


def test_applied_to_its_own_graph_a_run_gives_its_own_predictions():
    old = gibcore.train("old", epochs=3)
    np.testing.assert_allclose(old.predict("old").array("final"), old.array("final"), atol=1e-4)


def test_other_labels_networks_and_features_are_welcome():
    other = make_graph(300, labels=7, features=0, seed=3)
    other = with_networks(other, a=(other.edges[::2], 3), b=(other.edges[1::2], 1))
    with pytest.warns(UserWarning, match="2 networks that the original graph lacks"):
        applied = gibcore.train("old", epochs=4).predict(other)
    assert applied.array("predictions").shape == (300, 7)
    assert applied.metrics["test"]["macro_auc"] > 0.75


def test_sgib_embeds_new_nodes_in_the_same_space():
    old = gibcore.train("old", "sgib", epochs=3, width=64)
    new, retrained = old.predict("new"), gibcore.train("new", "sgib", epochs=3, width=64, seed=1)

    # What one space is for: a node's new embedding finds that node among the old ones.
    def found(run, columns):
        z, old_z = run.array("embeddings")[KEPT, columns], old.array("embeddings")[:, columns]
        return np.mean(cosine_similarity(z, old_z).argmax(1) == range(450))

    learned = slice(64)  # the other columns are principal components, which retraining finds again
    assert found(new, slice(None)) > 0.95
    assert found(new, learned) > 0.95
    assert found(retrained, learned) < 0.5
    # A graph of only part of the nodes has other means, which must not move the space.
    part = np.flatnonzero(NEW.features[:, 0] > 0.5)
    alone = [
        old.predict(Graph.build(NEW.node_ids[nodes], [], NEW.features[nodes]))
        for nodes in (part[:8], np.r_[part[0], 20:27])
    ]
    np.testing.assert_allclose(*(run.array("embeddings")[0] for run in alone), atol=1e-5)


@pytest.mark.parametrize(
    ("method", "source", "target", "why"),
    [
        ("gcn", {}, {}, "belongs to this one"),
        ("mlgib", {}, {"labels": 0}, "no labels"),
        ("sgib", {}, {"features": 5}, "has 5 features, and needs the same 8"),
        ("sgib", {"features": 0}, {"features": 0}, "no features"),
    ],
)
def test_what_cannot_work_is_refused_and_leaves_no_run(method, source, target, why):
    run = gibcore.train(make_graph(**source), method, epochs=1)
    with pytest.raises(GibError, match=why):
        run.predict(make_graph(seed=1, **target))
    assert len(gibcore.list_runs()) == 1


def test_a_graph_that_labels_none_of_the_training_nodes_is_refused():
    run = gibcore.train("new", epochs=1)
    with pytest.raises(GibError, match="own split"):
        run.predict(replace(NEW, labelled=run.array("split") > 1))
