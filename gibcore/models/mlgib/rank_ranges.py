"""Repeats of the final pass with fewer labels, which show how stable a candidate's rank is."""

from collections.abc import Callable

import numpy as np
import torch

from gibcore.features.edges import weighted_edges
from gibcore.graph.networks import NetworkTrust
from gibcore.models.mlgib import missing_labels
from gibcore.models.mlgib.constants import REPEATS
from gibcore.models.mlgib.cross_fitting import CrossFitting
from gibcore.models.mlgib.explanation import FinalModel
from gibcore.models.mlgib.inputs import derive


@torch.no_grad()
def repeats(
    final: FinalModel,
    is_train: np.ndarray,
    rich: bool,
    probability: np.ndarray,
    progress: Callable[[float], None],
) -> np.ndarray:
    """(REPEATS, N, C) final logits, each with other pairs of folds masked together.

    `probability` is the last layer's in the final pass. `progress` gets the share of the work that is done.
    """
    progress(0.0)
    graph, cross_fitting = final.known.graph, _cross_fitting(final, is_train, rich)
    folds, fold = cross_fitting.folds, cross_fitting.fold
    dealt = torch.arange(len(fold), device=fold.device) % folds
    fold = torch.where(fold < folds, fold, dealt)  # unlabelled nodes too must go without some labels
    found = np.zeros((REPEATS, *graph.labels.shape), np.float16)
    for turn, logits in enumerate(found):
        progress((turn + 1) / (REPEATS + 1))
        for pair in {tuple(sorted((k, (2 * turn + 1 - k) % folds))) for k in range(folds)}:
            nodes = torch.isin(fold, fold.new_tensor(pair)).nonzero().squeeze(1)
            logits[nodes.numpy()] = final.fitted.predictor.logits(cross_fitting.masking(*pair), nodes).numpy()
    if final.mix is not None:
        missing_labels.complete(final.known, final.mix, probability, list(found))
    for logits in found:
        final.known.ontology.raise_parents(logits)
    return found


def _cross_fitting(final: FinalModel, is_train: np.ndarray, rich: bool) -> CrossFitting:
    """That of the final pass. A run does not store its columns, so they are derived again."""
    graph = final.known.graph
    edges = weighted_edges(graph, NetworkTrust.fit(graph, is_train).transform(graph), torch.device("cpu"))
    design = derive(graph, edges, (np.flatnonzero(is_train), graph.labels[is_train]), rich).design
    return CrossFitting.of_training(design, graph, np.arange(graph.num_labels), is_train).of_known_nodes(
        graph
    )
