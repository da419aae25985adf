"""A workspace as release 0.2.0 wrote it, from generated graphs. Never regenerate it."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import gibcore
from gibcore.ranking import saved
from gibcore.runs.store import records
from gibcore.studies import studies, study_tables

TABLES = {
    "mlgib-predictions": lambda run: run.predictions("all"),
    "mlgib-edges": lambda run: run.edges(),
    "mlgib-explanations": lambda run: run.explanations("=1+1"),
    "mlgib-candidates": lambda run: run.candidates(),
    "mlgib-networks": lambda run: run.networks(),
    "sgib-embeddings": lambda run: run.embeddings(),
    "applied-changes": lambda run: run.changes("=1+1"),
}


@pytest.fixture(autouse=True)
def stored(home):
    shutil.unpack_archive(Path(__file__).with_name("workspace-v2.zip"), home)


def test_datasets_names_runs_studies_and_lists_are_all_there():
    graph = gibcore.load("networks")
    attributes = graph.edge_attributes
    assert (list(attributes.networks), list(attributes.values)) == (["physical", "genetic"], ["year"])
    assert attributes.direction.sum() == len(graph.edges)
    assert (graph.titles[2], graph.names.labels) == ("GENE2", {"=1+1": "a sum"})
    found, unreadable = records.listing()
    assert ({record.name for record in found}, unreadable) == ({"mlgib", "sgib", "applied", "vote"}, {})
    assert study_tables.results(studies.find("votes"))["runs"].tolist() == [1]
    assert [(each.text, each.decisions) for each in saved.listing("networks")] == [
        ("GENE1 GENE2 GENE3", {"node 20": True})
    ]


@pytest.mark.parametrize("name", TABLES)
def test_results_are_as_that_release_exported_them(home, name):
    expected = pd.read_parquet(home / "expected" / f"{name}.parquet")
    found = TABLES[name](gibcore.open_run(name.partition("-")[0]))
    if "contribution" in expected:  # computed again, so near ties may fall in another order
        found, expected = (
            t.sort_values(["node", "part", "source"], ignore_index=True) for t in (found, expected)
        )
    pd.testing.assert_frame_equal(found[list(expected)], expected, atol=1e-4)
