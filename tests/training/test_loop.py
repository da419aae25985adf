import numpy as np
import pytest
import torch
from torch.testing import assert_close

import gibcore
from gibcore.errors import GibError
from gibcore.runs import control
from gibcore.training import loop, task
from gibcore.training.loop import Hooks
from tests.helpers import NETWORKS, NOTHING_TO_LEARN, ODD_GRAPHS, learns, train
from tests.rivals.quick import in_batches, quick


@pytest.mark.parametrize(
    ("method", "batch_size"),
    [(method, size) for method in NETWORKS for size in (0, 32) if size == 0 or in_batches(method, size)],
)
def test_every_network_learns_in_full_and_in_mini_batches(method, batch_size):
    assert learns(method, batch_size=batch_size, **quick(method))


@pytest.mark.parametrize("method", ["mlgib", "gcn", "sgib", "grace"])
def test_no_network_learns_without_its_optimiser(method, monkeypatch):
    monkeypatch.setattr(loop.AdamW, "step", lambda self: None)
    assert not learns(method)


@pytest.mark.parametrize("method", ["mlgib", "sgib"])
def test_the_seed_decides_the_result(graph, method):
    first, again, other = (train(graph, method, seed=seed).outcome.arrays for seed in (3, 3, 4))
    assert_close(first, again, atol=0, rtol=0)
    assert not np.array_equal(first["embeddings"], other["embeddings"])


def test_the_best_validation_epoch_is_kept(graph):
    trained = train(graph, epochs=200, patience=3, learning_rate=0.05)
    history, best = trained.progress.history, trained.progress.best_epoch
    assert len(history) == best + 3
    assert history[best - 1]["score"] == max(row["score"] for row in history)
    assert trained.metrics["val"]["macro_auc"] == pytest.approx(history[best - 1]["val_macro_auc"], abs=1e-3)


@pytest.mark.parametrize("batch_size", [0, 32])
@pytest.mark.parametrize("method", ["mlgib", "sgib"])
def test_a_resumed_run_equals_an_unbroken_one(graph, method, batch_size, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    seen, path = [], tmp_path / "checkpoint"
    train(graph, method, hooks=Hooks(checkpoint=path), epochs=2, batch_size=batch_size)
    hooks = Hooks(on_epoch=lambda history: seen.append(len(history)), checkpoint=path)
    resumed, unbroken = (
        train(graph, method, hooks=h, epochs=5, patience=5, batch_size=batch_size) for h in (hooks, None)
    )
    assert seen == [3, 4, 5]
    assert_close(resumed.outcome.arrays, unbroken.outcome.arrays, atol=0, rtol=0)


@pytest.mark.parametrize("method", ["mlgib", "sgib", "gib"])
def test_a_diverging_run_fails_with_its_cause(graph, method):
    with pytest.raises(GibError, match=r"diverged.*learning_rate"):
        train(graph, method, "paper", learning_rate=1e30, epochs=10)


@pytest.mark.parametrize("method", ["mlgib", "sgib"])
def test_a_graph_that_would_not_fit_gets_mini_batches(graph, method, monkeypatch):
    monkeypatch.setattr(task, "CPU_BUDGET", 1000)
    assert train(graph, method).outcome.facts["batch_size"] == task.BATCH_SIZE


def test_running_out_of_memory_halves_the_batches(graph, monkeypatch):
    real = loop.train_epoch

    def greedy(task, *rest):
        if not 0 < task.batch_size <= 256:
            raise torch.OutOfMemoryError
        return real(task, *rest)

    monkeypatch.setattr(loop, "train_epoch", greedy)
    assert train(graph).outcome.facts["batch_size"] == 256


def test_a_run_that_cannot_fit_says_so_before_it_starts(graph, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 1000}))
    with pytest.raises(GibError, match="GB of memory"):
        control.specify(graph)


@pytest.mark.parametrize("method", ["mlgib", "sgib"])
def test_depth_32_trains(graph, method):
    assert np.isfinite(train(graph, method, layers=32, width=16, epochs=2).outcome.arrays["embeddings"]).all()


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("method", ["mlgib", "sgib"])
@pytest.mark.parametrize("name", ODD_GRAPHS)
def test_odd_graphs_train_or_are_refused_in_plain_words(name, method, preset):
    graph = ODD_GRAPHS[name]
    if name in NOTHING_TO_LEARN and method == "mlgib":
        with pytest.raises(GibError, match="Use SGIB"):
            gibcore.train(graph, method, preset=preset)
        return
    run = gibcore.train(graph, method, preset=preset, epochs=3)
    assert run.embeddings()["node"].tolist() == graph.node_ids.tolist()
    assert np.isfinite(run.array("embeddings")).all()
    assert run.has("predictions") == (name not in NOTHING_TO_LEARN)
