"""What a label-free run found: its clusters, as a table and a picture."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gibcore.evaluation import clusters
from gibcore.reports.charts import COLOURS, Axis, Chart, Series
from gibcore.reports.document import Block, Charts, Column, Table, counted

if TYPE_CHECKING:
    from gibcore.results.tables import Results

POINTS, NAMED = 2000, 4


def table(run: Results) -> pd.DataFrame:
    """Each cluster's size, its nodes of highest degree, and any labels that are enriched in it."""
    graph, found, rows = run.graph, run.clusters(run.usual_clusters), []
    titles = dict(zip(graph.label_names, graph.label_titles, strict=True))
    for cluster in np.unique(found):
        members = np.flatnonzero(found == cluster)
        hubs = members[np.argsort(-graph.degree[members], kind="stable")[:NAMED]]
        row = {"cluster": cluster, "nodes": len(members), "hubs": "; ".join(graph.titles[hubs])}
        if graph.num_labels:
            best = clusters.enrichment(graph, members).query(f"q < {clusters.SIGNIFICANT}").head(NAMED)
            row["labels"] = "; ".join(
                f"{titles[each.label]} ({each.share:.0%})" for each in best.itertuples()
            )
        rows.append(row)
    return pd.DataFrame(rows)


def blocks(run: Results, found: pd.DataFrame) -> list[Block]:
    columns = {
        "cluster": Column("Cluster", "d"),
        "nodes": Column("Nodes", ",d"),
        "hubs": Column("Best linked members"),
        "labels": Column(f"Enriched labels (q < {clusters.SIGNIFICANT}), and their share"),
    }
    return [
        f"k-means was asked for {run.usual_clusters} clusters. It finds that many in any embedding, so they "
        "are no evidence that the graph has such groups.",
        Charts([_picture(run)]),
        Table(found, columns),
    ]


def _picture(run: Results) -> Chart:
    nodes = clusters.sample_rows(run.graph.num_nodes, POINTS)
    z, cluster = run.array("embeddings")[nodes], run.clusters(run.usual_clusters)[nodes]
    centre, axes = clusters.leading_axes(z, 2)
    x, y = np.pad((z - centre) @ axes, ((0, 0), (0, 2 - axes.shape[1]))).T
    group = cluster.clip(max=len(COLOURS) - 1)  # the smallest clusters share the last colour
    series = []
    for number in np.unique(group):
        name = f"{number}" + " and up" * bool((cluster[group == number] > number).any())
        series.append(Series(name, x[group == number], y[group == number], COLOURS[number], "dots"))
    drawn = counted(len(nodes), "node") + " at random" * (len(nodes) < run.graph.num_nodes)
    return Chart(
        "The embedding, by cluster",
        f"The two leading principal components of {drawn}.",
        Axis("First component", numbered=False),
        Axis("Second component", numbered=False),
        series,
    )
