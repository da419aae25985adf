"""Choosing a device, and making it repeatable and fast."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from gibcore.errors import GibError


def resolve(name: str) -> torch.device:
    """`auto`, `cpu`, `cuda` or `cuda:N` as a device that this machine has."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    index, found = int(name.partition(":")[2] or 0), torch.cuda.device_count()
    if index >= found:
        raise GibError(f"Device {name} is not available: PyTorch sees {found} CUDA GPUs. Use the device cpu.")
    return torch.device("cuda", index)


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """Deterministic kernels inside; the caller's random state and settings come back afterwards."""
    cuda = device.type == "cuda"
    was, warned = (
        torch.are_deterministic_algorithms_enabled(),
        torch.is_deterministic_algorithms_warn_only_enabled(),
    )
    if cuda:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with torch.random.fork_rng([device] if cuda else []), matmul_precision("highest"):
            yield
    finally:
        if cuda:
            torch.use_deterministic_algorithms(was, warn_only=warned)


@contextmanager
def matmul_precision(precision: str) -> Iterator[None]:
    """`medium` lets matrix products use bfloat16 or TF32 inside, where the hardware has them."""
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision(precision)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


def out_of_memory(error: BaseException) -> bool:
    # The CPU allocator raises a plain RuntimeError.
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or "can't allocate memory" in str(error)


def describe(device: torch.device) -> str:
    return f"{device} ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "cpu"
