import streamlit as st

from gibcore.evaluation.glossary import METRICS
from gibcore.runs.store import records
from gibcore.studies.bottleneck import made_by_sweep
from gibcore.ui.common import pickers, shell
from gibcore.ui.common.text import plain
from gibcore.ui.rank import list_form

SCORES = ("accuracy", "macro_auc", "macro_ap")

shell.begin(
    "Which other nodes belong?",
    "And how far can you trust that, and which neighbours does it rest on?",
)
with st.container(horizontal=True, vertical_alignment="center"):
    st.write(
        "Try each way on the demo, a synthetic network of 2,000 made-up proteins, or begin with your own."
    )
    shell.link("datasets", "Bring a graph", tab="upload")

with_list, with_labels, with_neither = st.columns(3, border=True)
with with_list:
    st.subheader("I have a list", anchor=False)
    st.write(
        "Paste some genes, papers or customers. You get the other nodes ranked by how well they belong, a "
        "check against random lists, and a figure. It needs no labels and no training."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        list_form.example_button("Rank an example list")
        shell.link("rank", "Paste your own")
with with_labels:
    st.subheader("I have labels", anchor=False)
    st.write(
        "Train **MLGIB**, a graph information bottleneck model. It predicts the labels that your nodes are "
        "missing, and shows which neighbours it listened to."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        pickers.demo_button()
        shell.link("train", "Train on your own", method="mlgib")
with with_neither:
    st.subheader("I have only a graph", anchor=False)
    st.write(
        "Train **SGIB**, which needs no labels. It gives each node an embedding, so that you can see "
        "clusters and find the nodes that are most alike."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        pickers.demo_button("Embed the demo", "sgib", then="embeddings")
        shell.link("train", "Embed your own", method="sgib")

STEPS = {
    "results": "How well each label is predicted, and which other nodes most probably carry it.",
    "edges": "The edges behind a prediction, with a check of whether they mean anything.",
    "embeddings": "A map of the nodes, with its clusters and each node's nearest.",
    "studies": "Baselines, ablations and sweeps on the same splits, beside the published figures.",
}
st.subheader("After training", anchor=False)
for container, (page, about) in zip(st.columns(len(STEPS)), STEPS.items(), strict=True):
    with container.container(gap=None):
        shell.link(page, page.capitalize())
        st.caption(about)

if recent := [record for record in records.listing()[0] if not made_by_sweep(record)][:5]:
    st.subheader("Recent runs", anchor=False)
    for record in recent:
        found = record.scores()
        scores = [
            f"{METRICS[name].title} **{found[name]:.3f}**" for name in SCORES if found.get(name) is not None
        ]
        # In one box, since on a narrow screen the scores go on a line of their own.
        with st.container(
            border=True,
            horizontal=True,
            vertical_alignment="center",
            gap=None,
            key=f"recent_{record.id}",
        ):
            shell.link("results", plain(pickers.describe(record)), run=record.id)
            if scores:
                st.markdown(f":small[Test: {' · '.join(scores)}]")
