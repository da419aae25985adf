"""What put one node where it is in a ranking."""

import numpy as np
import pandas as pd
import streamlit as st

from gibcore.errors import GibError
from gibcore.figures.text import clipped
from gibcore.ranking.result import Ranking
from gibcore.ui.common import charts
from gibcore.ui.common.text import plain

PARTS = {"member": ("Member", 4), "neighbour": ("Neighbour", 2), "negative": ("Negative", 1)}  # named ones
_ROOM = 0.35  # beside the bars for their values, as a share of the bars' span


def show(ranking: Ranking, node: int) -> bool:
    """Returns whether the node is a candidate."""
    graph, rank = ranking.graph, int(ranking.ranks(np.array([node]))[0])
    try:
        parts = ranking.explain(graph.node_ids[node])
    except GibError as error:
        st.info(plain(error))
        return False
    if rank:
        role = f"Candidate {rank:,}"
    elif node in ranking.negatives:
        role = "Negative"
    else:
        role = "Member, scored by the others" if node in ranking.listed else "Member outside this module"
    description = graph.names.column("description").get(node, "")
    with st.container(gap=None, key="why"):
        st.markdown(
            f"**{plain(graph.titles[node])}** &nbsp; :small[{role} · score {ranking.scores[node]:.2f}]"
        )
        if description:
            st.markdown(
                f":small[{plain(clipped(description, 130))}]",
                help=plain(description) if len(description) > 130 else None,
            )
        charts.show(_chart(parts), "score_parts")
        if graph.node_types is not None:  # a neighbour of another type says little by its name
            for row in parts[parts["leads_to"] != ""].head(PARTS["neighbour"][1]).itertuples():
                st.markdown(f":small[**{plain(row.source_name)}** links it to {plain(row.leads_to)}.]")
    return rank > 0


def _chart(parts: pd.DataFrame) -> charts.Figure:
    """The largest parts of each kind, and the sum of the others, so that the bars add up to the score."""
    bars = []
    for number, (part, (word, most)) in enumerate(PARTS.items()):
        own, colour = parts[parts["part"] == part], charts.PALETTE[number]
        named = own.loc[own["contribution"].abs().nlargest(most + (len(own) == most + 1)).index]
        bars += [(f"{word} {row.source_name}", row.contribution, colour) for row in named.itertuples()]
        if len(rest := own.drop(named.index)):
            bars.append((f"{len(rest):,} other {part}s", rest["contribution"].sum(), colour))
    bars.append(("Its degree", parts.loc[parts["part"] == "degree", "contribution"].sum(), charts.GREY))
    bars += [
        ("Rejected", drop, charts.GREY) for drop in parts.loc[parts["part"] == "rejected", "contribution"]
    ]
    names, values, colours = zip(*bars, strict=True)
    printed = {"text": [f"{value:+.2f}" for value in values], "textposition": "outside", "cliponaxis": False}
    trace = {"x": values, "marker": {"color": colours}, "constraintext": "none", **printed}
    low, high = min(0, *values), max(0, *values)
    room = _ROOM * (high - low) or 1
    chart = charts.rows(names, [trace], "Part of its score", 28)
    chart.update_xaxes(range=[low - room * (low < 0), high + room])
    return chart.update_layout(height=66 + 20 * len(names), margin_t=8)
