"""A candidate's chance, against annotations that were hidden from the run."""

from dataclasses import replace

import numpy as np
import pytest

from gibcore.estimators.base import Estimator
from tests.helpers import make_graph


def top_candidates(whole, method):
    """Each label's top 30 after a fifth of the annotations were hidden, with whether each is `true`."""
    known = whole.labels & (np.random.default_rng(0).random(whole.labels.shape) > 0.2)
    graph = replace(whole, labels=known)
    table = (
        Estimator(method, **({} if method == "vote" else {"epochs": 4}))
        .fit(graph)
        .results_.candidates(most=30, among="labelled")
    )
    cells = (
        graph.node_ids.get_indexer(table["node"]),
        [graph.label_names.index(name) for name in table["label"]],
    )
    return table.assign(true=whole.labels[cells])


@pytest.mark.parametrize("method", ["mlgib", "gcn", "vote"])
@pytest.mark.parametrize("signal", [True, False], ids=["planted", "noise"])
def test_the_expected_hits_are_about_the_real_ones(method, signal):
    whole = make_graph(1500, labels=10)
    if not signal:
        labels = (np.random.default_rng(1).random(whole.labels.shape) < 0.2) & whole.labelled[:, None]
        whole = replace(whole, labels=labels)
    table = top_candidates(whole, method)
    by_guessing = 0.2 * whole.labels[whole.labelled].mean()
    assert (table["true"].mean() > 3 * by_guessing) == signal
    expected = table.groupby("label")["expected_hits"].last().sum()
    # A fifth for the calibration, and the rest for the Poisson noise of the count.
    assert abs(table["true"].sum() - expected) < 0.2 * expected + 2.5 * np.sqrt(expected)


def test_a_node_of_another_class_has_no_chance():
    table = Estimator("vote").fit(make_graph(classes=True)).results_.candidates("Label 0")
    unlabelled = table["split"] == "unlabelled"
    assert table["chance"][unlabelled].max() > 0.5
    assert not table["chance"][~unlabelled].any()
