"""Whole commands, a study, a dense graph and a graph with many labels."""

from collections.abc import Iterator
from typing import Any

from benchmarks import graphs, peers, processes
from gibcore.runs import deletion
from gibcore.runs.store import records

COMMANDS = (
    ("train", "pcg"),
    ("train", "pcg", "--method", "vote"),
    ("study", "methods", "pcg", "--method", "mlgib,gcn,vote", "--seeds", 5),
)


def run(device: str) -> Iterator[dict[str, Any]]:
    yield from commands(device)
    for name, make in {
        "3,000 nodes, a million edges": lambda: graphs.dense(3000, 1_000_000, 20)[0],
        "20,000 nodes, 1,000 labels": lambda: graphs.with_hubs(20_000, 200_000, 32, 1000),
    }.items():
        yield peers.row(name, "MLGIB", peers.ours(make(), "mlgib", 1, device))


def commands(device: str) -> Iterator[dict[str, Any]]:
    earlier = {record.id for record in records.listing()[0]}
    processes.gibcore("train", "pcg", "--seed", 9)  # reads the files and compiles the modules
    for words in COMMANDS:
        seconds = processes.gibcore(*words, "--device", device).seconds
        yield {"graph": "pcg", "what": " ".join(map(str, words)), "s": seconds}
        deletion.delete(*({record.id for record in records.listing()[0]} - earlier))
