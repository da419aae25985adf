from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.special import logit
from scipy.stats import chi2_contingency
from sklearn.metrics import roc_auc_score

import gibcore
from gibcore.features import screening
from gibcore.graph.graph import Graph
from gibcore.graph.names import Names
from gibcore.results import explanations
from gibcore.training.hooks import Hooks

RNG = np.random.default_rng(0)
X = RNG.normal(size=(700, 300))
RULES = {
    "rises": X[:, 5] > 0.5,
    "at both ends": np.abs(X[:, 140]) > 1,
    "needs two": (X[:, [5, 299]] > 0).all(1),
}


@pytest.fixture(scope="module")
def needles():
    """Three useful columns among 300, and edges that say nothing."""
    labels, pairs = np.column_stack([*RULES.values()]), RNG.integers(700, size=(2500, 2))
    graph = Graph.build(range(700), pairs, X, labels, RULES, np.ones(700, bool))
    names = Names(features=tuple(f"x{j}" for j in range(300)))
    return gibcore.MLGIB(own_labels=False).fit_graph(replace(graph, names=names), Hooks())


def test_a_few_useful_columns_are_found_among_many(needles):
    assert needles.label_scores()["auc"].min() > 0.95


@pytest.mark.parametrize(
    ("label", "useful"), [("rises", {"x5"}), ("at both ends", {"x140"}), ("needs two", {"x5", "x299"})]
)
def test_a_label_is_credited_to_the_columns_that_make_it(needles, label, useful):
    found = explanations.columns(needles, needles.label_number(label))
    top, rest = found[: len(useful)], found[len(useful) :]
    assert set(top["column"]) == useful
    assert (top["members"] > top["others"]).all()
    assert top["importance"].min() > 2 * rest["importance"].max()


def test_the_columns_take_the_place_of_the_own_part_and_still_add_up(needles):
    parts = needles.explanations("rises")
    final = needles.predictions("all").set_index("node")["rises"]
    sums = parts.groupby("node")["contribution"].sum()
    np.testing.assert_allclose(sums[final.index], logit(final), atol=1e-3)
    by_part = parts.pivot_table("contribution", "node", "part", "sum")
    assert by_part["own"].std() < 0.2 * by_part["feature"].std()
    of_x5 = parts[parts["source"].eq("x5") & parts["part"].eq("feature")]
    assert roc_auc_score(RULES["rises"][of_x5["node"].astype(int)], of_x5["contribution"]) > 0.98
    one, all_rows = needles.explain("7", "rises"), parts[parts["node"] == "7"].reset_index(drop=True)
    pd.testing.assert_frame_equal(one, all_rows, atol=1e-4)


def test_screening_passes_no_noise_and_gives_the_g_statistic():
    words, labels = RNG.random((700, 400)) < 0.02, RNG.random((700, 20)) < 0.05
    assert not screening.evidence(sp.csr_array(np.c_[X, words]), labels, 300).any()
    words[:, 7] = labels[:, 3] & (X[:, 0] > 0)
    found = screening.evidence(sp.csr_array(np.c_[X, words]), labels, 300)
    expected = chi2_contingency(pd.crosstab(words[:, 7], labels[:, 3]), False, "log-likelihood").statistic
    assert (np.flatnonzero(found).tolist(), found[307]) == ([307], pytest.approx(expected))
