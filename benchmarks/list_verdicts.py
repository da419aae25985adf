"""How often the verdicts of Rank and Embeddings fire on yeast STRING, without a signal and with one.

GIBCORE_NETWORKS must name a folder with yeast/string.tsv and yeast/go-process.gmt.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import gibcore
from benchmarks.ranking import import_yeast
from gibcore.data import store
from gibcore.errors import GibError
from gibcore.evaluation import clusters
from gibcore.graph.attributes import EdgeAttributes
from gibcore.graph.graph import Graph, canonical_edges, edge_keys
from gibcore.graph.splits import Part
from gibcore.ranking import cache, entries, trust
from gibcore.ranking.result import Ranking

LISTS = 150
SIZES = (10, 30, 100)
REAL_SIZE, FEWEST = 20, 50  # a real list is a sample of a label with at least so many nodes
CLUSTERS = (20, 30, 50)
Row = dict[str, Any]


def run(device: str) -> Iterator[Row]:
    if not import_yeast():
        raise GibError("Set GIBCORE_NETWORKS to the folder with yeast/string.tsv.")
    graph, rng = gibcore.load("string"), np.random.default_rng(0)
    inside = np.flatnonzero(~graph.blank)
    weight = cache.opened("string")[1].strength[inside].astype(np.float64)
    sizes = np.resize(SIZES, LISTS)
    uniform = [rng.choice(inside, size, replace=False) for size in sizes]
    hubs = [rng.choice(inside, size, replace=False, p=weight / weight.sum()) for size in sizes]
    labels = [np.flatnonzero(label & ~graph.blank) for label in graph.labels.T]
    real = [rng.choice(each, REAL_SIZE, replace=False) for each in labels if len(each) >= FEWEST]
    store.register("shuffled", with_shuffled_labels(graph, rng))
    store.register("decoy", with_decoy_network(graph, rng))

    for data, lists in (
        ("uniform random lists", uniform),
        ("random lists of hubs", hubs),
        ("real lists", real),
    ):
        yield from list_verdicts("string", data, lists)
    yield from list_verdicts("shuffled", "real lists, shuffled labels", real)
    for data, lists in (("uniform random lists", uniform), ("real lists", real)):
        shares = [each.networks().set_index("network")["share"] for each in rankings("decoy", lists)]
        yield rate("STRING gets a share", data, (each["string"] > 0 for each in shares))
        yield rate("the decoy network gets a share", data, (each["decoy"] > 0 for each in shares))
    for dataset, data in (("shuffled", "shuffled labels"), ("string", "real labels")):
        yield from cluster_verdicts(dataset, data, device)


def list_verdicts(dataset: str, data: str, lists: list[np.ndarray]) -> Iterator[Row]:
    checks, enriched = [], []
    for ranking in rankings(dataset, lists):
        assert ranking.trust is not None
        checks.append(ranking.trust)
        enriched.append(set(ranking.enrichment()["among"]))
    top = np.array([trust.TOP])
    outside = (not each.band(top)[0] <= each.found(top)[0] <= each.band(top)[1] for each in checks)
    yield rate("predictable", data, (each.predictable for each in checks))
    yield rate("outside the random lists' range at the top 5%", data, outside)
    for among in ("members", "candidates"):
        yield rate(f"a label is enriched among the {among}", data, (among in each for each in enriched))


def cluster_verdicts(dataset: str, data: str, device: str) -> Iterator[Row]:
    """The clusters of the default MLGIB's embedding, tested as the page does, and with every node."""
    trained = gibcore.train(dataset, device=device)
    groups = [np.flatnonzero(trained.clusters(k) == cluster) for k in CLUSTERS for cluster in range(k)]
    for how, left_out in (("", trained.array("split") == Part.TRAIN), (" if training nodes counted", None)):
        q_values = (clusters.enrichment(trained.graph, group, left_out)["q"] for group in groups)
        fired = ((q < clusters.SIGNIFICANT).any() for q in q_values)
        yield rate(f"a label is enriched in a cluster{how}", data, fired)


def rankings(dataset: str, lists: list[np.ndarray]) -> Iterator[Ranking]:
    graph, prepared = cache.opened(dataset)
    for members in lists:
        yield Ranking(graph, prepared, entries.match(graph, list(graph.node_ids[members])))


def with_shuffled_labels(graph: Graph, rng: np.random.Generator) -> Graph:
    """The labelled nodes of the network swap their whole sets of labels."""
    nodes, labels = np.flatnonzero(graph.known), graph.labels.copy()
    labels[nodes] = labels[rng.permutation(nodes)]
    return replace(graph, labels=labels)


def with_decoy_network(graph: Graph, rng: np.random.Generator) -> Graph:
    """With a second network that has about the same degrees and weights, but random partners."""
    (weight,) = graph.edge_attributes.networks.values()
    decoy = canonical_edges(rng.permutation(graph.edges.ravel()).reshape(-1, 2), graph.num_nodes)
    edges = canonical_edges(np.vstack([graph.edges, decoy]), graph.num_nodes)
    keys, networks = edge_keys(edges, graph.num_nodes), {}
    for name, pairs, values in (
        ("string", graph.edges, weight),
        ("decoy", decoy, rng.choice(weight, len(decoy))),
    ):
        networks[name] = np.zeros(len(edges), np.float32)
        networks[name][np.searchsorted(keys, edge_keys(pairs, graph.num_nodes))] = values
    return replace(graph, edges=edges, edge_attributes=EdgeAttributes(networks))


def rate(verdict: str, data: str, fired: Iterable[object]) -> Row:
    outcomes = [bool(each) for each in fired]
    return {
        "verdict": verdict,
        "on": data,
        "fired": sum(outcomes),
        "of": len(outcomes),
        "rate": np.mean(outcomes),
    }
