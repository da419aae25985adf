"""A list's ranking: its candidates and its figure, each beside what put the chosen node there."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from gibcore import storage
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.importer.report import Question
from gibcore.ranking.result import EXPLAINED, Ranking
from gibcore.ranking.saved import SavedList
from gibcore.ui.common import diagram_view, pickers, shell, url, widgets
from gibcore.ui.common.text import plain
from gibcore.ui.rank import list_checks, list_form, list_modules, list_table, why

SPECIFICITY = (
    "Its specificity: how many standard deviations its score lies above its scores from random lists of "
    "the same degrees. Near 0, any such list would score it as high, as happens to hubs. It is no test of "
    "significance."
)
MEMBERS = "The members that add most to its score, by a direct link or by a similar position or features."
NEIGHBOURS = "Its neighbours that add most to its score, by being linked to members themselves."
# A node at the foot of a tall figure still shows its parts beside it.
_STICKY = "<style>.stColumn:has(.st-key-why) {position: sticky; top: 4rem; align-self: flex-start}</style>"


def show(dataset: str, current: SavedList, asked: str) -> None:
    graph, prepared = list_form.opened(dataset)
    try:
        ranking = current.ranking(graph, prepared)
    except GibError as error:  # as after the dataset was replaced
        _bar(current, "Edit it, or undo a decision")
        st.error(
            list_table.advice(error) if isinstance(error, Question) else plain(error), icon=":material/error:"
        )
        _decisions(current, graph)
        return
    entries = ranking.entries
    count = len(entries.matched) + len(entries.ambiguous) + len(entries.unknown)
    kept = (
        "Not saved, as the workspace is read-only"
        if storage.read_only()
        else "Saved; this page's address is its link"
    )
    accepted = sum(current.decisions.values())
    decided = f"{accepted} accepted, {len(current.decisions) - accepted} rejected · " * bool(
        current.decisions
    )
    with st.container(gap="xsmall"):
        _bar(current, f"{len(entries.matched):,} of {count:,} entries matched · {decided}{kept}")
        list_checks.summary(ranking, current)

    modules = ranking.modules()
    names = {"candidates": "Candidates", "figure": "Figure"}
    names |= {"modules": "Modules"} if len(modules) else {}
    names |= {"trust": "Trust", "entries": "Entries"}
    names |= {"labels": "Enriched labels"} if graph.num_labels else {}
    names |= {"networks": "Networks"} if len(graph.edge_attributes.networks) > 1 else {}
    tab, container = shell.tabs(names)
    with container:
        if tab == "modules":
            return list_modules.tab(ranking, modules)
        if tab not in ("candidates", "figure"):
            return list_checks.TABS[tab](ranking)
        node = graph.find(asked) if asked else None
        if asked and node is None:
            st.warning(plain(f"This graph has no node {asked}."))
        st.html(_STICKY)
        main, side = st.columns([2, 1], gap="medium")
        with main:
            shown, shortlist = list_modules.chosen(ranking, modules, with_shortlist=tab == "candidates")
        node = int(shown.top(1)[0]) if node is None else node
        with side:
            _node(shown, current, node)
            _decisions(current, graph)
            pickers.node_search(
                graph, st.container(), st.container(), lambda found: url.put(node=graph.node_ids[found])
            )
        with main:
            if tab == "candidates":
                _candidates(shown, current, shortlist)
                _downloads(shown)
            else:
                picture = st.container()
                figure = shown.figure(*diagram_view.options(True, bool(graph.edge_attributes.networks)))
                with picture:
                    if (clicked := diagram_view.show(figure, node).node) is not None:
                        url.put(node=graph.node_ids[clicked])
                        st.rerun()


def without_dataset(current: SavedList) -> None:
    """A list whose dataset was deleted can still be read, copied and deleted."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{plain(current.name)}**", width="stretch")
        _delete_button(current)
    st.info(
        plain(
            f"The dataset {current.home} was deleted. To rank this list again, import a dataset of that "
            "name, or copy the list to another."
        )
    )
    parts = {
        "The list": current.text,
        "Known not to belong": current.negatives,
        "Accepted": "\n".join(node for node, accepted in current.decisions.items() if accepted),
        "Rejected": "\n".join(node for node, accepted in current.decisions.items() if not accepted),
        "Meanings chosen": "\n".join(f"{text}: {node}" for text, node in current.meanings.items()),
    }
    parts = {title: text for title, text in parts.items() if text}
    for container, (title, text) in zip(st.columns(len(parts) or 1), parts.items(), strict=False):
        container.caption(title)
        container.code(text, language=None, wrap_lines=True, height=300)


def _bar(current: SavedList, about: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{plain(current.name)}** &nbsp; :small[{about}]", width="stretch")
        st.button("Edit", icon=":material/edit:", on_click=lambda: url.put(edit=1))
        new = partial(url.put, dataset=current.home, list=None, tab=None, **list_form.AFRESH)
        st.button("New list", icon=":material/add:", on_click=new)
        _delete_button(current)


def _delete_button(current: SavedList) -> None:
    if widgets.confirmed("Delete", "Delete this list and its decisions?", current.id):
        list_form.delete(current)
        st.rerun()


def _candidates(ranking: Ranking, current: SavedList, shortlist: bool) -> None:
    table = ranking.shortlist(EXPLAINED) if shortlist else ranking.candidates(EXPLAINED)
    text = st.column_config.TextColumn
    width = 150 if "description" in table else 200

    def button(name: str, about: str, act: Callable[[str], None]) -> object:
        key = widgets.key_for(f"rank_{name}_{current.id}", table[["node"]])
        return st.column_config.ButtonColumn(
            "",
            help=about,
            type="tertiary",
            pinned=True,
            width=44,
            key=key,
            on_click=lambda: act(table["node"].iloc[st.session_state[key].row]),
        )

    columns: dict[str, Any] = {
        "why": button("why", "Show what put it there", lambda node: url.put(node=node)),
        "accept": button("accept", "Accept: it joins the list", partial(_decide, current, True)),
        "reject": button("reject", "Reject: it counts as a negative", partial(_decide, current, False)),
        "rank": st.column_config.NumberColumn(
            "Rank", help="Its place among the candidates, by score.", width=50
        ),
        "name" if "name" in table else "node": text("Node"),
    }
    if "module" in table:
        columns["module"] = st.column_config.NumberColumn("Module", help=list_modules.NEAREST, width=65)
    columns |= {
        "score": widgets.number("Score", "It orders the nodes for this list, and is no probability.", "%.2f"),
        "specificity": widgets.number("Above random", SPECIFICITY, "%.1f"),
        "members": text("Because of members", help=MEMBERS, width=width),
        "neighbours": text("Through neighbours", help=NEIGHBOURS, width=width),
    } | ({"description": text("Description", width="large"), "node": text("Id")} if "name" in table else {})
    ranks = ranking.ranks(table.index)
    shown = table.assign(why="Why", accept=":material/check:", reject=":material/close:", rank=ranks)
    st.container(key="ranking").dataframe(
        shown[list(columns)],
        hide_index=True,
        column_config=columns,
        height=widgets.height(len(table), 9),
        placeholder="–",
    )


def _downloads(ranking: Ranking) -> None:
    name = f"ranking-{diagram_view.file_name(ranking.name)}"
    widgets.downloads(name, (".html", ".xlsx", ".csv", ".parquet"), ranking.to_bytes, "Save:")


def _node(ranking: Ranking, current: SavedList, node: int) -> None:
    node_id = ranking.graph.node_ids[node]
    if why.show(ranking, node):
        with st.container(horizontal=True):
            for label, icon, accepted in (("Accept", "check", True), ("Reject", "close", False)):
                st.button(
                    label,
                    icon=f":material/{icon}:",
                    key=f"{label}_{current.id}_{node_id}",
                    on_click=_decide,
                    args=(current, accepted, node_id),
                )


def _decisions(current: SavedList, graph: Graph) -> None:
    if not (current.decisions or current.meanings):
        return

    def title(node: str) -> str:
        return node if (found := graph.find(node)) is None else str(graph.titles[found])

    st.caption("Your decisions. Click one to undo it.")
    with st.container(horizontal=True, gap="xsmall"):
        for text, node in current.meanings.items():
            st.button(
                plain(f"{text} is {title(node)}"),
                icon=":material/call_split:",
                help="Your choice for an ambiguous entry",
                key=f"unmean_{current.id}_{text}",
                on_click=list_checks.mean,
                args=(current, text, None),
            )
        for node, accepted in current.decisions.items():
            st.button(
                plain(title(node)),
                icon=":material/check:" if accepted else ":material/close:",
                help="Accepted" if accepted else "Rejected",
                key=f"undo_{current.id}_{node}",
                on_click=_decide,
                args=(current, None, node),
            )


def _decide(current: SavedList, accepted: bool | None, node: str) -> None:
    def changes(before: SavedList) -> dict[str, object]:
        decisions = before.decisions | {node: accepted}
        return {"decisions": {each: value for each, value in decisions.items() if value is not None}}

    list_form.change(current, changes)
    url.put(node=None)
