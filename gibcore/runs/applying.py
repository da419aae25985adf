"""Applying a run's model to another graph, with no training."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gibcore.data import catalogue, naming, store
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.graph.splits import make_split
from gibcore.importer.report import Report
from gibcore.models.registry import stored_preset, stored_settings
from gibcore.runs import alignment, control
from gibcore.runs.store.records import Spec
from gibcore.runs.store.stored import StoredRun
from gibcore.training.task import Source, nothing_to_learn

if TYPE_CHECKING:
    from gibcore.data.download import Progress

TOP = 20


def specify(
    run: StoredRun, dataset: str | Graph, device: str = "auto", progress: "Progress | None" = None
) -> Spec:
    """A graph that had to be brought into line is stored as one of its own. The dataset stays as it is."""
    run.require("transfer")
    name, fingerprint = control.stored(dataset, progress)
    original = dataset if isinstance(dataset, Graph) else catalogue.load(name)
    graph, report = aligned(run, original, name)
    if graph is not original:
        fingerprint = store.save(graph)
    if store.index().get(name, {}).get("fingerprint") != fingerprint:
        naming.save(graph.names, name, fingerprint)
    old = run.spec
    preset = stored_preset(old.method, old.preset, old.settings)
    settings = stored_settings(old.method, old.preset, old.settings).model_dump()
    spec = control.specify_stored(name, fingerprint, old.method, preset, settings, old.seed, device)
    return replace(spec, source=run.id, notes=report.notes, warnings=report.warnings)


def aligned(run: StoredRun, graph: Graph, name: str) -> tuple[Graph, Report]:
    """`graph` as the run's model must see it, and what did and did not match."""
    label_free, report = run.kind.label_free, Report()
    partner = alignment.pair_nodes(graph, run.graph)
    alignment.report_nodes(graph, run.graph, partner, report)
    try:
        graph = alignment.with_columns_of(graph, run.graph, exactly=label_free, report=report)
        graph, split = _with_split_of(run, graph, partner, report)
        if not label_free:
            if why := nothing_to_learn(graph, split):
                raise GibError(
                    f"Nodes keep their part of the run's own split. {why}" if graph.num_labels else why
                )
            graph = alignment.with_networks_of(graph, run.graph, partner, report)
    except GibError as error:
        raise GibError(f"Run {run.id} cannot be applied to {name!r}. {error}") from None
    return graph, report


def distrust(run: StoredRun) -> list[str]:
    """A warning, if the run applies a model to a graph whose test nodes show that it does not suit."""
    doubts = run.doubts() if run.spec.source and run.has("predictions") else []
    advice = "A run that is trained on this graph may do better."
    return [" ".join(["Don't trust this model on this graph.", *doubts, advice])] if doubts else []


def as_source(run: StoredRun) -> Source:
    """What applying the run to another graph takes from it."""
    run.require("transfer")
    has_transforms = run.kind.label_free and (run.folder / "inputs.safetensors").exists()
    inputs = run.tensors("inputs") if has_transforms else {}
    return Source(run.tensors("weights"), inputs, run.summary["facts"], kept_split(run))


def kept_split(run: StoredRun) -> pd.Series:
    """The part of each labelled node, by id."""
    return pd.Series(run.array("split"), run.graph.node_ids)[run.graph.known]


def may_fit(run: StoredRun, counts: Mapping[str, int | None]) -> bool:
    """Whether a graph with these counts could suit the run."""
    if not run.kind.label_free:
        return bool(counts["labels"])
    if run.graph.names.columns:  # another table has other categories and words, and is encoded again
        return bool(counts["features"])
    spare = (counts["features"] or 0) - run.graph.counts()["features"]
    return spare >= 0 if run.graph.feature_names else spare == 0


def _with_split_of(
    run: StoredRun, graph: Graph, partner: np.ndarray, report: Report
) -> tuple[Graph, np.ndarray]:
    """Nodes keep the part that they had in the run, so that none is scored by a model that learned it."""
    labelled_before = (partner >= 0) & run.graph.known[partner]
    earlier = pd.Series(run.array("split")[partner], graph.node_ids)[labelled_before]
    split_keeping = partial(make_split, graph, run.spec.seed, run.spec.settings["label_rate"])
    split = split_keeping(earlier)
    if graph.split is not None:
        moved = graph.node_ids[graph.known & (split != graph.split)]
        sentence = (
            "This graph's own split is overridden for {}. They keep their part of the run's split, so that "
            "no node that the run trained on is scored"
        )
        report.tally("moved", len(moved), "node", sentence, moved, warn=True)
    # Training finds nodes by their exact ids. Where that is not enough, the graph carries the split.
    if not np.array_equal(split, split_keeping(kept_split(run))):
        graph = replace(graph, split=split)
    return graph, split


def candidate_changes(before: StoredRun, after: StoredRun, label: str, top: int = TOP) -> pd.DataFrame:
    """The nodes that entered or left a label's `top` candidates, with their rank in each run."""
    partner = alignment.pair_nodes(after.graph, before.graph)
    ids = before.graph.node_ids.to_numpy(copy=True)  # the earlier nodes, as the later graph spells them
    ids[partner[partner >= 0]] = after.graph.node_ids[partner >= 0]
    old = ids[before.candidates(label, ranges=False).index]
    new = after.candidates(label, ranges=False)["node"]
    ranks = pd.DataFrame(
        {
            when: pd.Series(np.arange(1, len(nodes) + 1), nodes)
            for when, nodes in (("before", old), ("after", new))
        }
    )
    ranks = ranks[(ranks["before"] <= top) != (ranks["after"] <= top)].sort_values(["after", "before"])
    was, now = pd.Index(ids).get_indexer(ranks.index), after.graph.node_ids.get_indexer(ranks.index)
    known = (now >= 0) & after.graph.labels[now, after.label_number(label)]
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
