"""The studies that build the two papers' tables."""

import json

import numpy as np
import pytest

from gibcore.data import store
from gibcore.errors import GibError
from gibcore.models import capacity
from gibcore.models.registry import METHODS
from gibcore.runs.execute import train_here
from gibcore.runs.store import code
from gibcore.studies import published, studies, study_tables
from tests.helpers import cli, make_graph

SMALL = {"epochs": 1, "width": 8}


@pytest.fixture(autouse=True)
def stand_ins():
    """Published rows go by a dataset's name."""
    for name in ("blogcatalog", "cora", "coauthor-physics", "mine"):
        store.register(name, make_graph(60, classes=name.startswith("co")))


@pytest.fixture
def no_room_for_borf(monkeypatch):
    monkeypatch.setattr(capacity, "memory_needed", lambda graph, method, settings: 2**50 * (method == "borf"))


def finished(*arguments, **options):
    study = studies.plan(*arguments, seeds=1, changes=SMALL, **options)
    for run in study.to_do():
        train_here(run)
    return study


def shown(study):
    return study_tables.formatted(study_tables.results(study), study.kind).set_index("Method")


def test_every_cell_of_the_tables_is_there():
    """NodeBatch × columns as printed. GMI has no figure for one layer."""
    assert published.cells().groupby(["paper", "table"]).size().to_dict() == {
        ("mlgib", 1): 28 * 7,
        ("mlgib", 2): 12 * 7,
        ("sgib", 2): 14 * 5,
        ("sgib", 3): 12 * 9,
        ("sgib", 4): 5 * 3,
        ("sgib", 5): 18 * 6 - 6,
    }


@pytest.mark.parametrize(
    ("kind", "dataset", "not_built"),
    [
        ("mlgib-paper", "blogcatalog", set()),
        ("sgib-paper", "cora", {"DNGR", "RTM", "RMSC", "TADW"}),
    ],
)
def test_each_printed_method_follows_ours(kind, dataset, not_built):
    table = study_tables.results(studies.plan(kind, [dataset], seeds=1))
    names = published.name_of(table["method"])
    after_ours = (names == names.shift())[table["published"]]
    assert set(names[after_ours.index[~after_ours]]) == not_built
    assert set(names[~table["published"]]) == set(names[table["published"]]) - not_built


def test_every_rival_is_in_a_papers_study():
    built = {name.partition(":")[0] for kind in studies.KINDS.values() if kind.paper for name in kind.methods}
    assert {name for name, method in METHODS.items() if method.rival} <= built


def test_the_table_has_the_papers_metrics_with_their_spread():
    table = shown(finished("sgib-paper", ["cora"], ["dgi:paper,kmeans:paper"]))
    columns = ["Accuracy", "Cluster F1 (all labelled)", "NMI (all labelled)", "ARI (all labelled)"]
    assert table.loc["DGI, published", columns].tolist() == ["0.817 ± 0.006", "0.707", "0.544", "0.472"]
    assert table.loc["DeepWalk, published", columns].tolist() == ["–", "0.392", "0.327", "0.243"]
    assert np.isfinite(table.loc[["DGI (paper)", "k-means (paper)"], columns].astype(float)).all(axis=None)
    physics = shown(finished("sgib-paper", ["coauthor-physics"], ["mlp:paper"]))
    assert physics.loc["GMI, published", "Accuracy"] == "OOM"


def test_a_graph_that_no_paper_used_has_only_our_rows():
    assert shown(finished("mlgib-paper", ["mine"], ["gcn:paper"])).index.tolist() == ["GCN (paper)"]


def test_a_depth_study_shows_the_published_depths_that_it_ran():
    table = study_tables.results(
        studies.plan("depth", ["cora"], ["sgib", "vote"], 1, grid={"layers": [2, 3, 8]})
    )
    theirs = table[table["published"]]
    assert theirs[["setting", "accuracy"]].to_numpy().tolist() == [["layers=2", 0.808], ["layers=8", 0.6554]]


def test_a_rival_that_is_too_large_is_a_row_that_says_so(no_room_for_borf):
    study = studies.find(finished("mlgib-paper", ["blogcatalog"], ["borf:paper,gcn:paper"]).id)
    assert [run.status for run in study.runs()] == ["finished"]
    table = shown(study)
    assert table.loc[["BORF (paper)", "BORF, published"], "LRAP"].tolist() == ["too large", "OOM"]
    assert table.loc["GCN (paper)", "LRAP"] == f"{study.runs()[0].scores()['lrap']:.4f}"
    assert table.loc["CorGCN, published", "Macro-AUC"] == "0.5207 ± 0.0095"

    done = cli("studies", study.id, "resume", "--json")
    assert done.returncode == 0
    assert "BORF (paper) was not run on blogcatalog" in done.stderr
    notes = {row["method"]: row["note"] for row in json.loads(done.stdout)["rows"]}
    assert "GB of memory" in notes["BORF (paper)"]


@pytest.mark.parametrize(("kind", "methods"), [("methods", "gcn,borf"), ("mlgib-paper", "borf")])
def test_other_studies_and_one_with_nothing_left_are_refused(no_room_for_borf, kind, methods):
    with pytest.raises(GibError, match="GB of memory"):
        studies.plan(kind, ["mine"], [methods])
    assert studies.listing() == ([], {})


def test_a_refused_rival_is_tried_again_when_other_code_goes_on(no_room_for_borf, monkeypatch):
    old = studies.plan("mlgib-paper", ["mine"], ["borf:paper,mlgib:paper"], seeds=1)
    monkeypatch.setattr(code, "digest", lambda: "other")
    monkeypatch.setattr(capacity, "memory_needed", lambda *_: 0)
    assert [trial.variant for trial in studies.continued(old).trials] == [
        "BORF (paper)",
        "MLGIB (paper)",
        "MLGIB (paper) without AIB",
        "MLGIB (paper) without HIB",
    ]
