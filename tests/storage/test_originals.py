"""No export replaces a file that a graph was imported from, and an export can always be made again."""

import shutil

import networkx as nx
import pandas as pd
import pytest

import gibcore
from gibcore import importer
from gibcore.errors import GibError
from tests.helpers import ROOT, cli

PARTS = ("edges", "labels", "features", "nodes")


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (folder := tmp_path / "mine").mkdir()
    for part in PARTS:
        shutil.copy(ROOT / f"assets/samples/{part}.csv", folder)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def run(home):
    shutil.unpack_archive(ROOT / "tests/runs/workspace-v1.zip", home)
    return gibcore.open_run("mlgib")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_no_part_of_an_import_is_replaced_even_after_an_edit_or_through_a_link(run, mine):
    gibcore.import_graph("mine", **{part: f"{part}.csv" for part in PARTS})
    (mine / "labels.csv").write_text("edited since")
    (mine / "link.csv").symlink_to("edges.csv")
    (mine / "z.metadata.tsv").symlink_to("nodes.csv")
    before = contents(mine)
    for name in ("link.csv", "../mine/edges.csv", "z.tsv", *(f"{part}.csv" for part in PARTS)):
        with pytest.raises(GibError, match="A graph was imported from"):
            run.export("embeddings", name)
    assert contents(mine) == before


def test_the_files_of_naming_and_of_training_are_kept_too(run, mine):
    pd.DataFrame({"id": run.graph.node_ids, "name": "y" + run.graph.node_ids}).to_csv(
        "names.csv", index=False
    )
    gibcore.name_nodes("dense", "names.csv")
    gibcore.train(["edges.csv"], "vote", labels="labels.csv")
    for name in ("names.csv", "edges.csv", "labels.csv"):
        with pytest.raises(GibError, match="imported from"):
            run.export("history", name)


def test_a_figure_replaces_neither_a_graph_file_nor_a_file_of_the_workspace(mine, home):
    nx.write_graphml(nx.karate_club_graph(), "club.graphml")
    gibcore.import_graph("club", "club.graphml")
    figure, before = gibcore.examine_list("club", ["0", "1"]).figure(), contents(mine)
    with pytest.raises(GibError, match="imported from"):
        figure.save("club.graphml")
    assert contents(mine) == before
    (mine / "index.svg").symlink_to(home / "datasets/index.json")
    with pytest.raises(GibError, match="belongs to the workspace"):
        figure.save("index.svg")


def test_commands_keep_the_files_of_an_import(run, mine):
    assert cli("import", "mine", "--edges", "edges.csv", "--labels", "labels.csv").returncode == 0
    (mine / "hits.txt").write_text("SYN003 SYN005")
    before = contents(mine)
    for words in (["export", "mlgib", "labels"], ["rank", "mine", "--list", "hits.txt"]):
        done = cli(*words, "--out", "labels.csv")
        assert (done.returncode, "imported from" in done.stderr) == (2, True)
    assert contents(mine) == before


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
def test_where_only_its_name_is_known_a_file_is_told_from_an_earlier_export(run, mine, tmp_path, ending):
    pd.read_csv("edges.csv").to_parquet("edges.parquet")
    importer.save_dataset("mine", importer.read_graph(f"edges{ending}"))  # as an upload does
    with pytest.raises(GibError, match=f"“mine” was imported from a file called edges{ending}"):
        run.export("edges", f"edges{ending}")
    retrained = gibcore.train("dense", epochs=1)
    for each in (run, retrained):
        each.export("edges", tmp_path / f"edges{ending}")
    read = pd.read_csv if ending == ".csv" else pd.read_parquet
    assert read(tmp_path / f"edges{ending}")["variance"].sum() == pytest.approx(
        retrained.edges()["variance"].sum(), rel=1e-4
    )


def test_a_benchmarks_file_is_kept(run, tmp_path, monkeypatch):
    monkeypatch.setenv("GIBCORE_DATA", str(tmp_path))
    (tmp_path / "pcg").mkdir()
    (tmp_path / "pcg/labels.csv").write_text("0,1\n")
    with pytest.raises(GibError, match="“pcg” was imported"):
        run.export("labels", tmp_path / "pcg/labels.csv")


def test_a_script_that_imports_its_own_export_can_be_run_again(run, mine):
    for _ in range(2):
        run.export("embeddings", "z.csv")
        edges = pd.DataFrame(run.graph.node_ids.to_numpy()[run.graph.edges], columns=["source", "target"])
        gibcore.import_graph("again", edges, features="z.csv", replace=True)
    with pytest.raises(GibError, match="imported from"):
        run.export("history", "z.csv")


def test_the_path_of_a_deleted_original_is_free_again(run, mine):
    gibcore.train("edges.csv", "vote", labels="labels.csv")
    (mine / "edges.csv").unlink()
    for what in ("edges", "history"):
        run.export(what, "edges.csv")
    assert "epoch" in pd.read_csv("edges.csv")
