"""What depends on the graph alone, made with the default MLGIB's transforms. Only this module needs torch."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gibcore.features import nodes, spectral
from gibcore.features.edges import weighted_edges, with_structure
from gibcore.features.views import FeatureViews
from gibcore.graph.graph import Graph
from gibcore.graph.networks import NetworkTrust
from gibcore.ops.sparse import Sparse, row_sum

CONTINUATION = 0.9  # the chance that a long walk takes another step
# Ridge penalties for each node, on columns with a total variance of about 1.
PENALTY = {"position": 0.005, "region": 0.01, "features": 0.1, "neighbour features": 0.03}
_CPU = torch.device("cpu")


def prepare(graph: Graph, progress: Callable[[str, float], None]) -> dict[str, np.ndarray]:
    """The arrays of `Prepared.of`. `progress` is told each stage, and about the share that is done."""
    progress("Weighing the edges", 0.1)
    trust, rank = NetworkTrust.equal(graph), spectral.rank_for(graph)
    edges = with_structure(graph, weighted_edges(graph, trust.transform(graph), _CPU))
    adjacency, linked = edges.weighted("reliable"), torch.as_tensor(graph.degree > 0)
    strength, usable = row_sum(edges, adjacency.values), torch.as_tensor(~graph.blank)
    arrays = {
        "strength": strength.numpy(),
        "degree": _centred(strength.log1p()[:, None], usable)[:, 0].numpy(),
    }
    arrays |= _links("links", graph, adjacency)
    if len(parts := trust.parts(graph)) > 1:
        for number, weight in enumerate(parts):
            typical = weight.sum() / max(np.count_nonzero(weight), 1) or 1
            network = weighted_edges(graph, weight / typical, _CPU)
            own = network.adjacency()
            arrays |= _links(f"network {number}", graph, own)

    if linked.any():
        progress("Finding each node's position in the graph", 0.3)
        positions = nodes.positions(graph, adjacency)
        arrays |= _similarity("long walks", _long_walks(adjacency, positions))
        for name, columns in (("position", rank), ("region", max(rank // 4, 1))):
            arrays |= _ridge(name, spectral.unit_directions(positions[:, :columns]), linked)
        del positions

    if graph.features is not None:
        progress("Comparing the nodes' features", 0.7)
        described = usable if graph.featureless is None else torch.as_tensor(~graph.featureless)
        components, kernel = (
            _unit_variance(x, described) for x in FeatureViews.fit(graph, _CPU)[1]["components"]
        )
        arrays |= _ridge("features", torch.cat([components, kernel], dim=1), described)
        del kernel
        average = edges.weighted("average")
        around = average @ components
        arrays |= _ridge("neighbour features", spectral.unit_directions(around + average @ around), linked)
    return arrays


def _links(name: str, graph: Graph, adjacency: Sparse) -> dict[str, np.ndarray]:
    rowptr, source = graph.incoming
    values = spectral.normalised(adjacency).values.numpy()
    index = sp.get_index_dtype(maxval=len(source))
    matrix = sp.csr_array((values, source.astype(index), rowptr.astype(index)), copy=True)
    matrix.eliminate_zeros()
    return {f"{name}.{part}": getattr(matrix, part) for part in ("data", "indices", "indptr")}


def _long_walks(adjacency: Sparse, positions: Tensor) -> Tensor:
    """The factor of Σ c^k Â^(k+3): the steps of a walk with restart after its second, in the leading
    eigenvectors. Unlike the walk itself, this has a known diagonal, so a member can be left out exactly."""
    basis = torch.nn.functional.normalize(positions, dim=0)
    values = (basis * (spectral.normalised(adjacency, damping=2.0) @ basis)).sum(dim=0).clamp(min=0)
    values /= values.max().clamp(min=1e-12)
    return basis.mul_((values**3 / (1 - CONTINUATION * values)).sqrt())


def _ridge(name: str, x: Tensor, rows: Tensor) -> dict[str, np.ndarray]:
    """The factor of the hat matrix of a ridge regression on these `rows` of x."""
    x = _centred(x, rows)
    variance, axes = torch.linalg.eigh((x.T @ x).double() / rows.sum().clamp(min=1))
    return _similarity(name, x @ (axes / (variance.clamp(min=0) + PENALTY[name]).sqrt()).float())


def _similarity(name: str, factor: Tensor) -> dict[str, np.ndarray]:
    return {f"{name}.factor": factor.contiguous().numpy(), f"{name}.lengths": factor.norm(dim=0).numpy()}


def _centred(x: Tensor, rows: Tensor) -> Tensor:
    """The other rows become 0. So does a constant column, whose rounding errors would be scaled up."""
    centred = (x - rows.float() @ x / rows.sum().clamp(min=1)).mul_(rows[:, None])
    return centred.mul_(centred.norm(dim=0) > 1e-4 * x.norm(dim=0))


def _unit_variance(x: Tensor, rows: Tensor) -> Tensor:
    x = _centred(x, rows)
    return x.div_((x.norm() / len(x) ** 0.5).clamp(min=1e-4))
