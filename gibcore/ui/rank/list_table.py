"""Choosing the column and the rows of a table that are the list."""

from contextlib import suppress

import streamlit as st

from gibcore.graph.graph import Graph
from gibcore.importer.read.table import Table
from gibcore.importer.report import Question
from gibcore.ranking import columns, selection
from gibcore.ranking.selection import Selection
from gibcore.ui.common.text import plain

# Each test's word, and its cut-off for a column and a bound.
TESTS = {
    "below": "{} < {}",
    "at most": "{} <= {}",
    "above": "{} > {}",
    "at least": "{} >= {}",
    "beyond ±": "|{}| > {}",
}


def controls(graph: Graph, table: Table, before: Selection, key: str) -> Selection:
    """`key` must change with the table, so that one table's choices never pass to the next."""
    names, numeric = [*list(table.frame)[:200], columns.ALL], selection.number_columns(table)
    column = before.column
    with suppress(Question):
        column = column or columns.list_column(graph, table)
    column = st.selectbox(
        "Column of nodes",
        names,
        names.index(column) if column in names else None,
        lambda name: "Every column" if name == columns.ALL else name,
        key=f"list_column_{key}",
    )
    where = _cut_offs(numeric, before, key) if numeric else []

    orders: dict[str, tuple[str | None, str | None]] = {"First rows": (None, None)}
    for name in numeric:
        orders |= {f"Lowest {name}": (name, None), f"Highest {name}": (None, name)}
    earlier = [at for at, order in enumerate(orders.values()) if order == (before.lowest, before.highest)]
    by_p_value = bool(numeric) and selection.is_p_value(numeric[0])
    left, right = st.columns([2, 3])
    top = left.number_input("Keep the top", 1, None, before.top, placeholder="All", key=f"list_top_{key}")
    order = right.selectbox(
        "By",
        list(orders),
        earlier[0] if before.top and earlier else int(by_p_value),
        key=f"list_order_{key}",
        disabled=top is None,
    )
    return Selection.of(column, where, top, *(orders[order] if top else (None, None)))


def advice(question: Question) -> str:
    """With this page's remedy in place of the command line's."""
    remedy = "Choose the column of nodes." if question.answers else "Set a cut-off, or how many to keep."
    return plain(f"{question.doubt} {remedy}")


def _cut_offs(numeric: list[str], before: Selection, key: str) -> list[str]:
    earlier = {
        name: (test, cut_off.rpartition(" ")[2])
        for cut_off in before.where
        for name in numeric
        for test, form in TESTS.items()
        if cut_off.startswith(form.format(name, ""))
    }
    found = []
    for name in st.multiselect("Cut-offs", numeric, list(earlier), placeholder="None", key=f"list_cut_{key}"):
        test, bound = earlier.get(name, ("below", "0.05") if selection.is_p_value(name) else ("above", "0"))
        left, right = st.columns([2, 3], vertical_alignment="bottom")
        test = left.selectbox(
            plain(name), list(TESTS), list(TESTS).index(test), key=f"list_test_{name}_{key}"
        )
        # Text, since a number field would show 5e-8 as 0.00.
        bound = right.text_input("Bound", bound, label_visibility="collapsed", key=f"list_bound_{name}_{key}")
        found.append(TESTS[test].format(name, bound.strip()))
    return found
