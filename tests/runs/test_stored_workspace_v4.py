"""A workspace as release 0.4.0 wrote it, from generated graphs. Never regenerate it."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import gibcore
from gibcore.ranking import saved
from gibcore.runs.store import records
from gibcore.studies import studies, study_tables


@pytest.fixture(autouse=True)
def stored(home):
    shutil.unpack_archive(Path(__file__).with_name("workspace-v4.zip"), home)


def test_datasets_runs_studies_and_lists_are_all_there():
    graph = gibcore.load("terms")
    assert graph.feature_names[:4] == ("mass", "charge", "length", "place = membrane")
    assert graph.feature_sources[3:] == ("place", "place")
    assert graph.node_types.categories.tolist() == ["drug", "gene"]
    parents = graph.ontology.parents[[graph.label_names.index("term 0")]].indices
    assert [graph.label_names[parent] for parent in parents] == ["group"]
    found, unreadable = records.listing()
    assert (sorted(record.spec.method for record in found), unreadable) == (
        ["mlgib", "mlgib", "sgib", "vote"],
        {},
    )
    assert study_tables.results(studies.find("votes"))["runs"].tolist() == [1]
    assert [each.selection.where for each in saved.listing("terms")] == [("p < 0.05",)]


@pytest.mark.filterwarnings("ignore:Don't trust")  # it has too few test nodes to be sure of
def test_its_models_still_give_what_that_release_exported(home):
    found = {
        "mlgib-explanations": gibcore.open_run("mlgib").explanations("group"),
        "mlgib-candidates": gibcore.open_run("mlgib").candidates("group"),
        "many-explanations": gibcore.open_run("many").explanations("Label 129"),
        "sgib-embeddings": gibcore.open_run("sgib").predict("terms").embeddings(),
    }
    for name, table in found.items():
        expected = pd.read_parquet(home / "expected" / f"{name}.parquet")
        if "contribution" in expected:  # near ties may fall in another order
            keys = ["node", "part", "source"]
            table, expected = (t.sort_values(keys, ignore_index=True) for t in (table, expected))
        pd.testing.assert_frame_equal(table[list(expected)], expected, atol=1e-4)
