import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open

import gibcore
from gibcore.errors import GibError
from gibcore.evaluation.projection import Projection
from gibcore.exports import tables
from gibcore.runs import exports
from tests.helpers import AWKWARD, make_graph

TABLES = [
    (what, ending)
    for what, endings in exports.FORMATS.items()
    for ending in endings
    if ending in (".csv", ".parquet") and what not in ("networks", "changes")
]


@pytest.fixture
def run():
    return gibcore.train(make_graph(60, names=AWKWARD), epochs=1)


def read_csv(path):
    text = dict.fromkeys(["node", "source", "target", "label"], "str")
    return pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])


def test_every_table_reads_back(run, tmp_path):
    frames = {
        "embeddings": run.embeddings(),
        "predictions": run.predictions(),
        "edges": run.edges(),
        "coordinates": run.coordinates(),
        "candidates": run.candidates("=1+1").reset_index(drop=True),
        "explanations": run.explanations("=1+1"),
        "labels": run.label_scores(),
        "metrics": pd.DataFrame(run.metrics, dtype=float).rename_axis("metric").reset_index(),
        "history": run.history(),
    }
    for what, ending in TABLES:
        (path,) = run.export(
            what,
            tmp_path / f"{what}{ending}",
            **({"label": "=1+1"} if what in ("candidates", "explanations") else {}),
        )
        expected = frames[what]
        if ending == ".csv":
            expected = expected.replace("=1+1", "'=1+1").rename(columns={"=1+1": "'=1+1"})
        found = read_csv(path) if ending == ".csv" else pd.read_parquet(path)
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_exact=False, rtol=1e-6)


def test_columns_are_as_documented(run):
    assert list(run.embeddings())[:3] == ["node", "z0", "z1"]
    assert list(run.predictions()) == ["node", "split", *AWKWARD[:4]]
    edges = run.edges()
    assert list(edges) == ["source", "target", "layer", "probability", "variance"]
    np.testing.assert_allclose(edges.groupby(["target", "layer"])["probability"].sum(), 1, atol=1e-5)


def test_npz_keeps_ids_exactly_without_pickles(run, tmp_path):
    for what in ("embeddings", "predictions", "coordinates", "edges"):
        stored = np.load(run.export(what, tmp_path / f"{what}.npz")[0], allow_pickle=False)
        assert set(stored["source" if what == "edges" else "node"]) == set(run.graph.node_ids)
        if what in ("embeddings", "predictions"):
            np.testing.assert_array_equal(stored[what], run.array(what))


def test_projector_files(run, tmp_path):
    vectors, metadata = run.export("embeddings", tmp_path / "z.tsv")
    np.testing.assert_allclose(np.loadtxt(vectors), run.array("embeddings"), rtol=1e-6)
    rows = [line.split("\t") for line in metadata.read_text(encoding="utf-8").splitlines()]
    assert (len(rows), rows[0], rows[1][0]) == (61, ["node", "labels"], "<img src=x>")
    archive = zipfile.ZipFile(run.export("embeddings", tmp_path / "z.zip")[0])
    assert (archive.read("vectors.tsv"), archive.read("metadata.tsv")) == (
        vectors.read_bytes(),
        metadata.read_bytes(),
    )


def test_weights_and_metrics_carry_their_settings(run, tmp_path):
    with safe_open(run.export("weights", tmp_path / "w.safetensors")[0], "np") as file:
        assert json.loads(file.metadata()["run"])["settings"] == run.spec.settings
        assert file.get_tensor("layers.1.score_mlp.hidden.bias").shape == (16,)
    facts = json.loads(run.export("metrics", tmp_path / "m.json")[0].read_bytes())
    assert (facts["metrics"], facts["settings"]) == (run.metrics, run.spec.settings)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(1)", "\t=1", " =1", "-1+1"])
def test_no_text_runs_as_a_formula(text):
    cells = pd.read_csv(io.BytesIO(tables.to_bytes(pd.DataFrame({text: [text]}), ".csv")), header=None)
    assert cells[0].tolist() == [f"'{text}"] * 2


def test_markdown_and_latex_keep_text_as_text():
    table = pd.DataFrame({"name": ["**a** | 50% _b_"], "AUC": ["0.5 ± 0.1"]})
    assert tables.to_bytes(table, ".md").decode().splitlines()[2] == r"| \*\*a\*\* \| 50% \_b\_ | 0.5 ± 0.1 |"
    assert r"{*}*a** \textbar{} 50\% \_b\_ & 0.5 $\pm$ 0.1 \\" in tables.to_bytes(table, ".tex").decode()


def test_a_refused_export_leaves_the_old_file(tmp_path):
    run, path = gibcore.train(make_graph(60), "gcn", epochs=1), tmp_path / "edges.csv"
    path.write_text("mine")
    with pytest.raises(GibError, match="gcn does not weight edges"):
        run.export("edges", path)
    assert path.read_text() == "mine"


@pytest.mark.parametrize("seed", range(4))
def test_ids_survive_from_import_through_training_to_export(seed, tmp_path):
    rng = np.random.default_rng(seed)
    graph = make_graph(40, seed=seed, names=rng.permutation(AWKWARD).tolist())
    edges = pd.DataFrame(
        graph.node_ids.to_numpy()[rng.permutation(graph.edges)], columns=["source", "target"]
    )
    nodes, labels = np.nonzero(graph.labels)
    known = pd.DataFrame({"node": graph.node_ids[nodes], "label": np.array(["w", "x", "y", "z"])[labels]})
    for name, table in (("edges", edges), ("labels", known)):
        table.to_csv(
            tmp_path / f"{name}.csv",
            index=False,
            sep=",;\t"[seed % 3],
            encoding=["utf-8", "utf-16"][seed % 2],
        )
    gibcore.import_graph("mine", tmp_path / "edges.csv", tmp_path / "labels.csv")
    run = gibcore.train("mine", epochs=1)
    found = pd.read_parquet(run.export("edges", tmp_path / "out.parquet")[0]).query("source != target")
    assert set(map(frozenset, found[["source", "target"]].to_numpy())) == set(
        map(frozenset, edges.to_numpy())
    )
    predictions = pd.read_parquet(run.export("predictions", tmp_path / "p.parquet")[0])
    assert set(predictions.query("split != 'unlabelled'")["node"]) == set(known["node"])


def test_coordinates_cover_a_large_graph_or_say_that_they_do_not(graph, monkeypatch):
    run = gibcore.train(graph, "vote")

    class Smaller(Projection):
        points: int = 50

    monkeypatch.setattr("gibcore.runs.store.projections.Projection", Smaller)
    every, drawn = run.coordinates().set_index("node"), run.coordinates(points=50).set_index("node")
    assert every.index.tolist() == graph.node_ids.tolist()
    pd.testing.assert_frame_equal(every.loc[drawn.index], drawn, atol=1e-5)
    with pytest.warns(UserWarning, match="50 of the 150 nodes"):
        assert len(run.coordinates("tsne", iterations=50)) == 50


def test_an_export_does_not_overwrite_the_workspace(graph, home, tmp_path):
    run = gibcore.train(graph, "vote")
    nodes = home / "datasets" / run.spec.fingerprint / "nodes.parquet"
    (tmp_path / "link.parquet").symlink_to(nodes)
    (tmp_path / "z.metadata.tsv").symlink_to(nodes)
    for what, path in [
        ("metrics", run.record.folder / "run.json"),
        ("metrics", home / "datasets" / "index.json"),
        ("embeddings", nodes),
        ("embeddings", tmp_path / "link.parquet"),
        ("embeddings", tmp_path / "z.tsv"),
    ]:
        with pytest.raises(GibError, match="belongs to the workspace"):
            run.export(what, path)
    assert pd.read_parquet(nodes).columns.tolist() == ["node"]
    for _ in range(2):  # the workspace may be the folder that the user works in
        assert run.export("metrics", home / "datasets" / "scores.json")
