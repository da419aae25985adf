"""k-means on the features, and spectral clustering of the edges. Each is scored on its own clusters."""

from abc import abstractmethod

from torch import Tensor

from gibcore.evaluation import clusters
from gibcore.features import spectral
from gibcore.features.edges import weighted_edges
from gibcore.features.pca import PCA
from gibcore.graph.graph import Features
from gibcore.graph.networks import NetworkTrust
from gibcore.models.sgib.inputs import label_free_inputs
from gibcore.ops.blocks import Block
from gibcore.training.task import Outcome, Task

WITHOUT_LABELS = 10  # clusters; otherwise there is one for each label


class _Clustering(Task):
    @abstractmethod
    def points(self, edges: Block, k: int) -> tuple[Features, Tensor]:
        """What is clustered, and the embedding that is kept."""

    def finish(self) -> Outcome:
        graph = self.problem.graph
        k = min(graph.num_labels if graph.num_labels > 1 else WITHOUT_LABELS, graph.num_nodes)
        edges = weighted_edges(graph, NetworkTrust.equal(graph).transform(graph), self.problem.device)
        points, embeddings = self.points(edges, k)
        found = clusters.partition(points, k, self.problem.seed)
        return Outcome({"embeddings": embeddings.cpu().numpy(), "clusters": found})


class KMeans(_Clustering):
    def points(self, edges: Block, k: int) -> tuple[Features, Tensor]:
        graph, rich = self.problem.graph, self.settings.inputs == "rich"
        x, _ = label_free_inputs(graph, edges, rich)
        embeddings = PCA.fit(x, spectral.rank_for(graph)).transform(x)
        return embeddings.cpu().numpy() if rich or graph.features is None else graph.features, embeddings


class Spectral(_Clustering):
    """k-means on the directions of k leading eigenvectors (Ng, Jordan and Weiss, 2001).

    Degrees are damped. Otherwise each component of the graph, however small, would take an eigenvector.
    """

    def points(self, edges: Block, k: int) -> tuple[Features, Tensor]:
        adjacency = edges.adjacency()
        vectors = spectral.positional_encodings(adjacency, max(k, spectral.rank_for(self.problem.graph)))
        directions = spectral.unit_directions(vectors[:, :k])
        return directions.cpu().numpy(), directions
