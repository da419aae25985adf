"""The run that users get: its stored results, and what can be done with them."""

import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gibcore.errors import GibError
from gibcore.evaluation.projection import pca_of_all
from gibcore.exports import notebook
from gibcore.graph.graph import Graph
from gibcore.results import figures, selection
from gibcore.runs import exports
from gibcore.runs.store import projections, records, stored
from gibcore.runs.store.stored import StoredRun


class Run(StoredRun):
    """A trained model in the workspace, as `train` and `open_run` return it.

    In its tables, `node` is the user's id as text, with any `name` beside it.

    Attributes:
        id: What the app, the command line and `open_run` know it by.
        metrics: Scores on the `val` and `test` nodes.
        settings: Every setting that it was trained with.
        graph: The graph that it was trained on.

    Example:
        >>> run = gibcore.train("demo")
        >>> best = run.candidates("Apoptosis", most=5)
        >>> why = run.explain(best["node"].iloc[0], "Apoptosis")
    """

    subgraph = figures.subgraph
    selection_curve = selection.selection_curve

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.record.title}, {self.record.status}>"

    def _repr_html_(self) -> str:
        return notebook.fitted(
            self.record.title, f"Run {self.id}, {self.record.status}.", self.graph, self.metrics
        )

    @property
    def notes(self) -> list[str]:
        """For a run made by `predict`: what did and did not match, and whether the model suits the graph."""
        from gibcore.runs import applying

        return [*applying.distrust(self), *self.spec.warnings, *self.spec.notes]

    def predict(self, dataset: str | Graph, *, device: str = "auto", name: str = "") -> "Run":
        """A new run that applies this one's model to another graph, with no training.

        Its `notes` say how the two graphs were matched. What may change the result is also a warning.
        """
        from gibcore.runs import applying, execute  # late, since few readers of a run need these

        spec = applying.specify(self, dataset, str(device))
        if spec.warnings:
            warnings.warn("\n".join(spec.warnings), stacklevel=2)
        applied = open_run(execute.train_here(spec, str(name or "")).id)
        for warning in applying.distrust(applied):
            warnings.warn(warning, stacklevel=2)
        return applied

    def changes(self, label: str) -> pd.DataFrame:
        """For a run made by `predict`: the nodes that entered or left a label's top 20 candidates."""
        from gibcore.runs import applying

        if not self.spec.source:
            raise GibError(
                f"Run {self.id} was trained, and not applied: there is nothing to compare it with."
            )
        return applying.candidate_changes(open_run(self.spec.source), self, label)

    def coordinates(self, kind: str = "pca", **settings: Any) -> pd.DataFrame:
        """Columns `node, x, y, cluster`, from `pca`, `tsne` or `umap`. `clusters` is k for k-means.

        Unless `points` asks for a sample, PCA places every node. The others warn if they take a sample.
        """
        how = projections.checked(kind=kind, **settings)
        picture = projections.compute(self.record, how)
        nodes, xy, total = picture["nodes"], picture["xy"], self.graph.num_nodes
        if len(nodes) < total and "points" not in settings:
            if kind == "pca":
                nodes, xy = np.arange(total), pca_of_all(self.array("embeddings"), nodes)
            else:
                warnings.warn(
                    f"The coordinates are of a random {len(nodes):,} of the {total:,} nodes. "
                    f"Set points={total} for all.",
                    stacklevel=2,
                )
        x, y = xy.T
        cluster = self.clusters(how.clusters or self.usual_clusters)[nodes]
        return self.graph.table(nodes).assign(x=x, y=y, cluster=cluster).reset_index(drop=True)

    def export(self, what: str, path: str | Path, **options: Any) -> list[Path]:
        """Write a table, or the `report`, in the format of the path's ending. Returns the files written."""
        return exports.write(self, what, Path(path), **options)


def open_run(run: str | Run) -> Run:
    """A finished or stopped run, by id or name."""
    record = stored.with_result(run.id if isinstance(run, Run) else str(run))
    opened = _opened(record.folder, record.summary["ended_at"])
    opened.record = record
    return opened


@lru_cache(maxsize=4)
def _opened(folder: Path, ended_at: float) -> Run:
    return Run(records.read(folder.name))
