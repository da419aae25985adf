import numpy as np
import pytest
import torch
from torch.testing import assert_close

import gibcore
from gibcore.models.baselines import propagation
from gibcore.models.registry import METHODS
from gibcore.ops.blocks import Block
from gibcore.ops.selection import log_softmax
from gibcore.ops.sparse import sddmm, spmm
from gibcore.results import model
from gibcore.training import devices, loop
from gibcore.training.classifier import passes
from tests.helpers import NETWORKS, learns, make_graph, make_task, train
from tests.rivals.quick import quick

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_and_every_network_learns(graph, method):
    without_torch = method in ("vote", "propagation", "walk")  # the last two only on small graphs
    assert train(graph, method, device="cuda").device.startswith("cpu" if without_torch else "cuda")
    assert method not in NETWORKS or learns(method, device="cuda", **quick(method))


@pytest.mark.parametrize("batch_size", [0, 32])
@pytest.mark.parametrize("method", ["mlgib", "sgib", "gcn", "dgi"])
def test_the_seed_decides_the_result(graph, method, batch_size):
    first, again = (
        train(graph, method, device="cuda", batch_size=batch_size).outcome.arrays for _ in range(2)
    )
    assert_close(first, again, atol=0, rtol=0)


def test_sparse_products_and_their_gradients_match_the_cpus(graph):
    def results(device):
        torch.manual_seed(0)
        block = Block.of(graph, torch.device(device))
        a, b = (torch.randn(150, 7).to(device).requires_grad_() for _ in range(2))
        out = spmm(block, log_softmax(block, sddmm(block, a, b)).exp(), a)
        return out, torch.autograd.grad(out.square().sum(), [a, b])

    assert_close(results("cuda"), results("cpu"), atol=1e-4, rtol=1e-4, check_device=False)


@pytest.mark.parametrize("method", ["propagation", "walk"])
def test_a_walk_on_the_gpu_matches_scipys(graph, method, monkeypatch):
    on_cpu = train(graph, method)
    monkeypatch.setattr(propagation, "SCIPY_WORK", 0)
    on_gpu = train(graph, method, device="cuda")
    assert on_gpu.device.startswith("cuda")
    assert_close(on_gpu.outcome.arrays, on_cpu.outcome.arrays, atol=1e-3, rtol=1e-3)


def test_dot_products_over_edges_hold_no_table_of_edges_by_columns():
    block = Block.of(make_graph(20_000), torch.device("cuda"))
    x = torch.randn(20_000, 256, device="cuda", requires_grad=True)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    sddmm(block, x, x).sum().backward()
    assert torch.cuda.max_memory_allocated() - before < 4 * 256 * len(block.source)


@pytest.mark.parametrize("method", ["mlgib", "sgib"])
def test_a_step_never_waits_for_the_gpu(graph, method):
    task = make_task(graph, method, device="cuda")
    optimiser = loop.optimiser_for(task)
    with devices.repeatable(task.problem.device):  # as in a real run: deterministic kernels are other kernels
        loop.train_epoch(task, optimiser)
        torch.cuda.set_sync_debug_mode("error")
        try:
            assert loop.train_epoch(task, optimiser)[0]["loss"].is_cuda
        finally:
            torch.cuda.set_sync_debug_mode("default")


def test_weights_from_a_gpu_give_the_same_predictions_on_a_cpu(graph):
    run = gibcore.train(graph, device="cuda", epochs=5)
    fitted = model.fitted(run)
    on_cpu = passes.outputs(fitted, edges=True)
    for name, stored in (("logits", "final"), ("probability", "probability"), ("variance", "variance")):
        np.testing.assert_allclose(on_cpu[name], run.array(stored), atol=1e-3)
