"""The ranking of every node as a table, for one list or many."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.ranking import scoring
from gibcore.ranking.channels import Prepared
from gibcore.ranking.entries import Entries

MOST_ROWS = 200_000_000
_REMARKS = 12


def unusable(graph: Graph, entries: Entries, members: np.ndarray, negatives: np.ndarray) -> str:
    """Why a list cannot be ranked, if it can't."""
    if not (entries.matched or entries.ambiguous or entries.unknown or len(members)):
        return "The list is empty. Give the ids, names or aliases of its nodes."
    if graph.blank[members].all():
        examples = ", ".join(graph.titles[~graph.blank][:3])
        hint = f"This graph's nodes are called, for example, {examples}."
        return " ".join(["No entry of the list can be used.", *entries.problems(graph), hint])
    if len(both := np.intersect1d(members, negatives)):
        return f"Both in the list and among the negatives: {', '.join(graph.titles[both[:10]])}. Remove one."
    if not open_nodes(graph, members, negatives).any():
        covers = "list and its negatives cover" if len(negatives) else "list covers"
        what = "the whole graph" if of_its_types(graph, members).all() else "all nodes of its type"
        return f"The {covers} {what}, so no node is left to rank."
    return ""


def of_its_types(graph: Graph, members: np.ndarray) -> np.ndarray:
    """(N,) bool: the nodes that have the type of a usable member. A ranking holds no others."""
    return graph.of_same_type(members[~graph.blank[members]])


def open_nodes(graph: Graph, members: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """(N,) bool: the nodes that can be candidates."""
    open_ = of_its_types(graph, members) & ~graph.blank
    open_[members] = open_[negatives] = False
    return open_


def seeds(graph: Graph, members: np.ndarray, negatives: np.ndarray) -> scoring.Seeds:
    return scoring.Seeds(members[~graph.blank[members]], negatives[~graph.blank[negatives]])


def with_excluded_last(
    graph: Graph, scores: np.ndarray, members: np.ndarray, negatives: np.ndarray
) -> np.ndarray:
    """Nothing is known of a node with neither edges nor features. A negative is known not to belong, and a
    node of another type cannot."""
    floor = np.floor(scores.min())
    scores = np.where(graph.blank, floor - 1, scores)
    scores[negatives] = floor - 2
    scores[~of_its_types(graph, members)] = floor - 3
    return scores


def rank_all(
    graph: Graph, prepared: Prepared, lists: Mapping[str, Entries], negatives: np.ndarray
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table of the lists that can be ranked, and for each of the others why not."""
    if len(lists) * graph.num_nodes > MOST_ROWS:
        most = MOST_ROWS // graph.num_nodes
        raise GibError(f"A ranking may have {MOST_ROWS:,} rows. Give this graph {most:,} lists at a time.")
    reasons = {name: unusable(graph, each, each.nodes, negatives) for name, each in lists.items()}
    members = {name: each.nodes for name, each in lists.items() if not reasons[name]}
    if not members:
        raise GibError(next(iter(reasons.values()), "There is no list to rank."))
    scores = scoring.all_scores(prepared, [seeds(graph, nodes, negatives) for nodes in members.values()])
    both = zip(scores, members.values(), strict=True)
    table = ranked(graph, members, (with_excluded_last(graph, *each, negatives) for each in both))
    return table, {name: why for name, why in reasons.items() if why}


def remarks(
    graph: Graph, lists: Mapping[str, Entries], negatives: Entries, skipped: Mapping[str, str]
) -> list[str]:
    """Sentences on what was left out."""
    found = [f"{name} was skipped. {why}" for name, why in skipped.items()]
    about_negatives = filter(None, [negatives.reading, *negatives.problems(graph)])
    found += [f"Among the negatives: {text[0].lower()}{text[1:]}" for text in about_negatives]
    for name, each in lists.items():
        if name not in skipped:
            found += [f"{name}. " * (len(lists) > 1) + problem for problem in each.problems(graph)]
    return found[:_REMARKS] + [f"And {len(found) - _REMARKS:,} more such remarks."] * (len(found) > _REMARKS)


def ranked(graph: Graph, lists: Mapping[str, np.ndarray], scores: Iterable[np.ndarray]) -> pd.DataFrame:
    """`list, node, name, score, rank, in_list`. Each list's nodes come best first, members among them.

    Nodes of other types than the list's must have the lowest scores, and are left out.
    """
    shape = len(lists), graph.num_nodes
    order, ordered, in_list = (np.empty(shape, kind) for kind in (np.int32, np.float32, bool))
    for row, (members, each) in enumerate(zip(lists.values(), scores, strict=True)):
        order[row] = np.argsort(-each, kind="stable")
        ordered[row], in_list[row] = each[order[row]], np.isin(order[row], members, kind="table")
    nodes = order.ravel()
    columns = {
        "list": pd.Index(list(lists), dtype="str").repeat(shape[1]),
        "node": graph.node_ids.take(nodes),
        "name": graph.titles.take(nodes),
        "score": ordered.ravel(),
        "rank": np.tile(np.arange(1, shape[1] + 1), shape[0]),
        "in_list": in_list.ravel(),
    }
    table = pd.DataFrame(columns, copy=False)
    if graph.node_types is None:
        return table
    lengths = np.repeat([of_its_types(graph, members).sum() for members in lists.values()], shape[1])
    return table[table["rank"] <= lengths].reset_index(drop=True)
