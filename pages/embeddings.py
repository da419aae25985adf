from functools import partial

import streamlit as st

from gibcore.evaluation import projection
from gibcore.runs import projections, records
from gibcore.runs.results import open_run
from gibcore.ui import colouring, embedding_view, pickers, selection_view, shell, url, widgets

run = pickers.run(shell.begin("Embeddings", "Nodes that the model finds alike lie close together."))
bar, matches = st.container(horizontal=True, vertical_alignment="bottom"), st.container()
kind = url.choice(
    bar.segmented_control,
    "Projection",
    "kind",
    list(projection.NAMES),
    format_func=projection.NAMES.get,
    required=True,
)
colours = colouring.choose(run, bar)
mouse = url.choice(bar.segmented_control, "Select", "select", list(embedding_view.MOUSE), required=True)
pickers.node_search(run.graph, bar, matches, partial(selection_view.choose_node, run))
with bar.popover("Options", icon=":material/tune:"):
    usual = projections.checked(kind=kind)
    how = projections.checked(
        kind=kind, **widgets.settings_form(usual, f"projection_{kind}", projection.SETTINGS[kind])
    )
    others = {r.id: pickers.describe(r) for r in records.listing()[0] if r.has_result and r.id != run.id}
    other = url.choice(
        st.selectbox,
        "Side by side with",
        "beside",
        ["", *others],
        format_func=lambda r: others.get(r, "No other run"),
    )

selection = selection_view.current(run, colours.clusters)
left, right = st.columns([1, 1] if other else [7, 5], gap="medium")
with left:
    embedding_view.show(run, how, colours, selection, mouse, main=True, titled=bool(other))
if other:
    with right:
        second = open_run(other)
        same = second.spec.fingerprint == run.spec.fingerprint
        embedding_view.show(second, how, colours, selection if same else None, mouse, main=False, titled=True)
with st.container() if other else right:
    selection_view.show(run, selection, colours.clusters)
