"""The Compare page's charts: two runs label by label, and learning curves."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from gibcore.figures.text import shortened
from gibcore.runs import compare
from gibcore.runs.results import Run
from gibcore.ui.common import charts, label_charts, label_picker, states, widgets
from gibcore.ui.common.curves import curve_terms
from gibcore.ui.common.text import plain


def labels(runs: Mapping[str, Run], state: states.Compare) -> None:
    st.subheader("Label by label", anchor=False)
    names = {run.id: name for name, run in runs.items() if run.has("predictions")}
    if len(names) < 2:
        st.caption("This needs two runs with predictions.")
        return
    state = state.among("first", list(names))
    others = [run for run in names if run != state.first]
    state = state.among("second", others)
    with st.container(horizontal=True):
        st.selectbox("This run", list(names), format_func=names.__getitem__, **state.bind("first"))
        st.selectbox("against this one", others, format_func=names.__getitem__, **state.bind("second"))
        st.segmented_control(
            "Score", ["auc", "ap"], format_func=str.upper, required=True, **state.bind("score")
        )
    a, b, score = names[state.first], names[state.second], state.score.upper()
    paired = compare.label_differences(runs[a], runs[b], state.score)
    if paired.empty or runs[a].graph.label_names != runs[b].graph.label_names:
        st.caption("These two runs do not have the same scored labels.")
        return
    mean = f"The mean difference in {score} is {paired['difference'].mean():+.3f}."
    if "verdict" in paired:
        st.markdown(f"“{plain(a)}” has {widgets.verdicts(paired['verdict'])}. {mean}")
        st.caption(widgets.CLEAR)
    else:
        st.markdown(mean)
        st.caption(
            "Wins and losses are judged on AUC, and only between finished runs with the same test nodes."
        )
    shown = paired.assign(label=paired["label"].map(label_picker.option_text(runs[a].graph)))
    found = label_charts.search(shown, state)
    if len(found) > label_charts.MOST_ROWS:
        titles = f"{score} of “{shortened(b, 40)}”", f"{score} of “{shortened(a, 30)}”"
        figure = label_charts.overview(
            found["label"], found["second"], found["first"], titles, found.get("verdict")
        )
        charts.show(figure, "label_differences")
        columns = {"label": "Label", "difference": widgets.number("Difference", form="%+.3f")}
        if "verdict" in found:  # the clear ones first
            found = found.sort_values("verdict", key=lambda verdict: verdict == "tie", kind="stable")
            columns |= {"margin": widgets.number("± at 95%"), "verdict": "Verdict"}
        widgets.table(found, columns, "label_verdicts", most=7)
    elif len(found):
        _bars(found, score)
    widgets.table_downloads("label-differences", compare.named(paired, runs[a], runs[b], state.score))


def curves(runs: Mapping[str, Run], state: states.Compare) -> None:
    st.subheader("Learning curves", anchor=False)
    histories = {name: run.history() for name, run in runs.items()}
    terms = curve_terms(column for history in histories.values() for column in history)
    if not (names := list(terms)):
        st.caption("None of these methods trains in epochs.")
        return
    state = state.among("curve", names)
    st.selectbox("Curve", names, format_func=lambda name: terms[name].title, **state.bind("curve"))
    title, about = terms[state.curve]
    st.caption(about)
    series = {name: (past.get("epoch", []), past.get(state.curve, [])) for name, past in histories.items()}
    charts.show(charts.lines(series, "Epoch", title, 320), "curves")


def _bars(rows: pd.DataFrame, score: str) -> None:
    bars: dict[str, Any] = {"x": rows["difference"], "marker": {"color": charts.GREY}}
    if "verdict" in rows:
        bars["marker"] = {"color": [label_charts.VERDICTS[verdict]["color"] for verdict in rows["verdict"]]}
        bars["error_x"] = {"array": rows["margin"].fillna(1).clip(upper=1), "thickness": 1.2, "width": 0}
        st.caption("Blue is a clear win, orange a clear loss and grey a tie. Lines are 95% intervals.")
    figure = charts.rows(rows["label"].tolist(), [bars], f"Difference in test {score}")
    charts.show(figure, "label_differences")
