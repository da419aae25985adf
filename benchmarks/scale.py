"""Default runs on a generated graph of Delve's size, and on one of a tenth of it."""

import json
import sys
from collections.abc import Iterator
from typing import Any

from benchmarks import graphs, processes
from gibcore.data import store
from gibcore.runs.results import open_run

SIZES = {"tenth": (122_928, 432_228), "delve-size": (1_229_280, 4_322_275)}


def run(device: str) -> Iterator[dict[str, Any]]:
    for name in SIZES:
        if name not in store.index():
            processes.python("-m", __name__, name)  # a child starts with its parent's peak memory
        for method in ("mlgib", "sgib"):
            done = processes.gibcore("train", name, "--method", method, "--device", device, "--json")
            result = json.loads(done.output)
            yield {
                "graph": name,
                "method": method,
                "batch": result["facts"]["batch_size"],
                "epochs": result["epochs"],
                "s an epoch": open_run(result["run"]).history()["seconds"].iloc[-1] / result["epochs"],
                "whole command s": done.seconds,
                "GB": done.gigabytes,
                "GB on disk": processes.gigabytes_in(open_run(result["run"]).folder),
                "macro-AUC": result["metrics"]["test"]["macro_auc"],
            }


if __name__ == "__main__":
    store.register(sys.argv[1], graphs.with_hubs(*SIZES[sys.argv[1]], 300, 20))
