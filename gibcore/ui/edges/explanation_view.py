"""What made one prediction: its sum, and where one message came from."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import streamlit as st
from scipy.special import expit

from gibcore.evaluation import glossary
from gibcore.evaluation.subgraph import Into
from gibcore.runs.results import Run
from gibcore.runs.store import abilities
from gibcore.ui.common import charts, widgets
from gibcore.ui.common.text import plain

if TYPE_CHECKING:
    from gibcore.results.explanations import Explanation

ORIGINS = {
    "base": "Its position in the network, and its features",
    "relayed": "What reached it from its own neighbours",
    "belief": "Its known labels",
    "constant": "The kind of edge, whatever the label",
    "vote": "Its vote, as a neighbour that shares other labels",
}
LOGIT = (
    "The logit is the log of the odds. Prior: how common the label is among nodes with as many other labels. "
    "Own part: the node's features and its number of edges. Its labels: what the others that it is known to "
    "have say about this one. All else comes along edges, and the table shows each neighbour's share."
)
NAMED_LABELS = 4


def load(run: Run, node: int, label: int) -> "Explanation":
    with st.spinner("Tracing the prediction…"):
        from gibcore.results import explanations  # late, since it loads PyTorch

        return explanations.of(run, node, label)


def variance_means(run: Run) -> str:
    forecast = "format" in run.summary and "explanations" in abilities.kind(run.record).abilities
    return glossary.VARIANCE if forecast else glossary.PUBLISHED_VARIANCE


def rings(why: "Explanation") -> Into:
    """A neighbour whose labels were seen relays nothing. Behind it stand further known members next to it."""

    def into(node: int, hop: int) -> pd.DataFrame | None:
        edges = why.into(node, hop)
        if edges is not None or hop != 2:
            return edges
        edges = why.run.edge_values.into(node, 1)
        further = ~edges["source"].isin(why.edges["source"])
        members = edges[_is_member(why, edges["source"].to_numpy()) & further]
        return members.assign(probability=np.nan, variance=np.nan, contribution=np.nan)

    return into


def total(why: "Explanation") -> None:
    graph = why.run.graph
    lines = [f"**{plain(graph.label_titles[why.label])}: probability {expit(why.logit):.2f}**"]
    if graph.labels[why.node, why.label]:
        lines.append(":gray[Known to have it. Predicted with this label hidden.]")
    if why.deciding_label != why.label:
        child = plain(graph.label_titles[why.deciding_label])
        lines.append(f":gray[It follows from the more specific {child}, whose parts are shown.]")
    own_labels = f"its labels {why.own_labels.sum():+.2f}, " * bool(len(why.own_labels))
    lines.append(
        f"Logit {why.logit:+.2f} = prior {why.prior:+.2f}, own part {why.own:+.2f}, {own_labels}"
        f"neighbours **{why.received:+.2f}**"
    )
    st.markdown("  \n".join(lines), help=LOGIT)
    if len(why.own_labels):
        st.caption(f"Its labels: {_own_labels(why)}.")


def _own_labels(why: "Explanation") -> str:
    parts = why.own_labels.sort_values(key=np.abs, ascending=False, kind="stable")
    named, rest = parts.iloc[:NAMED_LABELS], parts.iloc[NAMED_LABELS:]
    texts = [f"{plain(why.run.graph.label_titles[label])} **{adds:+.2f}**" for label, adds in named.items()]
    return "; ".join(texts + [f"{len(rest)} more **{rest.sum():+.2f}**"] * bool(len(rest)))


def message(why: "Explanation", source: int, target: int, hop: int) -> pd.DataFrame | None:
    """One edge's contribution by origin, and then the sender's own sources. Returns the edge, if traced."""
    graph = why.run.graph
    if (edges := why.into(target, hop)) is None:
        st.info(f"This edge is context: it carries nothing to {plain(graph.titles[why.node])}'s prediction.")
        return None
    edges = edges[edges["source"] == source]
    edge = edges.iloc[0]
    seen = why.run.visible(np.array([source]), why.node)[0]
    titles = ORIGINS if seen else ORIGINS | {"belief": "What it believes its labels to be"}
    origins = [origin for origin in titles if edge[origin]]
    charts.heading(
        f"It adds {edge['contribution']:+.3f} to {plain(graph.titles[target])}'s logit",
        f"For {plain(graph.label_titles[why.label])}, in layer {edge['layer']:.0f}.",
    )
    table = pd.DataFrame({"origin": [titles[o] for o in origins], "adds": [edge[o] for o in origins]})
    st.dataframe(
        table,
        hide_index=True,
        column_config={
            "origin": f"What {graph.titles[source]} sends",
            "adds": widgets.number("Adds", form="%+.3f"),
        },
    )
    _behind(why, source, hop + 1)
    return edges


def _behind(why: "Explanation", node: int, hop: int) -> None:
    graph, name = why.run.graph, plain(why.run.graph.titles[node])
    if (edges := why.into(node, hop)) is None:
        neighbours = graph.adjacency[[node]].indices
        members = graph.titles[neighbours[_is_member(why, neighbours)]]
        listed = f": {plain(', '.join(members[:20]))}{' and more' * (len(members) > 20)}" * bool(len(members))
        st.markdown(
            f"**{len(members):,} of {name}'s {len(neighbours):,} neighbours "
            f"were seen to have the label**{listed}"
        )
        return
    edges = edges[edges["source"] != node]
    edges = edges.sort_values("contribution", key=np.abs, ascending=False, kind="stable")
    sources = edges["source"].to_numpy()
    charts.heading(f"What reached {name}", "What its own neighbours added to its logit, one layer earlier.")
    table = edges.assign(name=graph.titles[sources], member=_is_member(why, sources))
    columns = {
        "name": "Neighbour",
        "contribution": widgets.number("Adds", form="%+.3f"),
        "member": "Seen to have the label",
    }
    widgets.table(table, columns, "behind", most=5)


def _is_member(why: "Explanation", nodes: np.ndarray) -> np.ndarray:
    return why.run.graph.labels[nodes, why.label] & why.run.visible(nodes, why.node)
