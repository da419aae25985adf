import hashlib
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import scipy.sparse as sp

from gibcore.data import catalogue, download, readers
from gibcore.errors import GibError
from gibcore.graph.splits import Part, make_split

CONTENT = b"edges" * 100_000


@pytest.mark.parametrize(
    ("name", "counts", "sparse", "parts"),
    [
        ("pcg", (3233, 37351, 32, 15), False, (1939, 647, 647)),
        ("humloc", (3106, 15978, 32, 14), False, (1864, 621, 621)),
        ("blogcatalog", (10312, 333983, 0, 39), False, (6188, 2062, 2062)),
        ("dblp-structure", (28702, 66832, 0, 4), False, (16319, 5440, 5440)),  # without 1,503 lone nodes
        ("cora", (2708, 5278, 1433, 7), True, (140, 500, 1000)),
        ("citeseer", (3327, 4552, 3703, 6), True, (120, 500, 1000)),
        ("coauthor-cs", (18333, 81894, 6805, 15), True, (450, 450, 17433)),
        ("coauthor-physics", (34493, 247962, 8415, 5), True, (150, 150, 34193)),
    ],
)
def test_benchmarks_have_their_published_counts(benchmark_folder, name, counts, sparse, parts):
    graph = catalogue.load(name)
    assert tuple(graph.counts()[key] for key in catalogue.COUNTS) == counts
    assert sp.issparse(graph.features) == sparse
    assert tuple(np.bincount(make_split(graph, 0))[1:]) == parts


def test_built_in_graphs_need_no_files(monkeypatch):
    monkeypatch.delenv("GIBCORE_DATA", raising=False)
    demo, digits = catalogue.load("demo"), catalogue.load("digits")
    assert (demo.num_nodes, demo.single_label, digits.num_nodes, digits.single_label) == (
        2000,
        False,
        1797,
        True,
    )
    assert demo.noise.mean() == pytest.approx(0.2, abs=0.01)


def test_splits_follow_the_seed_and_hold_only_labelled_nodes(graph):
    split = make_split(graph, 1)
    assert np.array_equal(split, make_split(graph, 1))
    assert not np.array_equal(split, make_split(graph, 2))
    assert np.array_equal(split != Part.NONE, graph.labelled)
    assert np.array_equal(make_split(graph, 1, 0.3) > Part.TRAIN, split > Part.TRAIN)


def test_delve_loads_from_the_users_zip(tmp_path, monkeypatch):
    with pytest.raises(GibError, match="downloaded by hand"):
        catalogue.load("delve")
    entry = replace(catalogue.CATALOGUE["delve"], counts=(4, None, 3, 2))
    monkeypatch.setitem(catalogue.CATALOGUE, "delve", entry)
    with zipfile.ZipFile(tmp_path / "mine.zip", "w") as archive:
        archive.writestr("delve/delve_multi2.edgelist", "0\t1\n1\t0\n2\t3\n")
        for name, matrix in (("label", np.eye(4, 2)), ("lsi_ngram", np.ones((4, 3)))):
            with archive.open(f"delve/delve_multi2_matrices/{name}.npz", "w") as file:
                sp.save_npz(file, sp.csr_matrix(matrix))
    graph = catalogue.load("delve", archive=tmp_path / "mine.zip")
    assert graph.counts() == {"nodes": 4, "edges": 2, "labels": 2, "labelled": 2, "features": 3}


@pytest.fixture
def served(monkeypatch):
    """A server on loopback that is the source of one file. It promises all of it and sends `body`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(server.statuses.pop(0) if server.statuses else 200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(server.body)

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.statuses = []
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    source = {
        "url": f"http://127.0.0.1:{server.server_port}/f",
        "checksum": f"sha256:{hashlib.sha256(CONTENT).hexdigest()}",
    }
    monkeypatch.setattr(download, "sources", lambda: {"set": {"f": source}})
    monkeypatch.setattr("urllib3.Retry.get_backoff_time", lambda _: 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("body", "message"),
    [(CONTENT[:1000], "Could not download"), (CONTENT[::-1], "checksum")],
    ids=["cut", "altered"],
)
def test_a_bad_download_leaves_nothing_and_can_be_tried_again(served, home, body, message):
    served.body = body
    with pytest.raises(GibError, match=message):
        download.fetch("set", "f")
    assert list((home / "downloads" / "set").iterdir()) == []
    served.body, seen = CONTENT, []
    assert download.fetch("set", "f", lambda *step: seen.append(step)).read_bytes() == CONTENT
    assert seen[-1] == ("f", len(CONTENT), len(CONTENT))
    served.body = b""
    assert download.fetch("set", "f").read_bytes() == CONTENT


def test_offline_says_so(served):
    served.shutdown()
    served.server_close()
    with pytest.raises(GibError, match=r"offline.*GIBCORE_DATA"):
        download.fetch("set", "f")


def test_a_busy_server_is_asked_again(served):
    served.body, served.statuses = CONTENT, [429, 503]
    assert download.fetch("set", "f").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("status", "message", "requests"), [(404, "no longer has", 1), (429, "too many requests", 5)]
)
def test_a_refusal_is_not_called_offline(served, status, message, requests):
    served.body, served.statuses = CONTENT, [status] * 9
    with pytest.raises(GibError, match=f"{message}.*{status}") as caught:
        download.fetch("set", "f")
    assert "offline" not in str(caught.value)
    assert 9 - len(served.statuses) == requests


class Tripwire:
    def __reduce__(self):
        return pytest.fail, ("a pickle was opened",)


@pytest.mark.parametrize(
    ("extra", "names"),
    [
        ({"class_names": np.array(["a", "b"]), "node_names": np.array([Tripwire()])}, ("a", "b")),
        ({"class_names": np.array([Tripwire()] * 2)}, ("Class 0", "Class 1")),
        ({}, ("Class 0", "Class 1")),
    ],
)
def test_coauthor_needs_no_class_names_and_opens_no_pickle(tmp_path, extra, names):
    matrix = sp.csr_array(np.eye(3, k=1))
    parts = ("data", "indices", "indptr", "shape")
    arrays = {f"{name}_{part}": getattr(matrix, part) for name in ("adj", "attr") for part in parts}
    np.savez(tmp_path / "c.npz", labels=[0, 1, 1], **arrays, **extra)
    graph = readers.coauthor({"c.npz": tmp_path / "c.npz"})
    assert (graph.label_names, graph.labels.argmax(axis=1).tolist()) == (names, [0, 1, 1])
