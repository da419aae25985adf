"""Runs side by side."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gibcore.evaluation.glossary import METRICS
from gibcore.evaluation.labels import paired_auc
from gibcore.graph.splits import Part
from gibcore.runs.results import Run


def scores(runs: Mapping[str, Run]) -> pd.DataFrame:
    """Scores and time, a row for each named run."""
    rows = {name: {**run.record.scores(), "seconds": run.summary["seconds"]} for name, run in runs.items()}
    table = pd.DataFrame(rows, dtype=float).T
    table = table[[key for key in METRICS if key in table]].rename(columns=lambda key: METRICS[key].title)
    if any(map(unfinished, runs.values())):
        table.insert(0, "Status", [run.record.status for run in runs.values()])
    return table.rename_axis("Run").reset_index().assign(Id=[run.id for run in runs.values()])


def differences(runs: Mapping[str, Run]) -> pd.DataFrame:
    """The choices that are not the same in all runs, as text."""
    keys = ("dataset", "method", "preset", "seed")
    columns = {
        name: {
            key: str(value)
            for key, value in ({k: getattr(run.spec, k) for k in keys} | run.spec.settings).items()
        }
        for name, run in runs.items()
    }
    table = pd.DataFrame(columns).fillna("–")
    return table[table.nunique(axis=1) > 1].rename_axis("Setting").reset_index()


def mismatch(first: Run, second: Run) -> str | None:
    """Why two runs' scores are not a like-for-like comparison, if they aren't."""
    if first.spec.fingerprint != second.spec.fingerprint:
        return "were trained on different datasets"
    if not np.array_equal(first.array("added_edges"), second.array("added_edges")):
        return "had different random edges added, so they saw different graphs"
    a, b = first.array("split"), second.array("split")
    if not np.array_equal(a == Part.TEST, b == Part.TEST):
        return "have different splits, so their scores come from different test nodes"
    return None if np.array_equal(a, b) else "share their test nodes but have different training splits"


def unfinished(run: Run) -> str | None:
    """Why a run's scores may understate its method, if they may."""
    if run.record.status == "finished":
        return None
    return f"was stopped after {run.summary['epochs']} of at most {run.settings['epochs']} epochs"


def label_differences(first: Run, second: Run, metric: str = "auc") -> pd.DataFrame:
    """For each label that both runs can score, `first`, `second` and their `difference`, largest first.

    If both finished and have the same test nodes, AUCs get a paired `margin` and a `verdict` for the first.
    """
    a, b = (run.label_scores().set_index("label")[metric] for run in (first, second))
    table = pd.DataFrame({"first": a, "second": b, "difference": a - b})
    test, other = (run.array("split") == Part.TEST for run in (first, second))
    same_nodes = first.spec.fingerprint == second.spec.fingerprint and np.array_equal(test, other)
    if metric == "auc" and same_nodes and not (unfinished(first) or unfinished(second)):
        paired = paired_auc(
            first.graph.labels[test], *(run.array("predictions")[test] for run in (first, second))
        )
        table = table.join(paired.set_index(a.index)[["margin", "verdict"]])
    table = table.dropna(subset="difference")
    return table.sort_values("difference", ascending=False, kind="stable").reset_index()


def named(differences: pd.DataFrame, first: Run, second: Run, metric: str) -> pd.DataFrame:
    """`label_differences` with headings that name the runs and the metric, for a file."""
    a, b = (f"{run.record.title} ({run.id})" for run in (first, second))
    score = f"test {metric.upper()}"
    headings = {"first": f"{score} of {a}", "second": f"{score} of {b}", "verdict": f"verdict for {a}"}
    return differences.rename(
        columns=headings | {"difference": f"difference in {score}", "margin": "95% margin"}
    )
