"""Train and inspect graph information bottleneck models. See `gibcore.api` and `gibcore.estimators`."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from gibcore.errors import GibError

if TYPE_CHECKING:
    from gibcore.api import (
        datasets,
        evaluate,
        examine_list,
        import_graph,
        list_runs,
        load,
        name_nodes,
        open_run,
        rank,
        study,
        sweep_beta,
        train,
    )
    from gibcore.estimators.mlgib import MLGIB
    from gibcore.estimators.sgib import SGIB
    from gibcore.models.extensions.pyg import PyGClassifier as PyGClassifier
    from gibcore.models.extensions.registering import register as register
    from gibcore.models.mlgib.task import MLGIBTask as MLGIBTask
    from gibcore.models.sgib.task import SGIB as SGIBTask  # noqa: F401
    from gibcore.training.task import NetworkTask as NetworkTask
    from gibcore.training.task import Outcome as Outcome
    from gibcore.training.task import Task as Task

__version__ = "0.4.0"
__all__ = [
    "MLGIB",
    "SGIB",
    "GibError",
    "datasets",
    "evaluate",
    "examine_list",
    "import_graph",
    "list_runs",
    "load",
    "name_nodes",
    "open_run",
    "rank",
    "study",
    "sweep_beta",
    "train",
]
_OUTSIDE_API = {
    "MLGIB": "gibcore.estimators.mlgib:MLGIB",
    "SGIB": "gibcore.estimators.sgib:SGIB",
    # For methods of one's own. Most bring in torch, so `import *` leaves them out.
    "register": "gibcore.models.extensions.registering:register",
    "PyGClassifier": "gibcore.models.extensions.pyg:PyGClassifier",
    "MLGIBTask": "gibcore.models.mlgib.task:MLGIBTask",
    "SGIBTask": "gibcore.models.sgib.task:SGIB",
    "NetworkTask": "gibcore.training.task:NetworkTask",
    "Task": "gibcore.training.task:Task",
    "Outcome": "gibcore.training.task:Outcome",
}


def __getattr__(name: str) -> Any:
    # Late, so that the command line starts without pandas.
    if name in __all__ or name in _OUTSIDE_API:
        return resolve_name(_OUTSIDE_API.get(name, f"gibcore.api:{name}"))
    raise AttributeError(f"module 'gibcore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
