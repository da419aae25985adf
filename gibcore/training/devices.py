"""Choosing a device, and making it repeatable and fast."""

import os
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

import numpy as np
import torch
from torch.utils import deterministic

from gibcore.errors import GibError

NO_GPU = re.compile("Found no NVIDIA driver|No CUDA GPUs are available|no CUDA-capable device|No HIP GPUs")
# Besides `torch.OutOfMemoryError`: CUDA itself, cuBLAS and its kin, and the CPU on Unix and on Windows.
NO_MEMORY = re.compile("out of memory|_STATUS_ALLOC_FAILED|can't allocate memory|not enough memory|bad_alloc")


def choose(name: str, index: int = 0) -> tuple[torch.device, str]:
    """`auto`, `cpu`, `cuda` or `cuda:N` as a device that works, and why `auto` passed over a GPU, if so.

    `index` is the GPU that the first and third stand for.
    """
    cpu = torch.device("cpu")
    if name == "cpu" or (name == "auto" and not torch.backends.cuda.is_built()):
        return cpu, ""
    index = int(name.partition(":")[2] or index)
    if name != "auto" and index >= (found := torch.cuda.device_count()):
        raise GibError(f"Device {name} is not available: PyTorch sees {found} CUDA GPUs. Use the device cpu.")
    gpu = torch.device("cuda", index)
    try:
        _exercise(gpu)
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        if name != "auto":
            raise GibError(f"Device {name} cannot be used: {_cause(error)} Or use the device cpu.") from error
        return cpu, "" if NO_GPU.search(str(error)) else f"This run uses the CPU: {_cause(error)}"
    return gpu, ""


def resolve(name: str) -> torch.device:
    return choose(name)[0]


def working() -> list[int]:
    """The GPUs that pass a first computation. If none does, the first, so that a run finds out why."""
    found, count = [], torch.cuda.device_count()
    for index in range(count):
        with suppress(GibError):
            found.append(resolve(f"cuda:{index}").index)
    return found or [0][:count]


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """Deterministic kernels inside; the caller's random state and settings come back afterwards."""
    cuda = device.type == "cuda"
    was, warned = (
        torch.are_deterministic_algorithms_enabled(),
        torch.is_deterministic_algorithms_warn_only_enabled(),
    )
    python_state, numpy_state = random.getstate(), np.random.get_state()
    filled = deterministic.fill_uninitialized_memory  # type: ignore[attr-defined]
    if cuda:
        torch.use_deterministic_algorithms(True, warn_only=True)
        # Or a third of all kernel launches would fill new tensors that are then overwritten.
        deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    try:
        with (
            torch.cuda.device(device) if cuda else nullcontext(),  # or libraries would open GPU 0 as well
            torch.random.fork_rng([device] if cuda else []),
            matmul_precision("highest"),
        ):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        if cuda:
            torch.use_deterministic_algorithms(was, warn_only=warned)
            deterministic.fill_uninitialized_memory = filled  # type: ignore[attr-defined]


def seed(number: int, device: torch.device) -> None:
    """Every global generator that a method may draw from; PyG's samplers use Python's."""
    random.seed(number)
    np.random.seed(divmod(number, 1 << 32))
    torch.default_generator.manual_seed(number)  # `torch.manual_seed` would visit every kind of device
    if device.type == "cuda":
        torch.cuda.manual_seed(number)  # the current one, which `repeatable` has set


@contextmanager
def matmul_precision(precision: str) -> Iterator[None]:
    """`medium` lets matrix products use bfloat16 or TF32 inside, where the hardware has them."""
    backends = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    overall, each = "highest", [backend.fp32_precision for backend in backends]
    with suppress(RuntimeError):  # PyTorch refuses to say once the caller has set any `fp32_precision`
        overall = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision(precision)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(overall)
        for backend, before in zip(backends, each, strict=True):
            backend.fp32_precision = "none"  # inherit, unless the caller had chosen otherwise
            if backend.fp32_precision != before:
                backend.fp32_precision = before


def out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or bool(NO_MEMORY.search(str(error)))


def kind(device: torch.device) -> str:
    """Devices of one kind draw the same random numbers from a seed."""
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


def describe(device: torch.device) -> str:
    return f"{device} ({kind(device)})" if device.type == "cuda" else "cpu"


def _exercise(gpu: torch.device) -> None:
    """Run a kernel and a cuBLAS product: PyTorch also lists cards for which it has no kernels."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # for repeatable products; read at first use
    torch.cuda.init()
    with torch.cuda.device(gpu):
        ones = torch.ones(8, 8, device=gpu)
        (ones @ ones).sum().item()


def _cause(error: BaseException) -> str:
    text = str(error)
    if re.search("driver.* (too old|insufficient)", text):
        return "the NVIDIA driver is too old for this PyTorch. Update it, or install a PyTorch built for it."
    if "no kernel image" in text or "ARCH_MISMATCH" in text:
        return "this PyTorch has no kernels for the GPU's model. Install a PyTorch built for that card."
    if out_of_memory(error):
        return "the GPU's memory is full. Wait for its other users, or choose another GPU, as in cuda:1."
    return f"the GPU failed a first computation ({text.strip().partition(chr(10))[0]})."
