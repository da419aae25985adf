"""The Results page's views of how well a run scores."""

import shlex
from functools import partial

import pandas as pd
import streamlit as st

from gibcore.evaluation.glossary import METRICS
from gibcore.results.tables import MISSING
from gibcore.runs import control, exports
from gibcore.runs.results import Run
from gibcore.ui.common import charts, label_charts, monitor, shell, states, url, widgets
from gibcore.ui.common.text import plain
from gibcore.ui.common.widgets import number

CROSS_VALIDATED = (
    "Over the labelled nodes that trained no weights, each predicted with its own labels hidden. It has more "
    "nodes than the test AUC, and uses more labels. Validation nodes are among them, so it can be "
    "a little high."
)
FEWEST_NODES = 10  # in a group that is scored
VOTE = "The vote is the share of a node's neighbours that carry the label in training. It needs no model."
CONTROL = "The control is a ridge regression on each node's own features and degree. It gets no messages."


def hidden_labels(run: Run) -> None:
    found = run.metrics["test"]
    if found.get("missing_ap") is not None:
        st.markdown(
            "When a fifth of the test nodes' annotations are hidden, it finds them again with an average "
            f"precision of **{found['missing_ap']:.3f}**. Without the nodes' other labels that is "
            f"{found['missing_ap_network']:.3f}, and by guessing {found['missing_ap_chance']:.3f}."
        )


def labels(run: Run) -> None:
    table = run.label_scores().sort_values("auc_low", ascending=False, kind="stable", ignore_index=True)
    with st.container(horizontal=True, vertical_alignment="center"):
        if table["auc"].notna().any():
            st.markdown(_against_rivals(table), help=f"{CONTROL}\n\n{VOTE}", width="stretch")
        table = label_charts.search(table, states.Search.read())
    if table.empty:
        return
    graph = run.graph
    table = table.assign(
        title=table["label"].map(dict(zip(graph.label_names, graph.label_titles, strict=True)))
    )
    scored = table.dropna(subset="auc")
    pictures = st.container()
    interval = [
        "undefined" if pd.isna(low) else f"{low:.2f} to {high:.2f}"
        for low, high in zip(table["auc_low"], table["auc_high"], strict=True)
    ]
    columns = {
        "label" if graph.ontology is None else "title": "Label",
        "auc": number("AUC", "How often a node with this label outscores one without. 0.5 is chance."),
        "interval": st.column_config.TextColumn(
            "95% interval", help="Undefined if all test nodes or none carry it."
        ),
        "control_auc": number("Control's AUC", CONTROL),
        "against_control": st.column_config.TextColumn("Against control", help=widgets.CLEAR),
        "vote_auc": number("Vote's AUC", VOTE),
        "against_vote": st.column_config.TextColumn("Against vote", help=widgets.CLEAR),
        "ap": number("AP", "Average precision of the ranking. Chance is the prevalence."),
        "prevalence": number("Prevalence", "Share of the test nodes that carry the label."),
        "positives": number("Test positives", "Test nodes that carry the label.", "%d"),
    }
    for name in ("control_auc", "against_control", "against_vote"):
        if table[name].isna().all():
            del columns[name]
    columns |= {name: number(*METRICS[name]) for name in MISSING if name in table}
    if "cv_auc" in table:
        columns["cv_auc"] = number("Cross-validated AUC", CROSS_VALIDATED)
        columns["cv_positives"] = number("Its positives", "How many of those nodes carry the label.", "%d")
    if graph.ontology is not None:
        columns["label"] = "Id"
    elif "description" in table:
        columns["description"] = "Description"
    row = widgets.table(table.assign(interval=interval), columns, "label_table", "Candidates")
    if row is not None:
        url.put(tab="candidates", label=table["label"].iloc[row])
        st.rerun()
    widgets.downloads("labels", (".csv", ".md", ".tex"), partial(exports.to_bytes, run, "labels"))
    st.caption(widgets.CLEAR)
    if len(scored):
        with pictures:
            (_overview if len(scored) > label_charts.MOST_ROWS else _label_charts)(scored)


def slices(run: Run) -> None:
    table = run.slices()
    if table.empty or (table := table[table["nodes"] >= FEWEST_NODES]).empty:
        st.info(f"No group has {FEWEST_NODES} test nodes to score.")
        return
    metric = url.choice(
        st.segmented_control, "Score", "score", ["macro_auc", "lrap"], required=True,
        format_func=lambda name: METRICS[name].title,
    )  # fmt: skip
    st.caption(
        f"{METRICS[metric].about} Under each group is its number of test nodes. Small groups are noisy, "
        f"and those under {FEWEST_NODES} are left out."
    )
    kinds = {
        "degree": ("By degree", "Do nodes with few neighbours suffer?", "Neighbours"),
        "jaccard": (
            "By neighbours' label Jaccard",
            "At 0 a node shares no label with any neighbour.",
            "Jaccard index",
        ),
    }
    grid = st.grid(2, min_column_width=480, gap="medium")
    for by, (title, about, axis) in kinds.items():
        rows = table[table["by"] == by]
        series = {
            name: ([f"{b}<br>({n:,})" for b, n in zip(part["bin"], part["nodes"], strict=True)], part[metric])
            for scorer, name in (("model", "Model"), ("vote", "Neighbour vote"))
            if len(part := rows[rows["scorer"] == scorer])
        }
        with grid.container(gap=None):
            charts.heading(title, about)
            figure = charts.lines(series, axis, METRICS[metric].title, 340, xaxis={"type": "category"})
            charts.show(figure, f"score_by_{by}")


def training(run: Run) -> None:
    spec, summary = run.spec, run.summary
    monitor.curves(run.history(), best=summary["best_epoch"])
    batches = f", in mini-batches of {size:,}" if (size := summary["facts"]["batch_size"]) else ""
    versions = ", ".join(f"{name} {version}" for name, version in summary["versions"].items())
    st.caption(plain(f"{summary['seconds']:.1f} s on {summary['device']}{batches}, with {versions}."))
    if spec.source:
        st.code(shlex.join(["gibcore", "predict", spec.source, spec.dataset]), "bash", wrap_lines=True)
        return
    command = control.command_line(
        spec.dataset, spec.method, spec.preset, spec.settings, spec.seed, spec.device
    )
    st.code(command, "bash", wrap_lines=True)
    shell.link("train", "Repeat with changes", repeat=run.id)


def _against_rivals(table: pd.DataFrame) -> str:
    lines = []
    if table["against_control"].notna().any():
        lines.append(f"Against the control without edges: {widgets.verdicts(table['against_control'])}.")
    vote = "not counted, since the vote is not clearly above chance here"
    if table["against_vote"].notna().any():
        vote = widgets.verdicts(table["against_vote"])
    return "  \n".join([*lines, f"Against a plain neighbour vote: {vote}."])


def _overview(table: pd.DataFrame) -> None:
    grid, names = st.grid(2, min_column_width=380, gap="medium"), table["title"]
    with grid.container(gap=None):
        charts.heading(
            "AUC of each label", "The model is ahead above the dotted line. A rare label can tie far from it."
        )
        rival = "control" if table["control_auc"].notna().any() else "vote"
        titles, verdict = (f"{rival.capitalize()}'s AUC", "Model's AUC"), table[f"against_{rival}"]
        figure = label_charts.overview(
            names, table[f"{rival}_auc"], table["auc"], titles, verdict if verdict.notna().any() else None
        )
        charts.show(figure, "label_auc")
    with grid.container(gap=None):
        charts.heading("Average precision of each label", "Guessing would score on the dotted line.")
        figure = label_charts.overview(names, table["prevalence"], table["ap"], ("Prevalence", "Model's AP"))
        charts.show(figure, "label_ap")


def _label_charts(table: pd.DataFrame) -> None:
    names, auc = table["title"].tolist(), table["auc"]
    dots = label_charts.DOTS
    interval = {
        "array": table["auc_high"] - auc,
        "arrayminus": auc - table["auc_low"],
        "thickness": 1.2,
        "width": 0,
    }
    grid = st.grid(2, min_column_width=480, gap="medium")
    with grid.container(gap=None):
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
        if table["control_auc"].notna().any():
            marker = {"color": charts.GREY, "symbol": "x", "size": 8}
            traces.append(dots | {"x": table["control_auc"], "name": "Without edges", "marker": marker})
        figure = charts.rows(names, traces, "AUC on the test nodes")
        charts.rule(figure, x=0.5)
        charts.show(figure, "label_auc")
    with grid.container(gap=None):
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
