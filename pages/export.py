from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from gibcore.runs import exports
from gibcore.runs.store import abilities
from gibcore.ui.common import diagram_view, label_picker, monitor, pickers, shell, states, widgets
from gibcore.ui.common.text import plain

run = pickers.run(
    shell.begin("Export", "Hand this run over, or take it to your own tools. Nodes keep your own ids.")
)
# Each card's title, then what it exports, what the run needs for that, and its caption.
CARDS = {
    "Candidates": ("candidates", "predictions", "The 100 best of every label, with their precision."),
    "Explanations": (
        "explanations",
        "explanations",
        "For one label, each node's prior, own part and neighbours' contributions.",
    ),
    "Final predictions": (
        "predictions",
        "final",
        "A probability for each node and label, from all known labels except the one predicted.",
    ),
    "CAFA predictions": (
        "cafa",
        "predictions",
        "Node, label and score, for each candidate with a probability of 0.01 or more.",
    ),
    "Held-out predictions": (
        "predictions",
        "predictions",
        "The same from the training labels alone. The scores come from these.",
    ),
    "Embeddings": (
        "embeddings",
        "embeddings",
        "A row for each node: node, z0, z1, … The Projector's zip holds its two TSV files.",
    ),
    "Edges": (
        "edges",
        "probability",
        "Each directed edge in each layer: probability, variance and any weights.",
    ),
    "Networks": ("networks", "network_lift", "Each network's share in predicting each label."),
    "Coordinates": (
        "coordinates",
        "embeddings",
        "Every node's PCA coordinates and k-means cluster. t-SNE and UMAP are on the Embeddings page.",
    ),
    "Labels": ("labels", "predictions", "AUC with its interval, AP and prevalence of each label."),
    "Metrics": ("metrics", "predictions", "Validation and test scores. The JSON also holds the settings."),
    "History": ("history", "weights", "Loss terms and validation scores of each epoch."),
    "Weights": ("weights", "weights", "The best epoch's weights, with the settings in the file's metadata."),
}
TOO_LARGE_FOR_EXCEL = ("explanations", "predictions", "embeddings", "edges")  # on a graph of ordinary size


def file_name(*words: str) -> str:
    """The run's title and id, and then what the file holds."""
    return "-".join(filter(None, map(diagram_view.file_name, (run.record.title, run.id, *words))))


def download(title: str, name: str, ending: str, content: Callable[[str], bytes], **style: Any) -> None:
    make, key = partial(content, ending), f"download_{name}{ending}"
    st.download_button(
        title, make, name + ending, key=key, icon=":material/download:", on_click="ignore", **style
    )


state = states.Export.read()
findings = "candidates" if run.has("predictions") else "clusters"
about = (
    f"One file to hand over, which opens offline and prints: the verdicts, {findings}, figures, a methods "
    "paragraph and the settings. The workbook has its sentences and tables."
)
with st.grid(1).card("Report", caption=about, border=True), st.container(horizontal=True):
    report = partial(exports.to_bytes, run, "report")
    download("Save the report", file_name("report"), ".html", report, type="primary")
    download("Excel", file_name("report"), ".xlsx", report)
grid, missing = st.grid(2, min_column_width=400), dict[str, list[str]]()
for title, (what, needs, about) in CARDS.items():
    if why := run.lacks(needs):
        missing.setdefault(why, []).append(title.lower())
    elif what == "history" and not run.summary["epochs"]:
        missing[f"Run {run.id} was not trained in epochs."] = ["history"]
    else:
        with grid.card(title, caption=about, border=True):
            options: dict[str, Any] = {"labels": "all"} if needs == "final" else {}
            detail = ""
            if what == "explanations":
                bar = st.container(horizontal=True, vertical_alignment="bottom")
                detail = options["label"] = label_picker.choose(bar, run.graph)
            if what == "coordinates":
                options["clusters"] = pickers.clusters(run, state)
                detail = f"{options['clusters']} clusters"
            endings = [ending for ending in exports.FORMATS[what] if ending in widgets.FORMAT_NAMES]
            name, content = file_name(title.lower(), detail), partial(exports.to_bytes, run, what, **options)
            with st.container(horizontal=True):
                with st.container(width="content"):
                    widgets.downloads(name, endings, content)
                if ".xlsx" in exports.endings(what) and what not in TOO_LARGE_FOR_EXCEL:
                    download("Excel", name, ".xlsx", content)
for why, titles in missing.items():
    if why == abilities.AGAIN:
        monitor.offer_again(run.record, f"It has no {' or '.join(titles)}.")
    else:
        st.info(f"**No {', '.join(titles)}.** {plain(why.replace(f'Run {run.id}', 'This run'))}")
st.caption(
    "In CSV, an apostrophe goes before any name that a spreadsheet would run as a formula; Excel, Parquet "
    "and NPZ keep names exactly. To save a figure, use the button at its top right. Very large files are "
    "quicker this way:"
)
st.code(f"gibcore export {run.id} embeddings --out embeddings.parquet", "bash")
