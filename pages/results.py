import streamlit as st

from gibcore.evaluation.glossary import METRICS
from gibcore.graph.splits import Part
from gibcore.methods.registry import METHODS
from gibcore.ui import monitor, pickers, result_views, shell, widgets

run = pickers.run(
    shell.begin("Results", "How well each label is predicted, and which nodes probably carry it.")
)
if run.record.status == "stopped":
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(f"This run was stopped. These results are from its best epoch, {run.summary['best_epoch']}.")
        monitor.resume_button(run.record)

if not run.has("predictions"):
    st.info(
        "This graph has no training labels, so there is nothing to score. "
        "Its clusters are on the Embeddings page."
    )
    shell.link("embeddings", "Explore the embeddings", run=run.id)
    result_views.training(run)
    st.stop()

test = run.metrics["test"]
widgets.scores(test, [name for name in METRICS if name not in ("agreement", "noise_rejection")])
count = int((run.array("split") == Part.TEST).sum())
notes = [
    f"Scores are on {count:,} test nodes, whose labels played no part in training."
    if count
    else "This split has no test nodes, so there are no scores. The predictions are still there."
]
if not METHODS[run.spec.method].needs_labels:
    notes.append("Predictions come from a logistic regression on the frozen embeddings.")
if undefined := test.get("undefined_labels"):
    notes.append(
        f"Macro averages leave out {undefined} of the labels, which all test nodes carry or none do."
    )
st.caption(" ".join(notes))

VIEWS = {
    "labels": ("Labels", result_views.labels),
    "candidates": ("Candidates", result_views.candidates),
    "slices": ("Where it works", result_views.slices),
    "training": ("Training", result_views.training),
}
tab, place = shell.tabs({name: title for name, (title, _) in VIEWS.items()})
with place:
    VIEWS[tab][1](run)
