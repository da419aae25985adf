"""The sweep over β and the curve of selection, on noise and on planted signals."""

import numpy as np
import pandas as pd
import pytest

import gibcore
from gibcore.graph.graph import Graph
from gibcore.results import selection
from gibcore.results.comparison import Scorer, verdict
from gibcore.runs import control, worker
from gibcore.runs.store import code, records
from gibcore.studies import bottleneck, studies
from tests.helpers import cli_json, make_graph

QUICK_PAPER = {"preset": "paper", "epochs": 15, "learning_rate": 0.03, "layers": 1, "width": 8}


@pytest.fixture
def queue_here(monkeypatch):
    """Queued runs are trained in this process, as soon as the queue is woken."""
    monkeypatch.setattr("gibcore.runs.queue.wake", worker.work)


def planted(real, random, telling_features=True, nodes=900):
    """Each node sends `real` edges within its class and `random` ones anywhere."""
    rng = np.random.default_rng(0)
    classes = np.arange(nodes) % 3
    sources = np.repeat(np.arange(nodes), real)
    within = np.column_stack([sources, (sources + 3 * rng.integers(1, 12, len(sources))) % nodes])
    pairs = np.concatenate([within, rng.integers(nodes, size=(random * nodes, 2))])
    features = rng.normal(size=(nodes, 3)) + np.eye(3)[classes] * telling_features
    return Graph.build(range(nodes), pairs, features, np.eye(3)[classes])


def test_selection_is_worth_something_where_some_edges_are_real():
    table, metric, finding = selection.selection_curve(gibcore.train(planted(3, 5), epochs=1))
    assert finding.startswith("Selection is worth something here at k = 1, 2") and metric == "accuracy"
    assert (
        table["k"].tolist() == [1, 2, 4, 8, 16] and table["random"].iloc[0] < table["random"].iloc[-1] - 0.1
    )
    assert table["most_probable"].iloc[1] > table["random"].iloc[1] + 0.1
    assert f"{table['most_probable'][table['gain'].idxmax()]:.3f}" in finding


@pytest.mark.parametrize(("real", "random", "features"), [(0, 8, False), (0, 8, True), (8, 0, True)])
def test_selection_is_worth_nothing_where_all_edges_are_random_or_all_are_real(real, random, features):
    run = gibcore.train(planted(real, random, features), epochs=1, layers=1)
    assert "nothing clear" in selection.selection_curve(run).finding


def test_the_selection_curve_is_scored_on_the_runs_test_nodes_and_for_many_labels(monkeypatch):
    run = gibcore.train(make_graph(), preset="paper", epochs=3)
    table = selection.selection_curve(run).table
    assert table["all"].iloc[0] == pytest.approx(run.metrics["test"]["macro_auc"])
    monkeypatch.setattr("gibcore.models.mlgib.many_labels.KEY_LABELS", 3)
    run = gibcore.train(make_graph(labels=6), epochs=1)
    assert run.has("key_labels") and selection.selection_curve(run).table["all"].iloc[0] > 0.7


def test_a_selection_that_does_harm_or_that_only_repeats_the_features_is_not_praised():
    table = pd.DataFrame({"k": [1, 2], "most_probable": 0.7, "random": 0.6, "all": 0.8, "gain": [0.1, -0.2]})
    assert "does harm here at k = 2" in selection.finding(
        table.assign(verdict=["higher", "lower"]), "AUC", True
    )
    assert "gains nothing" in selection.finding(table.assign(verdict=["higher", "tie"]), "AUC", False)


@pytest.mark.parametrize("classes", [True, False])
def test_four_comparisons_of_equally_good_models_seldom_give_a_verdict(classes):
    rng = np.random.default_rng(0)
    truth = np.eye(3, dtype=bool)[np.arange(150) % 3]
    scorer = Scorer(np.arange(150), truth, classes)

    def verdicts(signal):
        first, *others = rng.normal(size=(5, 150, 3)) + truth
        return {verdict(scorer.difference(other + signal * truth, first, 4)) for other in others}

    assert sum(verdicts(0) != {"tie"} for _ in range(200)) <= 15
    assert verdicts(3) == {"higher"} and verdicts(-2) == {"lower"}


def test_a_sweep_repeats_the_run_with_its_seed_and_changes_and_finds_what_beta_costs(queue_here):
    run = gibcore.train(planted(3, 1, nodes=450), seed=3, **QUICK_PAPER)
    table, _, finding = bottleneck.sweep(run)
    assert table["beta"].tolist() == [1e-5, 1e-3, 0.01, 0.1, 1] and table["run"].iloc[0] == run.id
    for row in table.itertuples():
        other = gibcore.open_run(row.run)
        assert (other.spec.seed, other.settings) == (3, run.settings | {"beta": row.beta})
        assert row.score == pytest.approx(other.metrics["test"]["accuracy"])
        assert 2**row.hib == pytest.approx(np.exp(other.history()["hib"][row.epoch - 1]))
        assert bottleneck.find(other.record).id == bottleneck.find(run.record).id
        assert bottleneck.made_by_sweep(other.record) == (other.id != run.id)
    assert table["verdict"].iloc[-1] == "lower" and f"{table['change'].iloc[-1]:+.3f} at β = 1." in finding

    assert cli_json("bottleneck", run.id)["beta"]["finding"] == finding
    assert len(records.listing()[0]) == 5 and len(studies.listing()[0]) == 1
    assert bottleneck.find(gibcore.train(run.graph, seed=4, **QUICK_PAPER).record) is None


def test_on_noise_the_bottleneck_has_nothing_to_trade(queue_here):
    run = gibcore.train(planted(0, 5, telling_features=False, nodes=300), **QUICK_PAPER)
    assert "nothing to trade" in bottleneck.sweep(run).finding


@pytest.mark.parametrize(
    ("hib", "verdicts", "words"),
    [
        ([8, 7.9, 7.7], "tie tie tie", "β does nothing clear here: from 0 to 1"),
        ([8, 2, 7.9], "tie tie tie", "HIB goes from 8.00 to 2.00 bits, with no clear change"),
        (
            [8, 4, 2],
            "tie tie lower",
            "to 4.00 bits with no clear change in AUC, which then changes by -0.200",
        ),
        ([8, 4, 2], "tie higher lower", "clearly by +0.100 at β = 0.1, -0.200 at β = 1."),
    ],
)
def test_the_finding_on_beta_says_what_the_table_holds(hib, verdicts, words):
    table = pd.DataFrame({"beta": [0, 0.1, 1], "hib": hib, "change": [0, 0.1, -0.2]})
    assert words in bottleneck.finding(table.assign(verdict=verdicts.split()), "AUC", True)


def test_sgib_has_a_curve_with_or_without_labels_and_other_methods_say_why_not(queue_here):
    table, metric, finding = bottleneck.sweep(
        gibcore.train(make_graph(60, labels=0), "sgib", epochs=2, width=8)
    )
    assert table["beta"].tolist() == [0, 0.1, 0.5, 2, 10] and table["node_node"].between(-0.1, 1).all()
    assert metric == "" and "no score" in finding
    with pytest.raises(gibcore.GibError, match="no β to vary"):
        bottleneck.sweep(gibcore.train(make_graph(), "vote"))


def test_deleting_a_sweep_keeps_what_its_user_made_renamed_or_needs_elsewhere(monkeypatch):
    monkeypatch.setattr("gibcore.runs.queue.wake", lambda: None)
    run = gibcore.train("demo", epochs=1)
    study = bottleneck.start(run.record)
    _, renamed, shared, _, opened = study.runs()
    control.rename(renamed, "mine")
    studies.plan("beta", ["demo"], seeds=1, changes={"epochs": 1}, grid={"beta": [0.1]})
    bottleneck.delete(study, keeping=opened.id)
    assert {record.id for record in records.listing()[0]} == {run.id, renamed.id, shared.id, opened.id}
    assert bottleneck.find(run.record) is None


def test_a_sweep_that_other_code_began_goes_on_with_its_seed(monkeypatch):
    monkeypatch.setattr("gibcore.runs.queue.wake", lambda: None)
    run = gibcore.train(make_graph(), seed=7, epochs=1)
    first = bottleneck.plan(run.record)
    monkeypatch.setattr(code, "digest", lambda: "other")
    second = bottleneck.start(run.record)
    assert second.id != first.id and bottleneck.find(run.record).id == second.id
    assert {(t.spec.seed, t.spec.settings["epochs"], t.spec.code) for t in second.trials} == {(7, 1, "other")}
