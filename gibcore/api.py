"""The functions of `import gibcore`. They share one workspace with the app and the command line."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gibcore import storage
from gibcore.errors import GibError
from gibcore.graph.graph import Graph
from gibcore.models import registry
from gibcore.models.extensions import outside
from gibcore.runs import control
from gibcore.runs.results import Run, open_run
from gibcore.runs.store import records

if TYPE_CHECKING:  # each function imports what only it needs
    from gibcore.evaluation.later import Evaluation
    from gibcore.ranking import entries
    from gibcore.ranking.result import Ranking
    from gibcore.results.selection import Curve

__all__ = [
    "datasets",
    "evaluate",
    "examine_list",
    "import_graph",
    "list_runs",
    "load",
    "name_nodes",
    "open_run",
    "rank",
    "study",
    "sweep_beta",
    "train",
]


def datasets() -> pd.DataFrame:
    """Every dataset that can be asked for by name, with its size."""
    from gibcore.data import catalogue

    return pd.DataFrame([{"name": row.name, "state": row.state, **row.counts} for row in catalogue.listing()])


def load(name: str) -> Graph:
    """A built-in, benchmark or imported graph. A benchmark is downloaded on first use.

    The graph has `node_ids`, `edges`, `features`, `labels`, `labelled`, `label_names`, `feature_names`,
    `edge_attributes` and `names`. Its `to_pyg(seed)` returns a PyG `Data`.
    """
    from gibcore.data import catalogue

    return deepcopy(catalogue.load(name))  # runs share the stored one, so it must not be written to


def import_graph(
    name: str,
    edges: Any,
    labels: Any = None,
    features: Any = None,
    split: Any = None,
    replace: bool = False,
    *,
    nodes: Any = None,
    label_descriptions: Any = None,
    ontology: Any = None,
    **options: Any,
) -> dict[str, Any]:
    """Store a graph under `name`, and return the report of what was understood.

    Args:
        name: What to call the dataset.
        edges: A path, a data frame, a NetworkX graph, a PyG `Data` or a matrix. In a list or dict of these,
            each is one network.
        labels: The nodes' labels. This and the other tables are paths or data frames.
        features: The nodes' features.
        split: Which nodes are for training, validation and testing.
        replace: Whether to replace a dataset that has this name.
        nodes: The nodes' names, aliases and descriptions.
        label_descriptions: A description of each label.
        ontology: An OBO file, or a table of children and parents. Each node then also gets the ancestors
            of its labels.
        **options: Corrections to how the input is read. The command `gibcore settings import` lists them.
    """
    from gibcore import importer

    chosen = importer.options_from(options)
    imported = importer.read_graph(
        edges,
        labels,
        features,
        split,
        chosen,
        nodes=nodes,
        label_descriptions=label_descriptions,
        ontology=ontology,
    )
    networks = importer.named_networks(edges).values()
    storage.protect(*networks, labels, features, split, nodes, label_descriptions, ontology)
    importer.save_dataset(name, imported, replace)
    return imported.report.as_dict()


def name_nodes(
    dataset: str, nodes: Any = None, label_descriptions: Any = None, **options: Any
) -> dict[str, Any]:
    """Name a stored dataset's nodes or describe its labels, and return the report.

    The tables are those of `import_graph`. Existing runs show the new names at once.
    """
    from gibcore import importer

    report = importer.name_nodes(dataset, nodes, label_descriptions, importer.options_from(options))
    storage.protect(nodes, label_descriptions)
    return report.as_dict()


def rank(
    dataset: str | Graph,
    nodes: entries.Given | Mapping[str, entries.Given],
    *,
    negatives: entries.Given = (),
    column: str | int | None = None,
    where: str | Sequence[str] = (),
    top: int | None = None,
    lowest: str | None = None,
    highest: str | None = None,
) -> pd.DataFrame:
    """Rank all nodes by how well they belong with a list. No training is needed.

    Args:
        dataset: A name from `datasets()`, or what `load` returns.
        nodes: Ids, names or aliases: as a sequence, as text with any separators, or in a file. A dict or a
            GMT file gives many lists. A warning names the entries and lists that cannot be used.
        negatives: Nodes that are known not to belong.
        column: If `nodes` is a table, the column that holds the list.
        where: Keep only the table's rows that meet a condition, such as `"padj < 0.05"`.
        top: Keep only this many rows.
        lowest: With `top`, keep the rows with the lowest values in this column.
        highest: With `top`, keep the rows with the highest values in this column.

    Returns:
        The columns `list, node, name, score, rank, in_list` for every node, best first.
    """
    from gibcore.ranking import cache, entries, tables
    from gibcore.ranking.selection import Selection

    selection = Selection.of(column, where, top, lowest, highest)
    nodes, negatives = _path_if_file(nodes), _path_if_file(negatives)
    many = entries.read(nodes) if isinstance(nodes, Path) else nodes
    given = {str(name): each for name, each in many.items()} if isinstance(many, Mapping) else {"list": many}
    graph, prepared = cache.opened(dataset)
    lists, against = entries.match_all(graph, given, selection), entries.match_negatives(graph, negatives)
    table, skipped = tables.rank_all(graph, prepared, lists, against.nodes)
    _warn(lists, column, tables.remarks(graph, lists, against, skipped))
    return table


def examine_list(
    dataset: str | Graph,
    nodes: entries.Given,
    *,
    negatives: entries.Given = (),
    name: str = "the list",
    column: str | int | None = None,
    where: str | Sequence[str] = (),
    top: int | None = None,
    lowest: str | None = None,
    highest: str | None = None,
) -> Ranking:
    """Rank the nodes against one list, and return a `Ranking`, which has all that the Rank page shows.

    `name` is the list's title. The other arguments are those of `rank`.
    """
    from gibcore.ranking import cache, entries, tables
    from gibcore.ranking.result import Ranking
    from gibcore.ranking.selection import Selection

    selection = Selection.of(column, where, top, lowest, highest)
    graph, prepared = cache.opened(dataset)
    given = entries.match(graph, _path_if_file(nodes), selection)
    against = entries.match_negatives(graph, _path_if_file(negatives))
    stored = dataset if isinstance(dataset, str) else ""
    ranking = Ranking(graph, prepared, given, name, against.nodes, dataset=stored)
    _warn({name: given}, column, tables.remarks(graph, {name: given}, against, {}))
    return ranking


def train(
    dataset: Any,
    method: str = "mlgib",
    *,
    labels: Any = None,
    features: Any = None,
    preset: str = "default",
    seed: int = 0,
    device: str = "auto",
    name: str = "",
    **settings: Any,
) -> Run:
    """Train in this process and store the run. Interrupting it once keeps the best epoch so far.

    Args:
        dataset: A name from `datasets()`, or a graph as `MLGIB.fit` takes it, which is then stored too.
        method: `mlgib`, `sgib`, a baseline or a method of your own.
        labels: For a graph that is not given by name, as `MLGIB.fit` takes them.
        features: Likewise.
        preset: `default` for our recipe, or `paper` for the method as published.
        seed: Decides the split and every random draw.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        name: A name for the run.
        **settings: Changes to the preset. A warning names any that the model ignores.
    """
    from gibcore.runs.execute import train_here

    remarks = [registry.ignored_note(method, preset, registry.ignored(method, preset, settings))]
    if not isinstance(dataset, str | Graph) or labels is not None or features is not None:
        from gibcore.estimators import inputs
        from gibcore.importer import named_networks

        if isinstance(dataset, str) and _path_if_file(dataset) is dataset:
            raise GibError(f"There is no file {dataset!r}. A dataset has its own labels and features.")
        imported = inputs.read(dataset, labels, features)
        storage.protect(*named_networks(dataset).values(), labels, features)
        dataset, remarks = imported.graph, remarks + imported.report.warnings
    spec = control.specify(dataset, method, preset, settings, seed, str(device))
    for remark in filter(None, remarks):
        warnings.warn(remark, stacklevel=2)
    return open_run(train_here(spec, str(name or "")).id)


def evaluate(
    run: str | Run,
    labels: Any = None,
    *,
    label: str | None = None,
    nodes: entries.Given | None = None,
    **options: Any,
) -> Evaluation:
    """Score a run's candidates on newer knowledge, beside label diffusion, degree and chance.

    Args:
        labels: A later release of the labels, in any form that `import_graph` takes.
        label: Score only this label.
        nodes: In place of `labels`, the nodes that have `label`, as `rank` takes a list.
        **options: `min_size` and `max_size` bound a label's known nodes, and `min_gained` its new ones.
            The candidates are `among` all, labelled or unlabelled nodes. `column` is that of `nodes` in a
            table. The rest are `import_graph`'s options for reading `labels`.

    Returns:
        The tables `summary`, `labels` and `came_true`.
    """
    from gibcore.runs import evaluating

    found = evaluating.evaluate(open_run(run), labels, label=label, nodes=_path_if_file(nodes), **options)
    if found.warnings:
        warnings.warn("\n".join(found.warnings), stacklevel=2)
    return found


def list_runs() -> pd.DataFrame:
    """The workspace's runs, newest first, with their test scores.

    Scores that end in `_all`, such as `nmi_all`, are over all labelled nodes.
    """
    rows = [record.row() for record in records.listing()[0]]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["run", "status"])


def study(
    kind: str,
    datasets: str | Sequence[str],
    methods: str | Sequence[str] = (),
    *,
    seeds: int = 3,
    grid: Mapping[str, Sequence[Any]] | None = None,
    name: str = "",
    device: str = "auto",
    ray: str | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Train a set of runs, and return a table of their means over the seeds. Finished runs are reused.

    Args:
        kind: `methods`, `ablation`, `noise`, `beta`, `depth`, `label-rate`, `grid`, `mlgib-paper` or
            `sgib-paper`.
        datasets: Names from `datasets()`.
        methods: Each as `name` or `name:preset`. By default, those that suit the kind.
        seeds: How many seeds, from 0 up.
        grid: The values to try for some settings, in every combination.
        name: A name for the study.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        ray: The address of a Ray cluster to train on. By default, this machine's queue trains the runs.
        **settings: Changes for every run. A warning names any that a method ignores.
    """
    from gibcore.studies import cluster, studies, study_tables

    datasets, methods = ([x] if isinstance(x, str) else x for x in (datasets, methods))
    outside.renew()
    planned = studies.plan(kind, datasets, methods, seeds, settings, grid, name, device)
    for remark in studies.ignored_notes(planned, [*settings, *(grid or {})]):
        warnings.warn(remark, stacklevel=2)
    return study_tables.results(cluster.finish(planned, ray))


def sweep_beta(run: str | Run) -> Curve:
    """Repeat a run with other values of β. Finished runs are reused.

    Returns:
        A `table` of the test score and the bottleneck's terms for each β, its `metric`, and a `finding`.
    """
    from gibcore.studies import bottleneck

    return bottleneck.sweep(open_run(run))


def _warn(lists: Mapping[str, entries.Entries], column: object, remarks: list[str]) -> None:
    """Of what was left out, and of how a list was read unless its column was given."""
    readings = dict.fromkeys(each.reading for each in lists.values() if each.reading and column is None)
    if readings or remarks:
        warnings.warn("\n".join([*readings, *remarks]), stacklevel=3)


def _path_if_file(given: Any) -> Any:
    """Text with a file ending that names a file is that file, and no list of one."""
    with suppress(OSError, RuntimeError):  # too long for a path, or ~ before no account's name
        if isinstance(given, str) and Path(given).suffix and Path(given).expanduser().is_file():
            return Path(given)
    return given
