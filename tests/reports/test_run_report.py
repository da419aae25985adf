import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gibcore
from gibcore.errors import GibError
from gibcore.graph.names import Names
from gibcore.models.registry import BUILT_IN
from gibcore.reports import candidates, methods, references
from gibcore.runs import exports
from tests.helpers import ODD_GRAPHS, ROOT, cli, make_graph
from tests.reports.reading import HOSTILE, Page, sheets


def page_of(run, **options):
    return Page(exports.to_bytes(run, "report", ".html", **options).decode())


def test_the_command_writes_verdict_candidates_reasons_and_inputs_with_users_text_as_text(tmp_path):
    graph = make_graph(300, names=HOSTILE)
    nodes = pd.DataFrame({"name": "<u>" + graph.node_ids, "aliases": "", "description": "<b>\x00SEPT2"})
    run = gibcore.train(replace(graph, names=Names(nodes)), name="</title><script>", epochs=2)
    done = cli("export", run.id, "report", "--out", tmp_path / "r.html")
    assert done.returncode == 0, done.stderr
    page = Page((tmp_path / "r.html").read_text("utf-8"))
    assert page.stands_alone
    assert not page.tags & {"u", "b"}
    assert "Does the graph help? Yes" in page.text
    for expected in ("</title><script>", "epochs=2", run.spec.fingerprint, f"numpy {np.__version__}"):
        assert expected in page.text
    assert f"{run.metrics['test']['macro_auc']:.3f}" in next(
        row for row in page.rows if row[0] == "Macro-AUC"
    )

    found = sheets(exports.to_bytes(run, "report", ".xlsx"))
    assert list(found) == ["About", "Scores", "Labels", "Candidates"]
    written = pd.DataFrame(found["Candidates"][1:], columns=found["Candidates"][0])
    for label in HOSTILE[:4]:
        rows, best = written[written["label"] == label], run.candidates(label, 10)
        assert rows["name"].tolist() == best["name"].tolist()
        parts = run.explain(best["node"].iloc[0], label).query("part == 'neighbour'")
        main = parts.loc[parts["contribution"].idxmax(), "source_name"]
        reason = f"Neighbours {parts['contribution'].sum():+.1f}: {main}"
        assert reason in rows["reasons"].iloc[0]
        assert reason in page.text


def test_a_new_kind_of_part_gets_its_line_in_the_reasons():
    rows = [("prior", None, -3), ("own", None, 0.01), ("feature", "age", 0.5), ("feature", "town", 1)]
    rows += [
        ("label", "GO:1", 0.2),
        ("neighbour", "a", -0.1),
        ("neighbour", "b", -1),
        ("neighbour", "c", 0.3),
    ]
    parts = pd.DataFrame(rows, columns=["part", "source", "contribution"])
    assert candidates.reasons(parts, {"GO:1": "growth"}).splitlines() == [
        "Features +1.5: town; age",
        "Labels +0.2: growth",
        "Neighbours -0.8: b; a",
    ]


def test_on_random_labels_the_report_says_so():
    graph = make_graph(300)
    order = np.random.default_rng(0).permutation(300)
    run = gibcore.train(replace(graph, labels=graph.labels[order], labelled=graph.labelled[order]), epochs=1)
    text = page_of(run).text
    assert "Does the graph help? No" in text
    assert "cause for doubt? Yes" in text


@pytest.mark.parametrize(
    ("method", "settings", "true", "untrue"),
    [
        ("mlgib", {}, ["not the published model", "Steck, 2019. Emb", "β = 0.0001"], ["at random as"]),
        ("mlgib", {"own_labels": False, "aib": False, "hib": False}, ["left out the sel"], ["Steck", "β ="]),
        ("mlgib", {"preset": "paper", "added_edges": 1}, ["reading of the", "at random as"], ["variant"]),
        ("sgib", {}, ["SGIB paper. Self-", "smoothed", "Rong", "Clusters"], ["MLGIB", "best on the val"]),
        ("sgib", {"preset": "paper", "drop_edges": 0}, ["logistic regression on"], ["smoothed", "Rong"]),
        ("gcn", {}, ["Kipf and Welling, 2017. Semi", "base predictor"], ["MLGIB", "Reasons"]),
        ("vote", {"label_rate": 0.5}, ["only 50%", "Neighbours with"], ["Training ran", "epochs", "ridge"]),
        ("deepwalk", {}, ["Perozzi et al., 2014. Deep", "window of 10"], ["Its inputs", "layer"]),
    ],
)  # fmt: skip
def test_the_methods_are_those_of_the_run(method, settings, true, untrue):
    epochs = {} if method == "vote" else {"epochs": 2}
    text = page_of(gibcore.train(make_graph(60, labels=2), method, **epochs, **settings)).text
    assert [words for words in true if words not in text] == []
    assert [words for words in untrue if words in text] == []


@pytest.mark.parametrize("method", BUILT_IN)
def test_every_method_cites_the_work_that_its_listing_names(method):
    cited = set(re.findall(r"\(([^()]+, \d{4})\)", methods.DESCRIPTIONS[method]))
    assert set(re.findall(r"\(([^()]+, \d{4})\)", BUILT_IN[method].about)) <= cited <= set(references.WORKS)


def test_an_applied_run_claims_no_training():
    source = gibcore.train(graph := make_graph(60, labels=2), epochs=1)
    text = page_of(source.predict(graph)).text
    assert f"weights are those of run {source.id}" in text
    assert "Training ran" not in text


@pytest.mark.parametrize("name", ODD_GRAPHS)
def test_odd_graphs_have_reports(name):
    run = gibcore.train(ODD_GRAPHS[name], "sgib", epochs=2, width=8)
    html = exports.to_bytes(run, "report", ".html").decode()
    assert not re.search(r"\bnan\b", html)
    assert ("embeddings only" in html) != run.has("predictions")
    assert len(sheets(exports.to_bytes(run, "report", ".xlsx"))["Clusters"]) > 1


def test_candidates_for_a_class_are_unlabelled_nodes_if_there_are_any():
    graph = make_graph(80, classes=True)
    rows = sheets(exports.to_bytes(gibcore.train(graph, "vote"), "report", ".xlsx"))["Candidates"]
    assert {row[rows[0].index("split")] for row in rows[1:]} == {"unlabelled"}
    whole = replace(graph, labels=np.eye(4, dtype=bool)[np.arange(80) % 4], labelled=np.ones(80, bool))
    assert ["#", "Node", "Probability", "Known class"] in [
        r[:4] for r in page_of(gibcore.train(whole, "vote")).rows
    ]


def test_the_page_does_not_grow_with_the_labels_and_can_be_about_one():
    labels = np.random.default_rng(0).random((60, 1500)) < 0.2
    graph = replace(make_graph(60), labels=labels, label_names=tuple(f"term {i}" for i in range(1500)))
    run = gibcore.train(replace(graph, labelled=np.ones(60, bool)), "vote")
    page = page_of(run)
    assert len(page.rows) < 150
    assert "the best 20 of 1,500" in page.text
    assert len(sheets(exports.to_bytes(run, "report", ".xlsx"))["Labels"]) == 1501
    assert re.findall(r"Candidates for (term \d+)", page_of(run, label="term 7").text) == ["term 7"]
    with pytest.raises(GibError, match="label"):
        page_of(run, label="gone")


def test_a_replaced_datasets_files_are_not_named_as_the_runs():
    samples = ROOT / "assets/samples"
    gibcore.import_graph("mine", samples / "edges.csv", samples / "labels.csv")
    run = gibcore.train("mine", "vote")
    text = page_of(run).text
    assert "of edges.csv" in text
    assert str(samples) not in text
    gibcore.import_graph("mine", samples / "more-edges.csv", replace=True)
    assert "edges.csv" not in page_of(run).text


def test_a_table_exports_as_a_workbook(tmp_path):
    run = gibcore.train(make_graph(60, names=HOSTILE), "vote")
    (path,) = run.export("predictions", tmp_path / "p.xlsx")
    titles, *rows = sheets(path.read_bytes())["Table"]
    assert titles == ["node", "split", *HOSTILE[:4]]
    assert [row[0] for row in rows[: len(HOSTILE)]] == HOSTILE
