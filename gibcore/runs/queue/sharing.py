"""Which queued runs may train side by side, and with what part of the machine's cores, GPUs and memory."""

import ctypes
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import psutil

from gibcore import storage
from gibcore.errors import GibError
from gibcore.runs import processes
from gibcore.runs.store import schema
from gibcore.runs.store.records import Record
from gibcore.training.hooks import checkpoint_facts
from gibcore.training.memory import memory_allowed

if TYPE_CHECKING:
    from gibcore.graph.graph import Graph

FILE = "share.json"
PROCESS_BYTES = 600 << 20
PEAK = 4  # times the lower bound of `capacity`
HEADROOM = 0.7  # of the free memory, for all workers together


class Machine(NamedTuple):
    cores: int
    gpus: tuple[int, ...] = ()


@dataclass(frozen=True)
class Share:
    """What a queued run needs, or what a worker has taken for it."""

    memory: float = 1.0  # of what the workers may use together; with 1 or more, the run goes alone
    threads: int = 0  # a queued run has a number only if it must go on as it began
    gpu: int | None = None  # the one to use, if there are any
    worker: str = ""


class Turn(NamedTuple):
    record: Record
    share: Share


def needed(record: Record, graph: "Graph") -> Share:
    """A generous guess, since a wrong one costs only some waiting."""
    from gibcore.models import capacity
    from gibcore.models.registry import stored_settings
    from gibcore.training import task

    spec = record.spec
    settings = stored_settings(spec.method, spec.preset, spec.settings)
    edges = 2 * len(graph.edges) * (1 + settings.added_edges)
    floats = spec.settings.get("layers", 0) * max(64, spec.settings.get("width", 0))
    step = min(4 * floats * (4 * edges + 16 * graph.num_nodes), task.CPU_BUDGET)
    peak = PROCESS_BYTES + step + PEAK * capacity.memory_needed(graph, spec.method, settings)
    free = min(memory_allowed(), psutil.virtual_memory().available)
    return Share(peak / (HEADROOM * free), checkpoint_facts(record.checkpoint).get("threads", 0))


def write(record: Record, share: Share) -> None:
    storage.write_json(record.folder / FILE, asdict(share))


def read(record: Record) -> Share:
    with suppress(GibError):  # an earlier release queued it, or no worker trains it
        return Share(**schema.read(record.folder / FILE, schema.ShareFile))
    return Share()


def taken(active: Iterable[Record]) -> list[Share]:
    """By the runs that workers are training."""
    return [share for record in active if record.status == "running" and (share := read(record)).worker]


def turns(waiting: Iterable[Record], taken: Sequence[Share], machine: Machine) -> list[Turn]:
    """The runs that can start now, oldest first. Each GPU takes one, and those on the CPU share its cores."""
    memory, busy = 1 - sum(share.memory for share in taken), {share.gpu for share in taken}
    cores = machine.cores - sum(s.threads for s in taken if s.gpu is None or not machine.gpus)
    found, sharing, held_back = list[Turn](), list[int](), False
    for record in waiting:
        named = record.spec.device.partition(":")[2]
        wanted = () if record.spec.device == "cpu" else (int(named),) if named else machine.gpus or (0,)
        on_gpu, free = bool(wanted and machine.gpus), [gpu for gpu in wanted if gpu not in busy]
        if (not free) if on_gpu else (held_back or cores <= 0):
            continue
        share = read(record)
        if share.memory > memory and (taken or found):
            break  # or smaller runs would keep it waiting for ever
        if on_gpu:
            share = replace(share, gpu=free[0], threads=max(1, machine.cores // len(machine.gpus)))
            busy.add(share.gpu)
        else:
            # A run keeps its threads to its end, so one that leaves no room for others waits for them all.
            least = min(share.threads, machine.cores) or max(
                1, machine.cores // max(1, int(1 / share.memory))
            )
            if held_back := least > cores:
                continue
            sharing += [len(found)] * (not share.threads)
            share, cores = replace(share, threads=least, gpu=next(iter(wanted), None)), cores - least
        memory -= share.memory
        found.append(Turn(record, share))
    for rank, index in enumerate(sharing):
        (record, share), extra = found[index], len(range(rank, cores, len(sharing)))
        found[index] = Turn(record, replace(share, threads=share.threads + extra))
    return found


def gpus() -> tuple[int, ...]:
    """The GPUs that work. Another process tries them, so that this one opens none."""
    if not _has_driver():
        return ()
    script = "from gibcore.training import devices; print(*devices.working())"
    command = [sys.executable, "-P", "-c", script]
    done = subprocess.run(command, env=processes.environment(), stdout=subprocess.PIPE, check=False)
    return tuple(map(int, done.stdout.split()))


def _has_driver() -> bool:
    with suppress(OSError):
        return Path("/dev/kfd").exists() or bool(  # AMD's, or NVIDIA's
            ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        )
    return False
