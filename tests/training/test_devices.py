"""What would break on a GPU, caught on a CPU by watching the calls that the package makes."""

import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch
from torch.overrides import TorchFunctionMode

import gibcore
from gibcore.errors import GibError
from gibcore.models import pipeline
from gibcore.models.registry import METHODS
from gibcore.training import devices, loop, memory
from tests.helpers import make_graph, make_task, train
from tests.rivals.quick import in_batches, quick

FACTORIES = {
    *("arange", "as_tensor", "empty", "eye", "full", "linspace", "ones", "rand", "randint", "randn"),
    *("randperm", "sparse_csr_tensor", "tensor", "zeros"),
}
WAITS = {
    "item",
    "tolist",
    "cpu",
    "numpy",
    "nonzero",
    "unique",
    "__bool__",
    "__int__",
    "__float__",
    "bincount",
}


class Watch(TorchFunctionMode):
    def __init__(self, forbidden):
        super().__init__()
        self.forbidden, self.found = forbidden, set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        caller, kwargs = sys._getframe(1), kwargs or {}
        if caller.f_globals["__name__"].startswith("gibcore") and self.forbidden(
            function.__name__, kwargs, caller
        ):
            self.found.add(f"{function.__name__} at {caller.f_code.co_filename}:{caller.f_lineno}")
        return function(*args, **kwargs)


def without_device(name, kwargs, caller):
    # A module's own tensors move with it.
    owner = caller.f_globals.get(caller.f_code.co_qualname.partition(".__init__")[0])
    in_module = isinstance(owner, type) and issubclass(owner, torch.nn.Module)
    return name in FACTORIES and "device" not in kwargs and not in_module


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("method", METHODS)
def test_no_tensor_is_made_without_a_device(method, preset):
    small = quick(method) | {"epochs": 1}
    with Watch(without_device) as watch:
        train(make_graph(80), method, preset, **small)
        train(make_graph(80, features=0), method, preset, **small, **in_batches(method, 40))
    assert watch.found == set()


def test_the_watch_sees_a_tensor_without_a_device():
    with Watch(without_device) as watch:
        exec("torch.zeros(3)", {"__name__": "gibcore.training.example", "torch": torch})
    assert len(watch.found) == 1


@pytest.mark.parametrize("method", ["mlgib", "sgib"])
def test_a_full_graph_step_never_waits_for_the_device(graph, method):
    task = make_task(graph, method)
    optimiser = loop.optimiser_for(task)
    loop.train_epoch(task, optimiser)
    with Watch(lambda name, *_: name in WAITS) as watch:
        loop.train_epoch(task, optimiser)
    assert watch.found == set()


def test_a_missing_gpu_is_named():
    with pytest.raises(GibError, match="cuda:99 is not available"):
        devices.resolve("cuda:99")


@pytest.fixture
def gpus(monkeypatch):
    """Two mock GPUs. A tensor made on one raises `fault`; `current` lists the devices entered."""
    state, ones = SimpleNamespace(fault=None, current=[]), torch.ones

    @contextmanager
    def enter(device):
        state.current.append(device.index)
        try:
            yield
        finally:
            state.current.pop()

    def make(*shape, device=None, **options):
        if device is not None and torch.device(device).type == "cuda":
            assert state.current == [device.index]
            if state.fault:
                raise RuntimeError(state.fault)
        return ones(*shape, **options)

    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch, "ones", make)
    for name, mock in {
        "init": lambda: None,
        "device_count": lambda: 2,
        "device": enter,
        "get_rng_state": lambda device: None,
        "set_rng_state": lambda state, device: None,
    }.items():
        monkeypatch.setattr(torch.cuda, name, mock)
    return state


def test_the_chosen_gpu_is_the_current_one_during_a_run(gpus):
    assert devices.resolve("auto") == torch.device("cuda", 0)
    with devices.repeatable(devices.resolve("cuda:1")):
        assert gpus.current == [1]
    assert gpus.current == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("The NVIDIA driver on your system is too old (found version 11040).", "driver is too old"),
        ("CUDA error: no kernel image is available for execution on the device", "no kernels for the GPU"),
        ("CUDA error: out of memory", "memory is full"),
        ("CUDA error: unknown error\nFor debugging consider", "(CUDA error: unknown error)"),
    ],
)
def test_auto_passes_over_a_gpu_that_does_not_work_and_says_why(gpus, graph, caplog, fault, cause):
    gpus.fault = fault
    summary = gibcore.train(graph, "gcn", epochs=1).summary
    assert summary["device"] == "cpu"
    assert cause in summary["note"]
    assert caplog.messages == [summary["note"]]
    with pytest.raises(GibError, match="cuda:1 cannot be used") as refusal:
        devices.resolve("cuda:1")
    assert cause in str(refusal.value)


def test_a_worker_is_given_its_gpu_among_those_that_work(gpus):
    assert [devices.choose(name, 1)[0].index for name in ("auto", "cuda", "cuda:0")] == [1, 1, 0]
    assert devices.working() == [0, 1]
    gpus.fault = "CUDA error: out of memory"
    assert devices.working() == [0]


def test_auto_says_nothing_where_there_is_no_gpu(gpus):
    gpus.fault = "Found no NVIDIA driver on your system."
    assert devices.choose("auto") == (torch.device("cpu"), "")


def test_a_step_on_the_cpu_opens_no_gpu(graph, monkeypatch):
    task, opened = make_task(graph, "gcn"), []
    optimiser, stream = loop.optimiser_for(task), SimpleNamespace(is_capturing=lambda: False)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "current_stream", lambda: opened.append(0) or stream)
    loop.train_epoch(task, optimiser)
    assert opened == []
    torch.optim.AdamW(task.model.parameters()).step()
    assert opened == [0]


@pytest.mark.parametrize(
    "text",
    [
        "CUDA error: out of memory",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "DefaultCPUAllocator: not enough memory: you tried to allocate 8 bytes.",
        "DefaultCPUAllocator: can't allocate memory: you tried to allocate 8 bytes.",
    ],
)
@pytest.mark.parametrize(
    ("module", "function", "advice"),
    [(pipeline, "task_class", "while preparing the inputs"), (loop, "train_epoch", "smallest batches")],
)
def test_running_out_of_memory_gets_the_advice_of_its_stage(
    graph, monkeypatch, text, module, function, advice
):
    def fail(*_, **__):
        raise RuntimeError(text)

    fail.needs_torch = lambda *_: True
    monkeypatch.setattr(module, function, fail if module is loop else lambda *_: fail)
    with pytest.raises(GibError, match=advice):
        gibcore.train(graph, "gcn")


@pytest.mark.parametrize("backend", [torch.backends, torch.backends.cuda.matmul])
def test_the_callers_fp32_precision_is_accepted_and_comes_back(graph, backend):
    backend.fp32_precision = "tf32"
    try:
        train(graph, "gcn", epochs=1)
        assert torch.backends.cuda.matmul.fp32_precision == "tf32"
    finally:
        backend.fp32_precision = "none"
    assert (torch.backends.cuda.matmul.fp32_precision, torch.get_float32_matmul_precision()) == (
        "none",
        "highest",
    )


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/job/step", {"job/memory.max": "1000", "job/step/memory.max": "max"}),
        ("0::/", {"memory.max": "1000\n"}),
        ("5:cpu,cpuacct:/job\n4:memory:/job\n0::/", {"memory/job/memory.limit_in_bytes": "1000"}),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": "1000"}),
    ],
    ids=["v2 job", "v2 container", "v1 job", "v1 container"],
)
def test_the_memory_check_heeds_a_cgroup_limit(graph, tmp_path, monkeypatch, groups, files):
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    assert memory.memory_allowed() > 10**8
    for name, text in (files | {"cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.memory_allowed() == 1000
    with pytest.raises(GibError, match="GB of memory"):
        gibcore.train(graph, "gcn")
