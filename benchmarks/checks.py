"""Figures of docs/results.md that no study's table holds. Means over three seeds, on the test nodes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.stats import spearmanr

from gibcore.data import catalogue
from gibcore.evaluation import labels, metrics, trust
from gibcore.graph.splits import Part, make_split
from gibcore.runs.results import Run
from gibcore.studies import cluster, studies
from gibcore.training.probe import probe
from gibcore.training.task import Problem
from gibcore.transforms import coordinates

SEEDS = 3
GRAPHS = [
    ("pcg", 0),
    ("humloc", 0),
    ("blogcatalog", 0),
    ("dblp-structure", 0),
    ("pcg", 1),
    ("dblp-structure", 1),
]


def run(device: str) -> Iterator[dict[str, Any]]:
    for dataset, added in GRAPHS:
        study = studies.plan("methods", [dataset], ["mlgib"], SEEDS, {"added_edges": added}, device=device)
        cluster.finish(study, None)
        found = pd.DataFrame([edge_values(Run(record)) for record in study.runs()]).mean()
        yield {"what": f"{dataset}, added edges {added}", **found}

    graph, cpu, found = catalogue.load("blogcatalog"), torch.device("cpu"), []
    for seed in range(SEEDS):
        torch.manual_seed(seed)
        problem = Problem(graph, make_split(graph, seed), seed, cpu)
        test, spectrum = problem.split == Part.TEST, coordinates.spectral(graph, 256, cpu)
        for name, x in (("spectral", spectrum), ("spectral, unit rows", coordinates.directions(spectrum))):
            scores = metrics.summary(graph.labels[test], probe(problem, x.numpy())[0][test], False)
            found.append({"what": f"blogcatalog, probe on {name}", **scores})
    yield from (
        pd.DataFrame(found)
        .groupby("what", as_index=False)[["macro_auc", "macro_ap"]]
        .mean()
        .to_dict("records")
    )


def edge_values(run: Run) -> dict[str, float]:
    graph, facts, variance = run.graph, run.summary["facts"], run.array("variance")[-1]
    test = np.flatnonzero(run.array("split") == Part.TEST)
    edges, target = graph.edges_into(test)
    by_variance = trust.edge_checks(graph, -variance, test)
    return {
        **{name: run.metrics["test"].get(name, np.nan) for name in ("agreement", "noise_rejection")},
        "removal ratio": facts["top_removal"] / facts["random_removal"],
        **{
            f"low variance: {name}": by_variance.get(name, np.nan)
            for name in ("agreement", "noise_rejection")
        },
        "variance and error": spearmanr(
            variance[edges], labels.node_errors(graph, run.array("predictions"), target)
        )[0],
        "mean variance": variance.mean(),
    }
