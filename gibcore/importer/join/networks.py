"""The rows of every edge file, merged into distinct edges with their attributes."""

from collections.abc import Mapping

import numpy as np

from gibcore.graph.attributes import EdgeAttributes, is_heavy_tailed
from gibcore.graph.graph import edge_keys
from gibcore.importer import limits
from gibcore.importer.join.edges import EdgeRows
from gibcore.importer.report import Report, quoted


def merge(files: Mapping[str, EdgeRows], nodes: int, report: Report) -> tuple[np.ndarray, EdgeAttributes]:
    """The edges as `canonical_edges` orders them. The rows' pairs are positions in the finished graph."""
    limits.check("The import", "networks", sum(len(rows.networks) for rows in files.values()))
    keys, edge_of = np.unique(
        edge_keys(np.vstack([rows.pairs for rows in files.values()]), nodes), return_inverse=True
    )
    networks: dict[str, np.ndarray] = {}
    values: dict[str, np.ndarray] = {}
    direction = np.zeros((len(keys), 2), bool)
    for file, rows in files.items():
        edge, edge_of = np.split(edge_of, [len(rows.pairs)])
        for part, weight in rows.networks.items():
            name = part if part and len(files) == 1 else f"{file}: {part}" if part else file
            networks[name] = _combined(edge[weight != 0], weight[weight != 0], len(keys), rows.repeats)
        for part, value in rows.values.items():
            values[part if len(files) == 1 else f"{file}: {part}"] = _combined(edge, value, len(keys), "mean")
        direction[edge, (rows.pairs[:, 0] > rows.pairs[:, 1]).astype(np.int8)] = True
        direction[edge[~rows.one_way]] = True

    edges = np.column_stack(np.divmod(keys, nodes))
    # An id and its alias may turn out to be one node, and weights that are summed may cancel.
    kept = (edges[:, 0] != edges[:, 1]) & np.any([weight != 0 for weight in networks.values()], axis=0)
    empty = [name for name, weight in networks.items() if not weight[kept].any()]
    if len(networks) > 1:
        report.tally("empty_networks", len(empty), "network", "Left out {} without any edge", empty)
    networks = {name: weight for name, weight in networks.items() if name not in empty}
    if len(networks) == 1 and np.ptp(next(iter(networks.values()))[kept]) == 0:
        networks = {}
    attributes = EdgeAttributes(networks, None if direction[kept].all() else direction, values)
    attributes = attributes.mapped(lambda array: array[kept])
    _describe(attributes, report)
    return edges[kept], attributes


def _combined(edge: np.ndarray, weight: np.ndarray, count: int, rule: str) -> np.ndarray:
    """One weight for each of `count` edges, from any number of rows."""
    if rule == "strongest":
        highest, lowest = np.zeros((2, count), np.float32)
        np.maximum.at(highest, edge, weight)
        np.minimum.at(lowest, edge, weight)
        return np.where(highest >= -lowest, highest, lowest)
    rows = 1 if rule == "sum" else np.maximum(np.bincount(edge, minlength=count), 1)
    total = np.bincount(edge, weight, count) / rows
    return total.clip(-(most := np.finfo(np.float32).max), most).astype(np.float32)


def _describe(attributes: EdgeAttributes, report: Report) -> None:
    networks = attributes.networks
    report.counts["networks"] = max(len(networks), 1)
    if len(networks) > 1:
        sizes = ", ".join(
            f"{quoted([name])} ({np.count_nonzero(weight):,})" for name, weight in networks.items()
        )
        report.use(f"Networks, with their edges: {sizes}.")
    if any(np.ptp(weight[weight != 0]) for weight in networks.values()):
        report.note("Models scale a network's weights to 0–1 by the largest, so their unit does not matter.")
    elif not networks:
        report.note("Every edge counts the same.")
    if heavy := [name for name, weight in networks.items() if is_heavy_tailed(weight)]:
        report.note(f"A few weights in {quoted(heavy)} dwarf the rest, so models take their logarithm first.")
    if signed := [name for name, weight in networks.items() if (weight < 0).any()]:
        report.note(
            f"Negative weights in {quoted(signed)} count by their size, as a network of their own; "
            "MLGIB learns how far to trust it. Ranking from a list leaves them out."
        )
    if attributes.direction is not None:
        one_way = int(np.count_nonzero(~attributes.direction.all(axis=1)))
        report.tally("one_way", one_way, "edge", "Direction is kept, with {} running one way only")
    if attributes.values:
        report.use(f"Further edge attributes: {quoted(attributes.values)}.")
