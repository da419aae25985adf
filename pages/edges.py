import streamlit as st

from gibcore.ui.common import pickers, shell
from gibcore.ui.edges import edge_overview, node_view, trust_view

run = pickers.run(shell.begin("Edges", "Which neighbours each prediction rests on."))
if added := len(run.array("added_edges")):
    st.warning(f"As a test, this run added {added:,} random edges to the graph. They are drawn dashed.")
if not run.has("probability"):
    trust_view.no_weights(run)
    node_view.show(run)
else:
    trust_view.warning(run)
    tab, place = shell.tabs(
        {"node": "One node", "graph": "Whole graph", "trust": "Can these edges be trusted?"}
    )
    with place:
        {"node": node_view, "graph": edge_overview, "trust": trust_view}[tab].show(run)
