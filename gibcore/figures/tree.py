"""Positions for a tree that grows to the left and right of its root, so that every name can stay level."""

import pandas as pd

FEWEST_ROWS = 2  # of a node that has its name above it


def on_both_sides(parents: pd.Series) -> pd.DataFrame:
    """Each node's `side` (-1, 1, or 0 for the root) and its `row`, counted down from the root's.

    `parents` is indexed by node, with the root first and each node after its parent. A leaf has a row of
    its own, and any other node lies in the middle of its children.
    """
    root, *others = parents.index
    parent_of = parents.to_dict()
    below = dict.fromkeys(parents.index, 0)  # the rows that a node's children take
    rows = {}
    for node in reversed(others):
        has_room = below[node] > 0 or parent_of[node] == root
        rows[node] = max(below[node], FEWEST_ROWS if has_room else 1)
        below[parent_of[node]] += rows[node]

    side, taken = {root: 0}, {1: 0, -1: 0}
    top: dict[int, float] = {}
    next_row: dict[int, float] = {}  # where each node's next child begins
    for node in others:
        parent = parent_of[node]
        if parent == root:
            side[node] = min(taken, key=taken.__getitem__)
            top[node] = taken[side[node]]
            taken[side[node]] += rows[node]
        else:
            side[node], top[node] = side[parent], next_row[parent]
            next_row[parent] += rows[node]
        next_row[node] = top[node] + (rows[node] - below[node]) / 2
    middle = {node: top[node] + (rows[node] - taken[side[node]]) / 2 for node in others}
    return pd.DataFrame({"side": side, "row": {root: 0.0} | middle}).loc[parents.index]
