import streamlit as st

from gibcore.runs import records
from gibcore.ui import pickers, shell
from gibcore.ui.text import plain

shell.begin(
    "Which other nodes carry this label?",
    "And how far can you trust that, and which neighbours does it rest on?",
)
st.write(
    "GIB Studio trains graph information bottleneck models on a network. **MLGIB** predicts the labels that "
    "your nodes are missing, and shows which neighbours it listened to. **SGIB** needs no labels, and gives "
    "each node an embedding to cluster and export."
)
with st.container(horizontal=True, vertical_alignment="center"):
    pickers.demo_button()
    st.caption("A synthetic network of 2,000 made-up proteins. It takes about ten seconds.")

STEPS = {
    "datasets": (
        "1. Bring a graph",
        "Upload an edge list with any labels and features you have, or pick a benchmark.",
    ),
    "results": (
        "2. Find candidates",
        "See how well each label is predicted, and which other nodes most probably carry it.",
    ),
    "edges": (
        "3. See why",
        "Follow a prediction to the edges behind it, with a check of whether they mean anything.",
    ),
    "studies": (
        "4. Compare",
        "Run baselines, ablations and sweeps on the same splits, beside the published figures.",
    ),
}
grid = st.grid(4)
for page, (title, about) in STEPS.items():
    with grid.card(title, border=True):
        st.write(about)
        shell.link(page, page.capitalize())

if recent := records.listing()[0][:5]:
    st.subheader("Recent runs", anchor=False)
    with st.container(gap=None):
        for record in recent:
            shell.link("results", plain(pickers.describe(record)), run=record.id)
