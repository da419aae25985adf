"""A run on terms of an ontology, checked on a later release in Python, the command line and the app."""

import numpy as np
import pandas as pd
import pytest

import gibcore
from gibcore.errors import GibError
from tests.app.test_pages import checked, opened
from tests.helpers import cli_json

LINKS = {"T:a1": "T:a", "T:a2": "T:a", "T:rare": "T:a1", "T:a": "T:root", "T:b": "T:root"}
OBO = "".join(f"[Term]\nid: {c}\nname: term {c[2:]}\nis_a: {p}\n\n" for c, p in LINKS.items())
TERMS = ["T:a1", "T:a2", "T:b"]


@pytest.fixture
def later(tmp_path):
    """Nodes 0 to 14 gain their module's term, and 15 a rare one. 16 gains one without an experiment."""
    rows = [(f"g{n}", TERMS[n % 3], "IDA") for n in range(90) if n not in (15, 16)]
    rows += [("g15", "T:rare", "IMP"), ("g16", "T:b", "IEA")]
    pd.DataFrame(rows, columns=["gene", "term", "evidence"]).to_csv(tmp_path / "later.csv", index=False)
    return tmp_path / "later.csv"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "t.obo").write_text(OBO)
    edges = pd.DataFrame([(f"g{n}", f"g{(n + step) % 90}") for n in range(90) for step in (3, 18, 33)])
    labels = pd.DataFrame([(f"g{n}", TERMS[n % 3], "IDA") for n in range(17, 90)])
    gibcore.import_graph(
        "terms",
        edges.set_axis(["source", "target"], axis=1),
        labels.set_axis(["gene", "term", "evidence"], axis=1),
        ontology=tmp_path / "t.obo",
        evidence="experimental",
    )
    return gibcore.train("terms", "propagation")


def test_a_later_release(run, later, tmp_path):
    found = gibcore.evaluate(run, later)
    gained = {"T:a": 11, "T:a1": 6, "T:a2": 5, "T:b": 5}
    assert dict(zip(found.labels["label"], found.labels["gained"], strict=True)) == gained
    assert found.labels["label_name"].tolist() == ["term a", "term a1", "term a2", "term b"]
    assert found.summary["macro_ap"][0] > 0.8 > 0.5 > found.summary["macro_ap"][3]
    assert gibcore.evaluate(run, later, evidence="IEA").came_true["node"].tolist() == ["g16"]
    without_codes = pd.read_csv(later).drop(columns="evidence")
    assert gibcore.evaluate(run, without_codes, label="term b").labels["gained"].tolist() == [6]

    out = tmp_path / "labels.csv"
    printed = cli_json(
        "evaluate", run.id, "--labels", later, "--max-size", "30", "--min-gained", "6", "--out", out
    )
    assert [row["label"] for row in printed["labels"]] == pd.read_csv(out)["label"].tolist() == ["T:a1"]
    assert {row["node"] for row in printed["came_true"]} == {f"g{n}" for n in range(0, 16, 3)}


def test_a_list_for_one_label(run):
    with pytest.warns(UserWarning, match="Not in the graph: nobody"):
        found = gibcore.evaluate(run, label="term b", nodes="g2 g5 g20 nobody")
    assert set(found.came_true["node"]) == {"g2", "g5"}
    assert found.came_true["rank"].max() <= 5
    assert found.as_dict()["summary"][0]["fmax"] is None
    with pytest.raises(GibError, match="Name the label"):
        gibcore.evaluate(run, nodes=["g2"])


def test_candidates_new_terms_and_cafa(run, tmp_path):
    unlabelled = {f"g{n}" for n in range(17)}
    assert set(run.candidates("term b", among="unlabelled")["node"]) == unlabelled
    assert set(run.candidates("T:b", unlabelled_only=True)["node"]) == unlabelled
    assert set(run.candidates("T:b", among="labelled")["node"]) == {
        f"g{n}" for n in range(17, 90) if n % 3 < 2
    }
    assert run.new_labels("g0", top=2)["label_name"].tolist() == ["term a1"]
    assert set(run.new_labels("g18")["label"]) == {"T:a2", "T:b"}

    (path,) = run.export("cafa", tmp_path / "cafa.tsv")
    rows = pd.read_csv(path, sep="\t", names=["node", "label", "score"])
    assert set(rows["node"]) == unlabelled
    listed = run.candidates().merge(rows)
    assert len(listed) == len(rows) and np.allclose(listed["probability"], listed["score"], atol=5e-4)


def test_the_app_browses_and_evaluates(run, later):
    app = opened("results", run=run.id, tab="candidates", label="T:a1")
    next(button for button in app.button if button.label.startswith("term a ")).click()
    assert checked(app).selectbox[-1].value == "T:a"
    assert {button.label[:7] for button in app.button} >= {"term a1", "term a2", "term b "}

    app = opened("results", run=run.id, tab="later", min_gained="6")
    app.file_uploader[0].upload("later.csv", later.read_bytes())
    tables = [table.value for table in checked(app).dataframe]
    assert set(next(table for table in tables if "gained" in table)["title"]) == {"term a", "term a1"}

    app = opened("edges", run=run.id, node="g18", terms="Known")
    assert app.dataframe[-1].value["label"].tolist() == ["term a1"]
