"""Time the import of a large edge list with text ids: `python -m benchmarks.importing`.

Each size is read and saved in a fresh process, so that its peak memory is its own. Linux and macOS only.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from gibcore.data.importer import read_graph, save_dataset

EDGES_PER_NODE = 5
CHUNK = 250_000


def write_edges(path: Path, count: int) -> None:
    """Random edges between ids like STRING's, with a score. Written in parts to keep this process small."""
    rng = np.random.default_rng(0)
    ids = pd.Index([f"9606.ENSP{node:011d}" for node in range(max(2, count // EDGES_PER_NODE))])
    for start in range(0, count, CHUNK):
        size = min(CHUNK, count - start)
        source, target = rng.integers(len(ids), size=(2, size))
        rows = {"source": ids[source], "target": ids[target], "score": rng.integers(150, 1000, size)}
        pd.DataFrame(rows).to_csv(path, mode="a", header=not start, index=False)


def measure(path: Path) -> dict[str, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    imported = read_graph(path)
    save_dataset(path.stem, imported)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "nodes": imported.graph.num_nodes,
        "file MB": path.stat().st_size / 1e6,
        "wall s": time.perf_counter() - wall,
        "CPU s": time.process_time() - cpu,
        "peak GB": peak / 1e9,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=5_000_000, help="rows of the larger file")
    parser.add_argument("--file", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.file:
        print(json.dumps(measure(arguments.file)))
        return
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        for count in (arguments.edges // 10, arguments.edges):
            path = Path(scratch) / f"edges-{count}.csv"
            write_edges(path, count)
            command = [sys.executable, "-m", "benchmarks.importing", "--file", str(path)]
            output = subprocess.check_output(command, env=os.environ | {"GIBCORE_HOME": scratch})
            results[count] = json.loads(output)
    table = pd.DataFrame.from_dict(results, orient="index").rename_axis("rows")
    print(table.round(2).to_string())
    growth = table.iloc[1] / table.iloc[0]
    print(f"Ten times the rows cost {growth['wall s']:.1f}× the wall time, {growth['CPU s']:.1f}× the CPU.")


if __name__ == "__main__":
    main()
