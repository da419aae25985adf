"""What can be set for a run. The descriptions are the help text in the app and on the command line."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

TASK = ("label_rate", "added_edges", "added_between")  # they set the task, and not the method


class Settings(BaseModel):
    """Common to every method. The defaults of each class are the `default` preset."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    label_rate: float = Field(
        1.0, gt=0, le=1, description="Share of the training nodes whose labels are used."
    )
    added_edges: float = Field(
        0.0, ge=0, le=10, description="Random edges to add as a test of robustness; 1 doubles the edges."
    )
    added_between: Literal["any", "two-hops"] = Field(
        "any",
        description="What added edges join: any nodes, or nodes two hops apart, which is harder.",
    )
    epochs: int = Field(60, ge=1, le=100_000, description="Most epochs to train. The best one is kept.")

    def unused(self) -> set[str]:
        """The settings that have no effect, given the others."""
        return {"epochs"}  # every method takes it, so that a study can set it for all


class NetworkSettings(Settings):
    patience: int = Field(
        8, ge=1, le=100_000, description="Stop after this many epochs without a better score."
    )
    learning_rate: float = Field(0.005, gt=0, description="Step size of the Adam optimiser.")
    rate_decay: float = Field(1.0, gt=0, le=1, description="Each epoch multiplies the learning rate by this.")
    weight_decay: float = Field(0.0, ge=0, description="Shrinks the weights a little at every step.")
    layers: int = Field(2, ge=1, le=32, description="Graph layers, and so how many hops a node can see.")
    width: int = Field(64, ge=2, le=4096, description="Size of a hidden layer.")
    batch_size: int = Field(
        0,
        ge=0,
        le=10**9,
        description="Nodes in a mini-batch. 0 trains on the whole graph if that fits in memory.",
    )
    fanout: int = Field(
        10,
        ge=1,
        le=10**6,
        description="Most neighbours of a node in a mini-batch, and in any step of the default MLGIB. That "
        "raises it, and samples, on a dense graph.",
    )
    inputs: Literal["rich", "raw"] = Field(
        "rich",
        description="raw: the features as given. rich: rescaled features, the graph's structure and, for "
        "methods that learn from labels, the training labels and a base predictor fitted on them.",
    )

    def unused(self) -> set[str]:
        return set()


class ClassifierSettings(NetworkSettings):
    dropout: float = Field(0.3, ge=0, lt=1, description="Share of values zeroed at each training step.")
    residual: bool = Field(True, description="Add each layer's output to its input, then normalise.")


class LinearSettings(ClassifierSettings):
    layers: int = Field(0, ge=0, le=0, description="A linear model has no graph layers.")


class BottleneckSettings(NetworkSettings):
    beta: float = Field(1e-4, ge=0, description="β, the weight of the bottleneck. Larger compresses more.")
    samples: int = Field(
        8, ge=1, le=10**6, description="Neighbours that each node samples in a training step."
    )


class MixtureSettings(BottleneckSettings, ClassifierSettings):
    components: int = Field(6, ge=1, le=256, description="Gaussians in the learned prior over messages.")


class PropagationSettings(Settings):
    hops: int = Field(20, ge=1, le=1000, description="Rounds of spreading the training labels along edges.")


class ViewSettings(NetworkSettings):
    """For methods that learn without labels from corrupted views of the graph."""

    drop_edges: float = Field(
        0.3, ge=0, lt=1, description="Share of edges missing from each view (DropEdge)."
    )
    drop_features: float = Field(
        0.1, ge=0, lt=1, description="Share of feature values missing from each view."
    )
    self_weight: float = Field(
        0.5, ge=0, le=1, description="Extra share of a node's own state in each layer."
    )
    smoothing: float = Field(
        20, ge=0, description="About how many close or similar nodes the final embedding is averaged over."
    )
    blend: bool = Field(
        True,
        description="Put each node's wider region and own features beside its embedding. The less linked "
        "nodes agree, the more its own features weigh. It needs features and inputs=rich.",
    )

    def unused(self) -> set[str]:
        return super().unused() | ({"blend"} if self.inputs == "raw" else set())
