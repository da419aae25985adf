"""The parts of the Results page."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from gibcore.evaluation import labels as label_analysis
from gibcore.evaluation.glossary import METRICS
from gibcore.exports import exports
from gibcore.graph.splits import Part
from gibcore.runs import control
from gibcore.runs.results import Run
from gibcore.ui import charts, monitor, shell, url, widgets
from gibcore.ui.text import plain
from gibcore.ui.widgets import number

CANDIDATES = 200
CURVE_POINTS = 1000
PRECISION = (
    "Of the test nodes that score at least this high, the share that carry the label. At the very top it is "
    "taken over the ten highest, or over as many as the test set has positives if that is fewer."
)
VOTE = "The share of a node's neighbours that carry the label in training: what you get with no model."


def labels(run: Run) -> None:
    table = run.label_scores().sort_values("auc_low", ascending=False, ignore_index=True)
    scored = table.dropna(subset="auc")
    if len(scored):
        beaten = int((scored["auc"] > scored["vote_auc"]).sum())
        st.markdown(
            f"The model beats a plain neighbour vote on **{beaten} of {len(scored)}** labels.", help=VOTE
        )
    pictures = st.container()
    interval = [
        "undefined" if pd.isna(low) else f"{low:.2f} to {high:.2f}"
        for low, high in zip(table["auc_low"], table["auc_high"], strict=True)
    ]
    columns = {
        "label": "Label",
        "auc": number("AUC", "How often a node with this label outscores one without. 0.5 is chance."),
        "interval": st.column_config.TextColumn(
            "95% interval", help="Undefined if all test nodes or none carry it."
        ),
        "vote_auc": number("Neighbour vote's AUC", VOTE),
        "ap": number("AP", "Average precision of the ranking. Chance is the prevalence."),
        "prevalence": number("Prevalence", "Share of the test nodes that carry the label."),
        "positives": number("Test positives", "Test nodes that carry the label.", "%d"),
    }
    row = widgets.table(table.assign(interval=interval), columns, "label_table", "Candidates")
    if row is not None:
        url.put(tab="candidates", label=table["label"][row])
        st.rerun()
    widgets.downloads("labels", (".csv", ".md", ".tex"), partial(exports.to_bytes, run, "labels"))
    if len(scored):
        with pictures:
            _label_charts(widgets.paged(scored, "label_page"))


def candidates(run: Run) -> None:
    graph = run.graph
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    label = url.choice(bar.selectbox, "Label", "label", graph.label_names, width=320)
    only = (
        not graph.labelled.all()
        and url.choice(
            bar.segmented_control,
            "Among",
            "among",
            ["All nodes without the label", "Unlabelled nodes"],
            required=True,
        )
        == "Unlabelled nodes"
    )
    listed, curves = st.columns([3, 2], gap="medium")
    with listed:
        table = run.candidates(label, CANDIDATES, only)
        charts.heading(
            f"Candidates for {plain(label)}",
            f"The {len(table)} most probable nodes that are not known to carry it. "
            "A node in the train, val or "
            "test split is recorded as lacking it.",
        )
        columns = {
            "node": "Node",
            "probability": widgets.probability("Probability"),
            "test_precision": number("Test precision", PRECISION, "%.2f"),
            "test_nodes": number("Out of", "How many test nodes that precision rests on.", "%d"),
            "split": "Split",
        }
        if (row := widgets.table(table, columns, "candidate_table", "Edges", most=12)) is not None:
            st.session_state["trail"] = []  # so that Back leads here
            shell.go("edges", run=run.id, node=table["node"].iloc[row], label=label)
        st.caption(f"Test precision: {PRECISION[0].lower()}{PRECISION[1:]}")
        content = partial(exports.to_bytes, run, "candidates", label=label, unlabelled_only=only)
        widgets.downloads("candidates", exports.FORMATS["candidates"], content, "All candidates:")
    with curves:
        _curves(run, graph.label_names.index(label))


def slices(run: Run) -> None:
    table = run.slices()
    if table.empty:
        st.info("There are no test nodes to score.")
        return
    metric = url.choice(
        st.segmented_control, "Score", "score", ["macro_auc", "lrap"], required=True,
        format_func=lambda name: METRICS[name].title,
    )  # fmt: skip
    st.caption(
        f"{METRICS[metric].about} Under each group is its number of test nodes; small groups are noisy."
    )
    kinds = {
        "degree": ("By degree", "Do nodes with few neighbours suffer?", "Neighbours"),
        "jaccard": (
            "By neighbours' label Jaccard",
            "At 0 a node shares no label with any neighbour.",
            "Jaccard index",
        ),
    }
    for place, (by, (title, about, axis)) in zip(st.columns(2, gap="medium"), kinds.items(), strict=True):
        rows = table[table["by"] == by]
        series = {
            name: ([f"{b}<br>({n:,})" for b, n in zip(part["bin"], part["nodes"], strict=True)], part[metric])
            for scorer, name in (("model", "Model"), ("vote", "Neighbour vote"))
            if len(part := rows[rows["scorer"] == scorer])
        }
        with place.container(gap=None):
            charts.heading(title, about)
            figure = charts.lines(series, axis, METRICS[metric].title, 340, xaxis={"type": "category"})
            charts.show(figure, f"score_by_{by}")


def training(run: Run) -> None:
    spec, summary = run.spec, run.summary
    monitor.curves(run.history(), best=summary["best_epoch"])
    batches = f", in mini-batches of {size:,}" if (size := summary["facts"]["batch_size"]) else ""
    versions = ", ".join(f"{name} {version}" for name, version in summary["versions"].items())
    st.caption(plain(f"{summary['seconds']:.1f} s on {summary['device']}{batches}, with {versions}."))
    command = control.command_line(
        spec.dataset, spec.method, spec.preset, spec.settings, spec.seed, spec.device
    )
    st.code(command, "bash", wrap_lines=True)
    shell.link("train", "Repeat with changes", repeat=run.id)


def _label_charts(table: pd.DataFrame) -> None:
    names, auc = table["label"].tolist(), table["auc"]
    dots = {"type": "scatter", "mode": "markers"}
    interval = {
        "array": table["auc_high"] - auc,
        "arrayminus": auc - table["auc_low"],
        "thickness": 1.2,
        "width": 0,
    }
    left, right = st.columns(2, gap="medium")
    with left.container(gap=None):
        charts.heading("AUC of each label", "With its 95% interval, surest first. The dotted line is chance.")
        traces = [
            dots
            | {"x": auc, "name": "Model", "error_x": interval, "marker": {"color": charts.BLUE, "size": 9}},
            dots
            | {
                "x": table["vote_auc"],
                "name": "Neighbour vote",
                "marker": {"color": charts.ORANGE, "symbol": "diamond", "size": 8},
            },
        ]
        figure = charts.rows(names, traces, "AUC on the test nodes")
        charts.rule(figure, x=0.5)
        charts.show(figure, "label_auc")
    with right.container(gap=None):
        charts.heading("Average precision of each label", "Guessing would score the label's prevalence.")
        traces = [
            {"x": table["ap"], "name": "Model"},
            dots
            | {
                "x": table["prevalence"],
                "name": "Prevalence",
                "marker": {"color": charts.ORANGE, "symbol": "square", "size": 8},
            },
        ]
        charts.show(charts.rows(names, traces, "AP on the test nodes"), "label_ap")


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
    with st.container(gap=None):
        charts.heading(
            f"ROC curve: AUC {scores['auc']:.3f} ({scores['auc_low']:.2f} to {scores['auc_high']:.2f})",
            f"Positive test nodes: {scores['positives']:,}. The neighbour vote has {scores['vote_auc']:.3f}.",
        )
        roc = {"": (np.r_[0, curve["false_positive_rate"]], np.r_[0, curve["recall"]])}
        figure = charts.lines(roc, "False positive rate", "True positive rate", 240, **unit)
        figure.add_shape(
            type="line", x0=0, y0=0, x1=1, y1=1, line={"color": charts.GREY, "dash": "dot", "width": 1.5}
        )
        charts.show(figure, "roc")
    with st.container(gap=None):
        charts.heading(
            f"Precision and recall: AP {scores['ap']:.3f}",
            f"The dotted line is the prevalence, {scores['prevalence']:.3f}.",
        )
        figure = charts.lines(steps, "Recall", "Precision", 240, **unit)
        figure.update_traces(line_shape="vh", mode="lines")  # the area under these steps is the AP
        charts.rule(figure, y=scores["prevalence"])
        charts.show(figure, "precision_recall")
