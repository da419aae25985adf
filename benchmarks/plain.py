"""The usual tools, written as their users would, each trained to its best validation score."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler, normalize
from torch import Tensor, nn
from torch_geometric.nn import DeepGraphInfomax, GATConv, GCNConv, SimpleConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from gibcore.evaluation import metrics
from gibcore.graph.graph import Graph
from gibcore.graph.networks import NetworkTrust
from gibcore.graph.splits import Part, make_split
from gibcore.ops.sparse import Sparse

WIDTH, EVERY, PATIENCE, MOST_STEPS = 64, 10, 5, 2000  # validation comes `EVERY` so many steps
INVERSE_PENALTIES = (0.1, 1.0, 10.0, 100.0)


class Reached(NamedTuple):
    seconds: float  # of training, up to the best validation score; validating and later steps are free
    metrics: metrics.Metrics  # on the test nodes


@dataclass
class Job:
    """The same split and edge weights as our runs get."""

    graph: Graph
    seed: int
    device: torch.device

    def __post_init__(self) -> None:
        graph, split = self.graph, make_split(self.graph, self.seed)
        self.train, self.val, self.test = (
            np.flatnonzero(split == p) for p in (Part.TRAIN, Part.VAL, Part.TEST)
        )
        self.adjacency = graph.weighted_adjacency(
            NetworkTrust.fit(graph, split == Part.TRAIN).transform(graph)
        )
        x = graph.features
        self.features = x if x is None or sp.issparse(x) else StandardScaler().fit_transform(x)
        torch.manual_seed(self.seed)

    def sparse(self, matrix: sp.csr_array) -> Tensor:
        return Sparse.from_scipy(sp.csr_array(matrix), self.device).to_torch()

    def best(self, tries: Iterator[tuple[float, np.ndarray]], patience: int = PATIENCE) -> Reached:
        """Of (seconds, every node's scores), until `patience` in a row bring nothing."""
        graph, top, since = self.graph, -np.inf, 0
        for seconds, scores in tries:
            found = metrics.summary(graph.labels[self.val], scores[self.val], graph.single_label)
            quality, since = found.get("accuracy") or found["macro_auc"] + found["macro_ap"], since + 1
            if quality > top:
                test = metrics.summary(graph.labels[self.test], scores[self.test], graph.single_label)
                top, since, reached = quality, 0, Reached(seconds, test)
            if since == patience:
                break
        return reached

    def steps(self, model: nn.Module, loss: Callable[[], Tensor], rate: float) -> Iterator[float]:
        """Trains, and after `EVERY` steps gives the seconds so far."""
        optimiser, seconds = torch.optim.Adam(model.to(self.device).parameters(), rate, fused=True), 0.0
        for _ in range(MOST_STEPS // EVERY):
            start, _ = time.perf_counter(), model.train()
            for _ in range(EVERY):
                optimiser.zero_grad()
                (value := loss()).backward()
                optimiser.step()
            value.item()  # waits for a GPU
            seconds += time.perf_counter() - start
            model.eval()
            yield seconds

    def regression(self, x: np.ndarray | sp.csr_array, inverse_penalty: float) -> tuple[float, np.ndarray]:
        start, y = time.perf_counter(), self.graph.labels[self.train]
        if self.graph.single_label:
            model = LogisticRegression(C=inverse_penalty, max_iter=500).fit(x[self.train], y.argmax(axis=1))
        else:
            model = OneVsRestClassifier(LogisticRegression(C=inverse_penalty, solver="liblinear")).fit(
                x[self.train], y
            )
        scores = model.predict_proba(x)
        return time.perf_counter() - start, scores


class Nodes(nn.Module):
    """The features. Without any, a learned vector for each node, which does far better than random ones."""

    def __init__(self, job: Job, width: int) -> None:
        super().__init__()
        x = job.features
        if x is None:
            self.x = nn.Parameter(0.1 * torch.randn(job.graph.num_nodes, width))
        else:
            self.x = job.sparse(normalize(x)) if sp.issparse(x) else torch.as_tensor(x).float().to(job.device)
        self.size = self.x.shape[1]


def gcn(job: Job) -> Reached:
    nodes, adjacency = Nodes(job, WIDTH), job.sparse(job.adjacency)  # PyG's fastest form of the edges
    convs = [GCNConv(size, WIDTH, cached=True) for size in (nodes.size, WIDTH)]
    return _supervised(job, nodes, convs, adjacency)


def gat(job: Job) -> Reached:
    nodes, edges = Nodes(job, WIDTH), torch.as_tensor(np.stack(job.adjacency.nonzero()), device=job.device)
    return _supervised(
        job, nodes, [GATConv(size, WIDTH // 4, 4) for size in (nodes.size, WIDTH)], edges.long()
    )


def _supervised(job: Job, nodes: Nodes, convs: list[nn.Module], edges: Tensor) -> Reached:
    y = torch.as_tensor(job.graph.labels[job.train], device=job.device).float()
    head, train = nn.Linear(WIDTH, y.shape[1]), torch.as_tensor(job.train, device=job.device)
    head.bias.data = y.mean(dim=0).clamp(1e-4, 1 - 1e-4).logit()  # spares it the first dozens of steps
    model = nn.ModuleList([nodes, *convs, head])

    def logits() -> Tensor:
        hidden = nodes.x
        for conv in convs:
            hidden = F.dropout(conv(hidden, edges).relu(), 0.3, model.training)
        return head(hidden)

    steps = job.steps(model, lambda: F.binary_cross_entropy_with_logits(logits()[train], y), 0.01)
    return job.best((seconds, logits().sigmoid().numpy(force=True)) for seconds in steps)


class Encoder(nn.Module):
    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(features, width, bias=False)
        self.conv, self.bias, self.activation = (
            SimpleConv(),
            nn.Parameter(torch.zeros(width)),
            nn.PReLU(width),
        )

    def forward(self, projected: Tensor, adjacency: Tensor) -> Tensor:
        """A `GCNConv`, of features that are projected once for both the real and the shuffled nodes."""
        return self.activation(self.conv(projected, adjacency) + self.bias)


def dgi(job: Job) -> Reached:
    """With a logistic regression on its embeddings, of which only the last is timed."""
    x = job.features if job.features is not None else job.adjacency
    x = job.sparse(normalize(x)) if sp.issparse(x) else torch.as_tensor(x, device=job.device).float()
    encoder, adjacency = (
        Encoder(x.shape[1], 512 if job.graph.single_label else 128),
        job.sparse(job.adjacency),
    )
    adjacency = gcn_norm(adjacency)[0]
    model = DeepGraphInfomax(
        encoder.project.out_features,
        encoder,
        summary=lambda z, *_: z.mean(dim=0).sigmoid(),
        corruption=lambda h, edges: (h[torch.randperm(len(h), device=h.device)], edges),
    )

    def tries() -> Iterator[tuple[float, np.ndarray]]:
        for seconds in job.steps(model, lambda: model.loss(*model(encoder.project(x), adjacency)), 0.001):
            z = StandardScaler().fit_transform(encoder(encoder.project(x), adjacency).numpy(force=True))
            probing, scores = job.regression(z, 0.01)
            yield seconds + probing, scores

    return job.best(tries())


def logistic_on_rows(job: Job) -> Reached:
    """One for each label, on a node's row of the adjacency matrix and its features, as in GenePlexus."""
    parts = [job.adjacency] + ([] if job.features is None else [sp.csr_array(job.features)])
    x = sp.hstack([normalize(part) for part in parts], format="csr")
    return job.best(job.regression(x, penalty) for penalty in INVERSE_PENALTIES)


def logistic_on_features(job: Job) -> Reached:
    return job.best(job.regression(job.features, penalty / 100) for penalty in INVERSE_PENALTIES)


def boosted_trees(job: Job) -> Reached:
    """On a node's features and its neighbours' mean features. Sparse ones are first reduced by an SVD."""
    start, x, y = time.perf_counter(), job.features, job.graph.labels[job.train]
    if sp.issparse(x):
        x = TruncatedSVD(min(128, x.shape[1] - 1), random_state=0).fit_transform(normalize(x))
    x = np.hstack([x, normalize(job.adjacency, "l1") @ x])

    def tries() -> Iterator[tuple[float, np.ndarray]]:
        for depth in (2, 5):
            trees = HistGradientBoostingClassifier(
                max_depth=depth, early_stopping=True, random_state=job.seed
            )
            if job.graph.single_label:
                scores = trees.fit(x[job.train], y.argmax(axis=1)).predict_proba(x)
            else:
                scores = np.column_stack(
                    [trees.fit(x[job.train], label).predict_proba(x)[:, 1] for label in y.T]
                )
            yield time.perf_counter() - start, scores

    return job.best(tries())
