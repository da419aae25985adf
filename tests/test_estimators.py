from html import escape
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit
from torch_geometric.data import Data

import gibcore
from gibcore import GibError
from gibcore.estimators import inputs

G = nx.planted_partition_graph(2, 30, 0.3, 0.02, seed=0)
G = nx.Graph(list(G.edges))  # without attributes, and with its nodes out of order
SIDE = {node: "ab"[node // 30] for node in range(60)}
EDGES = nx.to_pandas_edgelist(G)
DATA = Data(edge_index=torch.tensor(EDGES.to_numpy().T), y=torch.arange(60) // 30, num_nodes=60)


@pytest.mark.parametrize(
    "own", [int, "n{}".format, lambda node: divmod(node, 7)], ids=["int", "text", "tuple"]
)
def test_a_model_predicts_and_explains_under_the_users_ids_and_writes_nothing(own, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph, missing = nx.relabel_nodes(G, own), [own(node) for node in range(30, 60, 6)]
    known = {own(node): side for node, side in SIDE.items() if own(node) not in missing}
    model = gibcore.MLGIB(epochs=2).fit(graph, labels=known)
    probability = model.predict_proba()["b"].to_dict()
    assert set(probability) == set(model.transform().index) == set(graph)
    assert set(model.candidates("b", 5)["node"]) == set(missing)
    assert model.candidates("b", 1)["probability"].item() == max(map(probability.get, missing))
    why = model.explain(missing[0], "b")
    assert expit(why["contribution"].sum()) == pytest.approx(probability[missing[0]], abs=1e-4)
    assert set(why["node"]) == {missing[0]}
    assert {(type(node), node) for node in why["source"].dropna()} == {
        (type(n), n) for n in graph[missing[0]]
    }
    figure = model.plot(missing[0], "b")
    assert set(figure.nodes["node"]) == set(map(str, [missing[0], *graph[missing[0]]]))
    assert figure.edges["contribution"].sum() == pytest.approx(why.dropna()["contribution"].sum())
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("graph", "labels"),
    [
        (G, pd.Series(SIDE).sample(frac=1, random_state=0)),
        (G, np.array(list(SIDE.values()))),
        (G, [[side, "c"][: 1 + node % 2] for node, side in SIDE.items()]),
        (EDGES.assign(weight=np.arange(len(EDGES)) % 3 + 1.0), SIDE),
        (EDGES, pd.DataFrame(SIDE.items(), columns=["node", "label"])),
        (nx.to_scipy_sparse_array(G, range(60)), list(SIDE.values())),
        ({"one": G, "two": EDGES}, SIDE),
        (DATA, None),
    ],
)
def test_each_form_of_input_gives_the_same_nodes_and_labels(graph, labels):
    read = inputs.read(graph, labels).graph
    ids = inputs.own_ids(read.node_ids, graph, labels)
    assert (ids.dtype, ids.tolist()) == (np.int64, list(range(60)))
    assert read.labels[:, 1].tolist() == [False] * 30 + [True] * 30


def test_digits_stay_text_where_they_were_text(tmp_path):
    EDGES.to_csv(tmp_path / "edges.csv", index=False)
    for graph in (EDGES.astype(str), tmp_path / "edges.csv"):
        assert inputs.own_ids(inputs.read(graph).graph.node_ids, graph)[:2].tolist() == ["0", "1"]


def test_an_array_beside_nodes_out_of_order_says_how_it_was_read():
    assert "list(G)" in inputs.read(G, list(SIDE.values())).report.warnings[0]
    assert inputs.read(nx.path_graph(60), list(SIDE.values())).report.warnings == []


def test_a_run_has_the_results_of_the_estimator():
    model, run = gibcore.MLGIB(seed=3, epochs=2).fit(DATA), gibcore.train(DATA, seed=3, epochs=2)
    assert model.metrics_ == run.metrics
    np.testing.assert_array_equal(model.predict_proba(), run.predictions("all")[["0", "1"]])
    np.testing.assert_allclose(model.explain(4, 1)["contribution"], run.explain(4, "1")["contribution"])


def test_sgib_embeds_the_two_groups_apart():
    z = gibcore.SGIB(width=16).fit_transform(G)
    likeness = np.corrcoef(z.loc[list(range(60))])
    assert min(likeness[:30, :30].mean(), likeness[30:, 30:].mean()) > likeness[:30, 30:].mean() + 0.1


def test_the_published_model_predicts_and_says_why_it_cannot_explain():
    model = gibcore.MLGIB(preset="paper", epochs=1).fit(DATA)
    assert model.predict_proba().shape == (60, 2)
    with pytest.raises(GibError, match="This model has no explanations"):
        model.explain(0, 1)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: gibcore.MLGIB().predict_proba(), "not been fitted"),
        (lambda: gibcore.MLGIB(epoch=3), "Did you mean 'epochs'"),
        (lambda: gibcore.MLGIB().fit(G), "no labels"),
        (lambda: gibcore.SGIB(device="tpu").fit(G), "Unknown device"),
        (lambda: gibcore.train("demo", labels=SIDE), "its own labels"),
    ],
)
def test_a_mistake_names_its_cause(mistake, cause):
    with pytest.raises(GibError, match=cause):
        mistake()


def test_a_notebook_shows_scores_and_keeps_users_text_as_text():
    odd = "<b>x</b>&"
    graph = nx.relabel_nodes(G, {29: odd})
    labels = {node: odd if SIDE[node] == "a" else "b" for node in range(0, 60, 2)}
    model, run = gibcore.MLGIB(epochs=1), gibcore.train(graph, "vote", labels=labels, name=odd)
    assert "Not fitted" in model._repr_html_()
    assert f"{model.fit(graph, labels).metrics_['test']['macro_auc']:.3f}" in model._repr_html_()
    ranking = gibcore.examine_list(run.graph, list(map(str, range(25))), name=odd)
    for html in (run._repr_html_(), ranking._repr_html_()):
        assert (escape(odd) in html, odd in html) == (True, False)
    assert odd in "".join(ElementTree.fromstring(model.plot(odd, odd).to_svg()).itertext())
