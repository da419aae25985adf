"""What a supervised model reads about each node. Only training labels ever enter."""

from dataclasses import dataclass

import torch
from torch import Tensor

from gibcore.graph.graph import Graph
from gibcore.nn.classifier import Rows
from gibcore.nn.sparse import Sparse
from gibcore.transforms import coordinates
from gibcore.transforms.base_predictor import first_guess

Features = Tensor | Sparse | coordinates.Standardised
FOLDS = 5
RANDOM_FEATURES = 300  # what the MLGIB paper gives a graph that has none


@dataclass(frozen=True)
class NodeInputs:
    """The inputs of all nodes, for `passes` passes.

    Pass k hides the labels of fold k, and so can learn from or predict those nodes. The last pass shows
    every training label. With raw inputs there is one pass, and it shows none.
    """

    features: Features | None
    structure: Tensor
    guess: Tensor  # (passes, N, C) half precision
    labels: Tensor  # (N, C) bool: training labels, False elsewhere
    fold: Tensor  # (N,) the pass that predicts each node

    @property
    def passes(self) -> int:
        return len(self.guess)

    def rows(self, nodes: Tensor, masked_fold: int) -> Rows:
        fold = self.fold[nodes, None]
        shown = (fold != masked_fold) & (fold != self.passes - 1)
        return Rows(
            None if self.features is None else self.features[nodes],
            self.structure.index_select(0, nodes),
            self.guess[masked_fold].index_select(0, nodes).float(),
            (self.labels[nodes] & shown).float(),
            shown,
        )


def given_features(graph: Graph, rich: bool, device: torch.device) -> Features | None:
    x = coordinates.feature_matrix(graph, device)
    return coordinates.rescaled(x) if rich and x is not None else x


def derive(graph: Graph, x: Features | None, labels: Tensor, train: Tensor, rich: bool) -> dict[str, Tensor]:
    """The `structure`, `guess` and `fold` of `NodeInputs`: the parts that are costly or random to make."""
    n, device = graph.num_nodes, train.device
    if not rich:
        return {
            "structure": torch.randn(n, RANDOM_FEATURES if x is None else 0, device=device),
            "guess": labels.new_zeros(1, *labels.shape, dtype=torch.half),
            "fold": train.new_zeros(n),
        }
    folds = min(FOLDS, len(train))
    fold = train.new_full((n,), folds)
    fold[train] = torch.randperm(len(train), device=device) % folds

    rank = coordinates.rank_for(graph, 256)
    degrees = coordinates.degree_profile(graph, device)
    spectrum = coordinates.spectral(graph, rank, device)
    groups = [degrees, spectrum, coordinates.directions(spectrum)]
    structure = torch.cat([degrees, groups[2][:, :64] * 4], dim=1)
    if x is not None:
        own = coordinates.principal_components(_whole(x), rank)
        normalised_adjacency = coordinates.normalised_adjacency(graph, device)
        around = normalised_adjacency @ own
        groups += [own, around, normalised_adjacency @ around, coordinates.kernel_features(own, rank)]
    guess = first_guess(groups, train, labels[train].float(), fold[train], folds)
    return {"structure": structure, "guess": guess, "fold": fold}


def label_free(graph: Graph, adjacency: Sparse, rich: bool) -> Tensor | Sparse:
    """The inputs of a method that sees no labels: the features, or else a stand-in for them."""
    device, rank = adjacency.values.device, coordinates.rank_for(graph, 256)
    x = given_features(graph, rich, device)
    if not rich:
        return torch.randn(graph.num_nodes, RANDOM_FEATURES, device=device) if x is None else _whole(x)
    if x is None:
        return coordinates.directions(coordinates.spectral(graph, rank, device))
    return coordinates.smooth_components(_whole(x), adjacency, rank)


def _whole(x: Features) -> Tensor | Sparse:
    return x[:] if isinstance(x, coordinates.Standardised) else x
