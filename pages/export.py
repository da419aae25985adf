from functools import partial

import streamlit as st

from gibcore.exports import exports
from gibcore.ui import pickers, shell, widgets

run = pickers.run(shell.begin("Export", "Take this run to your own tools. Nodes keep your own ids."))
OFFERED = {
    "embeddings": (True, "A row for each node: node, z0, z1, … The Projector's zip holds its two TSV files."),
    "predictions": (
        run.has("predictions"),
        "A row for each node: its split, and a probability for each label.",
    ),
    "edges": (
        run.has("probability"),
        "A row for each directed edge and layer, with its probability and variance.",
    ),
    "coordinates": (True, "PCA coordinates and k-means clusters. t-SNE and UMAP are on the Embeddings page."),
    "labels": (run.has("predictions"), "AUC with its interval, AP and prevalence of each label."),
    "metrics": (bool(run.metrics["test"]), "Validation and test scores. The JSON also holds the settings."),
    "history": (bool(run.summary["epochs"]), "Loss terms and validation scores of each epoch."),
    "weights": (
        bool(run.summary["epochs"]),
        "The best epoch's weights, with the settings in the file's metadata.",
    ),
}
grid = st.grid(2, min_column_width=420)
for what, (present, about) in OFFERED.items():
    if present:
        with grid.card(what.capitalize(), caption=about, border=True):
            endings = [ending for ending in exports.FORMATS[what] if ending in widgets.FORMAT_NAMES]
            widgets.downloads(f"{run.id}-{what}", endings, partial(exports.to_bytes, run, what))
st.caption(
    "In CSV, an apostrophe goes before any name that a spreadsheet would run as a formula; "
    "Parquet and NPZ keep "
    "names exactly. To save a figure, use the button at its top right. Very large files are quicker this way:"
)
st.code(f"gibcore export {run.id} embeddings --out embeddings.parquet", "bash")
