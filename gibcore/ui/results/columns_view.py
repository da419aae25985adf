"""Which columns of the user's table drive one label's predictions."""

from functools import lru_cache

import pandas as pd
import streamlit as st

from gibcore.graph.graph import Graph
from gibcore.runs.results import Run
from gibcore.ui.common import charts, label_charts, label_picker, monitor, widgets
from gibcore.ui.common.text import plain
from gibcore.ui.common.widgets import number

DRAWN = 12
IMPORTANCE = "The mean size of its contribution, over the label's members and the other labelled nodes alike."
LIMITS = (
    "This counts only a node's own values, against those of a typical node. What its neighbours' values add "
    "is in their contributions. Columns that say the same share the credit, and a useless one gets a little "
    "by chance. In a wide table, only each node's strongest columns are counted."
)


def show(run: Run) -> None:
    graph = run.graph
    label = label_picker.choose(st.container(horizontal=True, vertical_alignment="bottom"), graph)
    with st.spinner("Tracing the predictions…"):
        table = _importance(run, graph, label)
    if table.empty:
        return monitor.offer_again(run.record, "It cannot say what each column adds.")
    chart, listed = st.columns(2, gap="medium")
    with chart, st.container(gap=None):
        title = plain(graph.label_titles[graph.label_number(label)])
        charts.heading(
            f"What each column adds for {title}", "It helps if members lie to the right of the others."
        )
        charts.show(_chart(table.head(DRAWN)), "label_columns")
    with listed:
        columns = {
            "column": "Column",
            "importance": number("Importance", IMPORTANCE),
            "members": number("For members", "Its mean contribution to their logits.", "%+.3f"),
            "others": number("For others", "The same for the other labelled nodes.", "%+.3f"),
        }
        widgets.table(table, columns, "columns_table", most=7)
        st.caption(LIMITS)
        widgets.table_downloads("columns", table)


@lru_cache(maxsize=16)
def _importance(run: Run, named_graph: Graph, label: str) -> pd.DataFrame:
    """The graph is part of the key, since its columns can be renamed."""
    return run.column_importance(label)


def _chart(table: pd.DataFrame) -> charts.Figure:
    looks = {
        "members": ("Members", {"color": charts.BLUE, "size": 10}),
        "others": ("Other nodes", {"color": charts.ORANGE, "symbol": "diamond", "size": 9}),
    }
    traces = [
        label_charts.DOTS | {"x": table[group], "name": name, "marker": marker}
        for group, (name, marker) in looks.items()
    ]
    figure = charts.rows(table["column"].tolist(), traces, "Mean contribution to the logit")
    charts.rule(figure, x=0)
    return figure
