"""What there is to know about a list itself: its entries, its trust check, its labels and its networks."""

from itertools import islice

import numpy as np
import pandas as pd
import streamlit as st

from gibcore.evaluation.clusters import SIGNIFICANT
from gibcore.figures.text import clipped
from gibcore.graph.matching import Way
from gibcore.ranking import entries, random_lists, result, tables, trust
from gibcore.ranking.result import Ranking
from gibcore.ranking.saved import SavedList
from gibcore.ui.common import charts, widgets
from gibcore.ui.common.text import plain
from gibcore.ui.rank import list_form

WAYS = {
    Way.ID: "Matched by id",
    Way.NAME: "Matched by name",
    Way.PREFIX: "Matched without a species prefix",
    Way.ALIAS: "Matched by alias",
    Way.VERSION: "Matched without a version",
    Way.CASE: "Matched in another letter case",
}
ASKED = 3  # ambiguous entries at a time


def summary(ranking: Ranking, current: SavedList) -> None:
    """The verdict, the entries that were of no use, and a choice for each ambiguous one."""
    graph, checked = ranking.graph, ranking.trust
    if checked is None:
        headline, _, rest = ranking.verdict.partition(". ")
        st.info(f"**{plain(headline)}.** {plain(rest)}")
    else:
        verdict = f"**{plain(checked.lead)}** {plain(checked.comparison)}"
        if not checked.predictable:
            st.warning(f"{verdict} Don't rely on these candidates.")
        elif not checked.reaches_the_top:
            st.info(f"{verdict} Either the signal is weak, or many other nodes fit as well as the members.")
        else:
            st.success(verdict)
    if ranking.entries.reading:
        st.caption(plain(ranking.entries.reading))
    negatives = entries.match_negatives(graph, current.negatives)
    problems = tables.remarks(graph, {current.name: ranking.entries}, negatives, {})
    asked = islice(ranking.entries.ambiguous.items(), ASKED)
    if not problems:
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.markdown(f":orange[:material/warning:] :small[{plain(' '.join(problems))}]", width="content")
        for text, nodes in asked:
            with st.popover(f"Choose {plain(clipped(text, 20))}", type="tertiary", key=f"meaning_{text}"):
                for node in nodes[:10]:
                    about = clipped(graph.names.column("description").get(node, ""), 70)
                    st.button(
                        plain(f"{graph.titles[node]} ({graph.node_ids[node]}) {about}"),
                        key=f"mean_{current.id}_{text!r}_{graph.node_ids[node]}",
                        on_click=mean,
                        args=(current, text, graph.node_ids[node]),
                    )


def mean(current: SavedList, text: str, node: str | None) -> None:
    """Choose the node of an ambiguous entry. None undoes the choice."""

    def changes(before: SavedList) -> dict[str, object]:
        meanings = before.meanings | {text: node}
        return {"meanings": {each: meant for each, meant in meanings.items() if meant is not None}}

    list_form.change(current, changes)


def _entries(ranking: Ranking) -> None:
    graph, listed = ranking.graph, ranking.entries
    nodes = np.fromiter(listed.matched.values(), int)
    matched = graph.table(nodes).assign(
        entry=list(listed.matched),
        status=np.where(
            graph.blank[nodes], "Without edges or features", [WAYS[listed.ways[t]] for t in listed.matched]
        ),
        score=np.where(graph.blank[nodes], np.nan, ranking.scores[nodes]),
    )
    left_out = [(text, "Not in the graph", "") for text in listed.unknown]
    left_out += [(text, "Ambiguous", " or ".join(graph.node_ids[n])) for text, n in listed.ambiguous.items()]
    table = pd.concat(
        [pd.DataFrame(left_out, columns=["entry", "status", "node"]), matched], ignore_index=True
    )
    about = "Its score from the other members. A low one does not fit the rest of the list."
    columns = {"entry": "Entry", "status": "Status", "node": "Id"}
    columns |= {"name": "Name"} if "name" in table else {}
    widgets.table(
        table, columns | {"score": widgets.number("Score from the others", about, "%.2f")}, "entries"
    )
    widgets.table_downloads("entries", table)


def _trust(ranking: Ranking) -> None:
    if (checked := ranking.trust) is None:
        st.write(plain(ranking.verdict))
        return
    tops = np.geomspace(0.001, 1, 60)
    found = 100 * checked.found(tops)
    low, high = (100 * each for each in checked.band(tops))
    middle = np.median(found[1:], axis=0)
    line = {
        "type": "scatter",
        "mode": "lines",
        "x": 100 * tops,
        "hovertemplate": "%{y:.0f}% in the top %{x:.2~f}%",
    }
    band = line | {"line": {"width": 0}, "hoverinfo": "skip", "hovertemplate": None}
    traces = [
        band | {"y": low, "showlegend": False},
        band
        | {
            "y": high,
            "fill": "tonexty",
            "fillcolor": "rgba(139,144,154,0.25)",
            "name": "Range of the random lists",
        },
        line | {"y": middle, "name": "Median random list", "line": {"color": charts.GREY, "dash": "dot"}},
        line | {"y": found[0], "name": "Your list", "line": {"color": charts.BLUE, "width": 3}},
    ]
    axis = {"type": "log", "tickvals": [0.1, 1, 5, 10, 50, 100]}
    left, right = st.columns([3, 2], gap="large")
    with left:
        charts.show(
            charts.figure(traces, "Top of the ranking (%)", "Held-out members found (%)", 350, xaxis=axis),
            "recovery",
        )
    with right:
        facts, grid = checked.summary(), st.grid(2, min_column_width=140)
        for title, name, form in (
            (f"Found in the top {trust.TOP:.0%}", "found_in_top", ".0%"),
            ("Held-out AUC", "auc", ".2f"),
        ):
            with grid.container(border=True, gap=None):
                st.metric(title, format(facts[name], form))
                st.caption(f"Random lists: {facts[f'random_{name}']:{form}}")
        st.write(
            f"The members are split into {trust.FOLDS} parts, and each part is ranked from the others. So "
            f"are {random_lists.COUNT} random lists of the same size and degrees. Your list is called "
            "predictable if at most one of them places its members as high, by their geometric mean rank "
            f"(p < {SIGNIFICANT})."
        )
        st.caption(
            "Negatives and accepted candidates take no part: choosing them from a ranking would flatter it."
        )


def _labels(ranking: Ranking) -> None:
    found = ranking.enrichment()
    columns = {
        "label": "Label",
        "members": st.column_config.NumberColumn("Nodes with it", width=100),
        "fold": widgets.number(
            "Times expected", "Its share here over its share of all labelled nodes.", "%.1f"
        ),
    }
    tests = {
        "members": widgets.number(
            "Adjusted p", "The q-value: a hypergeometric p, corrected for the number of labels.", "%.1e"
        ),
        "candidates": widgets.number(
            "Adjusted p",
            "The hypergeometric q or the list's own p, whichever is larger. So it is never below 0.02.",
            "%.2f",
        ),
    }
    titles = {"members": "In the list", "candidates": f"Among the top {result.ENRICHED_AMONG} candidates"}
    for container, (among, title) in zip(st.columns(2, gap="medium"), titles.items(), strict=True):
        with container:
            st.markdown(f"**{title}**")
            if len(rows := found[found["among"] == among]):
                widgets.table(rows, columns | {"q": tests[among]}, f"enriched_{among}", most=8)
            else:
                st.write("No label is enriched.")
    st.caption(
        f"Labels with an adjusted p < {SIGNIFICANT}, among the labelled nodes that have edges or features. "
        "Any list's candidates share labels, since they are each other's neighbours. So a label counts among "
        "them only if the list is predictable. Accepted candidates and negatives take no part. The ranking "
        "itself uses no label."
    )
    widgets.table_downloads("enriched-labels", found)


def _networks(ranking: Ranking) -> None:
    table = ranking.networks()
    left, right = st.columns([3, 2], gap="large")
    with left:
        if table["share"].any():
            bars = charts.rows(table["network"].tolist(), [{"x": 100 * table["share"]}], "Share (%)")
            charts.show(bars, "network_shares")
        else:
            st.info("No network joins this list more closely than random ones, so none gets a share.")
    with right:
        columns = {
            "network": "Network",
            "links": "Links in the list",
            "lift": widgets.number("Adds to members"),
            "q": widgets.number(
                "Adjusted p", "Its p against random lists, corrected for the number of networks."
            ),
        }
        widgets.table(table, columns, "networks")
    st.caption(
        "“Adds to members” is how much more a network's edges add to a member's score, from the other "
        "members, than to another node's. It covers one and two steps. Positions come from all networks "
        "together, and are left out. A network gets a share of that only if it joins the members more "
        f"closely than it joins random lists of the same degrees (adjusted p < {SIGNIFICANT})."
    )
    widgets.table_downloads("networks", table)


TABS = {"trust": _trust, "entries": _entries, "labels": _labels, "networks": _networks}
