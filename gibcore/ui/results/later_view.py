"""A run's candidates, checked against a later release of the labels or a list for one label."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from gibcore.errors import GibError
from gibcore.evaluation import later
from gibcore.importer import Imported
from gibcore.runs import evaluating
from gibcore.runs.results import Run
from gibcore.ui.common import charts, label_charts, label_picker, shell, states, url, widgets
from gibcore.ui.common.widgets import number
from gibcore.ui.datasets import import_review
from gibcore.ui.datasets.import_files import Form
from gibcore.ui.results import candidate_view

LISTED = 1000
KINDS = {"release": "A later release", "list": "A list for one label"}
ABOUT = {
    "release": "A newer file of labels, in any form that an import takes. It is passed up any ontology.",
    "list": "Ids, names or aliases of nodes that have the label, from a source that the run has not seen.",
}
METHODS = {"run": "This run", "diffusion": "Label diffusion", "degree": "Degree", "chance": "Chance"}
FMAX = (
    "CAFA's score: the best F1 over thresholds, of the new labels called for each node that gained one. "
    "It needs several labels."
)


def show(run: Run) -> None:
    st.caption(
        "Did the candidates come true? For each label, the nodes not known to have it are ranked, and "
        "checked against newer knowledge. A true candidate that nobody has recorded yet counts as a miss."
    )
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    kind = url.choice(
        bar.segmented_control, "Check against", "against", list(KINDS), required=True, format_func=KINDS.get
    )
    label = label_picker.choose(bar, run.graph) if kind == "list" else None
    form = Form.of_session(f"later_{kind}_{run.id}")
    upload, bounds = st.columns([2, 3], gap="medium")
    with upload:
        form.uploader("labels", "The list" if label else "The later labels", ABOUT[kind])
    with shell.faults_shown():
        with bounds:
            scope = _scope(run, sizes=label is None)
        release = _read(run, form, label) if form.files else None
        if release is not None:
            _results(run, _scored(run, form, release, scope, label))


def _scope(run: Run, sizes: bool) -> later.Scope:
    state, bar = states.Later.read(), st.container(horizontal=True, vertical_alignment="bottom")
    if sizes:
        about = "A label's size is its number of known nodes that have edges or features."
        bar.number_input("Smallest label", 0, help=about, width=130, **state.bind("min_size"))
        bar.number_input(
            "Largest label", 1, value=None, placeholder="Any", width=130, **state.bind("max_size")
        )
        about = "A label is scored if at least this many of its candidates came true."
        bar.number_input("Fewest gained", 1, help=about, width=130, **state.bind("min_gained"))
    among = candidate_view.among(bar, run.graph)
    return (
        later.Scope(state.min_size, state.max_size, state.min_gained, among)
        if sizes
        else later.Scope(among=among)
    )


def _read(run: Run, form: Form, label: str | None) -> Imported | None:
    if label is not None:
        with form.paths() as paths:
            release = evaluating.read_list(run, paths["labels"], label)
        import_review.summary(release.report)
        return release
    with st.container():  # so that the expander keeps its place, and stays open, whatever is said here
        attempt = import_review.attempt(form, partial(evaluating.read_release, run))
        if isinstance(attempt.outcome, GibError):
            import_review.refusal(form, attempt.outcome)
        else:
            import_review.summary(attempt.report)
    with st.expander("How the file was read"):
        import_review.notes(attempt.report)
        import_review.corrections(form, attempt.report)
    return None if isinstance(attempt.outcome, GibError) else attempt.outcome


def _scored(
    run: Run, form: Form, release: Imported, scope: later.Scope, label: str | None
) -> later.Evaluation:
    """The last evaluation is kept, so that a click on its tables does not make it again."""
    inputs = (run.id, run.summary["ended_at"], form.files["labels"][0].file_id, form.options(), scope, label)
    if st.session_state.get("later_scores", (None,))[0] != inputs:
        with st.spinner("Scoring the candidates…"):
            st.session_state["later_scores"] = inputs, evaluating.score(run, release, scope, label)
    return st.session_state["later_scores"][1]


def _results(run: Run, found: later.Evaluation) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        charts.heading("Scores", found.headline)
        about = {
            "macro_ap": "Average precision of each label's ranking, averaged over the labels.",
            later.HITS: f"How many of a label's first {later.TOP} candidates came true, on average.",
            "fmax": FMAX,
        }
        columns = {"method": "Ranked by"} | {key: number(later.COLUMNS[key], about[key]) for key in about}
        widgets.table(found.summary.replace({"method": METHODS}), columns, "later_summary")
        st.caption(
            "Label diffusion spreads the same known labels over the edges. Degree puts the best connected "
            "nodes first: they tend to be studied more."
        )
    table = _titled(found.labels)
    if len(table) > 1:
        with right, st.container(gap=None):
            charts.heading("Average precision of each label", "The run is ahead above the dotted line.")
            titles = "Label diffusion's AP", "This run's AP"
            figure = label_charts.overview(table["title"], table["diffusion_ap"], table["run_ap"], titles)
            charts.show(figure, "later_ap")
        _labels(table)
    with right if len(table) == 1 else st.container():
        _came_true(run, found.came_true)


def _labels(table: pd.DataFrame) -> None:
    charts.heading("Labels", "Those with the most hits come first.")
    columns: dict[str, Any] = {
        "title": "Label",
        "size": number("Known", form="%d"),
        "gained": number("Gained", form="%d"),
        "run_hits": number(later.COLUMNS[later.HITS], form="%.3g"),
        **{f"{method}_ap": number(f"AP: {title.lower()}") for method, title in METHODS.items()},
    }
    widgets.table(table.sort_values(["run_hits", "run_ap"], ascending=False), columns, "later_labels", most=7)
    widgets.table_downloads("later-labels", table.drop(columns="title"))


def _came_true(run: Run, every: pd.DataFrame) -> None:
    table = _titled(every.nsmallest(LISTED, "rank"))
    some = f" The first {LISTED:,} of {len(every):,}." * (len(every) > LISTED)
    charts.heading("Candidates that came true", f"By their rank among the label's candidates.{some}")
    columns = {
        "name" if "name" in table else "node": "Node",
        "rank": number("Rank", form="%d"),
        "probability": widgets.probability("Probability"),
        "title": "Label",
    }
    if (row := widgets.table(table, columns, "came_true", "Edges")) is not None:
        shell.go("edges", run=run.id, node=table["node"].iloc[row], label=table["label"].iloc[row])
    widgets.table_downloads("came-true", every)


def _titled(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(title=table.get("label_name", table["label"]))
