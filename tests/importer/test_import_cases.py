"""The example inputs, as they are and saved again, the raw benchmark files, and the samples."""

import csv
import gzip
import io
import json
import unicodedata
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gibcore.data import catalogue
from gibcore.errors import GibError
from gibcore.importer import read_graph

SAMPLES = Path(__file__).parents[2] / "assets" / "samples"

AS_TEXT = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "mac": lambda text: unicodedata.normalize("NFD", text).replace("\n", "\r").encode(),
    "blank lines at the end": lambda text: (text + "\n \n").encode(),
}
AS_TABLE = {
    "index.csv": lambda frame, path: frame.to_csv(path),
    "quoted.csv": lambda frame, path: frame.to_csv(path, index=False, quoting=csv.QUOTE_ALL),
    "semicolons.CSV": lambda frame, path: frame.assign(**{" ": ""}).to_csv(path, index=False, sep=";"),
    "tabs.tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "reversed.csv": lambda frame, path: frame.iloc[:, ::-1].to_csv(path, index=False),
    "book.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "table.parquet": lambda frame, path: frame.to_parquet(path),
}


def cases_in(folder):
    found = json.loads((folder / "expected.json").read_bytes())
    for case in found.values():
        case["files"] = {role: folder / name for role, name in case["files"].items()}
    return found


CASES = cases_in(Path(__file__).parent / "cases")
HARDER = cases_in(Path(__file__).parent / "cases" / "harder")
TOOLS = cases_in(Path(__file__).parent / "cases" / "tools")
# Where a case allows a refusal as well as a reading, only this one is refused.
ASKED = ("first-row-is-data",)


def text_of(path):
    raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return raw.decode("utf-8-sig").replace("\r\n", "\n")


@cache
def as_given(**files):
    return read_graph(**files).graph


def assert_same(graph, other):
    assert graph.node_ids.tolist() == other.node_ids.tolist()
    assert np.array_equal(graph.edges, other.edges)
    assert graph.counts() == other.counts()
    for node in range(graph.num_nodes):
        assert set(graph.labels_of(node)) == set(other.labels_of(node))


@pytest.mark.parametrize("name", CASES | HARDER | TOOLS)
def test_the_case(name):
    case = (CASES | HARDER | TOOLS)[name]
    if name in ASKED or not case.keys() & {"expect", "mention"}:
        with pytest.raises(GibError) as refusal:
            read_graph(**case["files"])
        assert [words for words in case["refuse"] if words not in str(refusal.value)] == []
    else:
        report = read_graph(**case["files"]).report.as_dict()
        assert {key: report[key] for key in case.get("expect", ())} == case.get("expect", {})
        assert [words for words in case.get("mention", ()) if words not in " ".join(report["warnings"])] == []


@pytest.mark.parametrize(
    ("name", "key", "column"),
    [("wrong-id-column", "new_id", "active"), ("masks-as-labels", "node_id", "label")],
)
def test_each_node_gets_the_label_of_its_own_row(name, key, column):
    graph = read_graph(**HARDER[name]["files"]).graph
    given = pd.read_csv(HARDER[name]["files"]["labels"]).set_index(key)[column].sort_index()
    assert graph.labels[:, -1].tolist() == given.astype(bool).tolist()


@pytest.mark.parametrize("way", AS_TEXT)
def test_cases_in_other_encodings(write, way):
    for name, case in CASES.items():
        files = {
            role: write(path.name.removesuffix(".gz"), AS_TEXT[way](text_of(path)))
            for role, path in case["files"].items()
        }
        if "refuse" in case:
            with pytest.raises(GibError) as refusal:
                read_graph(**files)
            assert all(words in str(refusal.value) for words in case["refuse"]), name
        else:
            imported = read_graph(**files)
            assert case["expect"].items() <= imported.report.as_dict().items(), name
            assert_same(imported.graph, as_given(**case["files"]))


@pytest.mark.parametrize("way", AS_TABLE)
def test_cases_saved_again_as_tables(tmp_path, way):
    for name, case in CASES.items():
        if name in ("sif", "snap", "spreadsheet"):  # pandas cannot open these unaided
            continue
        files = {role: tmp_path / f"{role}-{way}" for role in case["files"]}
        for role, path in case["files"].items():
            separator = {".tsv": "\t", ".gz": " "}.get(path.suffix, ",")
            frame = pd.read_csv(io.StringIO(text_of(path)), sep=separator, dtype=str, na_filter=False)
            AS_TABLE[way](frame, files[role])
        if "refuse" in case:
            with pytest.raises(GibError, match=r"ENSG0001|(line|row) [34] has no id"):
                read_graph(**files)
        else:
            assert_same(read_graph(**files).graph, as_given(**case["files"]))


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("humloc", ["edge_list.csv", "labels.csv", "features.csv"]),
        ("blogcatalog", ["edges.csv", "group-edges.csv"]),
    ],
)
def test_raw_benchmark_files_give_the_catalogue_graph(benchmark_folder, name, files):
    graph = read_graph(*(benchmark_folder / name / file for file in files)).graph
    assert tuple(graph.counts()[key] for key in catalogue.COUNTS) == catalogue.CATALOGUE[name].counts
    published = catalogue.load(name)
    for part in ("edges", "labels", "labelled", "features"):
        np.testing.assert_array_equal(getattr(graph, part), getattr(published, part))


def test_samples_agree_in_every_form_of_labels():
    graph = read_graph(*(SAMPLES / f"{role}.csv" for role in ("edges", "labels", "features", "split"))).graph
    assert graph.counts() == {"nodes": 150, "edges": 552, "labels": 4, "labelled": 120, "features": 6}
    assert np.bincount(graph.split).tolist() == [30, 72, 24, 24]
    for form in ("labels-long.csv", "labels-wide.csv"):
        assert_same(read_graph(SAMPLES / "edges.csv", SAMPLES / form, SAMPLES / "features.csv").graph, graph)


def test_sample_graph_files():
    assert read_graph(SAMPLES / "network.sif").graph.degree.tolist() == [2, 2, 3, 1, 0]
    assert read_graph(SAMPLES / "network.graphml").graph.label_names == ("repair", "transport")
