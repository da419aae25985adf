from functools import partial

import streamlit as st

from gibcore.evaluation import projection
from gibcore.runs.results import open_run
from gibcore.runs.store import projections, records
from gibcore.ui.common import pickers, settings_form, shell, states
from gibcore.ui.embeddings import colouring, embedding_view, selection_view

run = pickers.run(shell.begin("Embeddings", "Nodes that the model finds alike lie close together."))
kinds = list(projection.NAMES) if run.graph.num_nodes >= projection.FEWEST_POINTS else ["pca"]
others = {r.id: pickers.describe(r) for r in records.listing()[0] if r.has_result and r.id != run.id}
state = states.Embeddings.read().among("kind", kinds).among("beside", ["", *others])

bar, matches = st.container(horizontal=True, vertical_alignment="bottom"), st.container()
bar.segmented_control(
    "Projection", kinds, format_func=projection.NAMES.__getitem__, required=True, **state.bind("kind")
)
colours = colouring.choose(run, state, bar)
bar.segmented_control("Select", list(embedding_view.MOUSE), required=True, **state.bind("select"))
pickers.node_search(run.graph, bar, matches, partial(selection_view.choose_node, run))
with bar.popover("Options", icon=":material/tune:"):
    usual = projections.checked(kind=state.kind)
    values = settings_form.read(usual, state.kind) | {"kind": state.kind}
    settings_form.show(usual, values, projection.SETTINGS[state.kind], state.kind)
    st.selectbox(
        "Side by side with",
        ["", *others],
        format_func=lambda r: others.get(r, "No other run"),
        **state.bind("beside"),
    )
how = projections.checked(**values)

selection, paired = selection_view.current(run, state, colours.clusters), bool(state.beside)
grid = st.grid(2, min_column_width=380 if paired else 460, gap="medium")
with grid.container():
    embedding_view.show(run, how, colours, selection, state.select, main=True, titled=paired)
if paired:
    with grid.container():
        second = open_run(state.beside)
        shared = selection if second.spec.fingerprint == run.spec.fingerprint else None
        embedding_view.show(second, how, colours, shared, state.select, main=False, titled=True)
with st.container() if paired else grid.container():
    selection_view.show(run, selection, state, colours.clusters)
