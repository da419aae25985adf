"""Edges, names, labels, features and split, joined by node into one graph."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gibcore.data import catalogue, naming, store
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.graph.names import Names
from gibcore.importer import sources
from gibcore.importer.join import names, networks, node_types
from gibcore.importer.join.hierarchy import Hierarchy
from gibcore.importer.join.labels import Labels
from gibcore.importer.join.nodes import Nodes
from gibcore.importer.options import NONE, Options
from gibcore.importer.parts import Parts
from gibcore.importer.read import cells
from gibcore.importer.report import Report, quoted

_DEFAULTS = Options()


@dataclass(frozen=True)
class Imported:
    graph: Graph
    report: Report


def read_graph(
    edges: Any,
    labels: Any = None,
    features: Any = None,
    split: Any = None,
    options: Options = _DEFAULTS,
    *,
    nodes: Any = None,
    label_descriptions: Any = None,
    ontology: Any = None,
    report: Report | None = None,
) -> Imported:
    """Read a graph without saving it. Its nodes are sorted by id, whatever the order of the rows.

    Each part is a path or a data frame. `edges` may also be a NetworkX graph, a PyG graph or a matrix, or a
    list or dict of any of these, each a network. `labels` and `features` may be NumPy or SciPy arrays. A
    `report` that is passed in keeps its previews even if the import is refused.
    """
    report = report or Report()
    given = {"nodes": nodes, "labels": labels, "features": features, "split": split}
    parts = Parts(
        edges, {role: source for role, source in given.items() if source is not None}, options, report
    )
    found_labels, hierarchy = _passed_up(parts.labels(), ontology, options, report)
    found_features = parts.features()
    known = parts.nodes
    if options.node_type_column not in (None, NONE) and not known.types.any():
        raise GibError(f"No table has a column “{options.node_type_column}”. Correct node_type_column.")
    if not known.used.any():
        raise GibError(f"{known.source} has no edges, and nothing else names a node. Add rows to it.")

    order = np.flatnonzero(known.used)[cells.order(known.ids[known.used])]
    ids, place = known.ids[order], np.full(len(known.ids), -1, np.int32)
    place[order] = np.arange(len(order))
    files = {name: replace(rows, pairs=place[rows.pairs]) for name, rows in parts.edges.items()}
    pairs, attributes = networks.merge(files, len(ids), report)
    matrix, labelled, titles = None, np.zeros(len(ids), bool), None
    if found_labels:
        matrix, labelled, titles = found_labels.dense(place, options.min_positives, report)
    codes = parts.split(labelled[place] & known.used)
    graph = Graph.build(ids, pairs, None, matrix, titles, labelled, None if codes is None else codes[order])

    described = found_labels.descriptions if found_labels else {}
    described = {label: described[label] for label in graph.label_names if label in described}
    described |= _descriptions(label_descriptions, graph, known)
    graph = replace(
        graph,
        edge_attributes=attributes,
        ontology=hierarchy.among(pd.Index(graph.label_names, dtype="str")) if hierarchy else None,
        node_types=node_types.finished(known.types[order], graph, options, report),
        names=Names(names.finished(known, order), described),
    )
    if found_features:
        graph = found_features.added_to(graph, place, report)
    _summarise(graph, report)
    return Imported(graph, report)


def save_dataset(name: str, imported: Imported, replace: bool = False) -> None:
    """Store an import under `name`. Earlier runs keep the graph that they were trained on."""
    if not name:
        raise GibError("The dataset needs a name. Give it one.")
    if not re.fullmatch(r"\w[\w .+()-]{0,63}", name) or name.endswith(" "):
        raise GibError(
            f"{quoted([name])} cannot name a dataset. Use up to 64 letters, digits, spaces and . _ - + ( ), "
            "starting with a letter or digit."
        )
    if name.lower() in catalogue.CATALOGUE:
        raise GibError(f"“{name}” is the name of a catalogue dataset. Choose another name.")
    with store.lock():
        if name in store.index() and not replace:
            raise GibError(f"A dataset called “{name}” exists already. Choose another name, or replace it.")
        store.register(name, imported.graph, imported.report.as_dict())
        naming.save(imported.graph.names, name, store.index()[name]["fingerprint"])


def read_names(
    dataset: str,
    nodes: Any = None,
    label_descriptions: Any = None,
    options: Options = _DEFAULTS,
    report: Report | None = None,
) -> Imported:
    """A stored dataset with new names, not yet saved. What is not given stays as it is."""
    if nodes is None and label_descriptions is None:
        raise GibError("There is nothing to name it with. Give a node table, label descriptions, or both.")
    graph, report = catalogue.load(dataset), report or Report()
    known, table = Nodes.of_graph(graph, f"“{dataset}”", options, report), graph.names.nodes
    if nodes is not None:
        report.part = "nodes"
        source = sources.open_table(nodes, "nodes", known)
        names.check_overlap(source.name, names.from_table(source, known)[0], known)
        table = names.finished(known, np.arange(graph.num_nodes))
    described = {**graph.names.labels, **_descriptions(label_descriptions, graph, known)}
    report.counts |= {
        "named": 0 if table is None else int((table["name"] != "").sum()),
        "described": len(described),
    }
    return Imported(replace(graph, names=replace(graph.names, nodes=table, labels=described)), report)


def name_nodes(
    dataset: str, nodes: Any = None, label_descriptions: Any = None, options: Options = _DEFAULTS
) -> Report:
    """Name the nodes or describe the labels of a stored dataset. Its runs show the names at once."""
    fingerprint = catalogue.fingerprint(dataset)
    named = read_names(dataset, nodes, label_descriptions, options)
    with store.lock():
        if catalogue.fingerprint(dataset) != fingerprint:
            raise GibError(f"“{dataset}” was replaced in the meantime. Name it again.")
        naming.save(named.graph.names, dataset, fingerprint)
    return named.report


def _passed_up(
    labels: Labels | None, ontology: Any, options: Options, report: Report
) -> tuple[Labels | None, Hierarchy | None]:
    if ontology is None:
        if labels and cells.all_match(labels.names, r"GO:\d{7}"):
            report.note(
                f"{labels.source} holds GO terms, and no ontology was given. Unless the file lists the "
                "ancestors of each term too, a node counts as lacking them. Give the ontology as OBO.",
                warn=True,
            )
        return labels, None
    if labels is None:
        raise GibError("There are no labels to pass up the ontology. Give labels, or leave the ontology out.")
    report.part = "ontology"
    terms = sources.open_ontology(ontology, Nodes(labels.names, "the labels", options, report))
    hierarchy = Hierarchy(terms, labels.names)
    return hierarchy.passed_up(labels, report), hierarchy


def _descriptions(source: Any, graph: Graph, nodes: Nodes) -> dict[str, str]:
    if source is None:
        return {}
    if not graph.num_labels:
        raise GibError("There are no labels to describe. Give labels, or leave their descriptions out.")
    report = nodes.report
    report.part = "label descriptions"
    labels = Nodes(pd.Index(graph.label_names, dtype="str"), "the labels", nodes.options, report)
    return names.descriptions(sources.open_table(source, report.part, labels), graph.label_names, report)


def _summarise(graph: Graph, report: Report) -> None:
    isolated = graph.node_ids[graph.degree == 0]
    report.tally("isolated", len(isolated), "isolated node", "Kept {} with no edges", isolated)
    if graph.num_labels:
        noun = "classes, one for each node," if graph.single_label else "labels"
        report.note(f"The {noun} are {quoted(graph.label_titles, 8)}.")
        unlabelled = graph.node_ids[~graph.labelled]
        sentence = "Kept {}, to be predicted but never trained on or scored"
        report.tally("unlabelled", len(unlabelled), "unlabelled node", sentence, unlabelled)
        blank = graph.node_ids[graph.labelled & graph.blank]
        sentence = "Found {} with neither edges nor features, to be left out of splits, scores and candidates"
        report.tally("blank", len(blank), "labelled node", sentence, blank)
    else:
        report.counts["unlabelled"] = graph.num_nodes
        report.note("There are no labels, so only methods that learn without labels can be trained.")
    for noun, spellings in (("id", graph.node_ids), ("label", pd.Index(graph.label_names, dtype="str"))):
        alike = spellings[
            (spellings.str.lower() if noun == "id" else cells.folded(spellings)).duplicated(keep=False)
        ]
        sentence = "Kept apart {} that differ only in letter case or the like"
        report.tally(f"alike_{noun}s", len(alike), noun, sentence, alike, warn=True)
    doubtful = graph.node_ids[graph.node_ids.str.fullmatch(r"# .*|(?i:na|n/a|nan|null|none)")]
    sentence = "Kept {} that may be a mark for a missing value or a commented-out row"
    report.tally("doubtful_ids", len(doubtful), "id", sentence, doubtful, warn=True)
    if graph.features is None:
        report.note("There are no features: the structure of the graph is used instead.")
    always = dict.fromkeys(("networks", "duplicates", "self_loops", "isolated", "unlabelled", "unmatched"), 0)
    report.counts = graph.counts() | always | {key: count for key, count in report.counts.items() if count}
