"""The Rank and Embeddings pages show a finding only where there is one."""

from dataclasses import replace

import numpy as np

import gibcore
from gibcore.data import store
from gibcore.ranking import saved
from tests.app.test_pages import opened, said
from tests.helpers import make_graph, with_networks


def test_clusters_of_a_model_that_learned_random_labels_are_not_enriched():
    graph, rng = make_graph(300, features=100), np.random.default_rng(0)
    noise = rng.normal(size=(300, 100)).astype(np.float32)
    classes = np.eye(4, dtype=bool)[rng.integers(4, size=300)]
    store.register("noise", replace(graph, features=noise, labels=classes, labelled=np.ones(300, bool)))
    run = gibcore.train("noise", "gcn")
    pages = [opened("embeddings", run=run.id, clusters="4", cluster=str(cluster)) for cluster in range(4)]
    assert sum("No label is enriched" in said(page) for page in pages) >= 3


def test_a_node_without_edges_or_features_has_no_nearest_nodes():
    store.register("bare", make_graph(features=0))
    page = opened("embeddings", run=gibcore.train("bare", "vote").id, node="node 149")
    assert "neither edges nor features" in said(page) and not page.dataframe


def test_random_networks_get_no_bars():
    rng = np.random.default_rng(0)
    pairs = {name: (np.argwhere(np.triu(rng.random((150, 150)) < 0.04, 1)), 1) for name in "ab"}
    store.register("noise", with_networks(make_graph(), **pairs))
    text = "\n".join(f"node {i}" for i in range(10))
    mine = saved.save(saved.SavedList(dataset="noise", fingerprint="", name="mine", text=text))
    page = opened("rank", list=mine.id, tab="networks")
    assert "none gets a share" in said(page) and not page.get("plotly_chart")
