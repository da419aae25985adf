"""Whole default runs beside the usual tools, each with its accuracy."""

import time
from collections.abc import Iterator
from dataclasses import replace
from statistics import mean
from typing import Any

import torch
from scipy.special import expit

from benchmarks import graphs, plain
from gibcore.data import builtin
from gibcore.evaluation import metrics
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part, make_split
from gibcore.models import pipeline
from gibcore.models.mlgib import first_result
from gibcore.models.mlgib.task import MLGIBTask
from gibcore.models.registry import PRESETS, settings_for, title_of
from gibcore.training import devices
from gibcore.training.task import Problem

SEEDS = 3
PEERS = {
    "PyG GCN": plain.gcn,
    "PyG GAT": plain.gat,
    "PyG DGI": plain.dgi,
    "logistic regression on adjacency rows": plain.logistic_on_rows,
    "logistic regression on features": plain.logistic_on_features,
}


def run(device: str) -> Iterator[dict[str, Any]]:
    place = devices.resolve(device)
    for peer in PEERS.values():  # so that no import is timed
        peer(plain.Job(builtin.demo(), 0, place))
    for dataset in ("pcg", *graphs.yeast_string(), "blogcatalog"):
        name, graph = graphs.load(dataset)
        yield (first := row(name, "MLGIB", ours(graph, "mlgib", SEEDS, device)))
        yield row(name, "MLGIB, one layer", ours(graph, "mlgib", SEEDS, device, layers=1), first)
        yield row(name, "MLGIB's first result", [first_reached(graph, s, place) for s in range(SEEDS)], first)
        for title, peer in PEERS.items():
            if graph.features is not None or peer is not plain.logistic_on_features:
                yield row(name, title, [peer(plain.Job(graph, seed, place)) for seed in range(SEEDS)], first)
    for dataset in ("cora", "citeseer"):
        name, graph = graphs.load(dataset)
        yield (first := row(name, "SGIB", ours(graph, "sgib", SEEDS, device)))
        yield row(name, "PyG DGI", [plain.dgi(plain.Job(graph, seed, place)) for seed in range(SEEDS)], first)
    for dataset in ("blogcatalog", *graphs.yeast_string()):  # neither has features
        name, graph = graphs.load(dataset)
        yield (first := row(name, "SGIB", ours(graph, "sgib", 1, device)))
        for preset in PRESETS:
            yield row(name, title_of("deepwalk", preset), ours(graph, "deepwalk", 1, device, preset), first)


def ours(
    graph: Graph, method: str, seeds: int, device: str, preset: str = "default", **changes: Any
) -> list[plain.Reached]:
    """Inputs, training, scoring and the final pass. Each seed gets a copy, so that it reuses nothing."""
    settings = settings_for(method, preset, changes)
    pipeline.train(builtin.demo(), method, settings_for(method), 0, device)
    runs = (pipeline.train(replace(graph), method, settings, seed, device) for seed in range(seeds))
    return [plain.Reached(done.seconds, done.metrics["test"]) for done in runs]


def first_reached(graph: Graph, seed: int, device: torch.device) -> plain.Reached:
    """The time until the app can show first scores and candidates, and its test scores."""
    graph, split, times = replace(graph), make_split(graph, seed), [time.perf_counter()]
    problem = Problem(graph, split, seed, device, on_first_result=lambda _: times.append(time.perf_counter()))
    logits = first_result.logits(MLGIBTask(problem, settings_for("mlgib")).cross_fitting)
    test = split == Part.TEST
    return plain.Reached(times[1] - times[0], metrics.summary(graph.labels[test], expit(logits[test]), False))


def row(
    graph: str, what: str, found: list[plain.Reached], ours: dict[str, Any] | None = None
) -> dict[str, Any]:
    seconds = mean(each.seconds for each in found)
    scores = ["accuracy"] if "accuracy" in found[0].metrics else ["macro_auc", "macro_ap"]
    return {
        "graph": graph,
        "what": what,
        "seeds": len(found),
        "s": seconds,
        "times ours": seconds / ours["s"] if ours else 1.0,
        **{score: mean(each.metrics[score] for each in found) for score in scores},
    }
