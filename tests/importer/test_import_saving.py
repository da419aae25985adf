"""Names, limits, and files that must not be opened."""

import gzip
import json
import pickle
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from gibcore.data import catalogue, store
from gibcore.errors import GibError
from gibcore.importer import Options, limits, save_dataset

MANUAL = Path(__file__).parents[2] / "docs" / "your-data.md"


def test_saving_and_replacing(read):
    first = read(labels="node,label\nA,x\n")
    save_dataset("My net 2.0", first)
    entry = store.index()["My net 2.0"]
    assert entry["report"] == json.loads(json.dumps(first.report.as_dict()))
    with pytest.raises(GibError, match="exists already"):
        save_dataset("My net 2.0", read("X,Y\n"))
    save_dataset("My net 2.0", read("X,Y\n"), replace=True)
    assert catalogue.load("My net 2.0").node_ids.tolist() == ["X", "Y"]
    assert store.load(entry["fingerprint"]).counts() == first.graph.counts()


@pytest.mark.parametrize(
    "name", ["", "..", "../up", "a/b", "a\\b", "-x", "x\n", "x ", "x" * 65, "demo", "Cora"]
)
def test_bad_names_save_nothing(read, name):
    with pytest.raises(GibError, match="name"):
        save_dataset(name, read(), replace=True)
    assert store.index() == {}


class Marker:
    """Makes a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled(read, write, tmp_path):
    marker = Marker(tmp_path / "unpickled")
    np.save(tmp_path / "objects.npy", np.array([marker]))
    np.savez(tmp_path / "objects.npz", np.array([marker]))
    disguised = [write(name, pickle.dumps(marker)) for name in ("x.pkl", "x.pt", "x.npy", "x.npz")]
    for path in (*tmp_path.glob("objects.*"), *disguised):
        with pytest.raises(GibError, match="never opened"):
            read(features=path)
    assert not marker.path.exists()


def test_limits_lie_above_delve():
    nodes, _, features, labels = catalogue.CATALOGUE["delve"].counts
    limits.check("Delve", "nodes", nodes)
    limits.check("Delve", "labels", labels)
    limits.check("Delve", "rows", 2 * 4_322_275)
    limits.check("Delve", "bytes", nodes * features * 12)  # sparse: a double and an index for each value
    limits.check_shape("Delve", nodes, features)
    with pytest.raises(GibError, match="limit"):
        limits.check_shape("Delve", nodes, features * 10)


def test_a_huge_file_is_refused_by_its_size(read, tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(limits.LIMITS["bytes of text"][0] + 1)
    with pytest.raises(GibError, match=r"big\.csv has more than the limit"):
        read(tmp_path / "big.csv")


def test_unpacked_sizes(read, write, tmp_path, monkeypatch):
    for what in ("bytes", "bytes of text", "bytes of markup"):
        monkeypatch.setitem(limits.LIMITS, what, (12_000, ""))
    np.savez_compressed(tmp_path / "x.npz", np.zeros((4, 1000)))
    pd.DataFrame({"node": ["A"] * 300, "x": 0}).to_excel(tmp_path / "x.xlsx")
    for path in (write("x.csv.gz", gzip.compress(b"A,1\n" * 4000)), tmp_path / "x.npz", tmp_path / "x.xlsx"):
        with pytest.raises(GibError, match="once unpacked, has more than the limit"):
            read(features=path)


def test_a_small_sparse_file_with_a_huge_shape(read, tmp_path):
    sp.save_npz(tmp_path / "x.npz", sp.coo_array((10**11, 3)))
    with pytest.raises(GibError, match=r"limit of .* rows"):
        read("0,1\n", features=tmp_path / "x.npz")


def test_too_many_labels_until_the_rare_ones_go(read):
    labels = "node,label\nB,L0\n" + "".join(f"A,L{i}\n" for i in range(10_001))
    with pytest.raises(GibError, match=r"10,000 labels.*min_positives"):
        read(labels=labels)
    assert read(labels=labels, min_positives=2).graph.label_names == ("L0",)


@pytest.mark.parametrize(
    "options", [{"label_form": "tall"}, {"min_weight": np.nan}, {"min_positives": -1}, {"encoding": "ansii"}]
)
def test_bad_options(options):
    with pytest.raises(GibError, match=next(iter(options))):
        Options(**options)


def test_missing_file_and_wrong_type(read, tmp_path):
    with pytest.raises(GibError, match="no file at"):
        read(tmp_path / "absent.csv")
    with pytest.raises(GibError, match="cannot be a tuple"):
        read([("A", "B")])


def test_the_manual_lists_every_option_and_limit():
    manual = MANUAL.read_text(encoding="utf-8")
    assert [option.name for option in fields(Options) if f"`{option.name}`" not in manual] == []
    stated = [
        f"{most / limits.GIB:g} GiB" if "bytes" in k else f"{most:,}"
        for k, (most, _) in limits.LIMITS.items()
    ]
    assert [limit for limit in stated if limit not in manual] == []
