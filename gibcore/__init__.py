"""Train and inspect graph information bottleneck models. See `gibcore.api` for these functions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gibcore.errors import GibError

if TYPE_CHECKING:
    from gibcore.api import (
        datasets,
        examine_list,
        import_graph,
        list_runs,
        load,
        name_nodes,
        open_run,
        rank,
        study,
        train,
    )

__version__ = "0.2.0"
__all__ = [
    "GibError",
    "datasets",
    "examine_list",
    "import_graph",
    "list_runs",
    "load",
    "name_nodes",
    "open_run",
    "rank",
    "study",
    "train",
]


def __getattr__(name: str) -> Any:
    # Late, so that the command line starts without pandas.
    if name in __all__:
        return getattr(import_module("gibcore.api"), name)
    raise AttributeError(f"module 'gibcore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
