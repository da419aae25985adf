"""The CUDA tests, then the peers on the GPU. It needs neither Streamlit nor a network."""

from collections.abc import Iterator
from typing import Any

import pytest
import torch

from benchmarks import peers


def run(device: str) -> Iterator[dict[str, Any]]:
    if not torch.cuda.is_available():
        raise SystemExit("PyTorch sees no CUDA GPU.")
    failed = pytest.main(["-q", "tests/gpu"])
    yield from peers.run("cuda" if device == "auto" else device)
    if failed:
        raise SystemExit("Some CUDA tests failed; see above.")
