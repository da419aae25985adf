"""Reading a run's result. Only explanations and applying it to another graph load its model."""

import warnings
from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from gibcore import storage
from gibcore.data import naming, store
from gibcore.errors import GibError, unknown
from gibcore.evaluation import candidates, clusters, labels, slices
from gibcore.evaluation.edges import EdgeValues, smallest
from gibcore.evaluation.projection import Projection, pca_of_all
from gibcore.exports import exports
from gibcore.graph.graph import Graph
from gibcore.graph.noise import with_noise
from gibcore.graph.splits import Part, part_names
from gibcore.runs import abilities, projections, records
from gibcore.runs.records import Record
from gibcore.storage import cache

LISTED = 100


class Run:
    """A trained run. In its tables `node` is the user's own id, with any `name` beside it."""

    def __init__(self, record: Record) -> None:
        self.record, self.id, self.spec, self.summary = record, record.id, record.spec, record.summary
        self.folder = record.folder / "result"

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.record.title}, {self.record.status}>"

    @property
    def metrics(self) -> dict[str, dict[str, Any]]:
        """Scores on the `val` and `test` nodes."""
        return self.summary["metrics"]

    @property
    def notes(self) -> list[str]:
        """For a run made by `predict`: what did and did not match between the two graphs."""
        return [*self.spec.warnings, *self.spec.notes]

    def history(self) -> pd.DataFrame:
        """A row for each epoch: loss terms and validation scores."""
        return pd.DataFrame(storage.read_json(self.folder / "history.json")["history"])

    def embeddings(self) -> pd.DataFrame:
        """Columns `node, z0, z1, …`."""
        z = self.array("embeddings")
        return pd.concat([self.graph.table(), pd.DataFrame(z).add_prefix("z")], axis=1)

    def predictions(self, labels: str = "train") -> pd.DataFrame:
        """Columns `node, split`, then a probability for each label.

        With `labels="train"` they are the held-out ones that were scored, and with `"all"` the final pass's.
        """
        if labels not in ("train", "all"):
            raise unknown("value of labels", labels, ("train", "all"))
        if labels == "all" and (why := self.lacks("final")):
            raise GibError(why)
        graph = self.graph
        front = graph.table().assign(split=part_names(self.array("split"), graph.labelled))
        names = [f"{name} (label)" if name in front else name for name in graph.label_names]
        values = self.array("predictions") if labels == "train" else self.probabilities()
        return pd.concat([front, pd.DataFrame(values, columns=names)], axis=1)

    def edges(self) -> pd.DataFrame:
        """Columns `source, target, layer, probability, variance`. A node's own share has source = target.

        Then come `random`, if the run added random edges, and what the graph knows about each edge.
        """
        values, every = self.edge_values, np.arange(self.array("probability").shape[1])
        unwanted = ["uniform", *["random"] * (self.spec.settings["added_edges"] == 0)]
        given = values.attributes(every)
        layers = [
            values.at(every, layer).drop(columns=unwanted).join(given)
            for layer in range(1, values.layers + 1)
        ]
        return values.named(pd.concat(layers, ignore_index=True))

    def label_scores(self) -> pd.DataFrame:
        """For each label: test AUC and AP, a comparison with the neighbour vote, and cross-validated AUC."""
        table = self._cached("label-scores", lambda: labels.per_label(*self._scored, self._final))
        about = self.graph.names.labels
        return table.assign(description=[about.get(name, "") for name in table["label"]]) if about else table

    def candidates(
        self, label: str | None = None, most: int | None = None, unlabelled_only: bool = False
    ) -> pd.DataFrame:
        """Nodes not known to carry `label`, most probable first. With no label, the best 100 of each."""
        if most is not None and most < 1:
            raise GibError(f"Ask for at least 1 candidate, not {most}.")
        if label is not None:
            return self._candidates(self.label_number(label), most, unlabelled_only)
        self.array("predictions")
        tables = {
            name: self.candidates(name, most or LISTED, unlabelled_only) for name in self.graph.label_names
        }
        return pd.concat(tables, names=["label"]).reset_index("label").reset_index(drop=True)

    def explain(self, node: object, label: str) -> pd.DataFrame:
        """Columns `node, label, part, source, contribution`, which add up to the node's final logit."""
        return self._explained(label, self.graph.number_of(str(node)))

    def explanations(self, label: str) -> pd.DataFrame:
        """`explain` for every node."""
        return self._explained(label, None)

    def networks(self) -> pd.DataFrame:
        """For each label and network, the `lift` of members' logits through its edges, and its `share`."""
        lift, graph = self.array("network_lift"), self.graph
        index = pd.MultiIndex.from_product([graph.label_names, list(graph.edge_attributes.networks)])
        share = lift.clip(min=0) / lift.clip(min=0).sum(axis=0).clip(min=1e-12)
        table = pd.DataFrame({"lift": lift.T.ravel(), "share": share.T.ravel()}, index)
        return table.rename_axis(["label", "network"]).reset_index()

    def predict(self, dataset: str | Graph, *, device: str = "auto", name: str = "") -> "Run":
        """A new run that applies this one's model to another graph, with no training.

        Its `notes` say how the two graphs were matched. What may change the result is also a warning.
        """
        from gibcore.runs import applying

        spec = applying.specify(self, dataset, str(device))
        if spec.warnings:
            warnings.warn("\n".join(spec.warnings), stacklevel=2)
        from gibcore.runs.execute import train_here

        return open_run(train_here(spec, str(name or "")).id)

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
        """Write one of `exports.FORMATS` in the format of the path's ending. Returns the files written."""
        return exports.write(self, what, Path(path), **options)

    @property
    def graph(self) -> Graph:
        """The graph that was trained on, with any edges that the run added, and its names of today."""
        return naming.named(self._graph, self.spec.dataset, self.spec.fingerprint)

    @property
    def edge_values(self) -> EdgeValues:
        return EdgeValues(
            self.graph, *(self.array(a) if self.has(a) else None for a in ("probability", "variance"))
        )

    @property
    def usual_clusters(self) -> int:
        return min(max(self.graph.num_labels, 2), 12) if self.graph.num_labels else 8

    def has(self, array: str) -> bool:
        return array in self.summary["arrays"]

    def lacks(self, ability: str) -> str:
        """Why the run cannot give something, or nothing if it can."""
        return abilities.lacking(self.record, ability)

    def array(self, name: str) -> np.ndarray:
        if not self.has(name):
            raise GibError(self.lacks(name))
        return store.read_array(self.folder / f"{name}.npy")

    def probabilities(self, index: Any = slice(None)) -> np.ndarray:
        """Part of the (N, C) label probabilities: the final pass's, if there is one."""
        if self.has("final"):
            return expit(self.array("final")[index].astype(np.float64))  # so that the logit can be recovered
        return self.array("predictions")[index]

    def label_number(self, label: str) -> int:
        self.array("predictions")
        if label not in self.graph.label_names:
            raise unknown("label", label, self.graph.label_names)
        return self.graph.label_names.index(label)

    def visible(self, nodes: np.ndarray, target: int) -> np.ndarray:
        """Whether the labels of `nodes` were among the inputs when `probabilities` predicted `target`."""
        known = self.graph.known[nodes] if self.has("final") else self.array("split")[nodes] == Part.TRAIN
        if self.has("fold"):
            return known & (self.array("fold")[nodes] != self.array("fold")[target])
        return known & (self.summary["epochs"] == 0)  # methods without weights read the labels directly

    def clusters(self, k: int) -> np.ndarray:
        if self.has("clusters") and self.array("clusters").max() + 1 == k:  # those that it was scored on
            return self.array("clusters")

        def find() -> pd.DataFrame:
            return pd.DataFrame({"cluster": clusters.kmeans(self.array("embeddings"), k)})

        return self._cached(f"k-means-{k}", find)["cluster"].to_numpy()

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
        tables += [lambda: self.clusters(self.usual_clusters)] * (self.graph.num_nodes > 50_000)
        for table in tables:
            table()

    @cached_property
    def _graph(self) -> Graph:
        return with_noise(store.load(self.spec.fingerprint), self.array("added_edges"))

    @property
    def _scored(self) -> tuple[Graph, np.ndarray, np.ndarray]:
        return self.graph, self.array("split"), self.array("predictions")

    @property
    def _final(self) -> labels.FinalPass | None:
        if not self.has("final"):
            return None
        # A network that reads a node's own features can learn its training nodes by heart.
        memorised = (self.array("split") == Part.TRAIN) & self.summary["facts"].get("reads_nodes", False)
        return labels.FinalPass(self.array("final"), self.array("fold"), self.graph.known & ~memorised)

    def _candidates(self, label: int, most: int | None, unlabelled_only: bool) -> pd.DataFrame:
        """Indexed by node number."""
        graph, split, held_out = self._scored
        score, truth, test = (
            self.probabilities((slice(None), label)),
            graph.labels[:, label],
            split == Part.TEST,
        )
        among = candidates.eligible(graph, label, unlabelled_only)
        nodes = candidates.best_first(score, among, most)
        found = on_test = candidates.precision_at(truth[test], held_out[test, label], score[nodes])
        if final := self._final:
            found = candidates.precision_at(truth[final.scored], score[final.scored], score[nodes])
        table = graph.table(nodes).assign(
            probability=score[nodes],
            test_precision=on_test["precision"].array,
            test_nodes=on_test["nodes"].array,
            split=part_names(split[nodes], graph.labelled[nodes]),
            precision=found["precision"].array,
            **{f"precision_{name}": found[name].array for name in ("low", "high", "nodes")},
        )
        if self.has("repeats"):
            table["best_rank"], table["worst_rank"] = candidates.rank_range(
                self.array("repeats")[:, :, label], among, nodes
            )
        if graph.names.nodes is not None:
            table["description"] = graph.names.nodes["description"].array[nodes]
        return table

    def _explained(self, label: str, node: int | None) -> pd.DataFrame:
        from gibcore.runs import explanations

        graph, found = self.graph, explanations.table(self, self.label_number(label), node)
        table = (
            graph.table(found["node"].to_numpy())
            .reset_index(drop=True)
            .assign(label=label, part=found["part"])
        )
        sources = graph.table(found["source"].to_numpy(), "source").reset_index(drop=True)
        return table.join(sources.where(found["source"] >= 0)).assign(
            contribution=found["contribution"].astype(float)
        )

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
        if cache.is_sound(path):
            return pd.read_parquet(path)
        table = compute()
        cache.keep(path, table.to_parquet)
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
