"""Floors on real data, for one seed. The means over seeds are in docs/results.md."""

import numpy as np
import pytest

from gibcore.data import catalogue
from gibcore.evaluation import trust
from gibcore.graph.splits import Part
from gibcore.models import pipeline
from gibcore.models.registry import settings_for

pytestmark = pytest.mark.usefixtures("benchmark_folder")


def trained(dataset, method, **changes):
    return pipeline.train(catalogue.load(dataset), method, settings_for(method, "default", changes))


UNTRAINED = {"epochs": 1, "learning_rate": 1e-12}


def test_mlgib_on_pcg_is_accurate_and_its_edges_mean_something():
    result, untrained = trained("pcg", "mlgib"), trained("pcg", "mlgib", **UNTRAINED)
    test, facts = result.metrics["test"], result.outcome.facts
    assert test["macro_auc"] >= max(0.63, untrained.metrics["test"]["macro_auc"] + 0.003)
    # Selection must beat the plain rule of preferring neighbours with many labels, which agreement rewards.
    graph, test_nodes = result.graph, np.flatnonzero(result.outcome.arrays["split"] == Part.TEST)
    known_labels = (graph.labels.sum(axis=1) * (result.outcome.arrays["split"] == Part.TRAIN))[
        graph.incoming[1]
    ]
    by_count = trust.edge_checks(graph, known_labels.astype(float), test_nodes)["agreement"]
    assert test["agreement"] > max(by_count, untrained.metrics["test"]["agreement"]) + test["agreement_error"]
    assert test["missing_ap"] > 1.2 * test["missing_ap_network"] > 2 * test["missing_ap_chance"]
    assert test["variance_correlation"] >= 0.6
    assert test["variance_ratio"] == pytest.approx(1, abs=0.15)
    assert facts["top_removal"] >= 2 * facts["random_removal"] > 0


def test_mlgib_rejects_added_edges():
    assert trained("pcg", "mlgib", added_edges=1).metrics["test"]["noise_rejection"] >= 0.79


def test_mlgib_on_dblp_owes_its_accuracy_to_training():
    result, untrained = (
        trained("dblp-structure", "mlgib", **changes) for changes in ({"epochs": 3}, UNTRAINED)
    )
    assert result.metrics["test"]["macro_auc"] >= 0.96 > untrained.metrics["test"]["macro_auc"]


def test_sgib_on_cora_is_accurate():
    result = trained("cora", "sgib")
    assert result.metrics["test"]["accuracy"] >= 0.825
    assert result.metrics["all"]["nmi"] >= 0.55
    # Its accuracy hardly needs training, but the bound that it maximises does.
    history = trained("cora", "sgib", epochs=25).progress.history
    assert history[-1]["node_graph"] > history[0]["node_graph"] + 0.1
