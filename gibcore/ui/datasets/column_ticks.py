"""The columns of an uploaded table of features, each with a tick for whether it is used."""

import streamlit as st

from gibcore.figures.text import clipped
from gibcore.importer.report import ColumnUse, Report, amount
from gibcore.ui.common.text import plain
from gibcore.ui.datasets.import_files import Form

MOST = 48  # columns; those of a wider table are chosen among the options of its preview


def show(form: Form, report: Report) -> None:
    if not 0 < len(report.columns) <= MOST:
        return
    box = st.container(border=True, key=f"{form.key}_columns")
    box.markdown("**Columns used as features**")
    grid = box.grid(4, min_column_width=200)
    for name, use in report.columns.items():
        key = f"{form.key}_tick_{name.encode().hex()}"
        st.session_state[key] = not use.objection
        label = f"{plain(clipped(name, 30))}  \n:gray[:small[{_about(use)}]]"
        grid.checkbox(label, key=key, on_change=_ticked, args=(form, report, name, key))


def _about(use: ColumnUse) -> str:
    if use.objection:
        return f"Left out: {use.objection}"
    size = f", {amount(use.features, 'feature')}" * (use.features > 1)
    return f"{use.kind.capitalize()}{size}"


def _ticked(form: Form, report: Report, name: str, key: str) -> None:
    """Take back the user's earlier choice for the column, if there is one, or else record this one."""
    chosen = form.chosen["features"]
    lists = {
        option: [column for column in report.columns if f",{column}," in f",{chosen.get(option, '')},"]
        for option in ("include_columns", "exclude_columns")
    }
    wanted, opposite = lists if st.session_state[key] else reversed(lists)
    if name in lists[opposite]:
        lists[opposite].remove(name)
    else:
        lists[wanted].append(name)
    for option, columns in lists.items():
        form.choose("features", option, columns)
