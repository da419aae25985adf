"""How much each of a graph's networks contributed, overall and to each label."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from gibcore.graph.networks import LEAST_TRUST
from gibcore.runs import exports
from gibcore.runs.results import Run
from gibcore.ui.common import charts, label_picker, widgets
from gibcore.ui.common.widgets import number

LITTLE = 0.02
SHARE = (
    "A network's lift is how far its edges raise the logit of a label's known members above that of other "
    "nodes. Its share is its part of all the networks' lift. A network or a label whose lifts could all be "
    "chance gets no share."
)
VERDICTS = (
    f"With {LITTLE:.0%} or more it helps. With less it adds little, and it is useless if its trust is "
    f"also at the floor of {LEAST_TRUST:g}."
)


def show(run: Run) -> None:
    table, weights = run.networks(), run.graph.edge_attributes.networks
    if not run.has("network_error"):
        st.warning("This run is from an earlier version, whose shares were not tested against chance.")
    elif not table["share"].any():
        st.info("No network clearly helps to predict any label, so none has a share.")
    overall = pd.DataFrame(
        {
            "network": list(weights),
            "share": run.network_shares(),
            "trust": [
                trust[[(w > 0).any(), (w < 0).any()]].max(initial=0)
                for trust, w in zip(run.array("network_trust"), weights.values(), strict=True)
            ],
            "edges": [np.count_nonzero(weight) for weight in weights.values()],
        }
    ).sort_values("share", ascending=False, kind="stable")
    overall["verdict"] = np.select(
        [overall["share"] >= LITTLE, overall["trust"] > LEAST_TRUST], ["helps", "adds little"], "useless"
    )
    charts.heading("Over all labels", f"{SHARE} {VERDICTS}")
    columns = {
        "network": "Network",
        "share": widgets.probability("Share"),
        "verdict": "Verdict",
        "trust": number(
            "Trust",
            "What one of its strongest edges weighs, against the best network's. "
            "It is learned from how alike the labels of the nodes that it joins are.",
            "%.2f",
        ),
        "edges": number("Edges", form="localized"),
    }
    widgets.table(overall, columns, "networks_overall")

    charts.heading("Each label", "Each network's share. Press a heading to sort by it.")
    shares = table.pivot_table("share", "label", "network", sort=False)[overall["network"]]
    shares = shares.rename(index=label_picker.option_text(run.graph))
    named = {f"network {i}": widgets.probability(name) for i, name in enumerate(shares)}
    widgets.table(
        shares.set_axis(list(named), axis=1).reset_index(),
        {"label": "Label", **named},
        "networks_labels",
        most=12,
    )
    widgets.downloads("networks", (".csv", ".md", ".tex"), partial(exports.to_bytes, run, "networks"))
