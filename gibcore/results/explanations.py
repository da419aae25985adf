"""What made a prediction of the default MLGIB: the prior, the node's features and labels, and its edges."""

from functools import lru_cache

import numpy as np
import pandas as pd

from gibcore.evaluation.clusters import sample_rows
from gibcore.models.mlgib.attribution import column_names
from gibcore.models.mlgib.explanation import FinalModel, Parts
from gibcore.results import model
from gibcore.results.output import Output

PARTS = ["prior", "own", "feature", "label", "neighbour"]
SAMPLE = 2000  # members of a label, and as many other nodes, over which its columns are summed up


class Explanation:
    """One node's logit for one label, traced back through the layers of the pass that predicts that node."""

    def __init__(self, run: Output, node: int, label: int) -> None:
        final = _explainable(run)
        self.run, self.node, self.label = run, node, label
        # With an ontology, the parts may be those of a more specific label that has raised this one.
        (self.deciding_label,) = final.known.ontology.deciding_labels(final.logits, np.array([node]), label)
        self._parts = list(final.explain(label, np.array([node])))
        last = self._parts[-1]
        self.prior, self.own = float(last.prior[0]), float(last.own[0])
        self.features = pd.Series(last.features.data, column_names(run.graph)[last.features.col], float)
        self.own_labels = pd.Series(last.own_labels.data, last.own_labels.col, dtype=float)  # by label number
        self.edges = self._edges(last, node)
        self.received = float(self.edges["contribution"].sum())
        self.logit = (
            self.prior + self.own + float(self.features.sum() + self.own_labels.sum()) + self.received
        )

    def into(self, node: int, hop: int) -> pd.DataFrame | None:
        """The edges of one ring into `node`, in the layer that carries them to the centre.

        None if no layer does: the node's labels were visible, so it sent those, or the layers have run out.
        """
        depth = self._parts[-1].depth + 1 - hop
        found = (parts for parts in self._parts if parts.depth == depth and node in parts.targets)
        return next((self._edges(parts, node) for parts in found), None)

    def _edges(self, parts: Parts, node: int) -> pd.DataFrame:
        """`EdgeValues.into`, with each edge's `contribution` and its split by origin."""
        into = parts.edge_target == node
        return self.run.edge_values.into(node, parts.depth + 1).assign(
            probability=parts.probability[into],
            variance=parts.variance[into],
            contribution=parts.contribution[into],
            **{origin: values[into] for origin, values in parts.by_origin.items()},
        )


@lru_cache(maxsize=8)
def of(run: Output, node: int, label: int) -> Explanation:
    return Explanation(run, node, label)


def table(run: Output, label: int, node: int | None = None) -> pd.DataFrame:
    """`node`, `part`, `source` and `contribution` for one node or all.

    Nodes are given by number. The source is a node's, a column's or a label's number, or else -1.
    """
    final, tables = _explainable(run), []
    for parts in final.explain(label, None if node is None else np.array([node])):
        if parts.depth == final.fitted.predictor.last:
            edges, labels = parts.edge_source != parts.edge_target, parts.own_labels
            tables += [
                _rows("prior", parts.targets, parts.prior),
                _rows("own", parts.targets, parts.own),
                _rows("feature", parts.targets[parts.features.row], parts.features.data, parts.features.col),
                _rows("label", parts.targets[labels.row], labels.data, labels.col),
                _rows(
                    "neighbour", parts.edge_target[edges], parts.contribution[edges], parts.edge_source[edges]
                ),
            ]
    found = pd.concat(tables, ignore_index=True)
    order = np.lexsort((-found["contribution"], found["part"], found["node"]))
    return found.iloc[order].assign(part=lambda rows: pd.Index(PARTS)[rows["part"]]).reset_index(drop=True)


def columns(run: Output, label: int) -> pd.DataFrame:
    """What each `column` of the features adds to a label's logit, on average, with the strongest first.

    `members` is the mean over the label's members, `others` that over the other labelled nodes, and
    `importance` the mean size over both groups, which count alike.
    """
    final, graph = _explainable(run), run.graph
    names, sums = column_names(graph), {}
    if final.attribution is None:
        return pd.DataFrame(columns=["column", "importance", "members", "others"])
    sizes = np.zeros(len(names))
    for group, mask in (("members", graph.labels[:, label]), ("others", ~graph.labels[:, label])):
        nodes, sums[group] = np.flatnonzero(mask & graph.known), np.zeros(len(names))
        nodes = nodes[sample_rows(len(nodes), SAMPLE)]
        for parts in final.explain(label, nodes):
            if parts.depth == final.fitted.predictor.last:
                sums[group] += parts.features.sum(axis=0) / len(nodes)
                sizes += abs(parts.features).sum(axis=0) / len(nodes) / 2
    found = pd.DataFrame({"column": names, "importance": sizes, **sums})
    return found.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def _rows(
    part: str, nodes: np.ndarray, contribution: np.ndarray, source: np.ndarray | int = -1
) -> pd.DataFrame:
    columns = {"node": nodes, "source": source, "contribution": contribution.astype(float)}
    return pd.DataFrame(columns).assign(part=PARTS.index(part))


def _explainable(run: Output) -> FinalModel:
    run.require("explanations")
    return model.final(run)
