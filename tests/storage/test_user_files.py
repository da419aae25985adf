"""What an export does to the file that it replaces, and what it refuses to export."""

import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import gibcore
from gibcore import storage
from gibcore.errors import GibError
from gibcore.evaluation import subgraph
from gibcore.runs import exports
from tests.helpers import ROOT, make_graph


@pytest.fixture
def run(home):
    shutil.unpack_archive(ROOT / "tests/runs/workspace-v1.zip", home)
    return gibcore.open_run("mlgib")


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_replaced_file_keeps_its_mode_and_its_link(run, out, mode):
    for name in ("z.tsv", "z.metadata.tsv"):
        (out / f"real-{name}").write_text("old")
        (out / f"real-{name}").chmod(mode)
        (out / name).symlink_to(f"real-{name}")
    for path in run.export("embeddings", out / "z.tsv"):
        assert path.is_symlink()
        assert (path.stat().st_mode & 0o777, len(path.read_text().splitlines()) >= 40) == (mode, True)
    assert len(list(out.iterdir())) == 4


def test_a_new_file_is_made_like_any_other_even_through_a_link_or_with_a_long_name(run, out):
    (out / "usual").touch()
    (out / "link.csv").symlink_to(out / ("x" * 250 + ".csv"))
    run.export("history", out / "link.csv")
    assert (out / ("x" * 250 + ".csv")).stat().st_mode == (out / "usual").stat().st_mode


def test_a_pipe_is_written_to_and_a_loop_of_links_is_refused(run, out):
    os.mkfifo(out / "pipe.csv")
    reader = os.open(out / "pipe.csv", os.O_RDONLY | os.O_NONBLOCK)
    run.export("history", out / "pipe.csv")
    assert b"epoch" in os.read(reader, 1000)
    os.close(reader)
    (out / "loop.csv").symlink_to("loop.csv")
    with pytest.raises(GibError, match="Cannot write"):
        run.export("history", out / "loop.csv")
    assert (out / "loop.csv").is_symlink()


def test_the_next_export_clears_the_scratch_of_a_killed_one_but_not_of_a_live_one(run, out):
    (out / "a.csv").write_text("old")
    (out / ".gibcore-notes").write_text("mine")
    script = (
        "import os, pathlib, sys; from gibcore import storage\n"
        "with storage.user_file(pathlib.Path(sys.argv[1])) as file: file.write(b'new'); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", script, out / "a.csv"], check=False, cwd=ROOT)
    assert ((out / "a.csv").read_text(), len(list(out.iterdir()))) == ("old", 3)
    with storage.user_file(out / "live.csv"):
        run.export("history", out / "b.csv")
    assert sorted(path.name for path in out.iterdir()) == [".gibcore-notes", "a.csv", "b.csv", "live.csv"]


@pytest.mark.parametrize("keep", [0, 0.9])
def test_cut_weights_of_format_1_are_not_exported(run, out, keep):
    path = run.folder / "weights.safetensors"
    os.truncate(path, int(keep * path.stat().st_size))
    with pytest.raises(GibError, match=r"weights\.safetensors is missing or damaged"):
        run.export("weights", out / "w.safetensors")
    assert list(out.iterdir()) == []


def test_half_zeroed_results_are_not_exported(out):
    run = gibcore.train(make_graph(60), epochs=1)
    for file, what, ending in [
        ("embeddings.npy", "embeddings", ".npz"),
        ("predictions.npy", "predictions", ".csv"),
        ("weights.safetensors", "weights", ".safetensors"),
    ]:
        assert exports.to_bytes(run, what, ending)
        content = (run.folder / file).read_bytes()
        (run.folder / file).write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
        with pytest.raises(GibError, match=f"{file} is missing or damaged"):
            run.export(what, out / f"{what}{ending}")
    assert list(out.iterdir()) == []


def test_graphml_declares_each_key_once(run):
    document = ElementTree.fromstring(
        exports.graphml(run, subgraph.sample(0, subgraph.stored_rings(run.edge_values, 1), 2, 4))
    )
    keys = [key.get("id") for key in document.findall("{*}key")]
    assert "hop" in keys
    assert len(keys) == len(set(keys))
