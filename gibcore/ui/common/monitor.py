"""A run as it trains: its progress, its curves, and what can be done with it."""

import time
from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from gibcore import storage
from gibcore.errors import GibError
from gibcore.runs import control, queue
from gibcore.runs.queue import stopping
from gibcore.runs.results import Run
from gibcore.runs.store import abilities, records
from gibcore.runs.store.records import Record, Spec
from gibcore.ui.common import charts, shell, url, widgets
from gibcore.ui.common.curves import curve_terms
from gibcore.ui.common.text import plain

KEPT = "It has the best mean of validation macro-AUC and macro-AP, with ties going to the lower BCE."
ENDINGS = {
    "failed": "This run failed.",
    "interrupted": "This run was interrupted: its process ended before it did.",
    "stopped": "This run was stopped before it had a result.",
}


def under_way(spec: Spec) -> Record | None:
    active = (record for record in records.listing()[0] if record.status in records.ACTIVE)
    return next((record for record in active if record.spec.key == spec.key), None)


def start(spec: Spec, name: str = "") -> Record:
    """Queue a run, unless the very same is under way, as it is after a double click."""
    with storage.lock("starting"):
        return under_way(spec) or control.submit(spec, name)


def show(record: Record, columns: int = 4) -> None:
    if record.status in records.ACTIVE:
        _live(record.id, columns)
        return
    ending(record)
    if note := record.summary.get("note"):
        st.warning(plain(note))
    history = Run(record).history() if record.has_result else pd.DataFrame(record.progress()["history"])
    curves(history, columns, record.summary.get("best_epoch"))


def ending(record: Record) -> None:
    """Say that a run came to a bad end, if it did, and offer to go on."""
    if record.status == "finished" or (record.status == "stopped" and record.has_result):
        return
    kept = "The results shown are those that it had saved before." * record.has_result
    (st.error if record.status == "failed" else st.warning)(
        plain(" ".join(filter(None, [ENDINGS[record.status], record.error, kept])))
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        resume_button(record)
        if not abilities.unrepeatable(record.spec):
            shell.link("train", "Repeat with changes", repeat=record.id)


def resume_button(record: Record) -> None:
    if why := abilities.unrepeatable(record.spec):
        st.caption(plain(f"It cannot be resumed. {why}"))
    elif resume_pressed(record.spec.outdated, "run"):
        url.put(run=control.submit(record).id)
        st.rerun()


def offer_again(record: Record, lack: str, key: str = "") -> None:
    """For a run of an earlier release: say what it lacks, and offer to train it again."""
    if "format" in record.summary:  # then its method is the cause
        st.info(plain(f"{lack} {abilities.model_gone(record)}"))
        return
    st.info(f"An earlier release made this run. {lack} Train again to get that; this run stays as it is.")
    if st.button("Train again", icon=":material/replay:", key=f"again_{key}"):
        shell.go("results", run=start(control.again(record), record.name and f"{record.name} (again)").id)


def resume_pressed(outdated: bool, noun: str) -> bool:
    if not outdated:
        return st.button("Resume", icon=":material/resume:")
    about = f"Other code began this {noun}. It stays as it is, and a new one is trained."
    return st.button("Train as new", icon=":material/replay:", help=about)


def curves(history: pd.DataFrame, columns: int = 4, best: int | None = None) -> None:
    hidden = {"val_macro_ap", "loss" if {"bce", "node_graph"} & set(history) else ""}
    drawn = {name: term for name, term in curve_terms(history).items() if name not in hidden}
    grid = st.grid(columns, min_column_width=200)
    for name, (title, about) in drawn.items():
        with grid.container(gap=None):
            charts.heading(plain(title), about)
            figure = charts.lines({"": (history["epoch"], history[name])}, "Epoch", title, 210)
            if best:
                charts.rule(figure, x=best)
            charts.show(figure, f"curve_{name}")
    if drawn and best:
        st.caption(
            f"The dotted line marks epoch {best}, which was kept. {KEPT * ('val_macro_ap' in history)}"
        )


@st.fragment(run_every=2)
def rerun_on_change(state: Callable[[], object], seen: object) -> None:
    """Redraw the page when work in the background has moved on."""
    if state() != seen:
        st.rerun()


@st.fragment(run_every=0.5)
def _live(run: str, columns: int) -> None:
    try:
        record = records.read(run)
    except GibError:
        st.rerun()
    if record.status not in records.ACTIVE:
        st.rerun()
    progress, epochs = record.progress(), record.spec.settings["epochs"]
    history, share, text = progress["history"], 0.0, f"{progress['stage']}…"
    if record.status == "queued":
        with shell.faults_shown():
            queue.wake()
        ahead = sum(
            other.queued_at < record.queued_at
            for other in records.listing()[0]
            if other.status in records.ACTIVE
        )
        text = f"Queued, with {ahead} ahead of it." if ahead else "Starting…"
    elif history and storage.age(record.folder / "progress.json") > time.time() - record.queued_at:
        text = "Starting…"  # the progress on file is from before it was resumed
    elif history and progress["stage"] == "Training":
        left = (epochs - len(history)) * history[-1]["seconds"] / len(history)
        share = len(history) / epochs
        text = (
            f"Epoch {len(history)} of at most {epochs}; "
            f"at most {time.strftime('%H:%M:%S', time.gmtime(left))} left."
        )
    elif history:
        share = 1.0
    if stopping.under_way(record):
        text = "Stopping…"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(share, text)
        st.button(
            "Stop",
            icon=":material/stop:",
            help="Keeps the best epoch so far. The run can be resumed.",
            on_click=control.stop,
            args=(record,),
        )
    if progress["note"]:
        st.warning(plain(progress["note"]))
    st.caption("Training goes on if you reload or close this page.")
    if found := progress.get("first_result"):
        _first_result(found)
    curves(pd.DataFrame(history), columns)


def _first_result(found: dict[str, Any]) -> None:
    scores = ""
    if found["macro_auc"] is not None:
        scores = f" Validation macro-AUC {found['macro_auc']:.3f}, macro-AP {found['macro_ap']:.3f}."
    charts.heading("A first result", f"From a regression and a neighbour vote, with no training.{scores}")
    columns = {"label": "Label", "auc": widgets.number("Validation AUC"), "candidates": "First candidates"}
    widgets.table(pd.DataFrame(found["labels"]).astype({"auc": float}), columns, "first_result", most=6)
