"""Checking a run's candidates against a later release of the labels, or a list for one label."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from gibcore.data import store
from gibcore.errors import GibError
from gibcore.evaluation import later
from gibcore.importer import Imported, Options, Report, options_from
from gibcore.importer.join.annotations import CannotFilter
from gibcore.importer.later import read_later_labels
from gibcore.ranking import entries
from gibcore.ranking.selection import DEFAULT, Selection
from gibcore.runs.store.stored import StoredRun


def evaluate(
    run: StoredRun,
    labels: Any = None,
    *,
    label: str | None = None,
    nodes: entries.Given | None = None,
    column: str | int | None = None,
    min_size: int = 0,
    max_size: int | None = None,
    min_gained: int = 1,
    among: str = "all",
    **options: Any,
) -> later.Evaluation:
    """See `gibcore.evaluate`."""
    run.require("predictions")
    scope = later.Scope(min_size, max_size, min_gained, among)
    if (labels is None) == (nodes is None):
        raise GibError("Give either a later release of the labels, or a list of nodes with its label.")
    if nodes is None:
        return score(run, read_release(run, labels, options_from(options), Report()), scope, label)
    if label is None:
        raise GibError("Name the label that the list is for, as in --label NAME.")
    if options:
        raise GibError(f"A list does not take {', '.join(options)}. That is for a file of labels.")
    return score(run, read_list(run, nodes, label, Selection.of(column, (), None, None, None)), scope, label)


def read_release(run: StoredRun, labels: Any, options: Options, report: Report) -> Imported:
    """The run's graph with the later labels. They need the evidence that the run's own labels needed."""
    imports = [entry for entry in store.index().values() if entry["fingerprint"] == run.spec.fingerprint]
    evidence = next((codes for entry in imports if (codes := (entry["report"] or {}).get("evidence"))), None)
    found = None
    if evidence and not options.evidence:
        with suppress(CannotFilter):  # a file without evidence codes is taken whole
            found = read_later_labels(run.graph, labels, replace(options, evidence=evidence), report)
    if found is None:
        found = read_later_labels(run.graph, labels, options, report)
    return Imported(replace(run.graph, labels=found), report)


def read_list(run: StoredRun, nodes: entries.Given, label: str, selection: Selection = DEFAULT) -> Imported:
    """The run's graph in which only the listed nodes have a label, which is `label`."""
    graph, listed = run.graph, entries.match(run.graph, nodes, selection)
    if not len(listed.nodes):
        raise GibError(" ".join(["The list names no node of the run's graph.", *listed.problems(graph)]))
    found = np.zeros(graph.labels.shape, bool)
    found[listed.nodes, number := run.label_number(label)] = True
    known = graph.labels[listed.nodes, number].sum()
    used = f"Nodes in the list: {len(listed.nodes):,}. Known to have the label, and so not scored: {known:,}."
    report = Report(used=list(filter(None, [listed.reading, used])), warnings=listed.problems(graph))
    return Imported(replace(graph, labels=found), report)


def score(run: StoredRun, release: Imported, scope: later.Scope, label: str | None) -> later.Evaluation:
    """On all labels, or on `label` alone."""
    named = np.full(run.graph.num_labels, label is None)
    if label is not None:
        named[run.label_number(label)] = True
    found = later.score(run.graph, run.probabilities(), release.graph.labels, named, scope)
    report = release.report
    return replace(
        found, notes=tuple(dict.fromkeys(report.used + report.notes)), warnings=tuple(report.warnings)
    )
