"""One edge, in a panel over the Edges page."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import streamlit as st

from gibcore.graph.graph import Graph
from gibcore.runs.results import Run
from gibcore.ui import charts, explanation_view, monitor, shell, url, widgets
from gibcore.ui.text import plain
from gibcore.ui.widgets import number

if TYPE_CHECKING:
    from gibcore.runs.explanations import Explanation

ARROWS = ("", "points this way", "points the other way", "points both ways")


def select(graph: Graph, source: int, target: int) -> None:
    url.put(source=graph.node_ids[source], target=graph.node_ids[target])


@st.dialog("One edge", width="medium", position="right", on_dismiss=lambda: url.put(source=None, target=None))
def show(run: Run, source: int, target: int, why: "Explanation | None") -> None:
    with shell.faults_shown():
        graph = run.graph
        position = graph.position(source, target)
        st.header(f"{plain(graph.titles[source])} → {plain(graph.titles[target])}", anchor=False)
        if graph.incoming_noise[position]:
            st.warning("This edge was added at random, as a test. The model was not told so.")
        if given := sources(graph, np.array([position]))[0]:
            st.markdown(f"**In the data:** {plain(given)}")
        if why and source != target:
            explanation_view.message(why, source, target)
        if source != target and st.button(
            f"Go to {plain(graph.titles[source])}", icon=":material/arrow_forward:"
        ):
            st.session_state.setdefault("trail", []).append(st.session_state["node_shown"])
            url.put(node=graph.node_ids[source], source=None, target=None)
            st.rerun()
        if graph.num_labels:
            _labels(graph, source, target)
        if not run.has("probability"):
            st.info("This method learns no weight for the edge.")
            return
        _probabilities(run, source, target)
        if run.lacks("model"):
            monitor.offer_again(run.record, "It cannot be run again without this edge.", "edge")
        elif source != target:
            with st.spinner("Running the model without this edge…"):
                from gibcore.runs import model  # late, since it loads PyTorch

                _effect(run, target, model.without_edge(run, source, target))


def sources(graph: Graph, positions: np.ndarray) -> list[str]:
    """For each directed edge, in words: its weight in the networks that have it, and its direction."""
    given, rows = graph.edge_attributes, graph.edge_rows[positions]
    texts: list[list[str]] = []
    for row in rows:
        weights = sorted(
            ((name, w[row]) for name, w in given.networks.items()), key=lambda pair: -abs(pair[1])
        )
        pairs = [
            *(pair for pair in weights if pair[1]),
            *((name, v[row]) for name, v in given.values.items()),
        ]
        texts.append([f"{name} {value:.4g}" for name, value in pairs] * bool(row >= 0))
    if given.direction is not None:
        for text, arrow in zip(texts, graph.arrows[positions] @ [1, 2], strict=True):
            text += [ARROWS[arrow]] * bool(arrow)
    return ["; ".join(text) for text in texts]


def _labels(graph: Graph, source: int, target: int) -> None:
    ours, theirs = graph.labels_of(source), graph.labels_of(target)
    both = graph.labelled[[source, target]].all()
    lines = {"Shared labels": [name for name in ours if name in theirs] or ["none" if both else "unknown"]}
    for node, own, other in ((source, ours, theirs), (target, theirs, ours)):
        only = [name for name in own if name not in other] or [
            "none" if graph.labelled[node] else "unlabelled"
        ]
        lines[f"Only {graph.titles[node]}"] = only
    st.markdown(
        "  \n".join(f"**{plain(title)}:** {plain('; '.join(names))}" for title, names in lines.items())
    )


def _probabilities(run: Run, source: int, target: int) -> None:
    graph, values = run.graph, run.edge_values
    positions = np.array(
        list(dict.fromkeys([graph.position(source, target), graph.position(target, source)]))
    )
    table = titled(graph, pd.concat([values.at(positions, layer) for layer in range(1, values.layers + 1)]))
    columns = {"layer": "Layer", **edge_columns(run)}
    widgets.table(table.assign(lift=table["probability"] / table["uniform"]), columns, "edge_probabilities")


def titled(graph: Graph, edges: pd.DataFrame) -> pd.DataFrame:
    return edges.assign(**{end: graph.titles[edges[end].to_numpy()] for end in ("source", "target")})


def edge_columns(run: Run) -> dict[str, object]:
    columns = {
        "source": "From",
        "target": "To",
        "probability": number("Probability", form="%.3g"),
        "uniform": number("Uniform", "An equal share: 1 over the target's neighbours and itself.", "%.3g"),
        "lift": number("× uniform", "The probability over the uniform one.", "%.2f"),
    }
    return columns | (
        {"variance": number("Variance", explanation_view.variance_means(run), "%.3g")}
        if run.has("variance")
        else {}
    )


def _effect(run: Run, target: int, without: np.ndarray) -> None:
    before = run.probabilities(target)
    table = pd.DataFrame(
        {"label": run.graph.label_names, "with": before, "without": without, "change": without - before}
    )
    charts.heading(
        f"{plain(run.graph.titles[target])}'s prediction without this edge",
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
