"""Explanations, the final pass's candidates, and names in every table."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import binomtest, spearmanr

import gibcore
from gibcore.data import naming, store
from gibcore.errors import GibError
from gibcore.graph.names import Names
from gibcore.graph.splits import Part, make_split
from gibcore.results import model
from gibcore.runs.results import Run
from tests.helpers import cli_json, make_graph
from tests.oracles import mlgib as plain

LABEL = "Label 1"


@pytest.fixture
def run():
    store.register("small", make_graph(300))
    return gibcore.train("small", epochs=4)


@pytest.mark.parametrize(
    "changes", [{}, {"batch_size": 16, "fanout": 2}, {"aib": False, "hib": False}, {"layers": 3}]
)
def test_a_nodes_parts_add_up_to_its_final_logit(graph, changes):
    run = gibcore.train(graph, epochs=3, **changes)
    parts, final = run.explanations(LABEL), run.predictions("all").set_index("node")[LABEL]
    assert parts.groupby("node")["contribution"].sum()[final.index].to_numpy() == pytest.approx(
        logit(final), abs=1e-4
    )
    assert parts["part"].value_counts().to_dict() == {
        "neighbour": 2 * len(graph.edges),
        "prior": 150,
        "own": 150,
        "feature": 150 * 8,
        "label": np.delete(graph.labels, 1, axis=1).sum(),
    }


def test_the_command_line_exports_them(run, tmp_path):
    cli_json("export", run.id, "explanations", "--label", LABEL, "--out", tmp_path / "e.csv")
    cli_json("export", run.id, "predictions", "--set", "labels=all", "--out", tmp_path / "p.csv")
    parts, final = pd.read_csv(tmp_path / "e.csv"), pd.read_csv(tmp_path / "p.csv", index_col="node")
    assert list(parts) == ["node", "label", "part", "source", "contribution"]
    assert (parts["source"].isna() == parts["part"].isin(["prior", "own"])).all()
    sums = parts.groupby("node")["contribution"].sum()
    assert sums.to_numpy() == pytest.approx(logit(final.loc[sums.index, LABEL]), abs=1e-4)


def test_each_contribution_is_that_neighbours_message():
    run = gibcore.train(make_graph(300), epochs=4, own_labels=False)
    fitted, graph = model.fitted(run), run.graph
    layer = plain.forward(fitted.predictor.model, fitted.inputs[fitted.fold[7]], fitted.predictor.graph)[1][
        -1
    ]
    parts = run.explain("node 7", LABEL).set_index("part")
    own = parts.loc[["own", "feature"], "contribution"].sum()
    assert own == pytest.approx(layer.own[7, 1].item(), abs=1e-4)
    assert len(parts) == graph.degree[7] + 2 + 8
    for source, found in parts.loc[["neighbour"], ["source", "contribution"]].to_numpy():
        assert found == pytest.approx(
            layer.contribution[graph.position(graph.find(source), 7), 1].item(), abs=1e-4
        )


def test_contributions_are_what_deleting_the_edges_really_takes_away():
    graph = make_graph(600)
    graph = replace(graph, split=make_split(graph, 0))
    nodes = np.flatnonzero((graph.split == Part.TEST) & (graph.degree >= 4))[:25]
    cut = replace(graph, edges=graph.edges[~np.isin(graph.edges, nodes).any(axis=1)])
    whole, without = (gibcore.train(g, epochs=6) for g in (graph, cut))
    real = logit(whole.predictions("all")[LABEL][nodes]) - logit(without.predictions("all")[LABEL][nodes])
    claimed = whole.explanations(LABEL).query("part == 'neighbour'").groupby("node")["contribution"].sum()
    assert 0.75 < np.polyfit(real, claimed[graph.node_ids[nodes]], 1)[0] < 1.25


def test_variance_forecasts_how_wrong_a_message_is():
    graph = make_graph(800, labels=8)
    run = gibcore.train(graph, epochs=6)
    edges = run.edges().query("layer == 2 and source != target")
    u, v = (graph.node_ids.get_indexer(edges[end]) for end in ("source", "target"))
    seen = (
        graph.labelled[u]
        & (run.array("split")[v] == Part.TEST)
        & (run.array("fold")[u] != run.array("fold")[v])
    )
    error, variance = (graph.labels[u] != graph.labels[v]).sum(axis=1)[seen], edges["variance"][seen]
    assert spearmanr(error, variance).statistic > 0.5
    assert variance.mean() == pytest.approx(error.mean(), rel=0.2)
    assert run.metrics["test"]["variance_correlation"] == pytest.approx(
        spearmanr(error, variance).statistic, abs=0.15
    )


def test_candidates_and_the_cross_validated_auc_come_from_the_final_pass(run):
    graph, final, found = run.graph, run.predictions("all")[LABEL].to_numpy(), run.candidates(LABEL)
    truth = graph.labels[:, 1]
    assert found["probability"].tolist() == sorted(final[~truth], reverse=True)
    assert np.abs(final - run.predictions()[LABEL]).max() > 0.05
    row = found.iloc[30]
    above = truth[graph.labelled & (final >= row["probability"])]
    interval = binomtest(above.sum(), len(above)).proportion_ci(method="wilson")
    assert row[["precision", "precision_low", "precision_high"]].tolist() == pytest.approx(
        [above.mean(), *interval], abs=1e-3
    )
    untrained, fold = np.isin(run.array("split"), (Part.VAL, Part.TEST)), run.array("fold")
    yes, no = np.flatnonzero(untrained & truth), np.flatnonzero(untrained & ~truth)
    masked = gibcore.train("small", epochs=4, own_labels=False).predictions("all")[LABEL].to_numpy()
    wins = (masked[yes, None] > masked[no])[fold[yes, None] == fold[no]]
    assert run.label_scores()["cv_auc"][1] == pytest.approx(wins.mean())


def test_a_rank_range_holds_the_rank_and_is_narrow_at_the_top(run):
    found = run.candidates(LABEL)
    rank, width = np.arange(1, len(found) + 1), found["worst_rank"] - found["best_rank"]
    assert ((found["best_rank"] <= rank) & (rank <= found["worst_rank"])).all()
    assert 0 < width.iloc[:10].median() < width.iloc[60:160].median()


def test_rank_ranges_are_made_when_first_asked_for_and_then_kept(run, monkeypatch):
    plain_table, shares = run.candidates(LABEL, ranges=False), []
    assert "best_rank" not in plain_table and not [*run.folder.glob("*repeats*")]
    run.repeats(shares.append)
    assert shares == sorted(shares) and len(shares) > 2
    found = run.candidates(LABEL)
    pd.testing.assert_frame_equal(found.drop(columns=["best_rank", "worst_rank"]), plain_table)
    monkeypatch.delattr(model, "repeats")
    pd.testing.assert_frame_equal(Run(run.record).candidates(LABEL), found)


def test_tables_in_half_precision_are_read_as_the_others(run, monkeypatch):
    monkeypatch.setattr("gibcore.training.task.HALF_PRECISION_CELLS", 1)
    halved = gibcore.train("small", epochs=4)
    for name in ("embeddings", "predictions", "probability", "variance"):
        assert np.load(halved.folder / f"{name}.npy").dtype == np.float16
    for table in ("embeddings", "predictions", "edges", "selectivity"):
        pd.testing.assert_frame_equal(getattr(halved, table)(), getattr(run, table)(), rtol=2e-3, atol=1e-3)
    pd.testing.assert_frame_equal(halved.explanations(LABEL), run.explanations(LABEL))
    assert halved.candidates(LABEL)["worst_rank"].iloc[0] < 20
    label_free = gibcore.train("small", "sgib")
    assert np.load(label_free.folder / "embeddings.npy").dtype == np.float16
    assert len(label_free.nearest("node 0")) == 10 and len(label_free.coordinates()) == 300


def test_without_a_label_the_best_of_every_label_are_listed(run):
    found = run.candidates(most=3)
    assert found["label"].tolist() == np.repeat(run.graph.label_names, 3).tolist()
    assert found["node"][3:6].tolist() == run.candidates(LABEL)["node"][:3].tolist()


@pytest.mark.parametrize("options", [{"method": "gcn"}, {"preset": "paper"}])
def test_other_models_say_that_they_have_no_explanations(graph, options):
    with pytest.raises(GibError, match="only the default MLGIB"):
        gibcore.train(graph, epochs=1, **options).explain("node 1", LABEL)


def test_names_given_after_training_reach_every_table(run, tmp_path):
    table = pd.DataFrame(
        {"name": [f"GENE{i}" for i in range(300)], "aliases": "twin", "description": "about"}
    )
    naming.save(Names(table, {LABEL: "GO:1"}), "small", run.spec.fingerprint)
    tables = [
        run.embeddings(),
        run.predictions(),
        run.coordinates(),
        run.candidates(),
        run.explain("gene7", LABEL),
    ]
    projector = pd.read_csv(run.export("embeddings", tmp_path / "z.tsv")[1], sep="\t")
    for found in (
        *tables,
        projector,
        pd.DataFrame(dict(np.load(run.export("coordinates", tmp_path / "c.npz")[0]))),
    ):
        assert found["name"].tolist() == found["node"].str.replace("node ", "GENE").tolist()
    assert run.edges()["target_name"].tolist() == run.edges()["target"].str.replace("node ", "GENE").tolist()
    assert run.label_scores()["description"].tolist() == ["", "GO:1", "", ""]
    with pytest.raises(GibError, match="several nodes"):
        run.explain("twin", LABEL)
