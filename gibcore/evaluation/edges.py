"""A run's per-edge values as tables. They are read from the model's stored output and never recomputed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gibcore.evaluation import slices
from gibcore.evaluation.clusters import sample_rows
from gibcore.graph.graph import Graph

MOST_EDGES = 300_000
FEWEST_NEIGHBOURS = 5  # with fewer, a node has little to choose from, and extreme ratios say nothing


@dataclass(frozen=True)
class EdgeValues:
    """(layers, directed edges) arrays in the order of `graph.incoming`; None if the method has none."""

    graph: Graph
    probability: np.ndarray | None
    variance: np.ndarray | None

    @property
    def layers(self) -> int:
        return 0 if self.probability is None else len(self.probability)

    def at(self, positions: np.ndarray, layer: int) -> pd.DataFrame:
        """Node numbers and values of the edges at `positions`. Layers count from 1."""
        rowptr, source = self.graph.incoming
        target = np.searchsorted(rowptr, positions, side="right") - 1
        values = {
            name: np.nan if array is None else _widened(array[layer - 1, positions])
            for name, array in (("probability", self.probability), ("variance", self.variance))
        }
        columns = {"source": source[positions], "target": target, "layer": layer, **values}
        columns["random"] = self.graph.incoming_noise[positions]
        return pd.DataFrame({**columns, "uniform": 1 / (self.graph.degree[target] + 1)}, index=positions)

    def into(self, node: int, layer: int) -> pd.DataFrame:
        """Every edge into one node, its self edge first."""
        return self.at(np.arange(*self.graph.incoming[0][node : node + 2]), layer)

    def named(self, table: pd.DataFrame) -> pd.DataFrame:
        """With the user's ids in place of node numbers, and any names at the end."""
        ends = (self.graph.table(table[end].to_numpy(), end) for end in ("source", "target"))
        return table.assign(**{name: column.array for end in ends for name, column in end.items()})

    def attributes(self, positions: np.ndarray) -> pd.DataFrame:
        """`weight_<network>`, `value_<name>` and `arrow`, as the graph has them. A self edge has none."""
        graph, given = self.graph, self.graph.edge_attributes
        named = {f"weight_{name}": weight for name, weight in given.networks.items()}
        named |= {f"value_{name}": value for name, value in given.values.items()}
        table = pd.DataFrame(index=positions)
        if named:
            rows = graph.edge_rows[positions]
            table = pd.DataFrame(
                {name: np.append(values, np.float32("nan"))[rows] for name, values in named.items()},
                positions,
            )
        if given.direction is not None:
            table["arrow"] = pd.Index(["", "forward", "backward", "both"])[graph.arrows[positions] @ [1, 2]]
        return table

    def variance_range(self, layer: int) -> tuple[float, float] | None:
        """What 98% of a layer's variances lie between, so that a colour means the same at every node."""
        if self.variance is None:
            return None
        values = self.variance[layer - 1]
        low, high = np.quantile(values[:: len(values) // 20_000 + 1], [0.01, 0.99])
        return float(low), float(high)

    def selectivity(self, layer: int) -> np.ndarray:
        """(N,) 1 − entropy / its maximum: 0 when a node selects all alike, 1 when it selects just one."""
        assert self.probability is not None
        p = _widened(self.probability[layer - 1])
        entropy = np.add.reduceat(-p * np.log(np.maximum(p, 1e-30)), self.graph.incoming[0][:-1])
        most = np.log(self.graph.degree + 1)
        return np.where(most > 0, 1 - entropy / np.maximum(most, 1e-9), np.nan).clip(0, 1)

    def selectivity_by_layer(self) -> pd.DataFrame:
        rows = {}
        for layer in range(1, self.layers + 1):
            values = self.selectivity(layer)[self.graph.degree > 0]
            rows[layer] = np.quantile(values, [0.25, 0.5, 0.75]) if len(values) else np.full(3, np.nan)
        return pd.DataFrame(rows, ["low", "median", "high"]).T.rename_axis("layer").reset_index()

    def binned(self, nodes: np.ndarray) -> pd.DataFrame:
        """Quartiles of `lift` (probability over the uniform one) and `variance`, over edges into `nodes`.

        There are rows for each layer and each bin of the ends' label `overlap` and the source's `degree`.
        """
        positions, target = self.graph.edges_into(nodes)
        chosen = sample_rows(len(positions), MOST_EDGES)
        positions, target = positions[chosen], target[chosen]
        source = self.graph.incoming[1][positions]
        groupings = {
            "overlap": slices.overlap_bins(slices.jaccard(self.graph, source, target)),
            "degree": slices.degree_bins(self.graph.degree[source]),
        }
        rows = []
        for layer in range(1, self.layers + 1):
            table = self.at(positions, layer).eval("lift = probability / uniform")
            for by, bins in groupings.items():
                for name, group in table.groupby(bins, observed=True):
                    for value in ("lift", "variance"):
                        rows.append(
                            (layer, by, name, len(group), value, *group[value].quantile([0.25, 0.5, 0.75]))
                        )
        return pd.DataFrame(rows, columns=["layer", "by", "bin", "edges", "value", "low", "median", "high"])

    def extremes(self, most: int = 100) -> pd.DataFrame:
        """In each layer, the edges furthest above (`trusted`) and below the uniform probability."""
        positions, target = self.graph.edges_into(np.flatnonzero(self.graph.degree >= FEWEST_NEIGHBOURS))
        tables = [self.at(positions[:0], 1).assign(trusted=False)]
        for layer, probability in enumerate(() if self.probability is None else self.probability, 1):
            lift = probability[positions] * (self.graph.degree[target] + 1)
            for trusted, key in ((True, -lift), (False, lift)):
                tables.append(self.at(positions[smallest(key, most)], layer).assign(trusted=trusted))
        return pd.concat(tables, ignore_index=True)


def smallest(values: np.ndarray, most: int) -> np.ndarray:
    """The positions of the `most` smallest values, smallest first. Ties go to the earlier position."""
    chosen = np.arange(len(values))
    if most < len(values):
        chosen = np.flatnonzero(~(values > np.partition(values, most)[most]))  # the limit may be NaN
    return chosen[np.argsort(values[chosen], kind="stable")[:most]]


def _widened(values: np.ndarray) -> np.ndarray:
    """A huge run keeps its values in half precision, which is too coarse to compute in."""
    return values.astype(np.promote_types(values.dtype, np.float32), copy=False)
