"""One edge, in a panel over the Edges page."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import streamlit as st
from scipy.special import expit

from gibcore.evaluation import node_types
from gibcore.graph.graph import Graph
from gibcore.runs.results import Run
from gibcore.ui.common import charts, monitor, shell, url, widgets
from gibcore.ui.common.text import plain
from gibcore.ui.common.widgets import number
from gibcore.ui.edges import explanation_view

if TYPE_CHECKING:
    from gibcore.results.explanations import Explanation

ARROWS = ("", "points this way", "points the other way", "points both ways")
MANY_LABELS = 500  # with more, running the model for all of them takes too long for every click


def move(graph: Graph, node: int, label: int | None = None) -> None:
    """Make `node` the centre. A label that was shown for want of a choice now stays."""
    chosen = {} if label is None else {"label": graph.label_names[label]}
    url.put(node=graph.node_ids[node], source=None, target=None, tab=None, **chosen)


def select(graph: Graph, source: int, target: int) -> None:
    url.put(source=graph.node_ids[source], target=graph.node_ids[target])


@st.dialog("One edge", width="medium", position="right", on_dismiss=lambda: url.put(source=None, target=None))
def show(
    run: Run,
    centre: int,
    source: int,
    target: int,
    hop: int | None,
    label: int | None,
    why: "Explanation | None",
) -> None:
    """`hop` is the edge's ring in the picture, if it is drawn."""
    with shell.faults_shown():
        graph = run.graph
        position = graph.position(source, target)
        st.header(f"{plain(graph.titles[source])} → {plain(graph.titles[target])}", anchor=False)
        with st.container(horizontal=True):
            for end in dict.fromkeys([source, target]):
                if end != centre and st.button(
                    f"Go to {plain(graph.titles[end])}", icon=":material/arrow_forward:", key=f"go_{end}"
                ):
                    move(graph, end, label)
                    st.rerun()
        if graph.incoming_noise[position]:
            st.warning("This edge was added at random, as a test. The model was not told so.")
        if recorded := sources(graph, np.array([position]))[0]:
            st.markdown(f"**In the data:** {plain(recorded)}")
        hop, traced = 1 if target == centre else hop, None
        if why and hop and source != target:
            traced = explanation_view.message(why, source, target, hop)
        if graph.num_labels:
            _labels(graph, source, target, label)
        if not run.has("probability"):
            st.info("This method learns no weight for the edge.")
            return
        if traced is not None and target != centre:
            # The stored values come from the pass that predicts its target, which hides other labels.
            _probabilities(run, traced, f"When it predicts {plain(graph.titles[centre])}, as in the picture.")
        else:
            _probabilities(run, _stored(run, source, target), "In each layer and direction.")
        if run.lacks("model"):
            monitor.offer_again(run.record, "It cannot be run again without this edge.", "edge")
        elif source != target:
            with st.spinner("Running the model without this edge…", show_time=True):
                _effect(run, source, target, label)


def sources(graph: Graph, positions: np.ndarray) -> list[str]:
    """For each directed edge, in words: its weight in the networks that have it, and its direction."""
    attributes, rows = graph.edge_attributes, graph.edge_rows[positions]
    texts: list[list[str]] = []
    for row in rows:
        weights = sorted(
            ((name, w[row]) for name, w in attributes.networks.items()), key=lambda pair: -abs(pair[1])
        )
        pairs = [
            *(pair for pair in weights if pair[1]),
            *((name, v[row]) for name, v in attributes.values.items()),
        ]
        texts.append([f"{name} {value:.4g}" for name, value in pairs] * bool(row >= 0))
    if attributes.direction is not None:
        for text, arrow in zip(texts, graph.arrows[positions] @ [1, 2], strict=True):
            text += [ARROWS[arrow]] * bool(arrow)
    return ["; ".join(text) for text in texts]


def _labels(graph: Graph, source: int, target: int, label: int | None) -> None:
    both, (first, second) = graph.labelled[[source, target]].all(), graph.labels[[source, target]]

    def named(marked: np.ndarray) -> list[str]:
        """The chosen label leads. Of an ontology's other terms, only the most specific are named."""
        numbers = np.flatnonzero(marked)
        implied = graph.ontology.ancestors[numbers].indices if graph.ontology else []
        numbers = numbers[~np.isin(numbers, implied) | (numbers == label)]
        return [graph.label_titles[c] for c in sorted(numbers, key=lambda c: c != label)] or ["none"]

    lines = {"Shared labels": named(first & second)} if both else {}
    for node, own in {source: first & ~second, target: second & ~first}.items():
        if not node_types.labelled_types(graph)[node]:
            continue
        lines["Only " * bool(both) + graph.titles[node]] = (
            named(own) if graph.labelled[node] else ["unlabelled"]
        )
    st.markdown(
        "  \n".join(f"**{plain(title)}:** {plain('; '.join(names))}" for title, names in lines.items())
    )


def _stored(run: Run, source: int, target: int) -> pd.DataFrame:
    graph, values = run.graph, run.edge_values
    positions = np.array(
        list(dict.fromkeys([graph.position(source, target), graph.position(target, source)]))
    )
    return pd.concat([values.at(positions, layer) for layer in range(1, values.layers + 1)])


def _probabilities(run: Run, edges: pd.DataFrame, about: str) -> None:
    table = titled(run.graph, edges)
    charts.heading("How likely the model is to select it", about)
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


def _effect(run: Run, source: int, target: int, label: int | None) -> None:
    from gibcore.results import explanations, model, what_if  # late, since they load PyTorch

    graph = run.graph
    charts.heading(
        f"{plain(graph.titles[target])}'s prediction without this edge",
        "The model is run again without it, so the other edges share its probability. That is why deleting "
        "an edge that supports a label can raise the prediction: the others may support it more. "
        "Inputs made from the whole graph stay as they were.",
    )
    place, may_skip = st.container(), graph.num_labels > MANY_LABELS and not run.lacks("explanations")
    if may_skip and label is not None and not st.button(f"Show all {graph.num_labels:,} labels"):
        labels = np.array([explanations.of(run, target, label).deciding_label])
        without = expit([what_if.logit_without_edge(run, source, target, label)])
        if graph.ontology is not None:
            place.caption("This is the term's own score. A narrower term could overtake it, and so raise it.")
    else:
        labels, without = np.arange(graph.num_labels), model.without_edge(run, source, target)
    before = run.probabilities(target)[labels]
    table = pd.DataFrame(
        {
            "label": pd.Index(graph.label_titles)[labels],
            "with": before,
            "without": without,
            "change": without - before,
        }
    )
    columns = {
        "label": "Label",
        "with": number("With"),
        "without": number("Without"),
        "change": number("Change", form="%+.3f"),
    }
    with place:
        widgets.table(
            table.iloc[np.lexsort((-table["change"].abs(), labels != label))], columns, "edge_effect", most=4
        )
