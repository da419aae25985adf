"""What made one prediction: its sum, and where one message came from."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import streamlit as st
from scipy.special import expit

from gibcore.evaluation import glossary, node_types
from gibcore.figures.text import clipped
from gibcore.results import column_values, known_members
from gibcore.runs.results import Run
from gibcore.runs.store import abilities
from gibcore.ui.common import charts, url, widgets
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
    "The node itself: its features and its number of edges. Its other labels: what those that it is known to "
    "have say about this one. All else comes along edges, and the table shows each neighbour's contribution."
)
NAMED_PARTS = NAMED_MEMBERS = 4


def load(run: Run, node: int, label: int) -> "Explanation":
    with st.spinner("Tracing the prediction…"):
        from gibcore.results import explanations  # late, since it loads PyTorch

        return explanations.of(run, node, label)


def variance_means(run: Run) -> str:
    forecast = "format" in run.summary and "explanations" in abilities.kind(run.record).abilities
    return glossary.VARIANCE if forecast else glossary.PUBLISHED_VARIANCE


def total(why: "Explanation") -> None:
    graph = why.run.graph
    lines = [f"**{plain(graph.label_titles[why.label])}: probability {expit(why.logit):.2f}**"]
    if graph.labels[why.node, why.label]:
        lines.append(":gray[Known to have it. Predicted with this label hidden.]")
    if not node_types.may_have(graph, why.node, why.label):
        kind = plain(node_types.names(graph, np.array([why.node])))
        lines.append(f":gray[No {kind} is known to have it, so this node is no candidate.]")
    if why.deciding_label != why.label:
        child = plain(graph.label_titles[why.deciding_label])
        lines.append(f":gray[It follows from the more specific {child}, whose parts are shown.]")
    own_labels = f"its other labels {why.own_labels.sum():+.2f}, " * bool(len(why.own_labels))
    lines.append(
        f"Logit {why.logit:+.2f} = prior {why.prior:+.2f}, the node itself {itself(why):+.2f}, {own_labels}"
        f"neighbours **{why.received:+.2f}**"
    )
    st.markdown("  \n".join(lines), help=LOGIT)
    named = []
    if len(why.features):
        values = column_values.of_node(graph, why.node, why.features.index)
        titles = [
            f"{column} ({clipped(value, 24)})" if value else column
            for column, value in zip(why.features.index, values, strict=True)
        ]
        named.append(f"Its columns: {_largest(why.features.set_axis(titles))}.")
    if len(why.own_labels):
        named.append(f"Its other labels: {_largest(why.own_labels.rename(graph.label_titles.__getitem__))}.")
    if named:
        st.caption("  \n".join(named))


def itself(why: "Explanation") -> float:
    """What the node's own features and degree add."""
    return why.own + float(why.features.sum())


def _largest(parts: pd.Series) -> str:
    parts = parts.sort_values(key=np.abs, ascending=False, kind="stable")
    named, rest = parts.iloc[:NAMED_PARTS], parts.iloc[NAMED_PARTS:]
    texts = [f"{plain(title)} **{adds:+.2f}**" for title, adds in named.items()]
    return "; ".join(texts + [f"{len(rest)} more **{rest.sum():+.2f}**"] * bool(len(rest)))


def own_columns(why: "Explanation") -> None:
    """The node's own part by column, with a last row for the rest, so that the rows add up to it."""
    if why.features.empty:
        return
    graph, parts = why.run.graph, why.features.sort_values(key=np.abs, ascending=False, kind="stable")
    all_named = len(parts) == len(set(graph.feature_sources))
    table = pd.DataFrame(
        {
            "column": [
                *parts.index,
                "(degree and baseline)" if all_named else "(other columns, degree and baseline)",
            ],
            "contribution": [*parts, why.own],
            "value": [*column_values.of_node(graph, why.node, parts.index), ""],
        }
    )
    charts.heading(
        f"The node itself: {itself(why):+.2f}",
        "What each of its values adds, beyond the baseline that typical values would add.",
    )
    columns = {
        "column": "Column",
        "contribution": widgets.number("Contribution", form="%+.2f"),
        "value": "Its value",
    }
    widgets.table(table, columns, "own_columns", most=5)


def members_behind(why: "Explanation") -> None:
    """A row for each neighbour that raises the logit most, with the known members that it leads to."""
    graph, leading = why.run.graph, known_members.leading_neighbours(why, known_members.NEIGHBOURS)
    if leading.empty:
        return
    behind = [known_members.behind(why, neighbour) for neighbour in leading.index]
    numbers = leading.index.to_numpy()
    table = pd.DataFrame(
        {
            "through": graph.titles[numbers],
            "contribution": leading.to_numpy(),
            "members": [len(edges) for edges in behind],
            "leading": [
                "; ".join(graph.titles[edges["source"].to_numpy()[:NAMED_MEMBERS]]) for edges in behind
            ],
        }
    )
    charts.heading(
        "Known members behind it", "Through the neighbours that raise the logit most. Open an edge for more."
    )
    columns = {
        "through": "Through",
        "contribution": widgets.number("Contribution", "What this neighbour adds to the logit.", "%+.2f"),
        "members": widgets.number("Members", "Its neighbours that the model knew to have the label.", "%d"),
        "leading": st.column_config.TextColumn(
            "Leading members", width=900, help="Those that add most to this neighbour's own logit."
        ),
    }
    if (row := widgets.table(table, columns, "members_behind", "Edge", most=5)) is not None:
        url.put(source=graph.node_ids[numbers[row]], target=graph.node_ids[why.node])
        st.rerun()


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
            "adds": widgets.number("Contribution", form="%+.3f"),
        },
    )
    _behind(why, source, hop + 1)
    return edges


def _behind(why: "Explanation", node: int, hop: int) -> None:
    graph, name = why.run.graph, plain(why.run.graph.titles[node])
    if (edges := why.into(node, hop)) is None:
        neighbours = graph.adjacency[[node]].indices
        members = graph.titles[neighbours[known_members.is_member(why, neighbours)]]
        listed = f": {plain(', '.join(members[:20]))}{' and more' * (len(members) > 20)}" * bool(len(members))
        st.markdown(
            f"**{len(members):,} of {name}'s {len(neighbours):,} neighbours are known members**{listed}"
        )
        return
    edges = edges[edges["source"] != node]
    edges = edges.sort_values("contribution", key=np.abs, ascending=False, kind="stable")
    sources = edges["source"].to_numpy()
    charts.heading(
        f"What reached {name}",
        "What its own neighbours added to its logit, one layer earlier. These don't add up to what it sends.",
    )
    table = edges.assign(name=graph.titles[sources], member=known_members.is_member(why, sources))
    columns = {
        "name": "Neighbour",
        "contribution": widgets.number("Contribution", form="%+.3f"),
        "member": "Known member",
    }
    widgets.table(table, columns, "behind", most=5)
