"""What made a prediction of the default MLGIB: the prior, the node's own part, and each neighbour's."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pandas as pd
from torch import Tensor

from gibcore.models.mlgib.explanation import Parts, explain
from gibcore.results import model
from gibcore.results.output import Output
from gibcore.training.classifier.cross_fitted import CrossFitted

PARTS = ["prior", "own", "neighbour"]


class Explanation:
    """One node's logit for one label, traced back through the layers of the pass that predicts that node."""

    def __init__(self, run: Output, node: int, label: int) -> None:
        self.run, self.node, self.label = run, node, label
        self._parts = list(_parts(_explainable(run), label, node))
        last = self._parts[-1]
        self.prior, self.own = float(last.prior), float(last.own[0])
        self.edges = self._edges(last, node)
        self.logit = self.prior + self.own + float(self.edges["contribution"].sum())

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
            probability=parts.probability[into].numpy(),
            variance=np.nan if parts.variance is None else parts.variance[into].numpy(),
            contribution=parts.contribution[into].double().numpy(),
            **{origin: values[into].numpy() for origin, values in parts.by_origin.items()},
        )


@lru_cache(maxsize=8)
def of(run: Output, node: int, label: int) -> Explanation:
    return Explanation(run, node, label)


def table(run: Output, label: int, node: int | None = None) -> pd.DataFrame:
    """`node`, `part`, `source` and `contribution` for one node or all, by node number. No source is -1."""
    fitted, tables = _explainable(run), []
    for parts in _parts(fitted, label, node):
        if parts.depth == fitted.predictor.last:
            edges = parts.edge_source != parts.edge_target
            tables += [
                _rows("prior", parts.targets, parts.prior.expand_as(parts.own)),
                _rows("own", parts.targets, parts.own),
                _rows(
                    "neighbour", parts.edge_target[edges], parts.contribution[edges], parts.edge_source[edges]
                ),
            ]
    found = pd.concat(tables, ignore_index=True)
    order = np.lexsort((-found["contribution"], found["part"], found["node"]))
    return found.iloc[order].assign(part=lambda rows: pd.Index(PARTS)[rows["part"]]).reset_index(drop=True)


def _parts(fitted: CrossFitted, label: int, node: int | None) -> Iterator[Parts]:
    for k, nodes in fitted.passes() if node is None else [fitted.pass_of(node)]:
        yield from explain(fitted, k, nodes, label)


def _rows(part: str, nodes: Tensor, contribution: Tensor, sources: Tensor | None = None) -> pd.DataFrame:
    source = -1 if sources is None else sources.numpy()
    return pd.DataFrame(
        {
            "node": nodes.numpy(),
            "source": source,
            "contribution": contribution.numpy(),
            "part": PARTS.index(part),
        }
    )


def _explainable(run: Output) -> CrossFitted:
    run.require("explanations")
    return model.fitted(run)
