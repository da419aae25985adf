"""The command, and what is kept with a dataset: its prepared arrays and its users' lists."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
from typer.testing import CliRunner

import gibcore
from gibcore import storage
from gibcore.cli import app
from gibcore.data import catalogue, naming, store
from gibcore.graph.names import Names
from gibcore.ranking import cache, saved
from gibcore.runs import deletion

TEN = " ".join(f"id{i}" for i in range(10))


@pytest.fixture
def folder(groups):
    store.register("groups", groups)
    naming.save(groups.names, "groups", catalogue.fingerprint("groups"))
    return store.folder_of(catalogue.fingerprint("groups"))


def stages():
    seen = []
    cache.opened("groups", lambda stage, _: seen.append(stage))
    return seen


def test_a_graph_is_prepared_once_and_privately_and_then_needs_no_torch(folder, tmp_path):
    assert stages() and not stages()
    assert sys.platform == "win32" or (folder / cache.FOLDER).stat().st_mode & 0o077 == 0
    (tmp_path / "mine.txt").write_text(TEN + " NOPE")
    script = "import sys; sys.modules['torch'] = None; from gibcore.cli import main; main()"
    arguments = ["rank", "groups", "--list", "mine.txt", "--out", "out.csv", "--figure", "out.svg"]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert "Predictable." in done.stdout and "Not in the graph: NOPE" in done.stderr, done.stderr
    table = pd.read_csv(tmp_path / "out.csv")
    assert list(table)[:6] == ["list", "node", "name", "score", "rank", "in_list"]
    assert {"members", "neighbours", "verdict"} <= set(table)
    assert (len(table), table["in_list"].sum(), set(table["list"])) == (362, 10, {"mine"})
    assert "Candidates for mine" in (tmp_path / "out.svg").read_text()


def test_a_saved_ranking_keeps_its_reasons_descriptions_and_verdict(groups, tmp_path):
    described = groups.names.nodes.assign(description=[f"=about {i}" for i in range(362)])
    gibcore.examine_list(replace(groups, names=Names(described)), TEN).save(tmp_path / "o.csv")
    table = pd.read_csv(tmp_path / "o.csv")
    assert (table["description"] == "'=about " + table["node"].str[2:]).all()
    assert set(table["verdict"]) == {"Predictable (p = 0.02)"}
    best = table[~table["in_list"]].head(20)
    assert best["members"].str.fullmatch(r"GEN\d, GEN\d, GEN\d").all() and (best["specificity"] > 1).all()
    assert best["neighbours"].str.startswith("GEN").all()


def test_a_gmt_gives_a_ranking_for_each_set_that_can_be_ranked(folder, tmp_path):
    sets = ["first\tGEN99\tGEN0\tGEN1\tGEN2\t", "lost\t\tNOPE", "=second\tabout\tADE5,7\theat shock protein"]
    (tmp_path / "sets.gmt").write_text("\n".join(sets))
    arguments = ["rank", "groups", "--list", str(tmp_path / "sets.gmt"), "--out", str(tmp_path / "out.csv")]
    told = json.loads(CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False).stdout)["lists"]
    assert [(row["matched"], bool(row["skipped"])) for row in told] == [(3, False), (0, True), (2, False)]
    table = pd.read_csv(tmp_path / "out.csv")
    assert table.groupby("list")["in_list"].sum().to_dict() == {"first": 3, "'=second": 2}
    best = table[~table["in_list"]].groupby("list")["node"].first().str[2:].astype(int) // 30
    assert best.to_dict() == {"first": 0, "'=second": 1}


@pytest.mark.parametrize(
    "options",
    [
        "--out hits.csv",
        "--out sub/../hits.csv",
        "--out hard.csv",
        "--negatives not.csv --out not.csv",
        "--negatives not.svg --figure not.svg",
    ],
)
def test_no_output_overwrites_an_input(folder, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    given = {"hits.csv": TEN, "not.csv": "id50", "not.svg": "id50"}
    for name, text in given.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "sub").mkdir()
    (tmp_path / "hard.csv").hardlink_to("hits.csv")
    done = CliRunner().invoke(app, ["rank", "groups", "--list", "hits.csv", *options.split()])
    assert "would overwrite" in str(done.exception)
    assert {name: (tmp_path / name).read_text() for name in given} == given


def test_no_output_overwrites_the_dataset(folder, tmp_path):
    (tmp_path / "hits.txt").write_text(TEN)
    stored = next(folder.glob("*.parquet"))
    before = stored.read_bytes()
    done = CliRunner().invoke(
        app, ["rank", "groups", "--list", str(tmp_path / "hits.txt"), "--out", str(stored)]
    )
    assert "stored datasets" in str(done.exception) and stored.read_bytes() == before


@pytest.mark.parametrize(
    "file", ["position.factor.npy", "links.indices.npy", "arrays.json", "checksums.json"]
)
@pytest.mark.parametrize("harm", ["deleted", "changed"])
def test_a_damaged_cache_is_made_again(folder, file, harm):
    before, path = gibcore.rank("groups", TEN), folder / cache.FOLDER / file
    content = path.read_bytes()
    path.unlink()
    if harm == "changed":
        path.write_bytes(content[:-40] + b"\x7f" * 40)
    assert stages() and not stages()
    pd.testing.assert_frame_equal(gibcore.rank("groups", TEN), before)


def test_a_full_disk_leaves_no_half_cache_and_costs_only_time(folder, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("numpy.save", full)
    assert gibcore.rank("groups", TEN)["in_list"].sum() == 10
    assert not stages() and [path for path in folder.iterdir() if path.is_dir()] == []


def kept(**more):
    content = catalogue.fingerprint("groups")
    return saved.save(saved.SavedList(dataset="groups", fingerprint=content, name="mine", text=TEN, **more))


def test_a_list_outlasts_replacing_and_fetching_its_dataset_again(folder, groups, home):
    mine = kept(decisions={"id20": True, "id21": False, "gone": True})
    assert sys.platform == "win32" or (home / "lists" / f"{mine.id}.json").stat().st_mode & 0o077 == 0
    deletion.delete_dataset("groups")
    assert not folder.exists()
    backwards = replace(groups, node_ids=groups.node_ids[::-1])
    store.register("groups", backwards)
    assert saved.listing("groups") == [mine] and saved.listing("demo") == []
    ranking = mine.ranking(*cache.opened("groups"))
    assert set(backwards.node_ids[ranking.listed]) == {*TEN.split(), "id20"}
    assert backwards.node_ids[ranking.negatives].tolist() == ["id21"]


def test_a_list_follows_a_dataset_that_a_repair_renames(folder, home):
    mine = kept()
    (home / "datasets" / "index.json").write_text("{")
    (folder / "entries.json").unlink()
    (name,) = store.index()
    assert name != "groups" and saved.listing(name) == [mine]


def test_a_damaged_list_is_left_alone_and_hides_no_other(folder, home):
    broken, sound = kept(), kept()
    path = home / "lists" / f"{broken.id}.json"
    path.write_text('{"format": 2, "name": 3}')
    assert saved.listing("groups") == [sound] and path.exists()
    with pytest.raises(storage.Damaged):
        saved.load(broken.id)
    shutil.copy(home / "lists" / f"{sound.id}.json", home / "outside.json")
    with pytest.raises(gibcore.GibError, match="no saved list"):
        saved.load("../outside")


def test_a_label_with_only_positives_leads_to_rank(tmp_path):
    edges = pd.DataFrame({"source": [f"n{i}" for i in range(30)], "target": [f"n{i + 1}" for i in range(30)]})
    pd.DataFrame({"node": edges["source"][:10], "label": "hit"}).to_csv(tmp_path / "hits.csv", index=False)
    assert "gibcore rank" in str(gibcore.import_graph("chain", edges, tmp_path / "hits.csv"))
    with pytest.raises(gibcore.GibError, match="gibcore rank"):
        gibcore.train("chain")
    with pytest.warns(UserWarning, match="the column “node”"):
        ranking = gibcore.examine_list("chain", str(tmp_path / "hits.csv"))
    assert ranking.candidates()["node"].iloc[0] in ("n10", "n11")
