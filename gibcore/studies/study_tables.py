"""A study's runs, summed up over seeds."""

from typing import Any

import pandas as pd

from gibcore.evaluation.glossary import METRICS
from gibcore.exports import tables
from gibcore.runs.store.records import Record
from gibcore.studies import published
from gibcore.studies.studies import Study, paper_of

HEADLINE = ("macro_auc", "macro_ap", "accuracy", "nmi", "nmi_all")
TOO_LARGE = "too large"


def results(study: Study) -> pd.DataFrame:
    """A row for each dataset, method and setting, with means and `_sd` over the finished seeds.

    Metrics are on the test nodes, but those ending in `_all` on all labelled nodes. `validation` is the score
    by which `chosen` marks each method's best setting. Rows with `published` set hold a paper's figures.
    `note` says why a row has none: the refusal of runs that are too large, or a paper's OOM.
    """
    runs = iter(study.runs())
    rows = [
        {"dataset": t.spec.dataset, "method": t.variant, "setting": _in_words(t.point), "note": t.refusal}
        | _scores(None if t.refusal else next(runs))
        for t in study.planned
    ]
    groups = pd.DataFrame(rows).groupby(["dataset", "method", "setting"], sort=False)
    table = groups.mean(numeric_only=True).join(groups.std(numeric_only=True).add_suffix("_sd"))
    table = table.assign(runs=groups["seconds"].count(), planned=groups.size(), note=groups["note"].first())
    table, points = table.reset_index(), {_in_words(trial.point): trial.point for trial in study.planned}
    table = table.join(pd.DataFrame([points[setting] for setting in table["setting"]]))
    best = table.groupby(["dataset", "method"])["validation"].transform("max")
    table = table.assign(chosen=(table["validation"] == best) & (study.kind == "grid"), published=False)
    return _with_published(table, study.kind)


def formatted(table: pd.DataFrame, kind: str) -> pd.DataFrame:
    """`results` for reading: mean ± SD of the main metrics, or of all that its paper prints, as text."""
    extra = {"noise": ["noise_rejection"], "beta": ["compression"], "grid": ["validation"]}.get(kind, [])
    paper = paper_of(kind)
    printed = [key for key in published.metrics(paper) if key in table]
    out = table[["dataset", "method", "setting"]].rename(columns=str.capitalize)
    out["Setting"] += table["chosen"].map({True: " (chosen)", False: ""})
    instead = table["note"].where(table["published"] | (table["note"] == ""), TOO_LARGE).replace("", "–")
    for key in (*(printed or HEADLINE), *extra, "seconds"):
        if key in table and table[key].notna().any():
            digits = 1 if key == "seconds" else 4 if paper == "mlgib" else 3
            spread = table.get(f"{key}_sd", table[key] * float("nan"))
            out[METRICS[key].title] = [
                _mean_and_sd(m, s, digits) or ("–" if key == "seconds" else word)
                for m, s, word in zip(table[key], spread, instead, strict=True)
            ]
    out["Runs"] = [
        "–" if theirs else f"{done:.0f} of {planned:.0f}"
        for theirs, done, planned in zip(table["published"], table["runs"], table["planned"], strict=True)
    ]
    return out if (out["Setting"] != "").any() else out.drop(columns="Setting")


def refusals(study: Study) -> list[str]:
    """Why each row that is too large was not run."""
    refused = (trial for trial in study.planned if trial.refusal)
    return list(dict.fromkeys(f"{t.variant} was not run on {t.spec.dataset}. {t.refusal}" for t in refused))


def to_bytes(table: pd.DataFrame, kind: str, ending: str) -> bytes:
    """Numbers for CSV and Parquet; mean ± SD for Markdown and LaTeX."""
    return tables.to_bytes(formatted(table, kind) if ending in (".md", ".tex") else table, ending)


def _with_published(table: pd.DataFrame, kind: str) -> pd.DataFrame:
    """A paper's study gets all of its rows, in its order, each below ours. Others get their own methods'."""
    paper, keys = paper_of(kind), ["dataset", "method"]
    if not paper and kind not in ("methods", "ablation", "depth"):
        return table
    printed, ours = (
        published.rows(paper, kind == "depth"),
        table.assign(method=published.name_of(table["method"])),
    )
    on = ["dataset"] if paper else [*keys, *["layers"] * (kind == "depth")]
    printed = ours[on].drop_duplicates().merge(printed, on=on) if set(on) <= set(ours) else printed[:0]
    if printed.empty:
        return table
    settings = printed["layers"].map("layers={:.0f}".format) if kind == "depth" else ""
    theirs = printed.assign(
        method=printed["method"] + ", published", setting=settings, published=True, chosen=False
    )
    both = pd.concat([table, theirs.dropna(axis=1, how="all")], ignore_index=True)
    order = {"dataset": pd.factorize(both["dataset"])[0]}
    if paper:
        names = pd.Index([*printed["method"], *ours["method"]]).unique()
        order["method"] = names.get_indexer(published.name_of(both["method"]))
    return both.loc[pd.DataFrame(order).sort_values(list(order), kind="stable").index].reset_index(drop=True)


def _mean_and_sd(mean: float, sd: float, digits: int) -> str:
    return "" if pd.isna(mean) else f"{mean:.{digits}f}" + ("" if pd.isna(sd) else f" ± {sd:.{digits}f}")


def _in_words(point: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in point.items())


def _scores(run: Record | None) -> dict[str, float]:
    scores: dict[str, Any] = {"seconds": None, "validation": None}
    if run and run.status == "finished" and run.has_result:
        val, best = run.summary["metrics"]["val"], run.summary["best"]
        pair = [val.get("macro_auc"), val.get("macro_ap")]
        ranking = None if None in pair else sum(pair) / 2
        scores |= {key: value for key, value in run.scores().items() if key in METRICS}
        scores.pop("graph_gain_margin", None)  # one run's; the mean of several would be no interval
        scores |= {"seconds": run.summary["seconds"], "validation": val.get("accuracy", ranking)}
        if terms := [best[term] for term in ("aib", "hib", "node_node") if term in best]:
            scores["compression"] = sum(terms)
    return {key: float("nan") if value is None else value for key, value in scores.items()}
