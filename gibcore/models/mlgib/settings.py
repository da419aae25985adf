"""What users can set for the default MLGIB."""

from pydantic import Field

from gibcore.training.settings import BottleneckSettings


class BothMLGIBSettings(BottleneckSettings):
    """What the default and the published model have in common."""

    aib: bool = Field(True, description="Select neighbours. Off: all neighbours are equally probable.")
    hib: bool = Field(True, description="Send Gaussian messages. Off: a message has no noise or variance.")
    dictionary_width: int = Field(128, ge=1, le=4096, description="Size of a label's embedding.")

    def unused(self) -> set[str]:
        if self.aib:
            return set()
        return {"samples"} if self.hib else {"samples", "beta"}


class MLGIBSettings(BothMLGIBSettings):
    vote: bool = Field(True, description="Let a message carry its sender's labels, or its belief about them.")
    own_labels: bool = Field(
        True,
        description="Let a node's other known labels inform its candidates. Off: each node is predicted as "
        "if it had none. It makes no difference where each node has one class.",
    )


DEFAULT = {
    "epochs": 4,
    "patience": 3,
    "learning_rate": 0.03,
    "rate_decay": 0.7,
    "width": 16,
    "samples": 64,
    "fanout": 100,
}
