import streamlit as st

from gibcore.evaluation.glossary import IN_CONTEXT, METRICS
from gibcore.graph.splits import Part
from gibcore.runs import applying
from gibcore.runs.store import abilities
from gibcore.ui.common import monitor, pickers, shell, widgets
from gibcore.ui.edges import trust_view
from gibcore.ui.results import (
    apply_view,
    candidate_view,
    columns_view,
    later_view,
    networks_view,
    result_views,
)

run = pickers.run(
    shell.begin("Results", "How well each label is predicted, and which nodes probably carry it.")
)
if run.record.status == "stopped":
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(f"This run was stopped. These results are from its best epoch, {run.summary['best_epoch']}.")
        monitor.resume_button(run.record)

if not run.has("predictions"):
    why = run.summary["facts"].get("unscored", "This graph has no training labels.")
    st.info(f"This run has embeddings only. {why}")
    shell.link("embeddings", "Explore the embeddings", run=run.id)
    result_views.training(run)
    with st.expander("Apply to another graph"):
        apply_view.form(run)
    st.stop()

for warning in applying.distrust(run):
    st.warning(warning)
trust_view.graph_helps(run)
test = run.record.scores()
widgets.scores(test, [name for name in METRICS if name not in IN_CONTEXT])
count = int((run.array("split") == Part.TEST).sum())
notes = [
    f"Scores are on {count:,} test nodes, whose labels played no part in training."
    if count
    else "This split has no test nodes, so there are no scores. The predictions are still there."
]
if abilities.kind(run.record).label_free:
    notes.append("Predictions come from a logistic regression on the frozen embeddings.")
if undefined := test.get("undefined_labels"):
    notes.append(
        f"Macro averages leave out {undefined} of the labels, which all test nodes carry or none do."
    )
if blank := int((run.graph.labelled & run.graph.blank & (run.array("split") == Part.NONE)).sum()):
    notes.append(f"Left out, since they have neither edges nor features: {blank:,} labelled ids.")
st.caption(" ".join(notes))
result_views.hidden_labels(run)

has_columns = run.graph.features is not None and not run.lacks("explanations")
VIEWS = {
    "labels": ("Labels", result_views.labels),
    "candidates": ("Candidates", candidate_view.show),
    **({"columns": ("Columns", columns_view.show)} if has_columns else {}),
    "later": ("Later release", later_view.show),
    **({"changes": ("What changed", apply_view.changes)} if run.spec.source else {}),
    **({"networks": ("Networks", networks_view.show)} if run.has("network_lift") else {}),
    "slices": ("Where it works", result_views.slices),
    "training": ("Training", result_views.training),
    "apply": ("Apply to another graph", apply_view.form),
}
tab, place = shell.tabs({name: title for name, (title, _) in VIEWS.items()})
with place:
    VIEWS[tab][1](run)
