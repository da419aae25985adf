"""Finding labels that are missing: hidden annotations, a later release of yeast's, and 5,000 terms."""

import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gibcore
from benchmarks import graphs, processes
from gibcore.data import store
from gibcore.evaluation import later
from gibcore.graph.graph import Graph

SEEDS = range(3)
HIDDEN = 0.2
VARIANTS = {"MLGIB": {}, "MLGIB without own labels": {"own_labels": False}}
CHANCE_BINS = [0.02, 0.1, 0.3, 0.5, 0.7, 1]


def run(device: str) -> Iterator[dict[str, Any]]:
    yield from commands(device)
    if folder := os.environ.get("GIBCORE_NETWORKS"):
        yield from later_release(Path(folder), device)
    for name in (*graphs.yeast_string(), *graphs.three_yeast_networks(), "blogcatalog", "pcg"):
        yield from hidden_annotations(*graphs.load(name), device)


def hidden_annotations(name: str, whole: Graph, device: str) -> Iterator[dict[str, Any]]:
    """Hide a fifth of the pairs of a node and a label, and score the labels that lost five or more."""
    scores, shown, true = [], [], []
    for seed in SEEDS:
        left = whole.labels & (np.random.default_rng(seed).random(whole.labels.shape) >= HIDDEN)
        graph = replace(whole, labels=left, labelled=left.any(axis=1))
        for what, settings in VARIANTS.items():
            results = gibcore.MLGIB(seed=seed, device=device, **settings).fit(graph).results_
            every, scope = np.ones(graph.num_labels, bool), later.Scope(min_gained=5)
            found = later.score(graph, results.probabilities(), whole.labels, every, scope)
            scores.append(_named(found, what))
            if not settings:
                shown.append(results.probabilities()[~left])
                true.append(whole.labels[~left])
    yield from _means(name, scores)
    cells = pd.DataFrame({"chance": np.concatenate(shown), "true": np.concatenate(true)})
    for chances, means in cells.groupby(pd.cut(cells["chance"], CHANCE_BINS)).mean().iterrows():
        yield {"graph": name, "what": f"chances in {chances}", **means}


def later_release(folder: Path, device: str) -> Iterator[dict[str, Any]]:
    """Train on 2015, and score the terms of 60 to 300 genes that gained five or more by 2018."""
    gibcore.import_graph(
        "yeast-2015",
        graphs.yeast_files(folder, graphs.THREE_NETWORKS),
        folder / "yeast" / "go-2015.tsv",
        ontology=folder / "go-process.obo.gz",
        keep_unmatched=False,
        min_positives=10,
        min_matched=0,
        replace=True,
    )
    scores = []
    for seed in SEEDS:
        for what, settings in VARIANTS.items():
            trained = gibcore.train("yeast-2015", seed=seed, device=device, **settings)
            found = gibcore.evaluate(
                trained, folder / "yeast" / "go-2018.tsv", min_size=60, max_size=300, min_gained=5
            )
            scores.append(_named(found, what))
    yield from _means("yeast, 2015 to 2018", scores)


def _named(found: later.Evaluation, what: str) -> pd.DataFrame:
    return found.summary.replace({"method": {"run": what}})


def _means(graph: str, scores: list[pd.DataFrame]) -> Iterator[dict[str, Any]]:
    for what, means in pd.concat(scores).groupby("method", sort=False).mean().iterrows():
        yield {"graph": graph, "what": what, **means}


def commands(device: str) -> Iterator[dict[str, Any]]:
    """Whole commands, each in its own process."""
    if folder := os.environ.get("GIBCORE_NETWORKS"):
        networks = graphs.yeast_files(Path(folder), graphs.THREE_NETWORKS)
        done = processes.gibcore(
            *("import", "yeast-terms", "--labels", Path(folder, "yeast", "go-2015.tsv"), "--replace"),
            *(word for file in networks for word in ("--edges", file)),
            *("--ontology", Path(folder, "go-process.obo.gz")),
            *("--set", "keep_unmatched=false", "--set", "min_positives=10", "--set", "min_matched=0"),
        )
        yield {"graph": "yeast-terms", "what": "import", "s": done.seconds, "GB": done.gigabytes}
        yield from _train_and_export("yeast-terms", device)
    processes.python("-m", __name__, "5000-terms")  # a child starts with its parent's peak memory
    yield from _train_and_export("5000-terms", device)


def _train_and_export(name: str, device: str) -> Iterator[dict[str, Any]]:
    done = processes.gibcore("train", name, "--name", name, "--device", device)
    stored = processes.gigabytes_in(gibcore.open_run(name).folder)
    yield {"graph": name, "what": "train", "s": done.seconds, "GB": done.gigabytes, "GB on disk": stored}
    with tempfile.TemporaryDirectory() as scratch:
        done = processes.gibcore("export", name, "candidates", "--out", Path(scratch, "candidates.csv"))
    yield {"graph": name, "what": "every label's candidates", "s": done.seconds, "GB": done.gigabytes}


if __name__ == "__main__":
    store.register(sys.argv[1], graphs.with_ontology(20_000, 1_000_000, 5000))
