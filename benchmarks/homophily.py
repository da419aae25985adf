"""The default SGIB beside the same probe on the features alone, from homophily 0 to 1.

Figures are test accuracies in percent. `actors` and `computers` need GIBCORE_NETWORKS.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch

from benchmarks import graphs
from gibcore.features.scaling import ColumnScaler
from gibcore.graph.graph import Features, Graph
from gibcore.graph.splits import Part, make_split
from gibcore.models import pipeline
from gibcore.models.registry import settings_for
from gibcore.training.probe import Probe
from gibcore.training.task import Problem

CLASSES, SEEDS = 5, 3


def gaussian(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal((len(classes), 32)) + 0.45 * rng.standard_normal((CLASSES, 32))[classes]


def few_columns(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column for each class, among 100."""
    return rng.standard_normal((len(classes), 100)) + 3 * np.eye(CLASSES, 100)[classes]


def nuisance(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The leading components say nothing of the classes."""
    return gaussian(classes, rng) + rng.standard_normal((len(classes), 6)) @ rng.standard_normal((6, 32))


def words(classes: np.ndarray, rng: np.random.Generator) -> sp.csr_array:
    """Texts of uneven length, in which each class favours some of 1,000 Zipf-distributed words."""
    topics = rng.lognormal(0, 0.6, (CLASSES, 1000)) / np.arange(10, 1010)
    rate = rng.lognormal(4, 0.6, (len(classes), 1)) * (topics / topics.sum(axis=1, keepdims=True))[classes]
    return sp.csr_array(rng.poisson(rate) > 0)


def generate(
    features: Callable[[np.ndarray, np.random.Generator], Features],
    homophily: float,
    nodes: int = 2000,
    degree: int = 4,
    links: str = "even",
    seed: int = 0,
) -> Graph:
    """A share `homophily` of the edges stays within a class.

    With `links` "hubs" the degrees have a heavy tail, and with "cycle" all others go to the next class.
    """
    rng, edges = np.random.default_rng(seed), nodes * degree // 2
    classes = np.arange(nodes) % CLASSES
    x, fame = features(classes, rng), rng.pareto(1.1, nodes) + 0.1
    source = rng.choice(nodes, edges, p=fame / fame.sum() if links == "hubs" else None)
    step = 1 if links == "cycle" else rng.integers(1, CLASSES, edges)
    wanted = (classes[source] + step * (rng.random(edges) >= homophily)) % CLASSES
    target = wanted + CLASSES * rng.integers(nodes // CLASSES, size=edges)
    return Graph.build(range(nodes), np.c_[source, target], x, np.eye(CLASSES)[classes])


def with_few_labels(graph: Graph, seed: int) -> Graph:
    """A tenth of the nodes fit the probe, and a tenth validate it."""
    tenth = np.random.default_rng(seed).permutation(graph.num_nodes) * 10 // graph.num_nodes
    return replace(graph, split=np.minimum(tenth + Part.TRAIN, Part.TEST).astype(np.int8))


def probed(graph: Graph, rows: Features, seed: int = 0) -> float:
    split = make_split(graph, seed)
    dense = (rows.toarray() if isinstance(rows, sp.csr_array) else rows).astype(np.float32)
    probe, test = Probe(Problem(graph, split, seed, torch.device("cpu")), dense), split == Part.TEST
    found = probe.predict(split == Part.TRAIN, np.flatnonzero(test)).argmax(axis=1)
    return 100 * float(graph.labels[test, found].mean())


def compared(graph: Graph, seed: int, device: str) -> dict[str, float]:
    assert graph.features is not None
    trained = pipeline.train(graph, "sgib", settings_for("sgib"), seed, device)
    return {
        "assortativity": float(trained.outcome.inputs["Blend.assortativity"]),
        "features": probed(graph, graph.features, seed),
        "scaled features": probed(graph, ColumnScaler.fit(graph.features).transform(graph.features), seed),
        "SGIB": 100 * (trained.metrics["test"]["accuracy"] or 0),
    }


def cases() -> Iterator[tuple[str, Callable[..., Graph]]]:
    for features, homophily in product((gaussian, words, few_columns, nuisance), (0, 0.2, 0.4, 0.7, 1)):
        yield f"{features.__name__}, homophily {homophily}", partial(generate, features, homophily)
    for homophily in (0, 0.2, 0.4):
        yield f"gaussian, dense, homophily {homophily}", partial(generate, gaussian, homophily, degree=20)
    yield "words, each class linked to the next", partial(generate, words, 0, degree=10, links="cycle")
    for nodes in (200, 500, 2000):
        yield f"words, {nodes} nodes with hubs", partial(generate, words, 0.1, nodes, links="hubs")
    for name in graphs.at_hand("actors", "computers"):
        yield name, lambda seed, name=name: graphs.load(name)[1]


def run(device: str) -> Iterator[dict[str, Any]]:
    for what, make in cases():
        rows = []
        for seed in range(SEEDS):
            graph = make(seed=seed)
            rows.append(
                compared(with_few_labels(graph, seed) if graph.num_nodes > 1000 else graph, seed, device)
            )
        yield {"what": what, **pd.DataFrame(rows).mean()}
