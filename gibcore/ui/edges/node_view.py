"""One node on the Edges page: which node and label, and the picture of its edges."""

import numpy as np
import pandas as pd
import streamlit as st

from gibcore.evaluation import node_types
from gibcore.evaluation import subgraph as sampling
from gibcore.figures import neighbourhood
from gibcore.graph.graph import Graph
from gibcore.graph.splits import part_names
from gibcore.results import known_members
from gibcore.runs.results import Run
from gibcore.runs.store import abilities
from gibcore.ui.common import diagram_view, monitor, pickers, states
from gibcore.ui.edges import edge_view, explanation_view, node_controls, node_tables


def show(run: Run) -> None:
    graph, state = run.graph, states.Edges.read()
    if (node := pickers.node_named(graph, state)) is None:
        node = _first_node(graph, run.node_lists()["Random"])
    state = node_controls.show(run, state, node)
    label = graph.label_names.index(state.label) if state.label else None
    why = None if label is None or run.lacks("explanations") else explanation_view.load(run, node, label)
    through = why is not None and known_members.through_other_type(graph, node, why.label)
    into = known_members.rings(why) if why else sampling.stored_rings(run.edge_values, state.layer)
    seed = state.seed if state.draw == "At random" else None
    subgraph = sampling.sample(node, into, state.hops, state.fanout, seed, neighbourhood.FURTHER_EDGES)
    edges = sampling.above(subgraph, state.threshold)
    grid = st.grid(2, min_column_width=540, gap="medium")
    with grid.container():
        _picture(run, subgraph, edges, state.show, label)
        about = _left_out(run, node, subgraph, edges, state.layer)
        no_sum = through and state.show == "contribution" and (edges["hop"] > 1).any()
        st.caption(f"{known_members.NO_SUM} {about}" if no_sum else about)
    with grid.container():
        if why:
            explanation_view.total(why)
        node_tables.facts(run, node)
        if run.lacks("explanations") == abilities.AGAIN:
            monitor.offer_again(run.record, "It has no contributions, which say what each neighbour adds.")
        if why and through:
            explanation_view.members_behind(why)
        if why:
            node_tables.neighbours(run, node, why.edges, label, explanation_view.itself(why))
            explanation_view.own_columns(why)
        else:
            node_tables.neighbours(run, node, run.edge_values.into(node, state.layer), label)
        node_tables.labels(run, node, label)
    source, target = (pickers.node_named(graph, state, end) for end in ("source", "target"))
    if source is not None and target is not None:
        hop = sampling.hop_of(subgraph, source, target)
        edge_view.show(run, node, source, target, hop, label, why)


def _first_node(graph: Graph, random: np.ndarray) -> int:
    """An ordinary node with enough neighbours to make a picture, of a type that has labels."""
    if len(fitting := random[node_types.labelled_types(graph)[random]]):
        random = fitting
    return int(random[np.abs(graph.degree[random] - 10).argmin()])


def _picture(
    run: Run, subgraph: sampling.Subgraph, edges: pd.DataFrame, measure: str, label: int | None
) -> None:
    graph, nodes = run.graph, subgraph.nodes.index.to_numpy()
    split = part_names(run.array("split")[nodes], graph.labelled[nodes])
    facts = pd.DataFrame({"split": split, "labels_visible": run.visible(nodes, nodes[0])}, nodes)
    figure = neighbourhood.figure(run.edge_values, subgraph, facts, measure, label, edges)
    with st.container(key="network"):
        click = diagram_view.show(figure, heading=False, opens_edges=True)
    if click.node is not None and click.node != neighbourhood.REST:
        edge_view.move(graph, click.node, label)
        st.rerun()
    if click.edge and neighbourhood.REST not in click.edge:
        edge_view.select(graph, *click.edge)
        st.rerun()


def _left_out(run: Run, node: int, subgraph: sampling.Subgraph, edges: pd.DataFrame, layer: int) -> str:
    degree, inner = run.graph.degree[node], edges[edges["hop"] == 1]
    if degree == 0:
        return "This node has no neighbours, so its result rests on its own inputs."
    text = "Click a node to move there, or an edge to open it. "
    text += f"Edges into the centre that are drawn: {len(inner):,} of {degree:,}"
    if run.has("probability"):
        own = run.edge_values.into(node, layer)["probability"].iloc[0]
        text += f", with {inner['probability'].sum():.0%} of its probability; {own:.0%} is on itself"
    text += "."
    if "contribution" in edges and len(rest := sampling.undrawn(subgraph, edges)):
        text += (
            f" The drawn ones add {inner['contribution'].sum():+.2f} to the logit, "
            f"and the other {len(rest):,} add {rest['contribution'].sum():+.2f}."
        )
    if subgraph.available > degree:
        text += f" Further out: {len(edges) - len(inner):,} of {subgraph.available - degree:,}."
        if run.has("probability"):
            text += " Each hop is in the layer that carries it to the centre."
    if "contribution" in edges and edges["contribution"].isna().any():
        text += (
            " A neighbour whose labels the model used relays nothing from further out. Its dotted lines are "
            "context: they lead to more nodes that are known to have the label."
        )
    return text
