"""Choosing, writing and keeping a list. The URL names the list, and the list is saved with its dataset."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gibcore import storage
from gibcore.data import catalogue, store
from gibcore.errors import GibError
from gibcore.figures.text import clipped
from gibcore.graph.graph import Graph
from gibcore.graph.matching import match_nodes
from gibcore.importer.report import Question
from gibcore.ranking import cache, entries, saved, typed
from gibcore.ranking.channels import Prepared
from gibcore.ranking.saved import SavedList
from gibcore.ranking.selection import DEFAULT, Selection
from gibcore.ui.common import label_picker, pickers, shell, url
from gibcore.ui.common.text import plain
from gibcore.ui.rank import list_table

EXAMPLE, EXAMPLE_LABEL = "list-000000000000", "Cell cycle"
NEW = "new"
AFRESH = dict.fromkeys(("node", "edit", "show"))  # what the URL says of one list only


class State(url.State):
    dataset: str = ""
    list: str = ""  # a saved list's id, which decides the dataset
    node: str = ""  # whose parts are shown; at first the best candidate's
    edit: bool = False


def pick(container: DeltaGenerator, state: State) -> tuple[str, SavedList | None]:
    """The dataset, and the list if one is open. A deleted dataset is offered while it has lists."""
    titles, current, kept = pickers.dataset_titles(), None, saved.listing()
    titles |= {each.home: f"{each.home} (deleted)" for each in kept if each.home not in titles}
    if asked := state.list:
        try:
            current = _unsaved().get(asked) or saved.load(asked)
        except GibError as error:
            st.warning(plain(error))
    dataset = current.home if current else state.dataset or next(iter(titles))
    if dataset not in titles:
        st.warning(plain(f"The dataset {dataset} does not exist; it may have been deleted."))
        dataset, current = next(iter(titles)), None
    lists = [each for each in (*_unsaved().values(), *kept) if each.home == dataset]
    if deleted := is_deleted(dataset):
        current = current or lists[0]
    # A select box knows its options by their text, and would open another list of the same name.
    uses = Counter(["New list", *(each.name for each in lists)])
    names = {} if deleted else {NEW: "New list"}
    names |= {e.id: e.name + f" ({e.id[-6:]})" * (uses[e.name] > 1) for e in lists}
    st.session_state["rank_dataset"] = dataset
    st.session_state["rank_list"] = current.id if current else NEW

    def switch_dataset() -> None:
        url.put(dataset=st.session_state["rank_dataset"], list=None, **AFRESH)

    def switch_list() -> None:
        chosen = st.session_state["rank_list"]
        url.put(dataset=dataset, list=None if chosen == NEW else chosen, **AFRESH)

    left, right = container.columns(2)
    left.selectbox(
        "Dataset", list(titles), format_func=titles.__getitem__, key="rank_dataset", on_change=switch_dataset
    )
    right.selectbox(
        "Saved lists", list(names), format_func=names.__getitem__, key="rank_list", on_change=switch_list
    )
    return dataset, current


def is_deleted(dataset: str) -> bool:
    return dataset not in pickers.dataset_titles()


def opened(dataset: str) -> tuple[Graph, Prepared]:
    """With a progress bar the first time."""
    catalogue.fingerprint(dataset, pickers.download_progress())
    container = st.empty()

    def show(stage: str, done: float) -> None:
        container.progress(done, f"{stage}… This is done once for each dataset.")

    found = cache.opened(dataset, show)
    container.empty()
    return found


def form(dataset: str, current: SavedList | None) -> None:
    """For a new list, or to edit one. Only a list that can be ranked is saved."""
    graph = catalogue.load(dataset) if dataset in store.index() else None
    left, right = st.columns([3, 2], gap="large")
    with right:
        name, text = _filled_in(dataset, graph) or ((current.name, current.text) if current else ("", ""))
        choices = st.container()
        if not current:
            example_button("Try an example on the demo", "secondary")
    hubs = [] if graph is None else list(graph.titles[np.argsort(-graph.degree, kind="stable")[:3]])
    sample = f"For example: {', '.join(hubs)}" if hubs else ""
    with left.form(f"list_{current.id if current else NEW}", border=False):
        about = "Ids, names or aliases, with any separators, or a table. Ten to a hundred nodes work best."
        # The key keeps what was pasted when another dataset is chosen.
        key = f"list_text_{hash((text, current and current.id))}"
        text = st.text_area("Your list", text, height=190, key=key, placeholder=sample, help=about)
        first, second = st.columns(2)
        name = first.text_input("Name (optional)", name, max_chars=120).strip()
        negatives = second.text_area(
            "Known not to belong (optional)", current.negatives if current else "", height=68
        )
        with st.container(horizontal=True):
            submitted = st.form_submit_button("Rank", type="primary", icon=":material/sort:")
            if current:
                st.form_submit_button("Cancel", on_click=lambda: url.put(edit=None))
    with left, faults_shown():
        graph, selection = opened(dataset)[0] if submitted else graph, DEFAULT
        if graph is not None and (table := entries.table_of(graph, text)):
            before = current.selection if current else DEFAULT
            with choices:
                selection = list_table.controls(graph, table, before, f"{key}_{hash(tuple(table.frame))}")
        if submitted:
            _submit(dataset, current, name, text, selection, negatives)


@contextmanager
def faults_shown() -> Iterator[None]:
    with shell.faults_shown():
        try:
            yield
        except Question as question:
            st.warning(list_table.advice(question))


def example_button(label: str, kind: Literal["primary", "secondary"] = "primary") -> None:
    if st.button(label, type=kind, icon=":material/sort:"):
        if all(each.id != EXAMPLE for each in saved.listing("demo")):
            graph = catalogue.load("demo")
            members = np.flatnonzero(
                graph.labels[:, graph.label_names.index(EXAMPLE_LABEL)] & (graph.degree > 0)
            )
            text = "\n".join(graph.node_ids[members[:25]])
            content = catalogue.fingerprint("demo")
            _keep(
                SavedList(
                    id=EXAMPLE, dataset="demo", fingerprint=content, name="25 cell cycle proteins", text=text
                )
            )
        shell.go("rank", dataset="demo", list=EXAMPLE)


def change(current: SavedList, changes: Callable[[SavedList], dict[str, object]]) -> None:
    with shell.faults_shown():
        if current.id in _unsaved():
            _keep(current.model_copy(update=changes(current)))
        else:
            saved.change(current.id, changes)


def delete(current: SavedList) -> None:
    if not _unsaved().pop(current.id, None):
        saved.delete(current.id)
    gone = is_deleted(current.home) and not saved.listing(current.home)
    url.put(dataset=None if gone else current.home, list=None, **AFRESH)


def _submit(
    dataset: str, current: SavedList | None, name: str, text: str, selection: Selection, negatives: str
) -> None:
    graph, prepared = opened(dataset)
    if not name:
        first, _ = entries.split(graph, text, selection)
        name = clipped(", ".join(first[:2]), 50) + f" and {len(first) - 2:,} more" * (len(first) > 2)
    fields = {
        "name": name,
        "text": text,
        "selection": selection,
        "negatives": negatives,
        "fingerprint": catalogue.fingerprint(dataset),
    }
    draft = (
        current.model_copy(update=fields)
        if current
        else SavedList.model_validate(fields | {"dataset": dataset})
    )
    if len(text) > typed.MOST_CHARACTERS:
        raise GibError(f"A pasted list may have {typed.MOST_CHARACTERS:,} characters. Upload this as a file.")
    draft.ranking(graph, prepared)
    if current:
        change(current, lambda _: {**fields})
    else:
        draft = _add(draft)
    url.put(dataset=dataset, list=draft.id, **AFRESH)
    st.rerun()


def _filled_in(dataset: str, graph: Graph | None) -> tuple[str, str] | None:
    """A name and a text from an uploaded file, or from one of the dataset's labels."""
    about = "A list or a table: text, CSV, Excel or Parquet. Of a GMT file you choose one set."
    if upload := st.file_uploader("Or upload a list", help=about, max_upload_size=50):
        with faults_shown():
            lists = _read(upload.name, upload.getvalue())
            name = st.selectbox("Set", list(lists)) if len(lists) > 1 else next(iter(lists))
            return name, _as_text(graph or opened(dataset)[0], lists[name], upload.file_id)
        return "", ""
    elif graph is not None and graph.num_labels:
        # A label that no labelled node lacks is a list, and cannot be trained on.
        only = graph.num_labels == 1 and graph.labels[graph.labelled].all()
        shown = label_picker.option_text(graph)
        if label := st.selectbox("Or start from a label", graph.label_names, 0 if only else None, shown):
            members = np.flatnonzero(graph.labels[:, graph.label_names.index(label)])
            unique = match_nodes(graph.titles[members], graph.node_ids, graph.names).nodes == members
            return shown(label), "\n".join(graph.titles[members].where(unique, graph.node_ids[members]))
    return None


def _as_text(graph: Graph, source: entries.Given, key: str) -> str:
    """Of a table only the chosen entries are kept, below a comment that says which they are."""
    if (table := entries.table_of(graph, source)) is None:
        return source if isinstance(source, str) else "\n".join(entries.split(graph, source)[0])
    cells, reading = list_table.controls(graph, table, DEFAULT, key).take(graph, table)
    st.caption(plain(reading))
    return "\n".join([f"# {' '.join(reading.split())}", *typed.in_cells(graph, cells)])


def _read(name: str, content: bytes) -> dict[str, entries.Given]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / Path(name).name[-100:]
        path.write_bytes(content)
        return entries.read(path)


def _add(new: SavedList) -> SavedList:
    """The same list twice, as from a double click, is kept once."""
    if storage.read_only():
        return new.twin_among(_unsaved().values()) or _unsaved().setdefault(new.id, new)
    return saved.add(new)


def _keep(new: SavedList) -> None:
    if storage.read_only():
        _unsaved()[new.id] = new
    else:
        saved.save(new)


def _unsaved() -> dict[str, SavedList]:
    """In a read-only workspace, lists last as long as the browser's tab."""
    lists: dict[str, SavedList] = st.session_state.setdefault("unsaved_lists", {})
    return lists
