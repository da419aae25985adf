"""Figures of docs/results.md that no study's table holds. They are means over seeds, on the test nodes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks import graphs
from gibcore.graph.splits import Part
from gibcore.runs.results import Run
from gibcore.studies import cluster, studies

NOISY, HARDER = {"added_edges": 1}, {"added_edges": 1, "added_between": "two-hops"}
RUNS: list[tuple[str, int, dict[str, Any]]] = [
    *((dataset, 5, {}) for dataset in ("pcg", "humloc", "dblp-structure", "cora", "digits")),
    ("blogcatalog", 3, {}),
    *((dataset, 3, noise) for noise in (NOISY, HARDER) for dataset in ("pcg", "dblp-structure")),
]
CHECKS = ("agreement", "noise_rejection", "variance_correlation", "variance_ratio", "accuracy")


def run(device: str) -> Iterator[dict[str, Any]]:
    for dataset, seeds, changes in RUNS + [(name, 5, {}) for name in graphs.yeast_string()]:
        study = cluster.finish(
            studies.plan("methods", [dataset], ["mlgib"], seeds, changes, device=device), None
        )
        found = pd.DataFrame([figures(Run(record)) for record in study.runs()]).mean()
        yield {"what": " ".join([dataset, *map(str, changes.values())]), **found}


def figures(run: Run) -> dict[str, float]:
    facts, probe = run.summary["facts"], np.nan
    if run.graph.single_label:
        z, classes = run.array("embeddings"), run.graph.labels.argmax(axis=1)
        train, test = (run.array("split") == part for part in (Part.TRAIN, Part.TEST))
        probe = LogisticRegression(max_iter=500).fit(z[train], classes[train]).score(z[test], classes[test])
    return {
        **{name: run.metrics["test"].get(name, np.nan) for name in CHECKS},
        "probe on the embeddings": probe,
        "removal ratio": facts["top_removal"] / facts["random_removal"],
    }
