"""How models, runs and rankings show themselves in a notebook. Users' text stays text."""

from collections.abc import Mapping
from html import escape
from typing import Any

import pandas as pd

from gibcore.evaluation.glossary import METRICS
from gibcore.graph.graph import Graph

_PARTS = {"val": "Validation", "test": "Test", "all": "All labelled"}


def card(title: str, about: str, table: pd.DataFrame | None = None) -> str:
    shown = "" if table is None else table.to_html(index=False, na_rep="–", float_format="{:.3f}".format)
    # These classes keep Jupyter from reading text between dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><strong>{escape(title)}</strong><br>{escape(about)}</p>{shown}</div>"
    )


def fitted(title: str, about: str, graph: Graph, metrics: Mapping[str, Mapping[str, Any]]) -> str:
    """A fitted model or a run, with its graph's size and its scores."""
    size = "{nodes:,} nodes, {edges:,} edges, {labels:,} labels and {features:,} features.".format(
        **graph.counts()
    )
    scores = (
        pd.DataFrame(metrics, dtype=float).reindex(list(METRICS)).dropna(how="all").rename(columns=_PARTS)
    )
    scores = scores.rename(index=lambda key: METRICS[key].title).rename_axis("Metric").reset_index()
    return card(title, f"{about} {size}", scores if len(scores) else None)
