"""A study's progress, table and plot."""

from functools import partial

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gibcore.evaluation.glossary import METRICS
from gibcore.runs import queue
from gibcore.runs.store import records
from gibcore.studies import cluster, published, studies, study_tables
from gibcore.studies.studies import Study
from gibcore.ui.common import charts, monitor, settings_form, shell, url, widgets
from gibcore.ui.common.diagram_view import file_name
from gibcore.ui.common.text import plain
from gibcore.ui.studies import study_form


def show(study: Study, bar: DeltaGenerator) -> None:
    runs = study.runs()
    statuses = _statuses(runs)
    done, active = statuses.count("finished"), any(status in records.ACTIVE for status in statuses)
    with bar:
        if studies.stoppable(study):
            st.button("Stop", icon=":material/stop:", on_click=studies.stop, args=(study,))
        if any(status not in ("finished", *records.ACTIVE) for status in statuses):
            address = study_form.ray_address()
            if monitor.resume_pressed(study.outdated, "study"):
                with st.spinner("Resuming…"):
                    resumed = cluster.start(study, address)
                url.forget("study")
                url.put(study=resumed.id)
                st.rerun()
        if any(runs):
            shell.link("runs", "Its runs", study=study.id)
        if widgets.confirmed("Delete", "Delete this study? Its runs are kept.", study.id):
            studies.delete(study)
            url.forget("study")
            st.rerun()
    if done < len(runs):
        if study.outdated:
            st.info("Other code began this study, so no runs can be added to it.")
        st.progress(
            done / len(runs),
            f"{done} of {len(runs)} runs have finished{'…' if active else ', and none is under way.'}",
        )
        if active and not studies.stoppable(study):
            st.caption("This study is stopped. The runs that are still under way belong to another as well.")
        monitor.rerun_on_change(lambda: _statuses(study.runs()), statuses)
    if "queued" in statuses:
        queue.wake()
    for message in dict.fromkeys(run.error for run in runs if run and run.error):
        st.error(plain(f"A run did not finish: {message}"))

    for message in study_tables.refusals(study):
        st.info(plain(message))

    table = study_tables.results(study)
    if done:
        _plots(table, study)
    shown = study_tables.formatted(table, study.kind)
    st.dataframe(
        shown,
        hide_index=True,
        column_config=widgets.score_columns(shown),
        height=widgets.height(len(shown), 50),
    )
    notes = {
        "Scores are on the test nodes.": "macro_auc" in table and "nmi_all" not in table,
        "Scores are on the test nodes, except those marked “all labelled”.": "nmi_all" in table,
        "Figures are mean ± SD over the seeds.": True,
        "(paper) marks our own run of a method as published.": table["method"].str.contains(r"\(paper").any(),
        "Rows marked published are the papers' own figures, from their own splits.": table["published"].any(),
        "OOM is a paper's word for a method that ran out of memory.": (table["note"] == "OOM").any(),
        "Each method's chosen setting is the best on the validation nodes.": study.kind == "grid",
    }
    st.caption(" ".join(note for note, applies in notes.items() if applies))
    name = f"{file_name(study.name)}-{study.id}"
    widgets.downloads(name, (".csv", ".md", ".tex"), partial(study_tables.to_bytes, table, study.kind))


def _statuses(runs: list[records.Record | None]) -> list[str]:
    return [run.status if run else "" for run in runs]


def _plots(table: pd.DataFrame, study: Study) -> None:
    present = [key for key in METRICS if key in table and table[key].notna().any()]
    favoured = ["validation"] * (study.kind == "grid") + ["accuracy", "macro_auc", "seconds"]
    usual = next(key for key in favoured if key in present)
    metric = url.choice(
        st.selectbox,
        "Score to plot",
        "score",
        present,
        usual,
        format_func=lambda key: METRICS[key].title,
        width=260,
    )
    swept = [
        key for key in dict.fromkeys(k for t in study.trials for k in t.point) if table[key].nunique() > 1
    ]
    flat = len(swept) == 1 and table.loc[~table["published"], swept[0]].isna().any()
    st.caption(
        f"{METRICS[metric].about} Bars are one SD over the seeds."
        + " A dashed line is a method that does not have this setting." * bool(flat)
    )
    table = table.assign(setting=table["setting"] if swept else "")
    plots = [(metric, swept[0] if len(swept) == 1 else None)]
    if study.kind == "noise" and "noise_rejection" in present and metric != "noise_rejection":
        plots.append(("noise_rejection", plots[0][1]))
    if study.kind == "beta" and "compression" in present:
        plots.append((metric, "compression"))
    grid = st.grid(2, min_column_width=380, gap="medium")
    for number, (dataset, rows) in enumerate(table.groupby("dataset", sort=False)):
        for index, (y, x) in enumerate(plots):
            if len(scored := rows.dropna(subset=y)):
                with grid.container(gap=None):
                    st.markdown(f"**{plain(dataset)}**")
                    charts.show(_sweep(scored, x, y) if x else _dots(scored, y), f"study_{number}_{index}")


def _sweep(rows: pd.DataFrame, x: str, y: str) -> charts.Figure:
    """A line for each method. One that lacks the setting has the same score all along, and is dashed."""
    rows = rows[~rows["published"]]
    steps = sorted(rows[x].dropna().unique())
    if not steps:
        return _dots(rows, y)
    numeric = pd.api.types.is_numeric_dtype(rows[x])
    even = x in ("beta", "layers", "learning_rate", "weight_decay") or not numeric
    ticks = {step: (f"{step:g}" if numeric else str(step)) if even else step for step in steps}
    series: dict[str, charts.Series] = {}
    looks = []
    for method, part in rows.sort_values(x, kind="stable").groupby("method"):
        if part[x].notna().any():
            series[str(method)] = (part[x].map(ticks).tolist(), part[y], part[f"{y}_sd"].fillna(0))
            looks.append({"hovertext": part["setting"].tolist()})
        else:
            series[str(method)] = (list(ticks.values()), [part[y].mean()] * len(ticks))
            looks.append({"line": {"dash": "dash"}} | ({"mode": "lines"} if len(ticks) > 1 else {}))
    title = METRICS[x].title if x in METRICS else settings_form.title(x)
    axis = {"type": "category", "categoryarray": list(ticks.values())} if even else {}
    figure = charts.lines(series, title, METRICS[y].title, 330, xaxis=axis, showlegend=True)
    for trace, look in zip(figure.data, looks, strict=True):
        trace.update(look)
    return figure


def _dots(rows: pd.DataFrame, y: str) -> charts.Figure:
    """A published figure shares the row of each method that it is about, or else has its own."""
    rows = rows.assign(about=published.name_of(rows["method"]), printed=rows[y].where(rows["published"]))
    rows["printed"] = rows.groupby("about")["printed"].transform("first")
    rows = rows[~rows["published"] | rows.groupby("about")["published"].transform("all")]
    names = [
        f"{method} {setting}".strip() for method, setting in zip(rows["method"], rows["setting"], strict=True)
    ]
    dots = {"type": "scatter", "mode": "markers"}
    ours = {
        "x": rows[y].mask(rows["published"]),
        "error_x": {"array": rows[f"{y}_sd"].fillna(0), "thickness": 1.2},
    }
    traces = [dots | ours | {"name": "Measured here", "marker": {"color": charts.BLUE, "size": 9}}]
    if rows["printed"].notna().any():
        marker = {"color": charts.ORANGE, "size": 9, "symbol": "diamond"}
        traces.append(dots | {"x": rows["printed"], "name": "Published", "marker": marker})
    return charts.rows(names, traces, METRICS[y].title, most=48)
