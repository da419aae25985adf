"""The one way in which any method is fitted, from Python or for a run."""

import sys
import warnings
from dataclasses import replace
from typing import Any, Self

import pandas as pd

from gibcore.errors import GibError
from gibcore.exports import notebook
from gibcore.graph.graph import Graph
from gibcore.models import capacity, pipeline, registry
from gibcore.results.in_memory import InMemory
from gibcore.training.hooks import Hooks
from gibcore.training.task import Source


class Estimator:
    """A method with its settings and, after `fit`, its results."""

    results_: InMemory
    node_ids_: pd.Index
    report_: dict[str, Any]

    def __init__(
        self, method: str, *, preset: str = "default", seed: int = 0, device: str = "auto", **settings: Any
    ) -> None:
        self.method, self.preset, self.seed, self.device = method, preset, seed, str(device)
        self.settings = registry.settings_for(method, preset, settings)
        self._ignored = registry.ignored(method, preset, settings)

    def __repr__(self) -> str:
        changes = registry.changed(self.method, self.preset, self.settings.model_dump())
        chosen = {"preset": self.preset, "seed": self.seed, **changes}
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in chosen.items())})"

    def _repr_html_(self) -> str:
        if not hasattr(self, "results_"):
            return notebook.card(repr(self), "Not fitted yet.")
        about = "Fitted in {seconds:.1f} s on {device}.".format(**self.results_.summary)
        return notebook.fitted(repr(self), about, self.results_.graph, self.metrics_)

    def fit(self, graph: Any, labels: Any = None, features: Any = None, **options: Any) -> Self:
        """Train on a graph, and keep the results in memory. Nothing is written to disk.

        Args:
            graph: A NetworkX graph, a PyG `Data`, a data frame or file of edges, an adjacency matrix, a list
                or dict of these (each a network), or what `gibcore.load` returns.
            labels: A Series or dict from each labelled node to its class or its list of labels, a data frame,
                a file, or an array with a row for each node. By default, the graph's own.
            features: A data frame, a file, or an array with a row for each node. By default, the graph's own.
                If the nodes are numbered from 0, row i of an array is node i. Otherwise the rows follow the
                order of a NetworkX graph's nodes.
            **options: `split`, `nodes`, `ontology` and any option of `gibcore.import_graph`.

        Returns:
            This estimator.
        """
        from gibcore.estimators import inputs  # late, since runs do without the importer

        imported = inputs.read(graph, labels, features, **options)
        capacity.check(imported.graph, self.method, self.settings, self.seed, self.device)
        ignored = registry.ignored_note(self.method, self.preset, self._ignored)
        for sentence in filter(None, [ignored, *imported.report.warnings]):
            warnings.warn(sentence, stacklevel=2)
        node_ids = inputs.own_ids(imported.graph.node_ids, graph, labels, features)
        self.results_ = self.fit_graph(imported.graph, Hooks(on_note=warnings.warn))
        self.node_ids_, self.report_ = node_ids, imported.report.as_dict()
        return self

    def fit_graph(self, graph: Graph, hooks: Hooks, source: Source | None = None, gpu: int = 0) -> InMemory:
        """The work of `fit`, on a graph that has been read and checked. Runs start here.

        With a `source`, its weights are applied and not trained. `gpu` is the one that `auto` takes.
        """
        device, note, stages = "cpu", "", ["Starting"]
        if registry.task_class(self.method, self.settings).needs_torch(graph, self.settings):
            from gibcore.training import devices

            chosen, note = devices.choose(self.device, gpu)
            device = str(chosen)
        if note:
            hooks.on_note(note)

        def on_stage(stage: str) -> None:
            stages.append(stage)
            hooks.on_stage(stage)

        watched = replace(hooks, on_stage=on_stage)
        try:
            trained = pipeline.train(
                graph, self.method, self.settings, int(self.seed), device, watched, source
            )
        except (RuntimeError, MemoryError) as error:
            if out_of_memory(error):
                raise GibError(_memory_advice(stages[-1], device)) from error
            raise
        return InMemory(trained, self.method, self.preset, self.settings, note)

    @property
    def metrics_(self) -> dict[str, dict[str, Any]]:
        """Scores on the `val` and `test` nodes, whose labels were held out."""
        return self._fitted.metrics

    @property
    def history_(self) -> pd.DataFrame:
        """A row for each epoch: loss terms and validation scores."""
        return pd.DataFrame(self._fitted.epoch_rows)

    def transform(self) -> pd.DataFrame:
        """The embeddings: a row for each node, indexed by its id, with the columns `z0, z1, …`."""
        return pd.DataFrame(self._fitted.array("embeddings"), self.node_ids_, copy=True).add_prefix("z")

    def fit_transform(
        self, graph: Any, labels: Any = None, features: Any = None, **options: Any
    ) -> pd.DataFrame:
        """`fit`, then `transform`."""
        return self.fit(graph, labels, features, **options).transform()

    @property
    def _fitted(self) -> InMemory:
        if not hasattr(self, "results_"):
            raise GibError(f"This {type(self).__name__} has not been fitted. Call fit(graph) first.")
        return self.results_


def out_of_memory(error: BaseException) -> bool:
    if "torch" not in sys.modules:
        return isinstance(error, MemoryError)
    from gibcore.training import devices

    return devices.out_of_memory(error)


def _memory_advice(stage: str, device: str) -> str:
    if stage == "Training":
        return "The run ran out of memory, even with the smallest batches. Lower width or layers."
    roomier = "a machine with more memory" if device == "cpu" else "the device cpu or a larger GPU"
    return (
        f"The run ran out of memory while {stage.lower()}, which takes the whole graph at "
        f"once. Use {roomier}, or a graph with fewer features or labels."
    )
