"""What the default MLGIB derives from a graph: edge features, and each node's columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from gibcore.features import nodes, spectral
from gibcore.features.diffusion import Diffusion, Similar
from gibcore.features.edges import FAINT, on_edges, with_structure
from gibcore.features.scaling import ColumnScaler
from gibcore.features.views import FeatureViews
from gibcore.graph.attributes import strength
from gibcore.graph.graph import Graph
from gibcore.models.mlgib import constants
from gibcore.models.mlgib.base_predictor import Design, Relation
from gibcore.models.mlgib.messages import ARROWS
from gibcore.ops.blocks import Block
from gibcore.ops.sparse import Sparse, at_sources, at_targets, row_sum, sddmm


@dataclass(frozen=True)
class GraphInputs:
    edges: Block  # with the `features` (E, A) of each edge
    edge_features: list[str]  # their names
    design: Design  # the base predictor's columns
    encodings: Tensor | None  # (N, R) degree and leading positional encodings, which only baselines read
    views: FeatureViews | None  # they made the own groups that follow the degrees
    without_edges: list[Tensor]  # the own groups that say no more of the graph than a node's degree


def derive(
    graph: Graph,
    edges: Block,
    labelled: tuple[np.ndarray, np.ndarray],
    rich: bool,
    baseline: bool = False,
    wanted: Sequence[str] | None = None,
) -> GraphInputs:
    """`labelled` holds the training nodes and their labels, which only pick out the telling features.

    Unless `rich`, there are no positional encodings. `wanted` names the edge features of a trained model.
    No single edge could be credited with a node's own positional encoding, so only a `baseline` reads it.
    """
    edges = with_structure(graph, edges)
    edges = edges.with_attr(support=support(edges))
    adjacency = edges.weighted("reliable")
    degrees = spectral.degree_profile(adjacency)
    # Groups of columns. They are standardised in place, so one that is used twice is cloned.
    own, sent, vectors = [degrees], [degrees[:, :2].clone()], {}
    views, encodings, without_edges = None, None, [degrees]
    if graph.features is not None:
        normalised = Sparse(edges, edges.normalised(adjacency.values + ~edges.from_neighbour))
        views, groups = FeatureViews.fit(graph, degrees.device, rich, labelled, normalised)
        own += chain(*groups.values())
        without_edges += [*groups["components"], *groups.get("telling", [])]
        vectors["features"] = groups["components"][0]
        sent += [groups[name][0].clone() for name in ("components", "telling") if name in groups]
        smooth, similar = groups["smooth"][0].clone(), Similar.wide(graph.num_nodes)
        sent.append(Diffusion.fit_transform(smooth, normalised, constants.REACH, similar)[1])
    if rich:
        spectrum = nodes.positions(graph, adjacency)
        vectors["positions"] = positions = spectral.unit_directions(spectrum)
        sent.append(positions)
        if baseline:
            own += [spectrum.clone(), positions.clone()]
            encodings = torch.cat([degrees, 4 * positions[:, : constants.EMBEDDING_RANK]], dim=1)
        del spectrum

    sent_groups = [sent]
    for arrow in (name for name in ARROWS if name in edges.attr):
        arrows = Sparse(edges, adjacency.values * edges.attr[arrow])
        own.append(spectral.degree_profile(arrows))
        pointed_at = spectral.singular_encodings(arrows, spectral.rank_for(graph, constants.DIRECTED_RANK))
        sent_groups.append([spectral.unit_directions(pointed_at)])
        if "features" in vectors:
            sent_groups[-1].append(vectors["features"].clone())

    found = edge_features(graph, edges, vectors)
    names, absent = list(wanted or found), torch.zeros_like(found["self edge"])
    features = torch.stack([found.get(name, absent) for name in names], dim=1)
    design = Design(own, list(map(Relation, averages(edges), sent_groups))).standardised()
    return GraphInputs(edges.with_attr(features=features), names, design, encodings, views, without_edges)


def support(edges: Block) -> Tensor:
    """(E,) a power of the receiver's effective number of neighbours: a mean of many says more."""
    count = 1 / row_sum(edges, edges.attr["average"].square()).clamp(min=1e-9)
    count *= row_sum(edges, edges.attr["average"]).square()
    return at_targets(edges, count.clamp(min=1) ** constants.SUPPORT_POWER).half()


def averages(edges: Block) -> list[Sparse]:
    """The mean over all neighbours times its `support`, then its parts along and against any arrows."""
    values = edges.attr["average"] * edges.attr["support"]
    return [
        Sparse(edges, values),
        *(Sparse(edges, values * edges.attr[a]) for a in ARROWS if a in edges.attr),
    ]


def edge_features(graph: Graph, edges: Block, vectors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """(E,) scalars of about unit size, by name. Each of `vectors` gives the cosine of an edge's ends.

    The edges include each node's edge to itself, and their `attr` is from `features.edges.with_structure`.
    To give the model another edge feature, add an entry here. The MLPs take their size from this, and a
    stored run keeps the features that it was trained with.
    """
    attr, device, attributes = edges.attr, edges.source.device, graph.edge_attributes
    features = {
        "self edge": ~edges.from_neighbour,
        "reliability": attr["reliability"].log() / 2,
        "shared neighbours": attr["shared"].log1p() / 2,
        **{name: attr[name] for name in ARROWS if name in attr},
    }
    counted = ((attr["weight"] >= FAINT) & edges.from_neighbour).float()
    for name, values in (("degree", counted), ("weighted degree", attr["reliable"])):
        size = (row_sum(edges, values).log1p() / 2 - 1).half()
        features[f"sender's {name}"] = at_sources(edges, size)
        features[f"receiver's {name}"] = at_targets(edges, size)
    for name, x in vectors.items():
        unit = F.normalize(x, dim=1)
        features[f"cosine of {name}"] = 2 * sddmm(edges, unit, unit) - 1
    if attributes.networks:
        features["weight"] = attr["weight"].log() / 2
    for name, weight in attributes.networks.items():
        if len(attributes.networks) > 1 or (weight < 0).any():
            signed = np.sign(weight) * strength(weight)
            features[f"network {name}"] = on_edges(graph, signed, 0, device).half()
    for name, value in attributes.values.items():
        scaled = ColumnScaler.fit(value[:, None]).transform(value[:, None])
        features[f"value {name}"] = on_edges(graph, scaled[:, 0], 0, device).half()
    return {name: values.half() for name, values in features.items()}
