"""How much memory this process may use, and returning what it has freed."""

import ctypes
import platform
from contextlib import suppress
from pathlib import Path

import psutil

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_allowed() -> int:
    """The machine's memory in bytes, or less where a container or a job scheduler has set a cgroup limit."""
    limits, lines = [psutil.virtual_memory().total], []
    with suppress(OSError):  # only Linux has cgroups
        lines = OWN_CGROUPS.read_text().splitlines()
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers and "memory" not in controllers.split(","):
            continue
        file = "memory.limit_in_bytes" if controllers else "memory.max"  # version 1, or 2
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):  # a limit binds all the groups below it
            with suppress(OSError, ValueError):  # absent inside a container, or "max"
                limits.append(int((CGROUPS / controllers / level / file).read_text()))
    return min(limits)


def give_back() -> None:
    """glibc keeps what was freed in small pieces, which large arrays cannot use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
