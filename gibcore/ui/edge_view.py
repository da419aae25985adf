"""One edge, in a panel over the Edges page."""

import numpy as np
import pandas as pd
import streamlit as st

from gibcore.evaluation.glossary import VARIANCE
from gibcore.graph.graph import Graph
from gibcore.runs.results import Run
from gibcore.ui import charts, shell, url, widgets
from gibcore.ui.text import plain
from gibcore.ui.widgets import number


def select(graph: Graph, source: int, target: int) -> None:
    url.put(source=graph.node_ids[source], target=graph.node_ids[target])


@st.dialog("One edge", width="medium", position="right", on_dismiss=lambda: url.put(source=None, target=None))
def show(run: Run, source: int, target: int) -> None:
    with shell.faults_shown():
        graph = run.graph
        random = graph.incoming_noise[graph.position(source, target)]
        st.header(f"{plain(graph.node_ids[source])} → {plain(graph.node_ids[target])}", anchor=False)
        if random:
            st.warning("This edge was added at random, as a test. The model was not told so.")
        if graph.num_labels:
            _labels(graph, source, target)
        if not run.has("probability"):
            st.info("This method learns no weight for the edge.")
            return
        _probabilities(run, source, target)
        with st.spinner("Running the model without this edge…"):
            from gibcore.runs import what_if  # the one view that needs PyTorch

            without = None if source == target else what_if.without_edge(run, source, target)
            variances = what_if.variances(run, source, target) if run.has("variance") else None
        if without is not None:
            _effect(run, target, without)
        if variances is not None:
            charts.heading("Variance in each dimension of the message", VARIANCE)
            series = {f"Layer {i}": (np.arange(1, len(row) + 1), row) for i, row in enumerate(variances, 1)}
            charts.show(charts.columns(series, "Dimension", "Variance", 220), "edge_variance")


def _labels(graph: Graph, source: int, target: int) -> None:
    ours, theirs = graph.labels_of(source), graph.labels_of(target)
    both = graph.labelled[[source, target]].all()
    lines = {"Shared labels": [name for name in ours if name in theirs] or ["none" if both else "unknown"]}
    for node, own, other in ((source, ours, theirs), (target, theirs, ours)):
        only = [name for name in own if name not in other] or [
            "none" if graph.labelled[node] else "unlabelled"
        ]
        lines[f"Only {graph.node_ids[node]}"] = only
    st.markdown(
        "  \n".join(f"**{plain(title)}:** {plain('; '.join(names))}" for title, names in lines.items())
    )


def _probabilities(run: Run, source: int, target: int) -> None:
    graph, values = run.graph, run.edge_values
    positions = np.array(
        list(dict.fromkeys([graph.position(source, target), graph.position(target, source)]))
    )
    table = values.named(pd.concat([values.at(positions, layer) for layer in range(1, values.layers + 1)]))
    columns = {"layer": "Layer", **edge_columns(run)}
    widgets.table(table.assign(lift=table["probability"] / table["uniform"]), columns, "edge_probabilities")


def edge_columns(run: Run) -> dict[str, object]:
    columns = {
        "source": "From",
        "target": "To",
        "probability": number("Probability", form="%.3g"),
        "uniform": number("Uniform", "An equal share: 1 over the target's neighbours and itself.", "%.3g"),
        "lift": number("× uniform", "The probability over the uniform one.", "%.2f"),
    }
    return columns | ({"variance": number("Variance", form="%.3g")} if run.has("variance") else {})


def _effect(run: Run, target: int, without: np.ndarray) -> None:
    before = run.array("predictions")[target]
    table = pd.DataFrame(
        {"label": run.graph.label_names, "with": before, "without": without, "change": without - before}
    )
    charts.heading(
        f"{plain(run.graph.node_ids[target])}'s prediction without this edge",
        "The model is run again with no message on the edge. "
        "Inputs made from the whole graph stay as they were.",
    )
    columns = {
        "label": "Label",
        "with": number("With"),
        "without": number("Without"),
        "change": number("Change", form="%+.3f"),
    }
    rows = table.sort_values("change", key=np.abs, ascending=False)
    widgets.table(rows, columns, "edge_effect", most=4)
