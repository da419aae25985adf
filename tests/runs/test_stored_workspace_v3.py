"""A workspace as release 0.3.0 wrote it, from generated graphs. Never regenerate it."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import gibcore
from gibcore.results import model
from gibcore.runs.store import records
from gibcore.studies import studies, study_tables
from tests.app.test_pages import opened


@pytest.fixture(autouse=True)
def stored(home):
    shutil.unpack_archive(Path(__file__).with_name("workspace-v3.zip"), home)


def test_runs_and_studies_are_all_there():
    found, unreadable = records.listing()
    assert ({record.spec.method for record in found}, unreadable) == (
        {"mlgib", "sgib", "prior", "kmeans"},
        {},
    )
    assert len(gibcore.open_run("outside").predictions()) == 60
    assert study_tables.results(studies.find("table"))["runs"].tolist() == [1]
    paper = gibcore.open_run("paper")
    assert model.without_edge(paper, *paper.graph.edges[0]).shape == (3,)


def test_its_runs_have_no_control_and_say_so():
    run = gibcore.open_run("mlgib")
    assert run.label_scores()[["control_auc", "against_control"]].isna().all(axis=None)
    for page, tab in (("results", "labels"), ("edges", "trust")):
        assert any("has no control" in part.value for part in opened(page, run=run.id, tab=tab).caption)


@pytest.mark.filterwarnings("ignore:Don't trust")  # so few test nodes cannot show a score above chance
def test_its_models_still_give_what_that_release_exported(home):
    mlgib, keys = gibcore.open_run("mlgib"), ["node", "part", "source"]
    found = {
        "mlgib-edges": mlgib.edges(),
        "mlgib-explanations": mlgib.explanations("Label 0"),
        "sgib-embeddings": gibcore.open_run("sgib").predict("classes").embeddings(),
    }
    for name, table in found.items():
        expected = pd.read_parquet(home / "expected" / f"{name}.parquet")
        if "contribution" in expected:  # near ties may fall in another order
            table, expected = (t.sort_values(keys, ignore_index=True) for t in (table, expected))
        pd.testing.assert_frame_equal(table[list(expected)], expected, atol=1e-4)
