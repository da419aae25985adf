"""Loading a shown run's model and clusters in the background, so that the first clicks do not wait."""

import threading
from contextlib import suppress

from gibcore.errors import GibError
from gibcore.runs.results import Run

_wanted: list[Run] = []
_loading = threading.Lock()


def want(run: Run) -> None:
    _wanted[:] = [run]


def start() -> None:
    """Once the page is drawn, since importing PyTorch would slow that."""
    if _wanted and _loading.acquire(blocking=False):
        threading.Thread(target=_load, daemon=True).start()


def _load() -> None:
    try:
        with suppress(GibError, IndexError):  # the click that needs them will say what is wrong
            if (run := _wanted.pop()).has("probability"):
                from gibcore.results import model

                model.fitted(run)
            run.clusters(run.usual_clusters)
    finally:
        _loading.release()
