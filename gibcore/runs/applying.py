"""Applying a run's model to another graph, with no training."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gibcore.data import store
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.graph.splits import make_split
from gibcore.runs import abilities, control
from gibcore.runs.records import Spec
from gibcore.runs.results import Run
from gibcore.training.task import nothing_to_learn

if TYPE_CHECKING:
    from gibcore.data.download import Progress

TOP = 20


def specify(run: Run, dataset: str | Graph, device: str = "auto", progress: "Progress | None" = None) -> Spec:
    if why := run.lacks("transfer"):
        raise GibError(why)
    name, fingerprint = control.stored(dataset, progress)
    if why := misfit(run, store.load(fingerprint).counts()):
        raise GibError(f"Run {run.id} cannot be applied to {name!r}. {why}")
    old, graph = run.spec, store.load(fingerprint)
    split = make_split(graph, old.seed, old.settings["label_rate"], kept_split(run))
    if not abilities.kind(run.record).label_free and (why := nothing_to_learn(graph, split)):
        raise GibError(f"Run {run.id} cannot be applied to {name!r} with its own split. {why}")
    spec = control.specify_stored(name, fingerprint, old.method, old.preset, old.settings, old.seed, device)
    return replace(spec, source=run.id)


def kept_split(run: Run) -> pd.Series:
    """The part of each labelled node, by id."""
    return pd.Series(run.array("split"), run.graph.node_ids)[run.graph.known]


def misfit(run: Run, counts: dict[str, int] | dict[str, int | None]) -> str:
    """Why a graph with these counts does not suit the run, if it doesn't."""
    if not abilities.kind(run.record).label_free:
        return "" if counts["labels"] else "It has no labels to predict."
    wanted = run.summary["facts"]["features"]
    return (
        ""
        if counts["features"] == wanted
        else f"It has {counts['features']} features, and needs the same {wanted}."
    )


def candidate_changes(before: Run, after: Run, label: str, top: int = TOP) -> pd.DataFrame:
    """The nodes that entered or left a label's `top` candidates, with their rank in each run."""
    old, new = (
        run.candidates(label).assign(rank=lambda t: np.arange(1, len(t) + 1)) for run in (before, after)
    )
    ranks = pd.concat(
        [table.set_index("node")["rank"] for table in (old, new)], axis=1, keys=["before", "after"]
    )
    ranks = ranks[(ranks["before"] <= top) != (ranks["after"] <= top)].sort_values(["after", "before"])
    was, now = (run.graph.node_ids.get_indexer(ranks.index) for run in (before, after))
    known = (now >= 0) & after.graph.labels[now, after.graph.label_names.index(label)]
    reason = np.select(
        [was < 0, now < 0, known], ["new node", "no longer in the graph", "now known to carry it"], ""
    )
    table = pd.DataFrame(
        {
            "node": ranks.index,
            "change": np.where(ranks["after"] <= top, "entered", "left"),
            **{f"rank_{when}": ranks[when].astype("Int64").array for when in ranks},
            "reason": reason,
        }
    )
    if before.graph.names.nodes is not None or after.graph.names.nodes is not None:
        table.insert(1, "name", np.where(now >= 0, after.graph.titles[now], before.graph.titles[was]))
    return table
