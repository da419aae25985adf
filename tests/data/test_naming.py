"""Names are stored beside a graph, and outlast an import that gives none."""

import numpy as np
import pandas as pd
import pytest

import gibcore
from gibcore.data import catalogue

EDGES = pd.DataFrame({"source": [*"abcdefgh"], "target": [*"bcdefgha"]})
LABELS = pd.DataFrame({"node": [*"abcdefgh"], "label": [*"xyxyxyxy"]})
NODES = pd.DataFrame({"id": [*"abcdefgh"], "name": [f"Gene {c}" for c in "abcdefgh"]})
ABOUT = pd.DataFrame({"label": [*"xy"], "description": ["Repair", "Transport"]})
VALUES = np.random.default_rng(0).random((8, 2))


def features(*names):
    return pd.DataFrame(VALUES, pd.Index([*"abcdefgh"], name="node"), names).reset_index()


def test_replacing_a_dataset_without_its_node_table_leaves_its_runs_their_names():
    gibcore.import_graph("g", EDGES, LABELS, nodes=NODES, label_descriptions=ABOUT)
    run = gibcore.train("g", "vote")
    gibcore.import_graph("g", EDGES, LABELS, replace=True)
    assert run.predictions()["name"].tolist() == NODES["name"].tolist()

    gibcore.import_graph("g", EDGES, LABELS, replace=True, nodes=NODES.replace("Gene a", "First"))
    assert run.predictions()["name"][0] == "First"
    assert run.label_scores()["description"].tolist() == ["Repair", "Transport"]


def test_feature_names_are_kept_for_each_dataset_and_leave_the_fingerprint_alone():
    gibcore.import_graph("one", EDGES, features=features("age", "size"))
    gibcore.import_graph("two", EDGES, features=features("size", "age"))
    gibcore.name_nodes("one", NODES)
    assert gibcore.load("one").feature_names == ("age", "size")
    assert gibcore.load("two").feature_names == ("size", "age")
    assert catalogue.fingerprint("one") == catalogue.fingerprint("two")


@pytest.mark.parametrize("form", ["no header", "lists"])
def test_columns_that_are_only_positions_have_no_names(tmp_path, form):
    given = dict(zip("abcdefgh", VALUES.tolist(), strict=True))
    if form == "no header":
        features("age", "size").to_csv(given := tmp_path / "x.csv", header=False, index=False)
    gibcore.import_graph("g", EDGES, features=given)
    assert (gibcore.load("g").features.shape, gibcore.load("g").feature_names) == ((8, 2), ())
