"""A list's modules: their table, and the choice between the shortlist, the whole list and one module."""

from functools import partial

import pandas as pd
import streamlit as st

from gibcore.evaluation.clusters import SIGNIFICANT
from gibcore.figures.text import clipped
from gibcore.ranking import random_lists
from gibcore.ranking.result import Ranking
from gibcore.ui.common import url, widgets
from gibcore.ui.common.text import plain

NEAREST = "The module of your list that it lies nearest to, if it is near any."
SHORTLIST, WHOLE = "shortlist", "whole"
_NAMES = 70  # characters that the modules' names share in the switch


def chosen(ranking: Ranking, modules: pd.DataFrame, with_shortlist: bool) -> tuple[Ranking, bool]:
    """The ranking to show, and whether as a shortlist."""
    if modules.empty:
        return ranking, False
    titles = {SHORTLIST: "Shortlist"} if with_shortlist else {}
    titles[WHOLE] = "By score"
    longest = max(_NAMES // len(modules), 12)
    titles |= {
        str(m.module): plain(f"Module {m.module}: {clipped(m.name, longest)}") for m in modules.itertuples()
    }
    choice = url.choice(
        partial(st.segmented_control, required=True),
        "Candidates to show",
        "show",
        list(titles),
        format_func=titles.__getitem__,
        label_visibility="collapsed",
    )
    if choice in (SHORTLIST, WHOLE):
        return ranking, choice == SHORTLIST
    st.caption("Ranked from this module's members alone. The verdict above is on the whole list.")
    return ranking.for_module(int(choice)), False


def tab(ranking: Ranking, modules: pd.DataFrame) -> None:
    loose = (~ranking.graph.blank[ranking.entries.nodes]).sum() - modules["size"].sum()
    st.write(
        f"Your list has {len(modules)} modules: groups of members that lie close together in the graph, and "
        "apart from each other." + f" Members in none of them: {loose:,}." * bool(loose)
    )
    about = "How often the best group of a random list is as close."
    columns = {
        "module": st.column_config.NumberColumn("Module", width=65),
        "name": "Name",
        "size": st.column_config.NumberColumn("Size", width=50),
        "p": st.column_config.NumberColumn("p", help=about, format="%.2f", width=50),
        "candidates": "Its own best candidates",
        "members": st.column_config.TextColumn("Members, the most central first", width="large"),
    }
    if (row := widgets.table(modules, columns, "modules", action="Rank")) is not None:
        url.put(tab="candidates", show=modules["module"].iloc[row], node=None)
        st.rerun()
    st.caption(
        f"A group counts if it is closer than the best group of nearly all of {random_lists.COUNT} random "
        f"lists of the same size and degrees (p < {SIGNIFICANT}). It is named by an enriched label that sets "
        "it apart from the rest of the list, or else by its most central members. The shortlist follows the "
        "scores, but moves a module's best candidate up whenever that module has had too few places. "
        "Candidates near no module get a few places in the same way."
    )
    widgets.table_downloads("modules", modules)
