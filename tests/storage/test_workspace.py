"""A workspace loses nothing, mends itself, and is closed to other accounts."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gibcore
from gibcore import storage
from gibcore.data import store
from gibcore.errors import GibError
from gibcore.runs import control, deletion
from gibcore.runs.store import records
from tests.helpers import ROOT, command, make_graph

SAMPLES = ROOT / "assets" / "samples"
THEIRS = [
    "notes.txt",
    "datasets/raw/edges.csv",
    "datasets/0123456789abcdef/edges.csv",
    "datasets/.cache/a",
    "runs/tensorboard/run.json",
    "studies/plan.json",
    "logs/job.log",
]


@pytest.fixture
def released(home):
    shutil.unpack_archive(ROOT / "tests/runs/workspace-v1.zip", home)


@pytest.fixture
def theirs(home):
    for name in THEIRS:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("{}")
    return [home / name for name in THEIRS]


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def queued(name):
    return control.submit(control.specify(name, "vote"), wake=False)


def folder_of(name):
    return store.folder_of(store.index()[name]["fingerprint"])


def open_to_others(home):
    """The files that another account could read."""
    files = [path for path in home.rglob("*") if path.is_file() and path.suffix != ".lock"]
    ways = {path: [path, *(above for above in path.parents if above.is_relative_to(home))] for path in files}
    return {path for path, way in ways.items() if all(step.stat().st_mode & 0o077 for step in way)}


def test_only_what_we_made_is_deleted(theirs):
    store.register("mine", make_graph(40))
    run, graph = queued("mine"), folder_of("mine")
    deletion.delete_dataset("mine")
    assert graph.exists()
    deletion.delete(run.id, "tensorboard")
    assert [path.read_text() for path in theirs] == ["{}"] * len(theirs)
    assert not graph.exists()
    assert not run.folder.exists()


@pytest.mark.parametrize("left", [None, "", '{"format": 2, "datasets": {"a": 3}}', '{"mine": 1}'])
def test_a_lost_index_is_rebuilt_with_names_and_reports(home, left):
    for name, seed in [("replaced", 0), ("replaced", 1), ("twin", 1), ("used", 2), ("deleted", 3)]:
        store.register(name, make_graph(40, seed=seed), {"notes": [f"{name} {seed}"]})
    run, _ = queued("used"), queued("deleted")
    deletion.delete_dataset("deleted")
    before = store.index()
    (home / "datasets/index.json").unlink()
    if left is not None:
        (home / "datasets/index.json").write_text(left)
    deletion.delete(run.id)
    assert store.index() == before
    assert np.array_equal(gibcore.load("replaced").edges, make_graph(40, seed=1).edges)
    assert [path.read_text() for path in home.glob("datasets/index-*")] == [left] * (left is not None)


def test_an_index_from_a_backup_costs_no_later_graph(home):
    store.register("early", make_graph(40))
    backup = (home / "datasets/index.json").read_bytes()
    store.register("late", make_graph(40, seed=1))
    (home / "datasets/index.json").write_bytes(backup)
    deletion.delete_dataset("early")
    (home / "datasets/index.json").unlink()
    assert list(store.index()) == ["late"]


def test_a_newer_index_is_left_alone(home):
    store.register("mine", make_graph(40))
    (home / "datasets/index.json").write_text('{"format": 99}')
    with pytest.raises(GibError, match="Upgrade"):
        store.index()


def test_format_1_keeps_its_graphs_when_its_index_is_lost(released, home):
    (home / "datasets/index.json").unlink()
    shutil.rmtree(home / "studies")
    deletion.delete(records.find("vote").id)
    deletion.delete(*(record.id for record in records.listing()[0]))
    assert {name: gibcore.load(name).counts()["features"] for name in store.index()} == {
        "dense-recovered-0fb0a5": 4,
        "sparse-recovered-effb84": 120,
    }


def test_format_1_keeps_its_names_once_it_has_been_opened(released, home):
    before = store.index()
    (home / "datasets/index.json").unlink()
    assert store.index() == before


def half_zeroed(content):
    return content[: len(content) // 2].ljust(len(content), b"\0")


@pytest.mark.parametrize("damage", [half_zeroed, lambda content: content[:100]], ids=["zeroed", "cut"])
@pytest.mark.parametrize("file", ["edges.npy", "nodes.parquet", "graph.json", "checksums.json"])
def test_importing_again_repairs_a_damaged_graph_and_keeps_its_other_files(file, damage):
    gibcore.import_graph("mine", SAMPLES / "edges.csv")
    edges, folder = gibcore.load("mine").edges.copy(), folder_of("mine")
    (folder / "later.parquet").write_text("one")
    (folder / file).write_bytes(damage((folder / file).read_bytes()))
    with pytest.raises(GibError, match=r"damaged.*--replace"):
        gibcore.load("mine")
    gibcore.import_graph("mine", SAMPLES / "edges.csv", replace=True)
    assert (folder / "later.parquet").read_text() == "one"
    (folder / "later.parquet").write_text("two")
    assert np.array_equal(gibcore.load("mine").edges, edges)


def test_a_zeroed_graph_of_format_1_is_found_out(released):
    path = folder_of("dense") / "features.npy"
    path.write_bytes(half_zeroed(path.read_bytes()))
    with pytest.raises(GibError, match="damaged"):
        gibcore.load("dense")


def test_a_killed_import_leaves_nothing_after_the_next(home):
    script = (
        "import os, sys, numpy, gibcore; numpy.save = lambda *_, **__: os._exit(9);"
        "gibcore.import_graph('mine', sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", script, SAMPLES / "edges.csv"], check=False, cwd=ROOT)
    assert len(list(home.glob("datasets/.*"))) == 1
    store.register("next", make_graph(40))
    assert list(home.rglob(".*")) == []


def test_a_new_workspace_is_private_until_its_owner_shares_it(home):
    store.register("mine", make_graph(40))
    assert home.stat().st_mode & 0o777 == 0o700
    home.chmod(0o750)
    queued("mine")
    assert home.stat().st_mode & 0o777 == 0o750


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_DATA_HOME moves the default workspace")
def test_an_existing_default_workspace_is_closed(released, home, monkeypatch):
    default = home.rename(home.with_name("gibcore"))
    monkeypatch.delenv("GIBCORE_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", str(default.parent))
    assert len(records.listing()[0]) == 4
    assert open_to_others(default) == set()


def test_in_the_users_own_folder_only_our_files_are_closed(released, theirs, home):
    before = {*theirs, *home.glob("expected/*")}
    store.register("new", make_graph(40))
    queued("new")
    assert open_to_others(home) == before


@pytest.mark.parametrize("opened_before", [False, True])
def test_a_read_only_workspace_can_be_read(released, home, tmp_path, opened_before):
    # Root ignores modes unless it gives up that right.
    plain = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)
    if plain and not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to obey modes")

    def output(*arguments):
        done = subprocess.run([*plain, *command(*arguments)], capture_output=True, text=True, check=False)
        return done.stdout + done.stderr

    held = storage.lock(records.find("cut short").id).acquire() if opened_before else None
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    try:
        assert f'"{"running" if held else "interrupted"}"' in output("runs", "--json")
        if not held:
            output("export", "mlgib", "predictions", "--out", tmp_path / "p.csv")
            assert len((tmp_path / "p.csv").read_text().splitlines()) == 41
            assert "read-only" in output("datasets", "dense", "--delete")
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)


@pytest.mark.parametrize("call", ["replace", "read_bytes"])
def test_a_file_in_use_on_windows_is_waited_for(tmp_path, monkeypatch, call):
    real, refusals = getattr(Path, call), [PermissionError(13, "Access is denied")] * 2

    def in_use(*arguments):
        if refusals:
            raise refusals.pop()
        return real(*arguments)

    monkeypatch.setattr(Path, call, in_use)
    storage.write_json(tmp_path / "progress.json", {"stage": "Training"})
    assert (storage.read_json(tmp_path / "progress.json"), refusals) == ({"stage": "Training"}, [])
