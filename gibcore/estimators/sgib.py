"""SGIB as an estimator."""

from typing import Any

from gibcore.estimators.base import Estimator


class SGIB(Estimator):
    """Learns an embedding of every node, without labels.

    Labels are optional. If there are some, they are used only to score the embedding.

    Args:
        preset: `default` for our recipe, or `paper` for the method as published.
        seed: Decides the split into training, validation and test nodes, and every random draw.
        device: `auto`, `cpu`, `cuda` or `cuda:N`. `auto` takes a GPU if there is one.
        **settings: Changes to the preset, such as `width`, `epochs` or `beta`. The command
            `gibcore settings sgib` lists them all.

    Attributes:
        metrics_: If there are labels, the scores of a linear classifier and of k-means on the embedding.
        history_: A data frame with a row for each epoch.
        node_ids_: The nodes, as they were given. They index every result.
        report_: What was understood of the graph and its tables, as `import_graph` reports it.
        results_: Every table that a stored run has, with the ids as text.

    Example:
        >>> import gibcore, networkx as nx
        >>> embeddings = gibcore.SGIB(width=32).fit_transform(nx.karate_club_graph())
        >>> embeddings.index[:3].tolist()
        [0, 1, 2]
    """

    def __init__(
        self, *, preset: str = "default", seed: int = 0, device: str = "auto", **settings: Any
    ) -> None:
        super().__init__("sgib", preset=preset, seed=seed, device=device, **settings)
