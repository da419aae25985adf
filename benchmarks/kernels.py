"""Each hand-written kernel beside its library twin, at BlogCatalog's size."""

import timeit
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from scipy.sparse.linalg import eigsh
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch_geometric.utils import scatter, softmax

from benchmarks import graphs
from gibcore.evaluation.metrics import auc_and_ap
from gibcore.features import reliability, spectral
from gibcore.features.logistic import fit_logistic
from gibcore.ops import dense
from gibcore.ops.blocks import Block
from gibcore.ops.selection import log_softmax
from gibcore.ops.sparse import Sparse, sddmm, spmm

Twins = dict[tuple[str, str], tuple[Callable[[], object], Callable[[], object]]]


def run(device: str) -> Iterator[dict[str, Any]]:
    for (what, twin), calls in twins().items():
        ours, theirs = (min(timeit.repeat(call, number=1, repeat=3)) for call in calls)
        yield {"what": what, "beside": twin, "ours": ours, "theirs": theirs, "ratio": theirs / ours}


def twins() -> Twins:
    graph, rng = graphs.load("blogcatalog")[1], np.random.default_rng(0)
    block, nodes = Block.of(graph, torch.device("cpu")), graph.num_nodes
    u, v, ones = block.source, block.target, Sparse(block, block.from_neighbour.float())
    w, x, wide = (torch.randn(shape, requires_grad=True) for shape in (len(u), (nodes, 39), (nodes, 512)))
    slope, constant = torch.full((1,), 0.25, requires_grad=True), wide.detach()
    a, truth, score = graph.adjacency, graph.labels[:2000], rng.random((2000, graph.num_labels))
    scale = (graph.degree + 2.0) ** -0.5
    normalised = (a * scale * scale[:, None]).tocsr().astype(np.float32)
    first_half = np.arange(60_000) < 30_000
    shifted = rng.random((60_000, 10)) + 0.2 * first_half[:, None]

    def both_ways(forward: Callable[[], Any], *inputs: Tensor) -> Callable[[], object]:
        def call() -> object:
            return torch.autograd.grad(output := forward(), inputs, output.detach())

        return call

    def trained(ours: Callable[[], Any], theirs: Callable[[], Any], *inputs: Tensor) -> tuple[Any, Any]:
        return both_ways(ours, *inputs), both_ways(theirs, *inputs)

    return {
        ("SpMM", "PyG's gather and scatter"): trained(
            lambda: spmm(block, w, x), lambda: scatter(w[:, None] * x.index_select(0, u), v), w, x
        ),
        ("SpMM, constant weights", "torch.sparse.mm"): trained(
            lambda: ones @ x, lambda: ones.to_torch() @ x, x
        ),
        ("SDDMM", "gather and multiply"): trained(
            lambda: sddmm(block, x, x), lambda: (x.index_select(0, v) * x.index_select(0, u)).sum(dim=1), x
        ),
        ("softmax over edges", "PyG's softmax"): trained(
            lambda: log_softmax(block, w).exp(), lambda: softmax(w, ptr=block.rowptr), w
        ),
        ("dropout", "F.dropout"): trained(
            lambda: dense.dropout(wide, 0.3), lambda: F.dropout(wide, 0.3), wide
        ),
        ("PReLU", "F.prelu"): trained(
            lambda: dense.prelu(wide, slope), lambda: F.prelu(wide, slope), wide, slope
        ),
        ("asinh", "torch.asinh"): (lambda: dense.asinh(constant[:2000]), constant[:2000].asinh),
        ("AUC and AP", "scikit-learn"): (
            lambda: auc_and_ap(truth, score),
            lambda: (sk.roc_auc_score(truth, score), sk.average_precision_score(truth, score)),
        ),
        ("shared neighbours", "SciPy's A @ A"): (
            lambda: reliability.shared_neighbours(graph, graph.edges),
            lambda: (a @ a).multiply(a),
        ),
        ("256 eigenvectors, roughly", "eigsh, to 1%"): (
            lambda: spectral.positional_encodings(ones, 256),
            lambda: eigsh(normalised, 256, which="LA", tol=0.01),
        ),
        ("logistic regression", "scikit-learn"): (
            lambda: fit_logistic(np.c_[shifted, np.ones(len(shifted))], first_half),
            lambda: LogisticRegression().fit(shifted, first_half),
        ),
    }
