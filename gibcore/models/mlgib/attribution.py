"""Splitting a node's own part by the columns of the user's table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import scipy.sparse as sp
from torch import Tensor

from gibcore.evaluation.clusters import sample_rows
from gibcore.features.saving import holds
from gibcore.features.views import FeatureViews
from gibcore.graph.graph import Graph

MOST_COLUMNS = 16  # that are named for a node. What the others add stays in its own part.
TYPICAL_NODES = 150
CHUNK_CELLS = 1 << 22  # nodes × features at a time


@dataclass(frozen=True, eq=False)
class Attribution:
    graph: Graph
    views: FeatureViews
    weights: Tensor  # (passes, R, C) of the base predictor, on the views' groups

    @classmethod
    def restore(cls, graph: Graph, tensors: Mapping[str, Tensor]) -> "Attribution | None":
        """None if the graph has no features, or the run is from before format 4."""
        if not holds(tensors, "view"):
            return None
        return cls(graph, FeatureViews.restore(tensors), tensors["feature_weights"])

    def of(self, k: int, nodes: np.ndarray, labels: np.ndarray, scale: Tensor) -> sp.coo_array:
        """(T, columns) what each adds to Σ_c scale[v, c] · own[v, c] in pass k. `scale` is (T, labels).

        It is counted from what the column adds for a typical node, so that on average it is about 0.
        """
        used = scale.any(dim=0).numpy()
        labels, scale = labels[used], scale[:, used]
        typical = np.reshape([self._typical(k, int(label)) for label in labels], (-1, self._merge.shape[1]))
        weights, size, found = self.weights[k][:, labels].T, CHUNK_CELLS // self._merge.shape[0] + 1, []
        for start in range(0, len(nodes), size):
            rows = slice(start, start + size)
            added = self._by_column(nodes[rows], scale[rows] @ weights) - scale[rows].numpy() @ typical
            if added.shape[1] > MOST_COLUMNS:
                smaller = np.argpartition(-np.abs(added), MOST_COLUMNS, axis=1)[:, MOST_COLUMNS:]
                np.put_along_axis(added, smaller, 0, axis=1)
            found.append(sp.coo_array(added))
        return sp.vstack(found, format="coo")

    @lru_cache(maxsize=256)  # noqa: B019
    def _typical(self, k: int, label: int) -> np.ndarray:
        nodes = sample_rows(self.graph.num_nodes, TYPICAL_NODES)
        return self._by_column(nodes, self.weights[k, :, label].expand(len(nodes), -1)).mean(axis=0)

    def _by_column(self, nodes: np.ndarray, weights: Tensor) -> np.ndarray:
        assert self.graph.features is not None
        return self.views.split(self.graph.features[nodes], weights) @ self._merge

    @cached_property
    def _merge(self) -> sp.csr_array:
        """(features, columns) adds up the features that were made from one column."""
        column = column_names(self.graph).get_indexer(self.graph.feature_sources)
        return sp.csr_array((np.ones(len(column), np.float32), (np.arange(len(column)), column)))


def column_names(graph: Graph) -> pd.Index:
    """The columns of the user's table. A category or a text is one column, but many features."""
    return pd.Index(graph.feature_sources, dtype="str").unique()
