"""SGIB's settings and presets."""

from pydantic import Field

from gibcore.models.method import AS_DGI, UNSMOOTHED, Method
from gibcore.training.settings import ViewSettings


class SGIBSettings(ViewSettings):
    beta: float = Field(0.5, ge=0, description="β, the weight of the node–node bottleneck term.")
    negatives: int = Field(
        512, ge=0, le=10**9, description="Shuffled nodes to tell from the real ones; 0 takes all."
    )
    orthogonal_start: bool = Field(
        True, description="Start both encoders from one map that keeps the distances between the inputs."
    )


# fmt: off
SGIB = Method(
    "SGIB", "Learns an embedding of every node without looking at labels.",
    SGIBSettings, "gibcore.models.sgib.task:SGIB", needs_labels=False,
    default={**AS_DGI, "epochs": 5},
    paper={**AS_DGI, **UNSMOOTHED, "patience": 30, "drop_edges": 0.2, "orthogonal_start": False,
           "negatives": 0})
# fmt: on
