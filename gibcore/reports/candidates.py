"""A run's candidates for a few labels, each with its reasons in words."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gibcore.evaluation.candidates import pool
from gibcore.figures.diagram import CANDIDATES, Diagram
from gibcore.figures.text import shortened
from gibcore.graph.graph import Graph
from gibcore.reports.document import Block, Column, Heading, Note, Picture, Table, counted

if TYPE_CHECKING:
    from gibcore.results.tables import Results

LABELS, FOR_EACH, FOR_ONE = 8, 10, 50  # labels, and candidates for each of them or for a single one
FIGURES = 2
NAMED, LONGEST_NAME = 3, 60  # sources in each part of a reason, and their characters
SLIGHT = 0.05  # of a logit


def tables(run: Results, scores: pd.DataFrame, label: str | None) -> dict[int, pd.DataFrame]:
    """By label number: the candidates of `label`, or else of the first labels in `scores`."""
    numbers = scores.index[:LABELS] if label is None else [run.label_number(label)]
    return {number: _table(run, number, FOR_EACH if label is None else FOR_ONE) for number in numbers}


def blocks(run: Results, scores: pd.DataFrame, found: dict[int, pd.DataFrame]) -> list[Block]:
    graph, result = run.graph, _introduction(run, found)
    for place, (number, table) in enumerate(found.items()):
        title, name = graph.label_titles[number], graph.label_names[number]
        detail = graph.names.labels.get(name, "") if title == name else name
        result += [Heading(title), Note(f"{detail} · " * bool(detail) + _standing(scores.loc[number], table))]
        if table.empty:
            continue
        result.append(_shown(table))
        if place < FIGURES:
            diagram = Diagram.of(
                graph,
                f"Candidates for {title}",
                np.flatnonzero(graph.labels[:, number] & ~graph.blank),
                table.index.to_numpy()[:CANDIDATES],
                run.probabilities((slice(None), number)),
            )
            result.append(Picture(diagram.to_svg()))
    return result


def reasons(parts: pd.DataFrame, label_titles: dict[str, str]) -> str:
    """One node's rows of `explanations`: a line for each kind of part, with its sum and its main sources."""
    parts = parts[parts["part"] != "prior"].sort_values("contribution", ascending=False)
    names = parts.get("source_name", parts["source"]).fillna(parts["source"])
    names = names.mask(parts["part"] == "label", parts["source"].map(label_titles))
    lines = []
    for part, total in parts.groupby("part")["contribution"].sum().sort_values(ascending=False).items():
        if abs(total) >= SLIGHT:
            sources = names[(parts["part"] == part) & (parts["contribution"] * total > 0)].dropna()
            main = _listed(sources if total > 0 else sources[::-1])
            title = "The node itself" if part == "own" else f"{part.capitalize()}s"
            lines.append(f"{title} {total:+.1f}" + f": {main}" * bool(main))
    return "\n".join(lines)


def _table(run: Results, number: int, most: int) -> pd.DataFrame:
    graph, label = run.graph, run.graph.label_names[number]
    # A node with a class can have no other, so the unlabelled ones are what is asked for.
    among = "unlabelled" if graph.single_label and not _all_classed(graph) else "all"
    table = run.candidates(label, most, among=among, ranges=False)
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    if _all_classed(graph):
        table = table.drop(columns=["chance", "expected_hits"])
        table["known_class"] = np.array(graph.label_titles)[graph.labels[table.index].argmax(axis=1)]
    if run.lacks("explanations"):
        return table.assign(neighbours=[_carriers(run, node, number) for node in table.index])
    titles = dict(zip(graph.label_names, graph.label_titles, strict=True))
    return table.assign(reasons=[reasons(run.explain(node, label), titles) for node in table["node"]])


def _all_classed(graph: Graph) -> bool:
    return graph.single_label and not (pool(graph, "unlabelled") & graph.of_same_type(graph.labelled)).any()


def _carriers(run: Results, node: int, label: int) -> str:
    graph = run.graph
    neighbours = graph.incoming[1][graph.edges_into(np.array([node]))[0]]
    carriers = neighbours[graph.labels[neighbours, label]]
    named = _listed(graph.titles[carriers]) + "; …" * (len(carriers) > NAMED)
    return f"{len(carriers):,} of {len(neighbours):,}" + f": {named}" * bool(named)


def _listed(names: Iterable[str]) -> str:
    """With semicolons, since names may hold commas."""
    return "; ".join(shortened(name, LONGEST_NAME) for name in islice(names, NAMED))


def _introduction(run: Results, found: dict[int, pd.DataFrame]) -> list[Block]:
    graph, shown = run.graph, len(found)
    if _all_classed(graph):
        sentences = [
            "Every node's class is known, so there is nothing left to find. For each class, these are the "
            "nodes of other classes that the model rates highest: either it is wrong, or their class is."
        ]
    elif graph.single_label:
        sentences = [
            "For each class, these are the most probable unlabelled nodes. Chance is how likely the node is "
            "of that class, if the unlabelled nodes are like the labelled ones."
        ]
    else:
        sentences = [
            "For each label, these are the most probable nodes that are not known to have it. Chance is how "
            "likely the node truly has it, if a fifth of the labelled nodes' true labels are missing."
        ]
    if 1 < shown < graph.num_labels:
        sentences.append(
            f"Of the {graph.num_labels:,} labels, the {shown} with the surest test AUC are shown."
        )
    if run.lacks("explanations"):
        sentences.append(
            "This run cannot say why it chose a node. The neighbours that are known to have the label are "
            "context, and not its reasons."
        )
    else:
        sentences.append(
            "The reasons say what each kind of evidence adds to the logit, and its main sources."
        )
    return [" ".join(sentences)]


def _standing(score: pd.Series, table: pd.DataFrame) -> str:
    if pd.isna(score["auc"]):
        tested = "The test nodes cannot check this label."
    else:
        tested = f"Test AUC {score['auc']:.2f} ({score['auc_low']:.2f} to {score['auc_high']:.2f})."
        tested += " That is not clearly above chance." * bool(score["auc_low"] <= 0.5)
    if table.empty:
        return f"{tested} No node is left to be a candidate."
    if "chance" not in table:
        return tested
    hits = table["chance"].sum()
    return f"{tested} By their chances, about {hits:.1f} of {counted(len(table), 'candidate')} would have it."


def _shown(table: pd.DataFrame) -> Table:
    measure = "chance" if "chance" in table else "probability"
    columns = {
        "rank": Column("#", "d"),
        "name" if "name" in table else "node": Column("Node", below="node"),
        measure: Column(measure.capitalize(), ".2f"),
        "known_class": Column("Known class"),
        "reasons": Column("Reasons", lines=True),
        "neighbours": Column("Neighbours with the label"),
        "description": Column("Description"),
    }
    return Table(table, columns)
