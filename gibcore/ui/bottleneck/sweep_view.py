"""A run's sweep over β: starting it, and a slider that moves through its runs."""

import pandas as pd
import streamlit as st

from gibcore.evaluation.edges import EdgeValues
from gibcore.figures import sampled
from gibcore.figures.svg import INK
from gibcore.results.comparison import LEAST_CHANGE
from gibcore.results.selection import Curve
from gibcore.runs import queue
from gibcore.runs.results import Run
from gibcore.runs.store import records
from gibcore.runs.store.stored import StoredRun
from gibcore.studies import bottleneck, studies
from gibcore.studies.studies import Study
from gibcore.ui.common import charts, monitor, shell, url, widgets
from gibcore.ui.common.text import plain
from gibcore.ui.edges import subgraph_controls, subgraph_view

AXES = {
    "aib": "AIB in bits: how far the choice of neighbours is from uniform",
    "hib": "HIB in bits: how much the messages carry",
    "node_node": "Node–node term in bits: what two views of a node share",
}
BITS_AXIS = {"autorangeoptions": {"include": [0, 0.1]}}  # so that a tiny shift looks tiny


def show(run: Run) -> None:
    if why := bottleneck.obstacle(run.record):
        st.info(plain(why))
    elif (study := bottleneck.find(run.record)) is None:
        _offer(run)
    elif not _under_way(run, study):
        if len(done := bottleneck.finished(study)) > 1:
            _result(run, _curve([record.id for record in done], study), done)
        with st.container(horizontal=True, vertical_alignment="center"):
            shell.link("runs", "The sweep's runs", study=study.id)
            question = "Delete this sweep and the runs that it trained? The run that is open is kept."
            if widgets.confirmed("Delete the sweep", question, study.id):
                bottleneck.delete(study, run.id)
                st.rerun()


def _offer(run: Run) -> None:
    draft = Study("", "", "beta", 0.0, bottleneck.trials(run.record))
    betas = ", ".join(f"{trial.point['beta']:g}" for trial in draft.trials)
    left = len(draft.to_do())
    with st.container(border=True):
        charts.heading(
            "What does β do on this graph?",
            "β weighs compression against prediction. A larger one should make the model keep less.",
        )
        st.write(
            f"The sweep repeats this run with β = {betas}. "
            + f"It trains {left} more in the background; this one took {run.summary['seconds']:,.0f} seconds."
            * bool(left)
        )
        _start_button(run, "Run the sweep")


def _start_button(run: Run, label: str) -> None:
    if st.button(label, type="primary", icon=":material/play_arrow:"):
        bottleneck.start(run.record)
        st.rerun()


def _under_way(run: Run, study: Study) -> bool:
    """Shows how far an unfinished sweep has come."""

    def statuses() -> list[str]:
        return [record.status if record else "" for record in study.runs()]

    now = statuses()
    done, active = now.count("finished"), any(status in records.ACTIVE for status in now)
    if done == len(now):
        return False
    with st.container(horizontal=True, vertical_alignment="bottom"):
        ending = "… You can leave this page." if active else ", and none is under way."
        st.progress(done / len(now), f"{done} of the sweep's {len(now)} runs have finished{ending}")
        if active:
            st.button("Stop", icon=":material/stop:", on_click=studies.stop, args=(study,))
        else:
            _start_button(run, "Resume the sweep")
    for record in study.runs():
        if record and record.error:
            st.error(plain(f"The run with β = {record.spec.settings['beta']:g} failed. {record.error}"))
    if active:
        queue.wake()
        monitor.rerun_on_change(statuses, now)
    return active


@st.cache_data(max_entries=8, show_spinner="Comparing the runs…")
def _curve(finished: list[str], _study: Study) -> Curve:
    return bottleneck.curve(_study)


def _result(run: Run, curve: Curve, done: list[records.Record]) -> None:
    st.markdown(f"**{curve.finding}**")
    table = curve.table
    terms = [term for term in AXES if term in table]
    if not run.has("probability"):
        _against_beta(curve, terms)
    else:
        bar = st.container(horizontal=True, vertical_alignment="bottom")
        betas = [f"{beta:g}" for beta in table["beta"]]
        own = betas[(table["beta"] - run.settings["beta"]).abs().argmin()]
        row = betas.index(url.choice(bar.select_slider, "β", "beta", betas, own, width=200))
        choice = subgraph_controls.show(run, bar, st.container())
        values = [_edge_values(run, record) for record in done]
        title = f"{choice.title}, with β = {betas[row]}"
        figure = sampled.figure(
            values[row], choice.layout(run), title, choice.layer, choice.threshold, choice.label, values
        )
        left, right = st.columns([2, 1], gap="medium")
        with left:
            subgraph_view.picture(done[row].id, run.graph, figure, choice, "first")
        with right:
            for term in terms:
                _against_term(curve, term, row, 460 // len(terms))
    _notes(curve, terms)


def _edge_values(run: Run, record: records.Record) -> EdgeValues:
    """The sweep's runs share a seed, and so any added edges. Their graph need not be built again."""
    other = StoredRun(record)
    variance = other.array("variance") if other.has("variance") else None
    return EdgeValues(run.graph, other.array("probability"), variance)


def _against_beta(curve: Curve, terms: list[str]) -> None:
    """A chart for the score, if there is one, and for each term."""
    table, grid = curve.table, st.grid(2, min_column_width=380, gap="medium")
    betas = [f"{beta:g}" for beta in table["beta"]]
    series: dict[str, charts.Series] = (
        {"score": (betas, table["score"], table["margin"])} if curve.metric else {}
    )
    for name, line in (series | {term: (betas, table[term]) for term in terms}).items():
        title, _, about = AXES.get(name, f"Test {curve.metric}: higher is better").partition(": ")
        axis = {"tickformat": ".3f"} | ({} if name == "score" else BITS_AXIS)
        with grid.container(gap=None):
            charts.heading(title, f"{about.capitalize()}.")
            figure = charts.lines({"": line}, "β", title, xaxis={"type": "category"}, yaxis=axis)
            charts.show(figure, f"sweep_{name}")


def _against_term(curve: Curve, term: str, marked: int, height: int) -> None:
    """The score against a term, with a point for each β. Without a score, β against the term."""
    table, names = curve.table, [f"β = {beta:g}" for beta in curve.table["beta"]]
    line = (table[term], table["score"], table["margin"]) if curve.metric else (table[term], pd.Series(names))
    title = curve.metric and f"Test {curve.metric}"
    figure = charts.lines({"": line}, AXES[term], title, height, xaxis=BITS_AXIS)
    figure.update_traces(hovertext=names, error_y={"color": charts.GREY})
    x, y = line[0].iloc[marked], line[1].iloc[marked]
    tag = {"bgcolor": charts.ORANGE, "arrowcolor": charts.ORANGE, "font": {"color": INK}}
    figure.add_annotation(x=x, y=y, text=names[marked], ax=0, ay=-26, **tag)
    figure.add_scatter(x=[x], y=[y], marker={"color": charts.ORANGE, "size": 11}, hoverinfo="skip")
    charts.show(figure, f"sweep_{term}")


def _notes(curve: Curve, terms: list[str]) -> None:
    with st.expander("The sweep's figures"):
        columns = {"beta": widgets.number("β", form="%g"), "epoch": "Epoch kept"}
        columns |= {term: widgets.number(AXES[term].partition(":")[0]) for term in terms}
        if curve.metric:
            columns["score"] = widgets.number(f"Test {curve.metric}")
            columns["change"] = widgets.number("Change", "From the smallest β.", "%+.3f")
            columns["margin"] = widgets.number("± at 95%")
        widgets.table(curve.table, columns, "sweep")
        widgets.table_downloads("beta-sweep", curve.table)
    scores = (
        " Scores are on the test nodes, with one seed, so don't choose β by them. A bar is the 95% interval "
        f"of the change from the smallest β. A change counts as clear if it exceeds that and {LEAST_CHANGE}."
    )
    terms_are = "A term is its mean over the training steps of the epoch that was kept."
    if "node_node" in terms:
        terms_are += " This one is a lower bound, found by a critic that a short run hardly trains."
    st.caption(terms_are + scores * bool(curve.metric))
