"""The what-if and the figures of the trust tab, computed again from the plain equations."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.special import expit
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import gibcore
from gibcore.evaluation import trust
from gibcore.graph.splits import Part
from gibcore.results import model
from gibcore.training import loop, scoring
from tests.helpers import make_graph, make_task
from tests.oracles import missing_labels
from tests.oracles import mlgib as plain


def test_the_what_if_with_a_nodes_own_labels():
    run = gibcore.train(make_graph(200), epochs=3)
    graph, fitted, fold, mix = run.graph, model.fitted(run), run.array("fold"), run.array("missing_mix")
    above, moved = [{label} for label in range(4)], []
    for source, target in graph.edges[::90].tolist():
        removed, visible = graph.position(source, target), graph.known & (fold != fold[target])
        logits, layers = plain.forward(
            fitted.predictor.model, fitted.inputs[fold[target]], fitted.predictor.graph, removed
        )
        logits, p = logits.detach().numpy(), np.insert(layers[-1].probability.detach().numpy(), removed, 0)
        expected = [
            sum(missing_labels.parts(graph, above, visible, mix, logits, p, target, label).values())
            for label in range(4)
        ]
        assert model.without_edge(run, source, target) == pytest.approx(expit(expected), abs=5e-4)
        moved.append(np.abs(expit(expected) - run.probabilities(target)).max())
    assert max(moved) > 0.02


def test_the_figures_of_the_edge_checks():
    task = make_task(make_graph(300))
    loop.train_epoch(task, loop.optimiser_for(task))
    graph, edges, inputs = task.problem.graph, task.predictor.graph, task.held_out.inputs[-1]
    outcome = task.finish()
    found = scoring.score(task.problem, outcome, True)["test"] | outcome.facts
    with torch.no_grad():
        logits, (*_, layer) = plain.forward(task.model, inputs, edges)
    u, v, p, y = edges.source.numpy(), edges.target.numpy(), layer.probability.numpy(), graph.labels
    into = {node: np.flatnonzero((v == node) & (u != v)) for node in task.problem.nodes(Part.TEST).tolist()}

    aucs = []
    for node, positions in into.items():
        known = positions[graph.labelled[u[positions]]]
        if len(set(shares := (y[u[known]] & y[node]).any(axis=1))) == 2:
            aucs.append(roc_auc_score(shares, p[known]))
    assert found["agreement"] == pytest.approx(np.mean(aucs), abs=2e-3)
    assert trust.in_words(found)[0].figure == f"{np.mean(aucs):.0%}"

    every = np.concatenate(list(into.values()))
    error = np.square(layer.belief.numpy()[u[every]] - y[v[every]]).sum(axis=1)
    variance = layer.variance.numpy()[every]
    assert found["variance_correlation"] == pytest.approx(spearmanr(error, variance).statistic, abs=2e-3)
    assert found["variance_ratio"] == pytest.approx(variance.mean() / error.mean(), abs=2e-3)

    kept, nodes = torch.ones(len(u), dtype=torch.bool), [node for node in into if len(into[node]) >= 3]
    for node in nodes:
        kept[sorted(into[node], key=lambda e: -p[e])[: math.ceil(len(into[node]) / 10)]] = False
    attr = {name: values[kept] for name, values in edges.attr.items()}
    fewer = SimpleNamespace(source=edges.source[kept], target=edges.target[kept], attr=attr, num_targets=300)
    with torch.no_grad():
        change = plain.forward(task.model, inputs, fewer)[0].sigmoid() - logits.sigmoid()
    assert found["top_removal"] == pytest.approx(change[nodes].abs().sum(dim=1).mean().item(), rel=0.01)
