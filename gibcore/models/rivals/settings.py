"""The settings, presets and needs of the methods that the two papers compare with."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from gibcore.graph.graph import Graph
from gibcore.models.method import AS_DGI, AS_GCN, AS_GRACE, PLAIN, UNSMOOTHED, Method
from gibcore.training import settings as s

MOST_PAIRS = 2 * 10**9  # of neighbours that BORF compares in a round; PCG has a tenth of that
WHOLE = "This method trains on the whole graph."


class FoSRSettings(s.ClassifierSettings):
    rounds: int = Field(100, ge=0, le=100_000, description="Rounds of rewiring. Each adds an edge.")


class SDRFSettings(s.ClassifierSettings):
    rounds: int = Field(100, ge=0, le=100_000, description="Rounds of rewiring. Each adds and cuts an edge.")
    greed: float = Field(150, ge=0, le=10**9, description="τ. Larger favours the new edge that helps most.")
    cut_above: float = Field(0.5, ge=0, description="Only an edge of higher curvature than this is cut.")


class BORFSettings(s.ClassifierSettings):
    rounds: int = Field(3, ge=0, le=1000, description="Rounds of rewiring.")
    additions: int = Field(20, ge=0, le=100_000, description="Edges that a round adds, at most.")
    removals: int = Field(10, ge=0, le=100_000, description="Edges that a round cuts, at most.")


class CorGCNSettings(s.ClassifierSettings):
    batch_size: int = Field(0, ge=0, le=0, description=WHOLE)
    nearest: int = Field(19, ge=1, le=1000, description="A node's neighbours in each label's graph.")

    def unused(self) -> set[str]:
        return super().unused() | {"batch_size", "fanout"}


class ChebNetSettings(s.ClassifierSettings):
    order: int = Field(2, ge=1, le=16, description="Degree of a layer's polynomial, and so its hops.")


class WholeViewSettings(s.ViewSettings):
    batch_size: int = Field(0, ge=0, le=0, description=WHOLE)

    def unused(self) -> set[str]:
        return super().unused() | {"batch_size", "fanout"}


class GICSettings(s.ViewSettings):
    alpha: float = Field(0.5, ge=0, le=1, description="Share of DGI's loss. The clusters' has the rest.")
    clusters: int = Field(128, ge=1, le=4096, description="Soft clusters that summarise the graph.")
    sharpness: float = Field(100, ge=0, le=10**6, description="Larger puts each node in fewer clusters.")


class DeepWalkSettings(s.NetworkSettings):
    epochs: int = Field(10, ge=1, le=100_000, description="Most epochs. Each walks once from every node.")
    layers: int = Field(0, ge=0, le=0, description="DeepWalk has no graph layers.")
    width: int = Field(128, ge=2, le=4096, description="Size of a node's embedding.")
    batch_size: int = Field(
        0, ge=0, le=10**9, description="Walks in a step. 0 suits them to the graph's size."
    )
    walk_length: int = Field(40, ge=2, le=200, description="Nodes in a walk.")
    window: int = Field(10, ge=1, le=200, description="How many steps of a walk a node's context reaches.")
    negatives: int = Field(5, ge=1, le=1000, description="Random nodes that each context is told from.")

    def unused(self) -> set[str]:
        return {"layers", "fanout", "inputs"}


class KMeansSettings(s.Settings):
    inputs: Literal["rich", "raw"] = Field(
        "rich", description="raw: the features as given. rich: the inputs that the label-free methods get."
    )


def _pairs(graph: Graph, settings: Any) -> np.ndarray:
    """For each edge, the pairs of its ends' neighbours, with the edges that are yet to be added."""
    degree = graph.degree + settings.added_edges * graph.degree.mean()
    return degree[graph.edges].prod(axis=1)


def _borf_refusal(graph: Graph, settings: Any) -> str:
    pairs = _pairs(graph, settings).sum() * (1 + settings.added_edges)
    if pairs <= MOST_PAIRS:
        return ""
    return (
        f"BORF would compare {pairs / 1e9:,.1f} billion pairs of neighbours in a round, and its limit is "
        f"{MOST_PAIRS / 1e9:g} billion. FoSR and SDRF rewire larger graphs."
    )


def _borf_memory(graph: Graph, settings: Any) -> int:
    """The hops between all nodes, and the largest linear program."""
    return graph.num_nodes**2 + int(500 * _pairs(graph, settings).max(initial=0))


def _sdrf_memory(graph: Graph, settings: Any) -> int:
    return int(100 * _pairs(graph, settings).max(initial=0))


def _corgcn_memory(graph: Graph, settings: Any) -> int:
    a_layer = 32 * settings.width + 12 * graph.num_labels
    return graph.num_nodes * graph.num_labels * (settings.layers * a_layer + 60 * settings.nearest)


def _deepwalk_memory(graph: Graph, settings: Any) -> int:
    """Two vectors a node, each with a gradient, Adam's two moments and a best copy; and an epoch's walks."""
    return graph.num_nodes * (2 * 5 * 4 * settings.width + 16 * settings.walk_length)


def _whole(a_node: int, an_edge: int = 0) -> Any:
    """The bytes of a whole-graph step, given those for each unit of width."""

    def memory(graph: Graph, settings: Any) -> int:
        edges = graph.num_nodes + 2 * len(graph.edges) * (1 + settings.added_edges)
        return int(settings.width * (settings.layers * a_node * graph.num_nodes + an_edge * edges))

    return memory


def _rival(title: str, about: str, settings: type[s.Settings], task: str, **more: Any) -> Method:
    return Method(title, about, settings, f"gibcore.models.rivals.{task}", rival=True, **more)


ONE_VIEW = {**AS_DGI, "drop_edges": 0}
AS_GAE = {**ONE_VIEW, "width": 16, "layers": 2, "learning_rate": 0.01, "patience": 200}

# fmt: off
RIVALS = {
    "corgcn": _rival(
        "CorGCN", "Learns a graph for each label, and lets the labels inform each other (Bei et al., 2025).",
        CorGCNSettings, "corgcn:CorGCN", paper={**PLAIN, "epochs": 150, "patience": 30},
        memory=_corgcn_memory),
    "fosr": _rival(
        "FoSR", "A GCN, after adding the edges that widen the spectral gap most (Karhadkar et al., 2023).",
        FoSRSettings, "fosr:FoSR", paper=AS_GCN),
    "sdrf": _rival(
        "SDRF", "A GCN, after rewiring by balanced Forman curvature (Topping et al., 2022).",
        SDRFSettings, "sdrf:SDRF", paper=AS_GCN, memory=_sdrf_memory),
    "borf": _rival(
        "BORF", "A GCN, after rewiring by Ollivier curvature (Nguyen et al., 2023).",
        BORFSettings, "borf:BORF", paper=AS_GCN, memory=_borf_memory, refusal=_borf_refusal),
    "chebnet": _rival(
        "ChebNet", "Filters that are polynomials of the graph's Laplacian (Defferrard et al., 2016).",
        ChebNetSettings, "chebnet:ChebNet", paper=AS_GCN),
    "monet": _rival(
        "MoNet", "Weights neighbours by learned Gaussian kernels of their degrees (Monti et al., 2017).",
        s.ClassifierSettings, "monet:MoNet", paper=AS_GCN),
    "gmi": _rival(
        "GMI", "Label-free: keeps the features and edges of a node's neighbourhood (Peng et al., 2020).",
        WholeViewSettings, "gmi:GMI", needs_labels=False,
        default={**ONE_VIEW, "epochs": 50}, paper=UNSMOOTHED, memory=_whole(20)),
    "gca": _rival(
        "GCA", "Label-free: GRACE, with views that spare what is central (Zhu et al., 2021).",
        s.ViewSettings, "gca:GCA", needs_labels=False, default=AS_GRACE, paper=UNSMOOTHED),
    "gic": _rival(
        "GIC", "Label-free: DGI with summaries of clusters as well (Mavromatis and Karypis, 2021).",
        GICSettings, "gic:GIC", needs_labels=False, default=ONE_VIEW, paper={**UNSMOOTHED, "patience": 50}),
    "mvgrl": _rival(
        "MVGRL", "Label-free: contrasts the adjacency with its diffusion (Hassani and Khasahmadi, 2020).",
        WholeViewSettings, "mvgrl:MVGRL", needs_labels=False,
        default=ONE_VIEW, paper=UNSMOOTHED, memory=_whole(36)),
    "gae": _rival(
        "GAE", "Label-free: a GCN whose embeddings rebuild the edges (Kipf and Welling, 2016).",
        WholeViewSettings, "gae:GAE", needs_labels=False,
        default=AS_GAE, paper=UNSMOOTHED, memory=_whole(24, 24)),
    "vgae": _rival(
        "VGAE", "Label-free: GAE with Gaussian embeddings (Kipf and Welling, 2016).",
        WholeViewSettings, "gae:VGAE", needs_labels=False,
        default=AS_GAE, paper=UNSMOOTHED, memory=_whole(32, 24)),
    "deepwalk": _rival(
        "DeepWalk", "Label-free: skip-gram on random walks. It reads no features (Perozzi et al., 2014).",
        DeepWalkSettings, "deepwalk:DeepWalk", needs_labels=False,
        default={"learning_rate": 0.02, "rate_decay": 0.8},
        paper={"epochs": 80, "patience": 80, "learning_rate": 0.01, "rate_decay": 0.96},
        memory=_deepwalk_memory),
    "kmeans": _rival(
        "k-means", "Label-free: clusters the nodes by their features.",
        KMeansSettings, "clustering:KMeans", needs_labels=False, paper={"inputs": "raw"}),
    "spectral": _rival(
        "Spectral clustering", "Label-free: clusters the nodes by the leading eigenvectors of their edges.",
        s.Settings, "clustering:Spectral", needs_labels=False),
}
# fmt: on
