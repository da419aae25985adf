"""The graph that a report is about: in a sentence, and with what is known of its import."""

from gibcore.data import store
from gibcore.graph.graph import Graph
from gibcore.importer.report import Report, quoted
from gibcore.reports.document import Block, Facts, Heading, Items, counted, in_a_row

NETWORKS_NAMED = 20


def sentence(graph: Graph) -> str:
    """Edges that are known to be random count too."""
    counts, networks = graph.counts(), len(graph.edge_attributes.networks)
    edges = counted(counts["edges"], "edge") + f" from {networks:,} networks" * (networks > 1)
    features = counted(counts["features"], "feature") if counts["features"] else "no features"
    return f"The graph has {in_a_row([counted(counts['nodes'], 'node'), edges, features])}."


def blocks(graph: Graph, dataset: str = "", fingerprint: str = "") -> list[Block]:
    """With a `fingerprint`, the import is described only if `dataset` still names that graph."""
    facts: dict[str, object] = {"Dataset": dataset} if dataset else {}
    entry = store.index().get(dataset, {}) if dataset else {}
    if fingerprint := fingerprint or entry.get("fingerprint", ""):
        facts["Fingerprint of its content"] = fingerprint
    titles = {"labelled": "Labelled nodes"}
    facts |= {titles.get(key, key.capitalize()): f"{count:,}" for key, count in graph.counts().items()}
    if len(networks := graph.edge_attributes.networks) > 1:
        facts["Networks"] = quoted(networks, NETWORKS_NAMED)
    found: list[Block] = [Facts(facts)]
    if entry.get("report") and entry["fingerprint"] == fingerprint:
        report = Report.from_dict(entry["report"])
        for title, texts in (("How it was read", report.used), ("Warnings of the import", report.warnings)):
            found += [Heading(title), Items(texts)] if texts else []
    return found
