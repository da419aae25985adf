"""Graphs, tasks and processes that many tests need."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import numpy as np
import psutil
import pytest

from gibcore.data.builtin import planted_modules
from gibcore.graph.attributes import EdgeAttributes
from gibcore.graph.graph import Graph, canonical_edges, edge_keys
from gibcore.graph.splits import Part, make_split
from gibcore.models.registry import METHODS, settings_for
from tests import forked

ROOT = Path(__file__).parents[1]
SLOW_IMPORTS = ["torch", "torch._dynamo", "pandas", "pyarrow.parquet", "scipy.optimize", "scipy.stats"]
NETWORKS = [name for name, method in METHODS.items() if "layers" in method.settings.model_fields]
AWKWARD = [
    "<img src=x>",
    "**a**",
    "=1+1",
    "007",
    "NA",
    "a,b",
    'say "hi"',
    "é ü 中",
    "{b}",
    ":red[x]",
    "$x$",
    "-5",
]


def make_graph(nodes=150, labels=4, features=8, seed=0, classes=False, names=()):
    """Learnable labels, some unlabelled nodes, and the last three nodes isolated."""
    rng = np.random.default_rng(seed)
    pairs, x, y = planted_modules(nodes, 5 * nodes, max(features, 1), max(labels, 2), rng)
    if classes:
        y = np.eye(labels, dtype=bool)[y.argmax(axis=1)]
    labelled = (rng.random(nodes) < 0.9) & (labels > 0)
    ids = [*names, *(f"node {i}" for i in range(len(names), nodes))]
    label_names = [*names, *(f"Label {i}" for i in range(labels))][:labels]
    pairs, y = pairs[(pairs < nodes - 3).all(axis=1)], y[:, :labels] & labelled[:, None]
    return Graph.build(ids, pairs, x if features else None, y, label_names, labelled)


ODD_GRAPHS = {
    "five nodes": Graph.build(
        [*"abcde"], [[0, 1], [1, 2], [3, 4]], None, np.eye(5, 2) + np.eye(5, 2, -2) + np.eye(5, 2, -4)
    ),
    "no edges": replace(make_graph(40), edges=np.empty((0, 2), np.int32)),
    "no edges or features": replace(make_graph(40, features=0), edges=np.empty((0, 2), np.int32)),
    "one label": make_graph(40, labels=1),
    "no labels": make_graph(40, labels=0, features=0),
    "constant features": replace(make_graph(40), features=np.ones((40, 3), np.float32)),
    "only training nodes": replace(make_graph(40), split=np.full(40, Part.TRAIN, np.int8)),
}
NOTHING_TO_LEARN = ("no labels", "no edges or features")


def with_networks(graph, **networks):
    """With these networks, each given as pairs and their weights, in place of its edges."""
    pairs = np.concatenate([pairs for pairs, _ in networks.values()])
    graph = replace(graph, edges=canonical_edges(pairs, graph.num_nodes))
    keys, weights = edge_keys(graph.edges, graph.num_nodes), {}
    for name, (pairs, weight) in networks.items():
        weights[name] = np.zeros(len(keys), np.float32)
        weights[name][np.searchsorted(keys, edge_keys(pairs, graph.num_nodes))] = weight
    return replace(graph, edge_attributes=EdgeAttributes(weights))


def directed(arrows, labels, features=None):
    arrows, nodes = arrows[arrows[:, 0] != arrows[:, 1]], len(labels)
    graph = Graph.build(range(nodes), arrows, features, labels, labelled=np.ones(nodes, bool))
    direction = np.zeros((len(graph.edges), 2), bool)
    rows = np.searchsorted(edge_keys(graph.edges, nodes), edge_keys(arrows, nodes))
    direction[rows, (arrows[:, 0] > arrows[:, 1]).astype(int)] = True
    return replace(graph, edge_attributes=EdgeAttributes(direction=direction))


def epochs_for(method, epochs):
    """As a setting, unless the method does not train in epochs and would warn of it."""
    return {} if "epochs" in settings_for(method, "default", {}).unused() else {"epochs": epochs}


def make_task(graph, method="mlgib", preset="default", device="cpu", **changes):
    import torch

    from gibcore.models import pipeline
    from gibcore.training.task import Problem

    torch.manual_seed(0)
    problem = Problem(graph, make_split(graph, 0), 0, torch.device(device))
    settings = settings_for(method, preset, changes)
    return pipeline.task_class(method, settings)(problem, settings)


def train(graph, method="mlgib", preset="default", seed=0, device="cpu", hooks=None, **changes):
    from gibcore.models import pipeline

    return pipeline.train(
        graph, method, settings_for(method, preset, {"epochs": 3} | changes), seed, device, hooks
    )


# It fits the weights before any step does, and would leave the steps little to show.
@patch("gibcore.models.mlgib.training.calibrate", lambda *_: None)
def learns(method, **changes):
    """Whether training does clearly better than the same network with its weights left as they start."""
    from gibcore.training import loop

    graph, changes = make_graph(400), {"epochs": 12, "patience": 99, **changes}
    if not METHODS[method].needs_labels:
        graph, changes = (
            make_graph(400, features=64),
            changes | {"epochs": 30, "width": 128, "learning_rate": 0.005},
        )
    trained = train(graph, method, **changes)
    assert trained.outcome.facts["batch_size"] == changes.get("batch_size", 0)
    # With fixed weights a validation loss stays as it is, and a label-free loss only varies with its draws.
    fixed = {"learning_rate": 1e-12, "epochs": 1 if METHODS[method].needs_labels else 10}
    task = make_task(graph, method, **changes | fixed)
    untrained = loop.fit(task, task.settings, 0, loop.Hooks())

    def losses(progress):
        return sorted(row.get("val_bce", row["loss"]) for row in progress.history)

    # The best three epochs, since that is where training stops. Later ones may have overfitted.
    better = np.mean(losses(trained.progress)[:3]) < 0.95 * losses(untrained)[0]
    return better and trained.metrics["test"]["macro_auc"] > 0.7


def command(*arguments):
    return [sys.executable, "-m", "gibcore", *map(str, arguments)]


def cli(*arguments, cwd=None, **options):
    """Run the command line in a process of its own. `options` are those of `subprocess.run`."""
    if options or "forkserver" not in multiprocessing.get_all_start_methods():
        return subprocess.run(
            command(*arguments), capture_output=True, text=True, timeout=600, check=False, cwd=cwd, **options
        )
    # A copy of a process that has imported the large libraries, and nothing of ours, starts much sooner.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(SLOW_IMPORTS)
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        given = [*map(str, arguments)], dict(os.environ), cwd or Path.cwd(), outputs
        process = context.Process(target=forked.command_line, args=given)
        with pytest.MonkeyPatch.context() as patch:
            # The new process would run the main script again, and after an AppTest that is the app.
            patch.setitem(sys.modules, "__main__", ModuleType("__main__"))
            process.start()
        process.join(600)
        if process.is_alive():
            process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, *map(Path.read_text, outputs))


def cli_json(*arguments):
    done = cli(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def until(condition, seconds=300):
    """Wait for a true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def background(home, module="gibcore."):
    """The detached processes that work on this workspace."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            started = any(word.startswith(module) for word in process.cmdline())
            if started and process.environ().get("GIBCORE_HOME") == str(home):
                found.append(process)
    return found


def end_workers(home):
    while (home / "logs").exists() and (processes := background(home)):
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
