"""What `import gibcore` offers. It shares one workspace with the app and the command line."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from gibcore.data import catalogue
from gibcore.graph.graph import Graph
from gibcore.runs import control, records
from gibcore.runs.results import Run, open_run
from gibcore.studies import cluster, studies, study_tables

__all__ = ["datasets", "import_graph", "list_runs", "load", "name_nodes", "open_run", "study", "train"]


def datasets() -> pd.DataFrame:
    """Every dataset that can be asked for by name, with its size."""
    return pd.DataFrame([{"name": row.name, "state": row.state, **row.counts} for row in catalogue.listing()])


def load(name: str) -> Graph:
    """A built-in, benchmark or imported graph. A benchmark is downloaded on first use."""
    return catalogue.load(name)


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
    **options: Any,
) -> dict[str, Any]:
    """Store a graph under `name`, and return the report of what was understood.

    Each part is a path or a data frame. `edges` may also be a NetworkX graph, a PyG `Data` or a matrix, or a
    list or dict of any of these, each a network. `nodes` is a table of names, aliases and descriptions.
    """
    from gibcore import importer

    chosen = importer.options_from(options)
    imported = importer.read_graph(
        edges, labels, features, split, chosen, nodes=nodes, label_descriptions=label_descriptions
    )
    importer.save_dataset(name, imported, replace)
    return imported.report.as_dict()


def name_nodes(
    dataset: str, nodes: Any = None, label_descriptions: Any = None, **options: Any
) -> dict[str, Any]:
    """Name a stored dataset's nodes or describe its labels, and return the report. Runs need no training."""
    from gibcore import importer

    return importer.name_nodes(dataset, nodes, label_descriptions, importer.options_from(options)).as_dict()


def train(
    dataset: str | Graph,
    method: str = "mlgib",
    *,
    preset: str = "default",
    seed: int = 0,
    device: str = "auto",
    name: str = "",
    **settings: Any,
) -> Run:
    """Train in this process and store the run. Interrupting it once keeps the best epoch so far."""
    spec = control.specify(dataset, method, preset, settings, seed, str(device))
    from gibcore.runs.execute import train_here

    return open_run(train_here(spec, str(name or "")).id)


def list_runs() -> pd.DataFrame:
    """The workspace's runs, newest first, with their test scores and `nmi_all` and the like."""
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
    """Run a study on the queue, or on the Ray cluster at the address `ray`, and return its table."""
    datasets, methods = ([x] if isinstance(x, str) else x for x in (datasets, methods))
    planned = studies.plan(kind, datasets, methods, seeds, settings, grid, name, device)
    return study_tables.results(cluster.finish(planned, ray))
