from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from gibcore.errors import GibError
from gibcore.evaluation import candidates, later
from gibcore.exports import cafa
from gibcore.graph.graph import Graph
from gibcore.graph.ontology import Ontology, marks
from gibcore.importer import Options, Report, read_graph
from gibcore.importer.later import read_later_labels

NODES, LABELS = 600, 12


def modules(rng):
    """A graph of modules in which each label's module is partly unknown, and the whole truth."""
    module = np.arange(NODES) % LABELS
    first = rng.integers(NODES, size=6 * NODES)
    second = np.where(
        rng.random(len(first)) < 0.7, rng.integers(NODES // LABELS, size=len(first)) * LABELS, 1
    )
    truth = np.eye(LABELS, dtype=bool)[module] | (rng.random((NODES, LABELS)) < 0.03)
    known = truth & (rng.random(truth.shape) < 0.6)
    ids, names = [f"n{i}" for i in range(NODES)], [f"T:{c}" for c in range(LABELS)]
    second = np.where(second == 1, rng.integers(NODES, size=len(first)), second + module[first])
    return Graph.build(ids, np.column_stack([first, second]), None, known, names), truth


def scored(graph, probabilities, truth, **scope):
    return later.score(graph, probabilities, truth, np.ones(graph.num_labels, bool), later.Scope(**scope))


def test_a_planted_signal_is_found():
    rng = np.random.default_rng(0)
    graph, truth = modules(rng)
    summary = scored(graph, 0.6 * truth + 0.3 * rng.random(truth.shape), truth).summary.set_index("method")
    assert summary.loc["run", ["macro_ap", "fmax"]].tolist() == [1, 1]
    assert (summary.loc["diffusion"] > 2 * summary.loc["chance"]).all()
    assert summary.loc["degree", "macro_ap"] < 2 * summary.loc["chance", "macro_ap"]


def test_on_noise_every_method_is_near_chance():
    rng = np.random.default_rng(0)
    graph, truth = modules(rng)
    gains = rng.random(truth.shape) < 0.1
    summary = scored(graph, rng.random(truth.shape), gains).summary
    assert summary["macro_ap"].tolist() == pytest.approx([0.1] * 4, abs=0.025)
    assert summary["hits_at_20"].tolist() == pytest.approx([2] * 4, abs=1)
    assert summary["fmax"].max() < summary["fmax"].iloc[-1] + 0.05


def test_scores_ranks_and_bounds():
    rng = np.random.default_rng(1)
    graph, truth = modules(rng)
    probabilities = 0.3 * truth + 0.7 * rng.random(truth.shape)
    result = scored(graph, probabilities, truth, min_size=38, max_size=45, min_gained=14, among="unlabelled")
    pool = np.flatnonzero(~graph.labelled)
    sizes, gains = graph.labels.sum(axis=0), truth[pool].sum(axis=0)
    wanted = [c for c in range(LABELS) if 38 <= sizes[c] <= 45 and gains[c] >= 14]
    assert 1 < len(wanted) < LABELS
    assert result.labels["label"].tolist() == [f"T:{c}" for c in wanted]
    for c, row in zip(wanted, result.labels.itertuples(), strict=True):
        ranked = pool[np.argsort(-probabilities[pool, c])]
        assert row.run_ap == pytest.approx(average_precision_score(truth[pool, c], probabilities[pool, c]))
        assert row.run_hits == truth[ranked[:20], c].sum()
        assert (row.chance_ap, 0.05 * row.chance_hits) == pytest.approx([truth[pool, c].mean()] * 2)
        found = result.came_true[result.came_true["label"] == row.label]
        assert dict(zip(found["node"], found["rank"], strict=True)) == {
            f"n{node}": rank for rank, node in enumerate(ranked, 1) if truth[node, c]
        }


def test_the_same_release_has_nothing_to_score():
    graph, truth = modules(np.random.default_rng(0))
    with pytest.raises(GibError, match="Give a later release"):
        scored(graph, truth * 1.0, graph.labels)
    with pytest.raises(GibError, match="Lower min_gained"):
        scored(graph, truth * 1.0, truth, min_gained=500)


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # inside cafaeval
@pytest.mark.parametrize(("depth", "among"), [(0, "all"), (8, "unlabelled")])
def test_fmax_is_that_of_cafaeval(tmp_path, depth, among):
    """cafaeval would count a node's known ancestors as found, so in a hierarchy the nodes are new ones."""
    evaluation = pytest.importorskip("cafaeval.evaluation")
    rng = np.random.default_rng(2)
    graph, truth = modules(rng)
    links = np.array([(c, rng.integers(c)) for c in range(LABELS - depth, LABELS)], int).reshape(-1, 2)
    ontology = Ontology(links, LABELS)
    known, truth = (
        ontology.passed_up(marks(np.argwhere(labels), NODES, LABELS)).toarray()
        for labels in (graph.labels, truth)
    )
    graph = replace(graph, labels=known, ontology=ontology)
    probabilities = (0.25 * truth + 0.7 * rng.random(truth.shape) ** 3).astype(np.float32)

    parents = {f"T:{c}": f"is_a: T:{dict(links).get(c, 'root')}\n" for c in range(LABELS)} | {"T:root": ""}
    stanzas = (f"[Term]\nid: {term}\nname: x\nnamespace: n\n{link}\n" for term, link in parents.items())
    (tmp_path / "t.obo").write_text("".join(stanzas))
    gained = truth & ~known & ((among == "all") | ~graph.labelled)[:, None]
    (tmp_path / "truth.tsv").write_text("".join(f"n{n}\tT:{c}\n" for n, c in np.argwhere(gained)))
    (tmp_path / "given").mkdir()
    (tmp_path / "given" / "run.tsv").write_text("".join(cafa.lines(graph, probabilities)))
    paths = [str(tmp_path / name) for name in ("t.obo", "given", "truth.tsv")]
    theirs = evaluation.cafa_eval(*paths, no_orphans=True)[1]["f"]["f"].item()

    assert 0.3 < theirs < 0.9
    assert scored(graph, probabilities, truth, among=among).summary["fmax"][0] == pytest.approx(theirs)


def test_a_later_file_reaches_the_kept_ancestors(tmp_path):
    (tmp_path / "t.obo").write_text(
        "[Term]\nid: top\nis_a: root\n[Term]\nid: mid\nis_a: top\n[Term]\nid: leaf\nalt_id: old\nis_a: mid\n"
        "[Term]\nid: aside\nis_a: root\n"
    )
    graph = read_graph(
        pd.DataFrame({"source": [*"ABCD"], "target": [*"BCDE"]}),
        pd.DataFrame({"node": [*"AB"], "label": "mid"}),
        nodes=pd.DataFrame({"id": [*"ABCDE"], "name": ["a1", "b1", "c1", "d1", "e1"]}),
        ontology=tmp_path / "t.obo",
    ).graph
    (tmp_path / "new.csv").write_text("gene,term\nA,top\nc1,leaf\nD,old\nE,aside\nE,newer\nZ,mid\n")
    found = read_later_labels(graph, tmp_path / "new.csv", Options(), report := Report())
    assert graph.label_names == ("mid", "top")
    assert found.astype(int).tolist() == [[0, 1], [0, 0], [1, 1], [1, 1], [0, 0]]
    assert report.counts["unknown_terms"] == report.counts["unmatched"] == 1


def test_a_weak_specific_term_does_not_hide_a_likely_broad_one():
    chain = Ontology(np.array([[1, 0], [2, 1], [3, 2], [4, 3]]), 5)
    graph = replace(Graph.build([*"ab"], [[0, 1]], None, np.eye(2, 5)), ontology=chain)
    assert candidates.new_labels(graph, 0, np.array([1, 0.8, 0.7, 0.3, 0.2]), 20).tolist() == [2, 4]
