"""`gibcore import` on large edge lists with text ids."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import processes

EDGES_PER_NODE = 5
CHUNK = 250_000


def run(device: str) -> Iterator[dict[str, Any]]:
    for count in (500_000, 5_000_000):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "edges.csv"
            write_edges(path, count)
            done = processes.gibcore("import", f"random {count}", "--edges", path, "--replace")
            yield {
                "rows": count,
                "file MB": path.stat().st_size / 1e6,
                "s": done.seconds,
                "GB": done.gigabytes,
            }


def write_edges(path: Path, count: int) -> None:
    """Random edges between ids like STRING's, with a score. Written in parts to keep this process small."""
    rng = np.random.default_rng(0)
    ids = pd.Index([f"9606.ENSP{node:011d}" for node in range(count // EDGES_PER_NODE)])
    for start in range(0, count, CHUNK):
        source, target = rng.integers(len(ids), size=(2, CHUNK))
        rows = {"source": ids[source], "target": ids[target], "score": rng.integers(150, 1000, CHUNK)}
        pd.DataFrame(rows).to_csv(path, mode="a", header=not start, index=False)
