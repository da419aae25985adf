"""Applying a run to another graph, and what that changed among its candidates."""

import shlex
from functools import partial

import streamlit as st

from gibcore.data import catalogue
from gibcore.errors import GibError
from gibcore.exports import exports
from gibcore.runs import abilities, applying
from gibcore.runs.results import Run, open_run
from gibcore.ui import charts, monitor, pickers, shell, url, widgets
from gibcore.ui.text import plain
from gibcore.ui.widgets import number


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
    titles = pickers.dataset_titles()
    fitting = [row.name for row in catalogue.listing() if not applying.misfit(run, row.counts)]
    if not fitting:
        st.info("No dataset has the same features as this run's graph.")
    else:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            other = next((name for name in fitting if name != run.spec.dataset), None)
            dataset = url.choice(
                st.selectbox, "Graph", "onto", fitting, other, format_func=titles.get, width=360
            )
            pressed = st.button("Apply", type="primary", icon=":material/play_arrow:")
        st.code(shlex.join(["gibcore", "predict", run.id, dataset]), "bash", wrap_lines=True)
        if pressed:
            with st.spinner("Loading the graph…"):
                spec = applying.specify(run, dataset, progress=pickers.download_progress())
            shell.go("results", run=monitor.start(spec).id, tab="changes")
    shell.link("datasets", "Upload a graph", tab="upload")


def changes(run: Run) -> None:
    try:
        source = open_run(run.spec.source)
    except GibError:
        st.info("The run whose model this one applies has been deleted, so there is nothing to compare with.")
        return
    shared = [name for name in run.graph.label_names if name in source.graph.label_names]
    if not shared or not source.has("predictions"):
        st.info("The two graphs have no label in common, so there is nothing to compare.")
        return
    label = url.choice(st.selectbox, "Label", "label", shared, width=420)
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
