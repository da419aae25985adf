"""Timing a command in a process of its own, so that its peak memory is its own. Linux and macOS only."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Measured(NamedTuple):
    output: str
    seconds: float
    gigabytes: float


def gibcore(*arguments: object) -> Measured:
    return python("-m", "gibcore", *arguments)


def python(*arguments: object) -> Measured:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, process.args)
    return Measured(
        output, time.perf_counter() - start, usage.ru_maxrss / 1e9 * (1 if sys.platform == "darwin" else 1024)
    )


def gigabytes_in(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*")) / 1e9
