import subprocess
import sys

import numpy as np
import pytest

from gibcore.data import store
from gibcore.graph.splits import Part
from gibcore.models.baselines import propagation
from tests.helpers import make_graph, train


@pytest.mark.parametrize("work", [0, 10**9], ids=["torch", "scipy"])
def test_walks_reach_their_closed_forms(graph, work, monkeypatch):
    monkeypatch.setattr(propagation, "SCIPY_WORK", work)
    monkeypatch.setattr(propagation, "RESTARTS", (0.3,))
    spread, walked = (train(graph, method, hops=150).outcome.arrays for method in ("propagation", "walk"))
    known, a = spread["split"] == Part.TRAIN, graph.adjacency.toarray().astype(float)
    y, degree, eye, linked = (
        graph.labels & known[:, None],
        a.sum(axis=1).clip(1),
        np.eye(len(a)),
        a.any(axis=1),
    )

    mass = np.linalg.inv(eye - 0.9 * a / np.sqrt(np.outer(degree, degree)))[linked]
    np.testing.assert_allclose(spread["predictions"][linked], mass @ y / (mass @ known)[:, None], atol=1e-4)
    visits, prior = (
        a / degree @ np.linalg.solve(eye - 0.7 * a / degree, y),
        (y.sum(0) + 0.5) / (known.sum() + 1),
    )
    odds = prior / (1 - prior) * visits / visits.mean(axis=0)
    np.testing.assert_allclose(walked["predictions"], odds / (1 + odds), atol=1e-4)


def test_a_method_imports_only_what_it_needs():
    store.register("small", make_graph())
    script = """
import sys, gibcore
for method in ("vote", "propagation", "walk"):
    gibcore.train("small", method)
assert not {"torch", "requests"} & set(sys.modules)
gibcore.train("small", "gcn", epochs=1)
assert "torch" in sys.modules and "torch_geometric" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
