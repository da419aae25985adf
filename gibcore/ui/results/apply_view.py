"""Applying a run to another graph, and what that changed among its candidates."""

import shlex
from functools import partial

import streamlit as st

from gibcore.data import catalogue, store
from gibcore.errors import GibError
from gibcore.runs import applying, exports
from gibcore.runs.results import Run, open_run
from gibcore.runs.store import abilities
from gibcore.ui.common import charts, label_picker, monitor, pickers, shell, url, widgets
from gibcore.ui.common.text import plain
from gibcore.ui.common.widgets import number


def form(run: Run) -> None:
    if (why := run.lacks("transfer")) == abilities.AGAIN:
        return monitor.offer_again(run.record, "It cannot be applied to another graph.")
    if why:
        st.info(plain(why))
        return
    st.write(
        "Use this model on a new release of the network, or with other labels. It takes no training, and "
        "nodes that both graphs have keep their place in the split. The result is a new run."
    )
    if fitting := [row.name for row in catalogue.listing() if applying.may_fit(run, row.counts)]:
        _choose(run, fitting)
    else:
        st.info("No dataset has the same features as this run's graph.")
    shell.link("datasets", "Upload a graph", tab="upload")


def _choose(run: Run, fitting: list[str]) -> None:
    asked = st.query_params.get("onto")
    dataset = asked if asked in fitting else None
    row = st.container(horizontal=True, vertical_alignment="bottom")
    row.selectbox(
        "Graph",
        fitting,
        index=None,
        format_func=pickers.dataset_titles().__getitem__,
        placeholder="Choose a dataset",
        width=360,
        **url.linked("onto", dataset),
    )
    ready = dataset is not None and _preview(run, dataset)
    pressed = row.button("Apply", type="primary", icon=":material/play_arrow:", disabled=not ready)
    if dataset and ready:
        st.code(shlex.join(["gibcore", "predict", run.id, dataset]), "bash", wrap_lines=True)
        if pressed:
            with st.spinner("Loading the graph…"):
                spec = applying.specify(run, dataset, progress=pickers.download_progress())
            shell.go("results", run=monitor.start(spec).id, tab="changes")


def _preview(run: Run, dataset: str) -> bool:
    """Show how the dataset matches the run's graph, and return whether the run can be applied to it."""
    if dataset not in store.index():  # it is matched once it has been fetched
        return True
    with shell.faults_shown():
        _, report = applying.aligned(run, catalogue.load(dataset), dataset)
        _matching(report.warnings, report.notes)
        return True
    return False


def _matching(warnings: list[str], notes: list[str]) -> None:
    for show, sentences in ((st.warning, warnings), (st.caption, notes)):
        if sentences:
            show("  \n".join(map(plain, sentences)))


def changes(run: Run) -> None:
    _matching(run.spec.warnings, run.spec.notes)
    try:
        source = open_run(run.spec.source)
    except GibError:
        st.info("The run whose model this one applies has been deleted, so there is nothing to compare with.")
        return
    earlier = set(source.graph.label_names)
    shared = [name for name in run.graph.label_names if name in earlier]
    if not shared or not source.has("predictions"):
        st.info("The two graphs have no label in common, so there is nothing to compare.")
        return
    label = url.choice(
        st.selectbox, "Label", "label", shared, width=420, format_func=label_picker.option_text(run.graph)
    )
    table = run.changes(label)
    entered = int((table["change"] == "entered").sum())
    charts.heading(
        f"{entered} entered the top {applying.TOP} candidates, and {len(table) - entered} left",
        f"Against {plain(source.record.title)}.",
    )
    columns = {
        "name" if "name" in table else "node": "Node",
        "change": "Change",
        "rank_before": number("Rank before", form="%d"),
        "rank_after": number("Rank now", form="%d"),
    }
    if table["reason"].fillna("").ne("").any():
        columns["reason"] = "Note"
    if len(table):
        widgets.table(table, columns, "changes", most=14)
        widgets.downloads(
            "changes", exports.FORMATS["changes"], partial(exports.to_bytes, run, "changes", label=label)
        )
