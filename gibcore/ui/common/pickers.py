"""Choosing a run, a node or a dataset."""

from collections.abc import Callable
from typing import NoReturn

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gibcore.data import catalogue
from gibcore.figures.text import clipped
from gibcore.graph.graph import Graph
from gibcore.graph.matching import match_nodes
from gibcore.runs import control
from gibcore.runs.results import Run, open_run
from gibcore.runs.store import records
from gibcore.runs.store.records import Record
from gibcore.studies.bottleneck import made_by_sweep
from gibcore.ui.common import monitor, shell, states, url
from gibcore.ui.common.text import plain
from gibcore.ui.server import preload

MATCHES = 12
FOLLOWING = ("label", "node", "clusters")  # these go with the run from page to page
OF_ONE_GRAPH = (*FOLLOWING, "source", "target", "cluster", "group")


def describe(record: Record) -> str:
    state = "in progress" if record.status in records.ACTIVE else record.status.removeprefix("finished")
    parts = [record.title, f"seed {record.spec.seed}", clipped(record.spec.changes, 40), state, record.id]
    return " · ".join(filter(None, parts))


def remembered() -> str:
    """The run in the URL, or else the one that this tab last showed."""
    return st.query_params.get("run") or st.session_state.get("run", "")


def remember(run: str) -> None:
    st.session_state["run"] = run
    url.put(run=run)


def forget() -> None:
    st.session_state.pop("run", None)
    url.put(run=None)


def run(container: DeltaGenerator) -> Run:
    """The chosen run. If it has no result, or there is none, the page says what to do and ends here."""
    found, unreadable = records.listing()
    known, asked = {record.id: record for record in found}, remembered()
    if asked and asked not in known:
        instead = " The newest run is shown instead." if found else ""
        st.warning(
            plain(unreadable.get(asked, f"Run {asked} does not exist; it may have been deleted.") + instead)
        )
        url.replace()
        forget()
    if not found:
        invite()
    record = known.get(asked) or max(found, key=lambda each: (each.has_result, not made_by_sweep(each)))
    _follow(record.id)
    st.session_state["run_picker"] = record.id

    def switch() -> None:
        chosen = known[st.session_state["run_picker"]]
        if chosen.spec.fingerprint != record.spec.fingerprint:  # its nodes and labels are others
            url.put(**dict.fromkeys(OF_ONE_GRAPH))
        remember(chosen.id)

    container.selectbox(
        "Run", list(known), format_func=lambda r: describe(known[r]), key="run_picker", on_change=switch
    )
    if not record.has_result:
        monitor.show(record)
        st.stop()
    monitor.ending(record)
    preload.want(shown := open_run(record.id))
    return shown


def _follow(run: str) -> None:
    """The menu's links name no run. Such a page takes up what the last one had chosen."""
    earlier, chosen = st.session_state.get("following", ("", {}))
    if not st.query_params and earlier == run:
        url.put(run=run, **chosen)
    remember(run)
    st.session_state["following"] = run, {name: st.query_params.get(name) for name in FOLLOWING}


def invite() -> NoReturn:
    """End a page that has no run to show."""
    st.info("There are no runs yet. Train the demo, which takes a few seconds, or choose your own graph.")
    with st.container(horizontal=True, vertical_alignment="center"):
        demo_button()
        shell.link("train", "Choose a graph and a method")
    st.stop()


def demo_button(title: str = "Train the demo", method: str = "mlgib", then: str = "results") -> None:
    if st.button(title, type="primary", icon=":material/play_arrow:"):
        shell.go(then, run=monitor.start(control.specify("demo", method)).id)


def node_named(graph: Graph, state: url.State, name: str = "node") -> int | None:
    text = getattr(state, name)
    if text is None:
        return None
    if (node := graph.find(text)) is None:
        st.warning(plain(f"This graph has no node {text}."))
        url.put(**{name: None})
    return node


def node_titles(graph: Graph, nodes: list[int]) -> dict[int, str]:
    """With the id where two share a name, since a select box tells its options apart by their text."""
    titles = graph.titles[nodes]
    shared = titles.duplicated(keep=False)
    return {
        node: f"{title} ({graph.node_ids[node]})" if is_shared else title
        for node, title, is_shared in zip(nodes, titles, shared, strict=True)
    }


def node_search(
    graph: Graph, box: DeltaGenerator, results: DeltaGenerator, move: Callable[[int], None]
) -> None:
    """A search box. An id, name or alias moves there at once. Partial matches are offered in `results`."""

    def choose(node: int) -> None:
        st.session_state["node_search"] = ""
        move(node)

    def search() -> None:
        asked = st.session_state["node_search"].replace("\u2060", "").strip()  # as pasted from a heading
        if (node := _node_meant(graph, asked)) is None:
            return
        if asked.lower() not in (graph.titles[node].lower(), graph.node_ids[node].lower()):
            st.toast(plain(f"“{asked}” is another name of {graph.titles[node]}."))
        choose(node)

    text = box.text_input(
        "Find a node", key="node_search", placeholder="Its name or id, or a part", on_change=search
    )
    if text.strip():
        found = graph.search(text, MATCHES + 1)
        with results.container(horizontal=True, vertical_alignment="center"):
            st.caption(plain(_about_matches(graph, text.strip(), len(found))), width="content")
            for node, title in node_titles(graph, found[:MATCHES]).items():
                st.button(
                    plain(title),
                    help=plain(graph.node_ids[node]),
                    key=f"match_{node}",
                    on_click=choose,
                    args=(node,),
                )


def _node_meant(graph: Graph, text: str) -> int | None:
    node = match_nodes([text], graph.node_ids, graph.names).nodes[0]
    return int(node) if node >= 0 else None


def _about_matches(graph: Graph, text: str, count: int) -> str:
    some = f" (the first {MATCHES})" * (count > MATCHES)
    if match_nodes([text], graph.node_ids, graph.names).ambiguous:
        return f"Several nodes are called “{text}”{some}:"
    return f"No node is called “{text}”." + f" It is part of a name or id of these{some}:" * bool(count)


def clusters(run: Run, state: url.State) -> int:
    """A field for the number of k-means clusters."""
    most = max(min(states.MOST_CLUSTERS, run.graph.num_nodes), 2)
    state = state.among("clusters", range(2, most + 1), min(run.usual_clusters, most))
    about = "How many groups k-means looks for, in the embedding itself and not in the picture."
    return st.number_input("Clusters", 2, most, help=about, width=130, **state.bind("clusters"))


def dataset_titles() -> dict[str, str]:
    states = {"ready": "", "download": " (to download)", "manual": " (needs your copy)"}
    return {row.name: row.title + states[row.state] for row in catalogue.listing()}


def download_progress() -> Callable[[str, int, int | None], None]:
    container = st.empty()

    def show(name: str, done: int, total: int | None) -> None:
        container.progress(
            min(done / (total or done), 1.0), plain(f"Downloading {name}: {done / 1e6:.1f} MB")
        )

    return show
