"""Random graphs with awkward ids come back from every format as they went in."""

import csv

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from gibcore.importer import read_graph

AWKWARD = [
    "NA", "null", "nan", "None", "007", "7", "1e3", "3.0", "3", "-1", "TRUE", "<img src=x>", "**a**", "=1+1",
    "a,b", "a;b", "a|b", 'say "hi"', "5'UTR", "two words", "#tag", "# 1", "%", "Zoë", "东京", "🧬",
    "a\\b", "a", "A", "source", "target", "node", "Total", "SEPT2", "9606.P1", "12345678901234567890",
    "[x]", "&amp;", "tab\there",
]  # fmt: skip
LABELS = ["NA", "007", "DNA repair", "<b>", "größe", "a/b"]


def as_text(separator, **more):
    return lambda frame, path: frame.to_csv(path, sep=separator, **{"quoting": csv.QUOTE_NONNUMERIC, **more})


def as_workbook(frame, path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        frame.to_excel(book, index=False)
        for row in book.sheets["Sheet1"].iter_rows():
            for cell in row:
                cell.data_type = cell.data_type.replace("f", "s")  # "=1+1" is text, not a formula


TABLES = {
    "comma.csv": as_text(",", index=False, quoting=csv.QUOTE_MINIMAL),
    "index.csv": as_text(","),
    "semicolon.csv": as_text(";", index=False, decimal=",", encoding="utf-8-sig", quoting=csv.QUOTE_MINIMAL),
    "tab.tsv.gz": as_text("\t", index=False, quoting=csv.QUOTE_MINIMAL),
    "unicode.txt": as_text("\t", index=False, encoding="utf-16", lineterminator="\r\n"),
    "space.txt": as_text(" ", index=False),
    "book.xlsx": as_workbook,
    "table.parquet": lambda frame, path: frame.to_parquet(path),
    "frame": None,
}


def random_graph(seed):
    rng = np.random.default_rng(seed)
    ids = [str(node) for node in rng.permutation(AWKWARD)[: rng.integers(8, len(AWKWARD))]]
    pairs = [(ids[u], ids[v]) for u, v in rng.integers(len(ids) - 2, size=(2 * len(ids), 2))]
    labels = {node: {str(c) for c in rng.choice(LABELS, rng.integers(1, 4))} for node in ids[2:]}
    features = {node: (rng.integers(-99, 99, 2) / 4).tolist() for node in ids}
    return ids, pairs, labels, features


def assert_structure(graph, ids, pairs):
    assert graph.node_ids.tolist() == sorted(ids)
    found = {frozenset(graph.node_ids[edge]) for edge in graph.edges}
    assert found == {frozenset(pair) for pair in pairs if pair[0] != pair[1]}


def label_table(labels, form):
    if form == "long":
        return pd.DataFrame([(n, c) for n in labels for c in sorted(labels[n])], columns=["node", "label"])
    if form == "list":
        return pd.DataFrame({"node": list(labels), "labels": [";".join(sorted(c)) for c in labels.values()]})
    return pd.DataFrame({"node": list(labels)} | {c: [c in own for own in labels.values()] for c in LABELS})


@pytest.mark.parametrize("form", ["long", "list", "wide"])
@pytest.mark.parametrize("name", TABLES)
def test_tables(tmp_path, labels_of, name, form):
    ids, pairs, labels, features = random_graph(seed=list(f"{name} {form}".encode()))
    parts = {node: 1 + i % 3 for i, node in enumerate(labels)}
    sources = {
        "edges": pd.DataFrame(pairs, columns=["source", "target"]),
        "labels": label_table(labels, form),
        "features": pd.DataFrame([(n, *x) for n, x in features.items()], columns=["node", "mass", "charge"]),
        "split": pd.DataFrame(
            [(n, ["train", "val", "test"][p - 1]) for n, p in parts.items()], columns=["node", "split"]
        ),
    }
    if TABLES[name]:
        for role, frame in sources.items():
            sources[role] = tmp_path / f"{role}-{name}"
            TABLES[name](frame, sources[role])
    imported = read_graph(**sources)
    assert_structure(imported.graph, ids, pairs)
    assert labels_of(imported) == labels
    assert imported.graph.features.tolist() == [features[node] for node in sorted(ids)]
    assert imported.graph.split.tolist() == [parts.get(node, 0) for node in sorted(ids)]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("ending", ["graphml", "gexf", "object"])
def test_graph_files(tmp_path, labels_of, ending, seed):
    ids, pairs, labels, _ = random_graph(seed)
    source = nx.MultiDiGraph(pairs)
    source.add_nodes_from(ids)
    nx.set_node_attributes(source, {node: "|".join(sorted(own)) for node, own in labels.items()}, "labels")
    if ending != "object":
        getattr(nx, f"write_{ending}")(source, tmp_path / f"graph.{ending}")
        source = tmp_path / f"graph.{ending}"
    imported = read_graph(source)
    assert_structure(imported.graph, ids, pairs)
    assert labels_of(imported) == labels


@pytest.mark.parametrize("seed", range(6))
def test_sif(write, seed):
    ids, pairs, *_ = random_graph(seed)
    ids = [node for node in ids if "\t" not in node]  # SIF has no quotes
    pairs = [pair for pair in pairs if set(pair) <= set(ids)]
    lines = [f"{u}\tinteracts with\t{v}" for u, v in pairs] + ids
    assert_structure(read_graph(write("graph.sif", "\n".join(lines))).graph, ids, pairs)
