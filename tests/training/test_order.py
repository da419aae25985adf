"""No result depends on the order of feature columns, labels or networks."""

from dataclasses import replace

import numpy as np
import pytest

from gibcore.graph.attributes import EdgeAttributes
from tests.helpers import directed, make_graph, train, with_networks


def pointing_at_features(columns):
    """A node's labels are the signs of the first three features, summed over the nodes that it points at."""
    rng = np.random.default_rng(0)
    x, arrows = rng.standard_normal((1500, columns), np.float32), rng.integers(1500, size=(5000, 2))
    sums = np.zeros((1500, 3))
    np.add.at(sums, arrows[:, 0], x[arrows[:, 1], :3])
    return directed(arrows, sums > 0, x)


def test_on_a_directed_graph_the_last_columns_count_as_much_as_the_first():
    graph = pointing_at_features(100)
    graphs = [replace(graph, features=x.copy()) for x in (graph.features, graph.features[:, ::-1])]
    first, last = (train(each).metrics["test"]["macro_auc"] for each in graphs)
    assert min(first, last) > 0.85 and abs(first - last) < 0.01
    # Training magnifies rounding errors, so single predictions are compared before it.
    before = (train(each, epochs=1, learning_rate=1e-12).outcome.arrays["predictions"] for each in graphs)
    np.testing.assert_allclose(*before, atol=0.01)


@pytest.mark.parametrize("columns", [8, 300])
@pytest.mark.parametrize("method", ["mlgib", "sgib"])
def test_reversed_columns_labels_and_networks_give_the_same_predictions(method, columns):
    graph = make_graph(500, features=columns)
    graph = with_networks(graph, a=(graph.edges[::2], 1), b=(graph.edges[1::2], 3))
    backwards = replace(
        graph,
        features=graph.features[:, ::-1].copy(),
        labels=graph.labels[:, ::-1].copy(),
        label_names=graph.label_names[::-1],
        edge_attributes=EdgeAttributes(dict(reversed(graph.edge_attributes.networks.items()))),
    )
    first, second = (train(each, method).outcome.arrays["predictions"] for each in (graph, backwards))
    # Random draws follow the order, so they differ as two seeds would on one split.
    assert np.abs(first - second[:, ::-1]).mean() < 0.02
