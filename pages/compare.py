from typing import Any

import streamlit as st

from gibcore.evaluation.glossary import CURVES
from gibcore.runs import compare, records
from gibcore.runs.results import Run
from gibcore.ui import charts, pickers, shell, url, widgets
from gibcore.ui.text import plain

shell.begin("Compare", "Runs side by side. For means over seeds, start a study.")
found = {record.id: record for record in records.listing()[0] if record.has_result}
if not found:
    pickers.invite()
current = found.get(pickers.remembered()) or next(iter(found.values()))
alike = [run for run, record in found.items() if record.spec.fingerprint == current.spec.fingerprint]
usual = list(dict.fromkeys([current.id, *alike]))[:2]
chosen = url.several("Runs", "runs", list(found), usual, format_func=lambda run: pickers.describe(found[run]))
if len(chosen) < 2:
    st.info(
        "Choose at least two runs. A baseline such as GCN, on the same graph and seed, "
        "makes a fair comparison."
    )
    shell.link("train", "Train a GCN on this graph", repeat=chosen[0] if chosen else current.id, method="gcn")
    st.stop()

runs = {f"{number}. {found[run].title}": Run(found[run]) for number, run in enumerate(chosen, 1)}
first, *rest = runs
for name in rest:
    if why := compare.mismatch(runs[first], runs[name]):
        st.warning(plain(f"“{first}” and “{name}” {why}."))

scores = compare.scores(runs)
st.subheader("Scores", anchor=False)
st.dataframe(scores, hide_index=True, placeholder="–", column_config=widgets.score_columns(scores))
widgets.table_downloads("comparison", scores)

left, right = st.columns(2, gap="medium")
with left:
    st.subheader("Learning curves", anchor=False)
    histories = {name: run.history() for name, run in runs.items()}
    if curves := [curve for curve in CURVES if any(curve in history for history in histories.values())]:
        curve = url.choice(
            st.selectbox, "Curve", "curve", curves, format_func=lambda name: CURVES[name].title
        )
        st.caption(CURVES[curve].about)
        series = {
            name: (history.get("epoch", []), history.get(curve, [])) for name, history in histories.items()
        }
        charts.show(charts.lines(series, "Epoch", CURVES[curve].title, 320), "curves")
    else:
        st.caption("None of these methods trains in epochs.")
    st.subheader("Settings that differ", anchor=False)
    differences = compare.differences(runs)
    st.dataframe(differences, hide_index=True)
    widgets.table_downloads("settings", differences)

with right:
    st.subheader("Label by label", anchor=False)
    scored = [name for name, run in runs.items() if run.has("predictions")]
    if len(scored) < 2:
        st.caption("This needs two runs with predictions.")
        st.stop()
    with st.container(horizontal=True):
        a, b = st.selectbox("This run", scored), st.selectbox("minus this one", scored, 1)
        metric = url.choice(
            st.segmented_control, "Score", "score", ["auc", "ap"], format_func=str.upper, required=True
        )
    paired = compare.label_differences(runs[a], runs[b], metric)
    if paired.empty or runs[a].graph.label_names != runs[b].graph.label_names:
        st.caption("These two runs have no scored labels in common.")
        st.stop()
    mean = f"Mean difference: {paired['difference'].mean():+.3f}."
    if "verdict" in paired:
        st.markdown(f"The first has {widgets.verdicts(paired['verdict'])}. {mean}", help=widgets.CLEAR)
    else:
        st.caption(
            f"{mean} Wins and losses are judged on AUC, and only between runs with the same test nodes."
        )
    page = widgets.paged(paired, "paired_page")
    colours = {"win": charts.BLUE, "loss": charts.ORANGE}
    bars: list[dict[str, Any]] = [{"x": page["difference"], "marker": {"color": charts.GREY}}]
    if "verdict" in page:
        bars[0]["marker"] = {"color": [colours.get(verdict, charts.GREY) for verdict in page["verdict"]]}
        bars[0]["error_x"] = {"array": page["margin"].clip(upper=1), "thickness": 1.2, "width": 0}
        st.caption("Blue is a clear win, orange a clear loss and grey a tie. Lines are 95% intervals.")
    charts.show(
        charts.rows(page["label"].tolist(), bars, f"Difference in test {metric.upper()}"), "label_differences"
    )
    widgets.table_downloads("label-differences", paired)
