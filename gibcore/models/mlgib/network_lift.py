"""What each network's edges add in the final pass."""

import numpy as np

from gibcore.features.edges import on_edges
from gibcore.graph.graph import Graph
from gibcore.graph.networks import NetworkTrust
from gibcore.models.mlgib.explanation import summed_contributions
from gibcore.models.mlgib.layer import MLGIBOutput
from gibcore.ops.blocks import Block
from gibcore.training.classifier.inference import Computed


class NetworkLift:
    """How far each network's edges raise the logit of a label's members above that of other labelled nodes.

    An edge's contribution is shared among its networks as its weight is.
    """

    def __init__(self, graph: Graph, trust: NetworkTrust, edges: Block) -> None:
        self.edges, self.trust, device = edges, trust, edges.source.device
        parts = trust.parts(graph) if len(graph.edge_attributes.networks) > 1 else []
        total = np.maximum(np.sum(parts, axis=0), 1e-30)
        self.shares = [on_edges(graph, part / total, 0, device).half() for part in parts]
        self.labels, self.known = graph.labels, graph.known
        self.sums = np.zeros((2, len(parts), graph.num_labels))  # over the members, and over the others
        self.squares = np.zeros_like(self.sums)

    def add(self, computed: Computed) -> None:
        """Count one batch of the last layer."""
        if not self.shares:
            return
        assert isinstance(computed.output, MLGIBOutput)
        nodes = computed.batch.targets.nodes
        columns = computed.batch.targets.inputs.columns
        positions, groups = self.edges.entries_of(nodes)[1], self._groups(nodes.cpu().numpy(), columns)
        for k, share in enumerate(self.shares):
            received = summed_contributions(computed.output, share[positions].float()).cpu().numpy()
            by_group = groups * received
            self.sums[:, k, columns] += by_group.sum(axis=1)
            self.squares[:, k, columns] += np.einsum("gtc,tc->gc", by_group, received)

    def arrays(self) -> dict[str, np.ndarray]:
        """`network_lift` and its `network_error` (K, C), and `network_trust` (K, 2), if there are several."""
        if not self.shares:
            return {}
        count = self._groups(slice(None), slice(None)).sum(axis=1).clip(min=1)[:, None]
        mean = self.sums / count
        variance = (self.squares / count - mean**2).clip(min=0)
        # A few members can be alike by chance, so neither group's variance is taken to be below that of all.
        variance = np.maximum(variance, (variance * count).sum(axis=0) / count.sum(axis=0))
        # An edge between two members lifts both, so they are half as much evidence as they seem.
        error = np.sqrt(2 * (variance / count).sum(axis=0))
        return {"network_lift": mean[0] - mean[1], "network_error": error, "network_trust": self.trust.trust}

    def _groups(self, nodes: np.ndarray | slice, columns: slice | np.ndarray) -> np.ndarray:
        labels = self.labels[nodes, columns]
        return np.stack([labels, ~labels]) & self.known[nodes, None]
