"""What the network of every classifier offers."""

from dataclasses import dataclass, field

from torch import Tensor, nn

from gibcore.training.classifier.batch import Batch, NodeBatch


@dataclass
class LayerOutput:
    """What a graph layer computes for its T targets over its E edges."""

    state: Tensor  # (T, H)
    terms: dict[str, Tensor] = field(default_factory=dict)  # scalar loss terms
    probability: Tensor | None = None  # (E,) sums to 1 for each target
    variance: Tensor | None = None  # (E,)


class Network(nn.Module):
    """Inputs → a state for each node → graph layers → label logits."""

    layers: nn.ModuleList
    reads_every_state = True  # or only those of nodes whose labels are masked

    def embed(self, nodes: NodeBatch) -> Tensor:
        """(n, H) the states before the first layer."""
        raise NotImplementedError

    def step(self, depth: int, state: Tensor, batch: Batch, detail: bool = False) -> LayerOutput:
        """One layer, given its sources' states. `detail` asks for each edge's probability and variance."""
        raise NotImplementedError

    def read(self, state: Tensor, nodes: NodeBatch) -> Tensor:
        """(n, C) logits, from the last layer's states."""
        raise NotImplementedError
