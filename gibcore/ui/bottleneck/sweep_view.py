"""A run's sweep over β: starting it, and a slider that moves through its runs."""

import streamlit as st

from gibcore.evaluation.edges import EdgeValues
from gibcore.figures import sampled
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
        for column, term in zip(st.columns(2, gap="medium"), terms, strict=False):
            with column:
                _chart(curve, term, None, 300)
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
                _chart(curve, term, row, 460 // len(terms))
    _notes(curve, terms)


def _edge_values(run: Run, record: records.Record) -> EdgeValues:
    """The sweep's runs share a seed, and so any added edges. Their graph need not be built again."""
    other = StoredRun(record)
    variance = other.array("variance") if other.has("variance") else None
    return EdgeValues(run.graph, other.array("probability"), variance)


def _chart(curve: Curve, term: str, marked: int | None, height: int) -> None:
    """The score against a term, with a point for each β. Without a score, the term against β."""
    table = curve.table
    names = [f"β = {beta:g}" for beta in table["beta"]]
    if not curve.metric:
        figure = charts.lines({"": (names, table[term])}, AXES[term], "Bits", height)
        return charts.show(figure, f"sweep_{term}")
    metric = curve.metric[0].upper() + curve.metric[1:]
    figure = charts.lines({"": (table[term], table["score"], table["margin"])}, AXES[term], metric, height)
    hover = f"%{{hovertext}}<br>%{{x:.3f}} bits, {curve.metric} %{{y:.3f}}<extra></extra>"
    figure.update_traces(hovertext=names, hovertemplate=hover, error_y={"color": charts.GREY})
    for row in range(len(table)) if marked is None else [marked]:
        x, y = table[term].iloc[row], table["score"].iloc[row]
        figure.add_annotation(x=x, y=y, text=names[row], ax=0, ay=-26, arrowcolor=charts.ORANGE)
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
    st.caption(terms_are + scores * bool(curve.metric))
