"""What transforms have fitted, as named tensors that can be stored with a run."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

T = TypeVar("T")


def tensors_of(transform: Any, name: str = "") -> dict[str, Tensor]:
    name = name or type(transform).__name__
    return {
        f"{name}.{f.name}": torch.as_tensor(getattr(transform, f.name), device="cpu")
        for f in fields(transform)
    }


def restored(kind: type[T], tensors: Mapping[str, Tensor], device: torch.device, name: str = "") -> T:
    found = {f: tensors[f"{name or kind.__name__}.{f.name}"] for f in fields(kind)}  # type: ignore[arg-type]
    return kind(**{f.name: t.numpy() if f.type is np.ndarray else t.to(device) for f, t in found.items()})


def fitted_once(
    kind: type[T], tensors: dict[str, Tensor], device: torch.device, fit: Callable[[], T], name: str = ""
) -> T:
    """The transform that `tensors` holds. If it holds none, one is fitted and added."""
    if not holds(tensors, name or kind.__name__):
        tensors |= tensors_of(fit(), name)
    return restored(kind, tensors, device, name)


def holds(tensors: Mapping[str, Tensor], name: str) -> bool:
    return any(key.startswith(f"{name}.") for key in tensors)
