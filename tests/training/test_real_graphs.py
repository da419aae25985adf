"""Floors on real data, for one seed. The means over seeds are in docs/results.md."""

import pytest

from gibcore.data import catalogue
from gibcore.methods.registry import settings_for
from gibcore.training import pipeline

pytestmark = pytest.mark.usefixtures("benchmark_folder")


def trained(dataset, method, **changes):
    return pipeline.train(catalogue.load(dataset), method, settings_for(method, "default", changes))


def test_mlgib_on_pcg_is_accurate_and_its_edges_mean_something():
    result = trained("pcg", "mlgib")
    test, facts = result.metrics["test"], result.outcome.facts
    assert test["macro_auc"] >= 0.63
    assert test["agreement"] >= 0.68
    assert facts["top_removal"] >= 2 * facts["random_removal"]


def test_mlgib_rejects_added_edges():
    assert trained("pcg", "mlgib", added_edges=1).metrics["test"]["noise_rejection"] >= 0.79


def test_mlgib_on_blogcatalog_is_accurate():
    assert trained("blogcatalog", "mlgib", epochs=8).metrics["test"]["macro_auc"] >= 0.75


def test_sgib_on_cora_is_accurate():
    metrics = trained("cora", "sgib").metrics
    assert metrics["test"]["accuracy"] >= 0.825
    assert metrics["all"]["nmi"] >= 0.55
