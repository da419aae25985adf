"""Reading a run's result. Nothing here loads a model."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gibcore import storage
from gibcore.data import store
from gibcore.errors import GibError, unknown
from gibcore.evaluation import clusters, labels, slices
from gibcore.evaluation.edges import EdgeValues, smallest
from gibcore.evaluation.projection import Projection
from gibcore.exports import exports
from gibcore.graph.graph import Graph
from gibcore.graph.noise import with_noise
from gibcore.graph.splits import Part, part_names
from gibcore.runs import projections, records
from gibcore.runs.records import Record

LISTED = 100


class Run:
    """A trained run. Its tables name nodes by the user's own ids."""

    def __init__(self, record: Record) -> None:
        self.record, self.id, self.spec, self.summary = record, record.id, record.spec, record.summary
        self.folder = record.folder / "result"

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.record.title}, {self.record.status}>"

    @property
    def metrics(self) -> dict[str, dict[str, Any]]:
        """Scores on the `val` and `test` nodes."""
        return self.summary["metrics"]

    def history(self) -> pd.DataFrame:
        """A row for each epoch: loss terms and validation scores."""
        return pd.DataFrame(storage.read_json(self.folder / "history.json")["history"])

    def embeddings(self) -> pd.DataFrame:
        """Columns `node, z0, z1, …`."""
        z = self.array("embeddings")
        table = pd.DataFrame(z, columns=[f"z{i}" for i in range(z.shape[1])])
        table.insert(0, "node", self.graph.node_ids)
        return table

    def predictions(self) -> pd.DataFrame:
        """Columns `node, split`, then a probability for each label."""
        graph = self.graph
        names = [f"{name} (label)" if name in ("node", "split") else name for name in graph.label_names]
        front = pd.DataFrame(
            {"node": graph.node_ids, "split": part_names(self.array("split"), graph.labelled)}
        )
        return pd.concat([front, pd.DataFrame(self.array("predictions"), columns=names)], axis=1)

    def edges(self) -> pd.DataFrame:
        """Columns `source, target, layer, probability, variance`. A node's own share has source = target.

        If the run added random edges, a column `random` marks them.
        """
        values, every = self.edge_values, np.arange(self.array("probability").shape[1])
        unwanted = ["uniform", *["random"] * (self.spec.settings["added_edges"] == 0)]
        layers = [values.at(every, layer).drop(columns=unwanted) for layer in range(1, values.layers + 1)]
        return values.named(pd.concat(layers, ignore_index=True))

    def label_scores(self) -> pd.DataFrame:
        """For each label on the test nodes: AUC with its 95% interval, the neighbour vote's AUC, and AP."""
        return self._cached("labels", lambda: labels.per_label(*self._scored))

    def candidates(self, label: str, most: int | None = None, unlabelled_only: bool = False) -> pd.DataFrame:
        """Nodes not known to carry `label`, most probable first, with the precision seen on test nodes."""
        graph, split, predictions = self._scored
        if most is not None and most < 1:
            raise GibError(f"Ask for at least 1 candidate, not {most}.")
        if label not in graph.label_names:
            raise unknown("label", label, graph.label_names)
        return labels.candidates(
            graph, split, predictions, graph.label_names.index(label), most, unlabelled_only
        )

    def coordinates(self, kind: str = "pca", **settings: Any) -> pd.DataFrame:
        """Columns `node, x, y, cluster`, from `pca`, `tsne` or `umap`. `clusters` is k for k-means."""
        how = projections.checked(kind=kind, **settings)
        picture = projections.compute(self.record, how)
        nodes, (x, y) = picture["nodes"], picture["xy"].T
        cluster = self.clusters(how.clusters or self.usual_clusters)[nodes]
        return pd.DataFrame({"node": self.graph.node_ids[nodes], "x": x, "y": y, "cluster": cluster})

    def export(self, what: str, path: str | Path, **options: Any) -> list[Path]:
        """Write one of `exports.FORMATS` in the format of the path's ending. Returns the files written."""
        return exports.write(self, what, Path(path), **options)

    @cached_property
    def graph(self) -> Graph:
        """The graph that was trained on, with any edges that the run added."""
        return with_noise(store.load(self.spec.fingerprint), self.array("added_edges"))

    @cached_property
    def edge_values(self) -> EdgeValues:
        return EdgeValues(
            self.graph, *(self.array(a) if self.has(a) else None for a in ("probability", "variance"))
        )

    @property
    def usual_clusters(self) -> int:
        return min(max(self.graph.num_labels, 2), 12) if self.graph.num_labels else 8

    def has(self, array: str) -> bool:
        return array in self.summary["arrays"]

    def array(self, name: str) -> np.ndarray:
        if not self.has(name):
            why = {
                "predictions": "its graph has no training labels",
                "probability": f"{self.spec.method} does not weight edges; mlgib, gat and gib do",
            }
            raise GibError(f"Run {self.id} has no {name}: {why.get(name, 'its method makes none')}.")
        return store.read_array(self.folder / f"{name}.npy")

    def visible(self, nodes: np.ndarray, target: int) -> np.ndarray:
        """Whether the labels of `nodes` were among the model's inputs when it predicted `target`."""
        train = self.array("split")[nodes] == Part.TRAIN
        if self.has("fold"):
            return train & (self.array("fold")[nodes] != self.array("fold")[target])
        return train & (self.summary["epochs"] == 0)  # methods without weights read the labels directly

    def clusters(self, k: int) -> np.ndarray:
        def find() -> pd.DataFrame:
            return pd.DataFrame({"cluster": clusters.kmeans(self.array("embeddings"), k)})

        return self._cached(f"clusters-{k}", find)["cluster"].to_numpy()

    def slices(self) -> pd.DataFrame:
        return self._cached("slices", lambda: slices.performance(*self._scored))

    def edge_bins(self) -> pd.DataFrame:
        test = np.flatnonzero(self.array("split") == Part.TEST)
        return self._cached("edge-bins", lambda: self.edge_values.binned(test))

    def edge_extremes(self) -> pd.DataFrame:
        return self._cached("edge-extremes", self.edge_values.extremes)

    def selectivity(self) -> pd.DataFrame:
        return self._cached("selectivity", self.edge_values.selectivity_by_layer)

    def node_lists(self) -> dict[str, np.ndarray]:
        """Nodes worth a look, by the reason why."""
        table = self._cached("node-lists", self._node_lists)
        return {str(name): group["node"].to_numpy() for name, group in table.groupby("list", sort=False)}

    def prepare(self) -> None:
        """Fill the cache with what pages show first, so that no click waits for it."""
        tables: list[Callable[[], object]] = [
            self.node_lists,
            lambda: projections.compute(self.record, Projection()),
        ]
        tables += [self.label_scores, self.slices] * self.has("predictions")
        tables += [self.edge_bins, self.edge_extremes, self.selectivity] * self.has("probability")
        tables += [lambda: self.clusters(self.usual_clusters)] * (self.graph.num_nodes > 5000)
        for table in tables:
            table()

    @property
    def _scored(self) -> tuple[Graph, np.ndarray, np.ndarray]:
        return self.graph, self.array("split"), self.array("predictions")

    def _node_lists(self) -> pd.DataFrame:
        graph, lists = self.graph, {}
        test = np.flatnonzero(self.array("split") == Part.TEST)
        lists["Random"] = np.random.default_rng(0).permutation(graph.num_nodes)[:LISTED]
        if self.has("predictions"):
            errors = labels.node_errors(graph, self.array("predictions"), test)
            lists["Worst errors"] = test[smallest(-errors, LISTED)]
        lists["Hubs"] = smallest(-graph.degree, LISTED)
        if layers := self.edge_values.layers:
            choosy = np.flatnonzero(graph.degree >= 5)
            lists["Most selective"] = choosy[smallest(-self.edge_values.selectivity(layers)[choosy], LISTED)]
        return pd.concat([pd.DataFrame({"list": name, "node": nodes}) for name, nodes in lists.items()])

    def _cached(self, name: str, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """A table derived from the result. The cache may be lost, damaged or unwritable without harm."""
        path = self.folder / f"cache-{storage.CACHE_VERSION}-{name}.parquet"
        with suppress(OSError, ValueError):
            return pd.read_parquet(path)
        table = compute()
        with suppress(GibError), storage.staged(path) as scratch:
            table.to_parquet(scratch)
        return table


def open_run(run: str | Run) -> Run:
    """A finished or stopped run, by id or name."""
    record = records.find(run.id if isinstance(run, Run) else str(run))
    if not record.has_result:
        raise GibError(f"Run {record.id} is {record.status} and has no result yet. {record.error}".strip())
    opened = _opened(record.folder, record.summary["ended_at"])
    opened.record = record
    return opened


@lru_cache(maxsize=4)
def _opened(folder: Path, ended_at: float) -> Run:
    return Run(records.read(folder.name))
