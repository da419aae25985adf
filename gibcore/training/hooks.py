"""How a caller follows and steers a run, and how far it came. Nothing here imports torch."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

if TYPE_CHECKING:
    from torch import Tensor

Row = dict[str, float]


@dataclass
class Hooks:
    on_stage: Callable[[str], None] = lambda stage: None
    on_epoch: Callable[[list[Row]], None] = lambda history: None
    should_stop: Callable[[], bool] = lambda: False
    checkpoint: Path | None = None  # written now and then and at a stop, and resumed from if it exists
    on_note: Callable[[str], None] = lambda note: None
    on_first_result: Callable[[dict[str, Any]], None] | None = None  # see `mlgib/first_result.py`


@dataclass
class Progress:
    history: list[Row] = field(default_factory=list)
    best_epoch: int = 0
    best_weights: dict[str, "Tensor"] = field(default_factory=dict)
    stopped: bool = False


def checkpoint_facts(path: Path | None) -> dict[str, Any]:
    """Nothing if it is absent or damaged. That costs only time: the same seed gives the same run."""
    if path and path.exists():
        with suppress(SafetensorError), safe_open(path, "np") as file:
            return json.loads(file.metadata()["facts"])
    return {}
