"""Starting our background processes, and what makes any process quick to start and to end."""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gibcore import storage


def launch(module: str, *arguments: str, stdin: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
    """Run `python -m module` on this workspace, detached, with its output in the workspace's log."""
    log().touch(0o600)
    command = [sys.executable, "-P", "-m", module, *arguments]
    with log().open("ab") as output:

        def start(**detached: Any) -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                command, env=environment(), stdin=stdin, stdout=output, stderr=output, bufsize=0, **detached
            )

        if sys.platform == "win32":
            # With a hidden console of its own, it gets neither the terminal's Ctrl-C nor its closing.
            flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
            with suppress(PermissionError):  # SSH and editors end their whole job, and not all let one leave
                return start(creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
            return start(creationflags=flags)
        return start(start_new_session=True)


def log() -> Path:
    return storage.folder("logs") / "background.log"


def environment() -> dict[str, str]:
    # A child must find this very package, even one that is used from a checkout.
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    return {**os.environ, "GIBCORE_HOME": str(storage.home()), "PYTHONPATH": path}


def give_way() -> None:
    """Lower this process's priority, so that pages stay quick while it computes."""
    if hasattr(os, "nice"):
        os.nice(10)
    with suppress(OSError):  # Linux shares the CPU between sessions first, and this process has its own
        Path("/proc/self/autogroup").write_text("10")


@contextmanager
def importing() -> Iterator[None]:
    """Large imports make no garbage, yet the collector would search their objects again and again."""
    was, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules and not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()  # this has moved them to the oldest generation
        if was:
            gc.enable()
