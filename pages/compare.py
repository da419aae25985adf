import streamlit as st

from gibcore.runs import compare
from gibcore.runs.results import Run
from gibcore.runs.store import records
from gibcore.ui.common import pickers, shell, states, widgets
from gibcore.ui.common.text import plain
from gibcore.ui.compare import compare_view

shell.begin("Compare", "Runs side by side. For means over seeds, start a study.")
found = {record.id: record for record in records.listing()[0] if record.has_result}
if not found:
    pickers.invite()
current = found.get(pickers.remembered()) or next(iter(found.values()))
alike = [record for record in found.values() if record.spec.fingerprint == current.spec.fingerprint]
alike.sort(key=lambda r: (r.spec.seed != current.spec.seed, r.spec.method == current.spec.method))
usual = list(dict.fromkeys(record.id for record in [current, *alike]))[:2]
state = states.Compare.read().among("runs", list(found), usual)
st.multiselect("Runs", list(found), format_func=lambda r: pickers.describe(found[r]), **state.bind("runs"))
if len(state.runs) < 2:
    st.info(
        "Choose at least two runs. A baseline such as GCN, on the same graph and seed, "
        "makes a fair comparison."
    )
    if "predictions" in (one := found[[*state.runs, current.id][0]]).summary["arrays"]:
        shell.link("train", "Train a GCN on this graph", repeat=one.id, method="gcn")
    st.stop()

runs = {
    f"{number}. {found[run].title} · seed {found[run].spec.seed}": Run(found[run])
    for number, run in enumerate(state.runs, 1)
}
first, *rest = runs
for name, run in runs.items():
    if why := compare.unfinished(run):
        st.warning(plain(f"“{name}” {why}, so its scores may be too low, and it gets no wins or losses."))
for name in rest:
    if why := compare.mismatch(runs[first], runs[name]):
        st.warning(plain(f"“{first}” and “{name}” {why}."))

scores = compare.scores(runs)
st.dataframe(
    scores.drop(columns="Id"), hide_index=True, placeholder="–", column_config=widgets.score_columns(scores)
)
widgets.table_downloads("comparison", scores)

grid = st.grid(2, min_column_width=440, gap="medium")
with grid.container():
    compare_view.labels(runs, state)
with grid.container():
    compare_view.curves(runs, state)
    st.subheader("Settings that differ", anchor=False)
    if len(differences := compare.differences(runs)):
        st.dataframe(differences, hide_index=True)
        widgets.table_downloads("settings", differences)
    else:
        st.caption("None do.")
