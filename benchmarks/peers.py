"""Our steps and whole runs beside plain PyG, timed in the same process."""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import DeepGraphInfomax, GATConv, GCNConv

from gibcore.data import catalogue
from gibcore.data.builtin import planted_modules
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part, make_split
from gibcore.methods.registry import PRESETS, settings_for
from gibcore.nn.rows import Rows
from gibcore.training import devices, loop, pipeline
from gibcore.training.task import Problem
from tests.oracles import mlgib as plain

Step = Callable[[], int]  # returns how many steps it took
ALL_EDGES = {"layers": 2, "width": 128, "message_width": 128, "samples": 10**6, "batch_size": 0}


def run(device_name: str) -> Iterator[dict[str, Any]]:
    device = devices.resolve(device_name)

    def row(what: str, ours: float, peer: str, theirs: float) -> dict[str, Any]:
        return {
            "what": what,
            "graph": name,
            "ours s": ours,
            "peer": peer,
            "peer s": theirs,
            "ratio": theirs / ours,
        }

    name, graph = load("pcg")
    forms = {"all edges, width 128": ("paper", ALL_EDGES), "default": ("default", {})}
    steps = [our_step(graph, "mlgib", *form, device) for form in forms.values()]
    theirs, *times = seconds([transcription_step(graph, device), *steps], device)
    for what, ours in zip(forms, times, strict=True):
        yield row(f"MLGIB step, {what}", ours, "transcription", theirs)
    for dataset in ("pcg", "blogcatalog"):
        name, graph = load(dataset)
        (theirs,) = seconds([gat_step(graph, device)], device)
        yield row("MLGIB run", our_run(graph, "mlgib", device), "200 GAT steps", 200 * theirs)
    for dataset in ("cora", "citeseer", "coauthor-cs"):
        name, graph = load(dataset)
        steps = [our_step(graph, "sgib", preset, {}, device) for preset in PRESETS]
        theirs, *times = seconds([dgi_step(graph, device), *steps], device)
        for preset, ours in zip(PRESETS, times, strict=True):
            yield row(f"SGIB step, {preset}", ours, "DGI step", theirs)
        yield row("SGIB run", our_run(graph, "sgib", device), "200 DGI steps", 200 * theirs)


def load(name: str) -> tuple[str, Graph]:
    """The benchmark graph or, on a machine that cannot get it, a generated one of its size."""
    try:
        return name, catalogue.load(name)
    except GibError:
        nodes, edges, features, labels = catalogue.CATALOGUE[name].counts
        pairs, x, y = planted_modules(nodes, edges, max(features, 1), labels, np.random.default_rng(0))
        x = None if features == 0 else x if features < 1000 else sp.csr_array(x > 2.3)
        return f"generated, {name} size", Graph.build(range(nodes), pairs, x, y)


def seconds(steps: list[Step], device: torch.device) -> list[float]:
    """Each one's median time for a step, after a warm-up. They take turns, so that drift hits all alike."""

    def timed(step: Step) -> float:
        start, count = time.perf_counter(), step()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        return (time.perf_counter() - start) / count

    turns = [max(1, min(20, round(0.5 / timed(step)))) for step in steps]
    times: list[list[float]] = [[] for _ in steps]
    for _ in range(5):
        for step, calls, found in zip(steps, turns, times, strict=True):
            found += [timed(step) for _ in range(calls)]
    return [statistics.median(found) for found in times]


def our_run(graph: Graph, method: str, device: torch.device) -> float:
    settings = settings_for(method)
    return statistics.mean(
        pipeline.train(graph, method, settings, seed, str(device)).seconds for seed in range(2)
    )


def our_step(graph: Graph, method: str, preset: str, changes: dict[str, Any], device: torch.device) -> Step:
    task = make_task(graph, method, preset, changes, device)
    optimiser = loop.optimiser_for(task)

    def epoch() -> int:
        with devices.repeatable(device):
            return len(loop.train_epoch(task, optimiser))

    return epoch


def make_task(graph: Graph, method: str, preset: str, changes: dict[str, Any], device: torch.device) -> Any:
    problem = Problem(graph, make_split(graph, 0), 0, device)
    settings = settings_for(method, preset, changes)
    task: Any = pipeline.task_class(method, settings)(problem, settings)
    task.batch_size = 0
    return task


def stepper(model: nn.Module, loss: Callable[[], Tensor]) -> Step:
    optimiser = torch.optim.Adam(model.parameters(), lr=0.001)

    def step() -> int:
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        return 1

    return step


def transcription_step(graph: Graph, device: torch.device) -> Step:
    task = make_task(graph, "mlgib", "paper", ALL_EDGES, device)
    block, train = task.predictor.graph, task.train
    rows = Rows(task.held_out.masks[0], torch.arange(graph.num_nodes, device=device))
    edge_index = torch.stack([block.source, block.target])

    def loss() -> Tensor:
        logits, terms, _ = plain.forward(task.model, rows, edge_index, task.extras["dictionary"])
        bce = F.binary_cross_entropy_with_logits(logits[train], task.labels[train].float())
        return bce + 1e-4 * sum(terms.values())

    return stepper(task.model, loss)


def pyg_inputs(graph: Graph, device: torch.device) -> tuple[Tensor, Tensor]:
    x = graph.features
    x = (
        torch.randn(graph.num_nodes, 300)
        if x is None
        else torch.as_tensor(x.toarray() if sp.issparse(x) else x)
    )
    return x.to(device), torch.as_tensor(np.stack(graph.adjacency.nonzero()), device=device).long()


def gat_step(graph: Graph, device: torch.device) -> Step:
    x, edge_index = pyg_inputs(graph, device)
    train = torch.as_tensor(make_split(graph, 0) == Part.TRAIN, device=device).nonzero().squeeze(1)
    y = torch.as_tensor(graph.labels, device=device)[train].float()
    model = nn.ModuleList([GATConv(x.shape[1], 16, 8), GATConv(128, 16, 8), nn.Linear(128, y.shape[1])])
    first, second, head = model.to(device)

    def loss() -> Tensor:
        hidden = F.elu(second(F.elu(first(x, edge_index)), edge_index))
        return F.binary_cross_entropy_with_logits(head(hidden)[train], y)

    return stepper(model, loss)


class Encoder(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.conv, self.activation = GCNConv(features, 512, cached=True), nn.PReLU(512)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.activation(self.conv(x, edge_index))


def dgi_step(graph: Graph, device: torch.device) -> Step:
    x, edge_index = pyg_inputs(graph, device)
    model = DeepGraphInfomax(
        512,
        Encoder(x.shape[1]),
        summary=lambda z, *_: z.mean(dim=0).sigmoid(),
        corruption=lambda x, edges: (x[torch.randperm(len(x), device=device)], edges),
    ).to(device)
    return stepper(model, lambda: model.loss(*model(x, edge_index)))
