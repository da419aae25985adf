"""What transforms have fitted, as named tensors that can be stored with a run."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

T = TypeVar("T")


def tensors_of(transform: Any) -> dict[str, Tensor]:
    name = type(transform).__name__
    return {
        f"{name}.{f.name}": torch.as_tensor(getattr(transform, f.name), device="cpu")
        for f in fields(transform)
    }


def restored(kind: type[T], tensors: Mapping[str, Tensor], device: torch.device) -> T:
    found = {f: tensors[f"{kind.__name__}.{f.name}"] for f in fields(kind)}  # type: ignore[arg-type]
    return kind(**{f.name: t.numpy() if f.type is np.ndarray else t.to(device) for f, t in found.items()})
