import pandas as pd
import streamlit as st

from gibcore import storage
from gibcore.data import store
from gibcore.evaluation.glossary import METRICS
from gibcore.runs import control, deletion, queue
from gibcore.runs.store import records
from gibcore.studies import studies
from gibcore.ui.common import monitor, pickers, shell, states, url, widgets
from gibcore.ui.common.text import plain

beside = shell.begin(
    "Runs", "Everything trained in this workspace, with its test scores. Tick runs to act on them."
)
found, unreadable = records.listing()
for run, message in unreadable.items():
    with st.container(horizontal=True, vertical_alignment="center"):
        st.warning(plain(message))
        if widgets.confirmed("Delete", "Delete this run's folder for good?", run):
            deletion.delete(run)
            st.rerun()
if not found:
    pickers.invite()

if any(record.status in records.ACTIVE for record in found):
    if not storage.read_only():
        queue.wake()
    monitor.rerun_on_change(lambda: [r.status for r in records.listing()[0]], [r.status for r in found])
state = states.Runs.read()
if study := next((study for study in studies.listing()[0] if study.id == state.study), None):
    members = {run.id for run in study.runs() if run}
    found = [record for record in found if record.id in members]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"The runs of the study **{plain(study.name)}**", width="content")
        st.button("Show all runs", on_click=url.put, kwargs={"study": None})
beside.text_input("Filter", placeholder="Words in any column", **state.bind("find"))
found = [record for record in found if state.matches(" ".join(map(str, record.row().values())))]
actions = st.container(horizontal=True)

stored = {name: entry["fingerprint"] for name, entry in store.index().items()}


def row(record: records.Record) -> dict[str, object]:
    spec = record.spec
    replaced = stored.get(spec.dataset, spec.fingerprint) != spec.fingerprint
    return record.row() | {
        "started": pd.Timestamp(record.queued_at, unit="s", tz="UTC"),
        "dataset": spec.dataset + " (since replaced)" * replaced,
        "method": spec.method
        + f" ({spec.preset})" * (spec.preset != "default")
        + ", applied" * bool(spec.source),
    }


shown = ["started", "name", "status", "dataset", "method", "seed", "macro_auc", "macro_ap", "accuracy"]
table = pd.DataFrame(map(row, found), [r.id for r in found], [*shown, "seconds", "changes", "run"])
table = table.loc[:, table.replace("", None).notna().any()]
table.columns = [METRICS[name].title if name in METRICS else name.capitalize() for name in table]
started = st.column_config.DatetimeColumn(format="D MMM YYYY, HH:mm", timezone=st.context.timezone)
columns = widgets.narrowed(table, widest=2000) | widgets.score_columns(table) | {"Started": started}
current = pickers.remembered()
ticked = widgets.ticked(table, "ticked_runs", columns, most=15)
chosen = [record for record in found if record.id in ticked]
one = chosen[0] if len(chosen) == 1 else None
active, resumable = (
    [r for r in chosen if r.status in kinds] for kinds in (records.ACTIVE, records.RESUMABLE)
)


def rename(record: records.Record) -> None:
    # A closed popover can send its field again, so only the button acts, and the field is this run's own.
    with st.form(f"rename_{record.id}", border=False), shell.faults_shown():
        name = st.text_input("Name", record.name, max_chars=100, key=f"name_{record.id}_{record.name}")
        if st.form_submit_button("Save", type="primary"):
            control.rename(record, name)
            st.rerun()


with actions:
    title, wanted = ("Untick all", []) if ticked else ("Tick all", table.index.tolist())
    st.button(title, disabled=not found, on_click=widgets.tick, args=("ticked_runs", wanted), width=100)
    if st.button("Open", type="primary", disabled=not one) and one:
        shell.go("results", run=one.id)
    results = [record.id for record in chosen if record.has_result]
    if st.button("Compare", icon=":material/compare_arrows:", disabled=len(results) < 2):
        shell.go("compare", runs=results)
    if st.button("Repeat with changes", icon=":material/replay:", disabled=not one) and one:
        shell.go("train", repeat=one.id)
    with st.popover("Rename", icon=":material/edit:", disabled=not one):
        if one:
            rename(one)
    if st.button("Stop", icon=":material/stop:", disabled=not active, help="Keeps the best epoch so far."):
        control.stop(*active)
        st.rerun()
    if st.button("Resume", icon=":material/resume:", disabled=not resumable):
        for record in resumable:
            control.submit(record)
        st.rerun()
    question = "Delete these for good?\n" + "".join(f"\n- {plain(pickers.describe(r))}" for r in chosen)
    # The answer counts only for the runs that the question named.
    if widgets.confirmed(
        "Delete", question, widgets.key_for("runs", table.loc[ticked, []]), disabled=not chosen
    ):
        deletion.delete(*(record.id for record in chosen))
        if current in {record.id for record in chosen}:
            pickers.forget()
        st.rerun()
if one:
    pickers.remember(one.id)
    if one.spec.changes:
        st.caption(plain(f"Its changes to the preset: {one.spec.changes}"))
    if one.error:
        st.error(plain(one.error))
