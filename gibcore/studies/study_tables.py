"""A study's runs, summed up over seeds."""

from typing import Any

import pandas as pd

from gibcore.evaluation.glossary import METRICS
from gibcore.exports import tables
from gibcore.runs.records import Record
from gibcore.studies import published
from gibcore.studies.studies import Study

HEADLINE = ("macro_auc", "macro_ap", "accuracy", "nmi", "nmi_all")


def results(study: Study) -> pd.DataFrame:
    """A row for each dataset, method and setting, with means and `_sd` over the finished seeds.

    Metrics are on the test nodes, but those ending in `_all` on all labelled nodes. `validation` is the score
    by which `chosen` marks each method's best setting. Rows with `published` set hold a paper's figures.
    """
    rows = [
        {"dataset": t.spec.dataset, "method": t.variant, "setting": _in_words(t.point), **_scores(run)}
        for t, run in zip(study.trials, study.runs(), strict=True)
    ]
    groups = pd.DataFrame(rows).groupby(["dataset", "method", "setting"], sort=False)
    table = groups.mean().join(groups.std().add_suffix("_sd"))
    table = table.assign(runs=groups["seconds"].count(), planned=groups.size()).reset_index()
    points = {_in_words(trial.point): trial.point for trial in study.trials}
    table = table.join(pd.DataFrame([points[setting] for setting in table["setting"]]))
    best = table.groupby(["dataset", "method"])["validation"].transform("max")
    table = table.assign(chosen=(table["validation"] == best) & (study.kind == "grid"), published=False)

    if study.kind not in ("methods", "ablation"):
        return table
    plain = table.assign(method=table["method"].str.replace(" (paper)", "")).drop_duplicates(
        ["dataset", "method"]
    )
    papers = [
        {"dataset": dataset, "method": f"{method}, published", "setting": "", "published": True, **found}
        for dataset, method in zip(plain["dataset"], plain["method"], strict=True)
        if (found := published.figures(method, dataset))
    ]
    if papers:
        table = pd.concat([table, pd.DataFrame(papers).assign(chosen=False)])
    order = {dataset: i for i, dataset in enumerate(dict.fromkeys(table["dataset"]))}
    return table.sort_values("dataset", key=lambda names: names.map(order), kind="stable", ignore_index=True)


def formatted(table: pd.DataFrame, kind: str) -> pd.DataFrame:
    """`results` for reading: mean ± SD of the main metrics, as text."""
    extra = {"noise": ["noise_rejection"], "beta": ["compression"], "grid": ["validation"]}.get(kind, [])
    out = table[["dataset", "method", "setting"]].rename(columns=str.capitalize)
    out["Setting"] += table["chosen"].map({True: " (chosen)", False: ""})
    for key in (*HEADLINE, *extra, "seconds"):
        if key in table and table[key].notna().any():
            digits = 1 if key == "seconds" else 3
            spread = table.get(f"{key}_sd", table[key] * float("nan"))
            out[METRICS[key].title] = [
                _mean_and_sd(m, s, digits) for m, s in zip(table[key], spread, strict=True)
            ]
    out["Runs"] = [
        "–" if paper else f"{done:.0f} of {planned:.0f}"
        for paper, done, planned in zip(table["published"], table["runs"], table["planned"], strict=True)
    ]
    return out if (out["Setting"] != "").any() else out.drop(columns="Setting")


def to_bytes(table: pd.DataFrame, kind: str, ending: str) -> bytes:
    """Numbers for CSV and Parquet; mean ± SD for Markdown and LaTeX."""
    return tables.to_bytes(formatted(table, kind) if ending in (".md", ".tex") else table, ending)


def _mean_and_sd(mean: float, sd: float, digits: int) -> str:
    return "–" if pd.isna(mean) else f"{mean:.{digits}f}" + ("" if pd.isna(sd) else f" ± {sd:.{digits}f}")


def _in_words(point: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in point.items())


def _scores(run: Record | None) -> dict[str, float]:
    scores: dict[str, Any] = {"seconds": None, "validation": None}
    if run and run.status == "finished" and run.has_result:
        val, best = run.summary["metrics"]["val"], run.summary["best"]
        pair = [val.get("macro_auc"), val.get("macro_ap")]
        ranking = None if None in pair else sum(pair) / 2
        scores |= {key: value for key, value in run.scores().items() if key in METRICS}
        scores |= {"seconds": run.summary["seconds"], "validation": val.get("accuracy", ranking)}
        if terms := [best[term] for term in ("aib", "hib", "node_node") if term in best]:
            scores["compression"] = sum(terms)
    return {key: float("nan") if value is None else value for key, value in scores.items()}
