"""Each node's k most probable neighbours, against k at random."""

import streamlit as st

from gibcore.results.selection import selection_curve
from gibcore.runs.results import Run
from gibcore.ui.common import charts, widgets
from gibcore.ui.common.text import plain


def show(run: Run) -> None:
    st.subheader("Is selecting neighbours worth anything?", anchor=False)
    if why := run.lacks("model"):
        st.info(plain(why))
        return
    with st.spinner("Running the model with fewer neighbours…"):
        table, metric, finding = selection_curve(run)
    st.markdown(f"**{finding}**")
    if table.empty:
        return
    left, right = st.columns([2, 1], gap="medium")
    kept = table["k"].astype(str)
    series = {
        "The k most probable": (kept, table["most_probable"], table["margin"]),
        "k at random": (kept, table["random"]),
        "All neighbours": (kept, table["all"]),
    }
    figure = charts.lines(
        series, "k, the neighbours that a node keeps", f"Test {metric}", 300, xaxis={"type": "category"}
    )
    figure.update_traces(selector=2, mode="lines" if len(table) > 1 else "markers", line=charts.DOTTED)
    with left:
        charts.show(figure, "selection_curve")
    with right:
        st.caption(
            "The model is not trained again. Each test node keeps k neighbours, by the last layer's "
            "probabilities or at random, and inputs made from the whole graph stay as they were. A bar is "
            "the 95% interval of the gap between the two curves."
        )
        if run.has("final"):
            st.caption(
                "As for candidates, the model sees the labels of other validation and test nodes too. So the "
                "score with all neighbours is not that on the Results page."
            )
        widgets.table_downloads("selection", table)
