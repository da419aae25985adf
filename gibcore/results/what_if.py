"""One label's logit without one edge. With thousands of labels, that is far quicker than all of them."""

from dataclasses import dataclass, field, fields, replace

import numpy as np
import torch
from torch import Tensor

from gibcore.results import model
from gibcore.results.output import Output
from gibcore.training.classifier.batch import Batch, NodeInputs
from gibcore.training.classifier.inference import Predictor


@dataclass(frozen=True)
class _WithoutEdges(Predictor):
    positions: Tensor = field(kw_only=True)

    def batch(self, inputs: NodeInputs, nodes: Tensor, without: Tensor | None = None) -> Batch:
        return super().batch(inputs, nodes, self.positions)


def logit_without_edge(output: Output, source: int, target: int, label: int) -> float:
    """The sum of the target's explanation, when no layer passes a message from `source` to it."""
    final = model.final(output)
    as_it_was = {each.name: getattr(final.fitted.predictor, each.name) for each in fields(Predictor)}
    predictor = _WithoutEdges(**as_it_was, positions=torch.tensor([output.graph.position(source, target)]))
    without = replace(final, fitted=replace(final.fitted, predictor=predictor))
    *_, parts = without.explain(label, np.array([target]))
    terms = parts.prior, parts.own, parts.features.data, parts.own_labels.data, parts.contribution
    return float(np.concatenate(terms).sum())
