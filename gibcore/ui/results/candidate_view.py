"""A label's candidates, beside its curves."""

import textwrap
import time
from functools import lru_cache, partial

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gibcore.evaluation import labels as label_analysis
from gibcore.evaluation import node_types
from gibcore.evaluation.candidates import AMONG
from gibcore.figures.diagram import Diagram
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part
from gibcore.runs import exports
from gibcore.runs.results import Run
from gibcore.ui.common import charts, diagram_view, label_picker, monitor, shell, states, url, widgets
from gibcore.ui.common.text import in_chart, plain

CANDIDATES = 200
CURVE_POINTS = 1000
CHANCE = "How likely it is that the node truly has the label."
ASSUMED = (
    "The chances assume that a fifth of the labelled nodes' true labels are missing, and that those "
    "are like the known ones. If fewer are missing, the chances are too high, but the order holds."
)
ASSUMED_OF_CLASSES = "The chances assume that the unlabelled nodes are like the labelled ones."
TOP = 20
RANKS = {"best_rank": "Best rank", "worst_rank": "Worst rank"}
ABOUT_RANKS = "Best and worst rank are over repeats that each leave out more of the known labels."


def show(run: Run) -> None:
    graph = run.graph
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    label = label_picker.choose(bar, graph)
    pool = among(bar, graph)
    # Films are linked only through users, so their figure would have no links.
    alike = node_types.may_have(graph, labels=graph.label_number(label))
    if graph.node_types is None or alike[graph.edges].all(axis=1).any():
        view = url.choice(bar.segmented_control, "Show", "view", ["Table", "Figure"], required=True)
        if view == "Figure":
            return _figure(run, label, pool)
    listed, curves = st.columns([2, 1], gap="medium")
    with listed:
        ranges = run.has_rank_ranges and _ranges_wanted(bar, run)
        table = run.candidates(label, CANDIDATES, among=pool, ranges=ranges)
        title = graph.label_titles[graph.label_number(label)]
        detail = graph.names.labels.get(label) if title == label else label
        about = f"{plain(detail)} · " if detail else ""
        used = "every known label" if run.has("final") else "the training labels"
        typed = graph.node_types is not None and len(table) > 0
        kind = f" of type {plain(node_types.names(graph, table.index.to_numpy()))}" if typed else ""
        charts.heading(
            f"Candidates for {plain(title)}",
            f"{about}The {len(table)} most probable nodes{kind} that are not known to carry it, from {used}.",
        )
        if len(top := table.head(TOP)):
            expected = f"**{top['chance'].sum():.1f} of the top {len(top)}**"
            start = "Expect" if graph.single_label else "If a fifth of all labels are missing, expect"
            st.markdown(f"{start} about {expected} to have the label.")
        if (row := widgets.table(*_shown(table), "candidate_table", "Edges", most=12)) is not None:
            shell.go("edges", run=run.id, node=table["node"].iloc[row], label=label)
        st.caption(
            f"{ASSUMED_OF_CLASSES if graph.single_label else ASSUMED} {ABOUT_RANKS * ('best_rank' in table)}"
        )
        content = partial(exports.to_bytes, run, "candidates", label=label, among=pool, ranges=ranges)
        widgets.downloads("candidates", exports.FORMATS["candidates"], content, "All candidates:")
        if run.lacks("final"):
            monitor.offer_again(run.record, "Its candidates do not use every known label.")
    with curves:
        _curves(run, graph.label_names.index(label))


def among(bar: DeltaGenerator, graph: Graph) -> str:
    """Which nodes may be candidates."""
    if graph.labelled[node_types.labelled_types(graph)].all():
        return "all"
    titles = {"all": "All nodes", "labelled": "Labelled nodes", "unlabelled": "Unlabelled nodes"}
    return url.choice(bar.segmented_control, "Among", "among", AMONG, required=True, format_func=titles.get)


def _ranges_wanted(bar: DeltaGenerator, run: Run) -> bool:
    """A switch. The first time that it is on, the ranges are made under a progress bar."""
    state = states.Candidates.read()
    wanted = bar.toggle("Rank ranges", help=ABOUT_RANKS, **state.bind("ranges"))
    if wanted:
        place, started, shares = st.empty(), time.monotonic(), []

        def show_progress(share: float) -> None:
            shares.append(share)
            place.progress(share, "Repeating the predictions with fewer labels…")

        run.repeats(show_progress)
        place.empty()
        if shares:
            st.toast(f"The rank ranges took {time.monotonic() - started:.1f} s. They are kept with the run.")
    return wanted


def _figure(run: Run, label: str, pool: str) -> None:
    graph, number = run.graph, run.label_number(label)
    picture, beside = st.columns([2, 1], gap="medium")
    with beside:
        most, by_contribution = diagram_view.options(not run.lacks("explanations"), by_weight=True)
        st.caption("Click a node to see the edges behind its prediction.")
    candidates = run.candidates(label, most, among=pool, ranges=False).index.to_numpy()

    def contributions(_: np.ndarray) -> pd.DataFrame:
        with st.spinner("Tracing the predictions…"):
            return _contributions(run, number, tuple(candidates.tolist()))

    with picture:
        diagram = Diagram.of(
            graph,
            f"Candidates for {graph.label_titles[number]}",
            np.flatnonzero(graph.labels[:, number] & ~graph.blank),
            candidates,
            run.probabilities((slice(None), number)),
            contributions if by_contribution and len(candidates) else None,
        )
        if (node := diagram_view.show(diagram).node) is not None:
            shell.go("edges", run=run.id, node=graph.node_ids[node], label=label)


@lru_cache(maxsize=4)  # a click on the figure draws it once more
def _contributions(run: Run, label: int, nodes: tuple[int, ...]) -> pd.DataFrame:
    from gibcore.results import model  # late, since it loads PyTorch

    final = model.final(run)
    return pd.concat(
        pd.DataFrame(
            {"node": parts.edge_target, "source": parts.edge_source, "contribution": parts.contribution}
        )
        for parts in final.explain(label, np.array(nodes))
        if parts.depth == final.fitted.predictor.last
    )


def _shown(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, object]]:
    columns: dict[str, object] = {"name" if "name" in table else "node": "Node"}
    if not table["chance"].equals(table["probability"]):
        columns["probability"] = widgets.number("Score", "The model's output, which orders the list.", "%.2f")
    columns["chance"] = widgets.probability("Chance") | {"help": CHANCE}
    table = table.assign(known=np.where(table["split"] == "unlabelled", "no labels", "other labels"))
    columns |= {
        name: widgets.number(title, ABOUT_RANKS, "localized")
        for name, title in RANKS.items()
        if name in table
    }
    columns["known"] = "Known to have"
    return table, columns | ({"node": "Id", "description": "Description"} if "name" in table else {})


def _curves(run: Run, label: int) -> None:
    scores = run.label_scores().iloc[label]
    if pd.isna(scores["auc"]):
        st.info("This label's AUC is undefined: all test nodes carry it, or none do.")
        return
    test = np.flatnonzero(run.array("split") == Part.TEST)
    curve = label_analysis.curves(run.graph.labels[test, label], run.array("predictions")[test, label])
    curve = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, CURVE_POINTS).astype(int))]
    steps = {"": (np.r_[0, curve["recall"]], np.r_[curve["precision"].iloc[0], curve["precision"]])}
    unit = {"xaxis": {"range": [0, 1.01]}, "yaxis": {"range": [0, 1.03]}}
    name = run.graph.label_titles[label]
    with st.container(gap=None):
        roc = {"": (np.r_[0, curve["false_positive_rate"]], np.r_[0, curve["recall"]])}
        figure = charts.lines(roc, "False positive rate", "True positive rate", 240, **unit)
        figure.add_shape(
            type="line", x0=0, y0=0, x1=1, y1=1, line={"color": charts.GREY, "dash": "dot", "width": 1.5}
        )
        auc = f"ROC curve: AUC {scores['auc']:.3f} ({scores['auc_low']:.2f} to {scores['auc_high']:.2f})"
        charts.show(_titled(figure, auc, name), "roc")
        st.caption(
            f"Positive test nodes: {scores['positives']:,}. The neighbour vote has {scores['vote_auc']:.3f}."
        )
    with st.container(gap=None):
        figure = charts.lines(steps, "Recall", "Precision", 240, **unit)
        figure.update_traces(line_shape="vh", mode="lines")  # the area under these steps is the AP
        charts.rule(figure, y=scores["prevalence"])
        charts.show(_titled(figure, f"Precision and recall: AP {scores['ap']:.3f}", name), "precision_recall")
        st.caption(f"The dotted line is the prevalence, {scores['prevalence']:.3f}.")


def _titled(figure: charts.Figure, score: str, label: str) -> charts.Figure:
    """Inside the chart, so that a saved picture says what it shows."""
    lines = [f"<b>{score}</b>", *map(in_chart, textwrap.wrap(label, 40, max_lines=3, placeholder="…"))]
    title = {
        "text": "<br>".join(lines),
        "font": {"size": 14, "weight": 400},
        "x": 0,
        "y": 1,
        "yanchor": "top",
    }
    room = 19 * len(lines) + 14
    return figure.update_layout(title=title | {"pad": {"t": 18}}, margin_t=room, height=215 + room)
