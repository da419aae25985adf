"""What users can set for the published MLGIB."""

from pydantic import Field

from gibcore.models.mlgib.settings import BothMLGIBSettings
from gibcore.training.settings import MixtureSettings


class PublishedSettings(BothMLGIBSettings, MixtureSettings):
    message_width: int = Field(16, ge=1, le=4096, description="Size of a message.")
    standardise: bool = Field(
        False,  # as in stored runs that have no such setting; the preset turns it on
        description="Give each feature mean 0 and variance 1. Wide features that are mostly zero, such as "
        "words, stay as they are.",
    )


# Appendix C.4 gives the rate, the fan-out and β's range. PCG's validation nodes chose the rest.
PAPER = {
    "inputs": "raw",
    "learning_rate": 0.001,
    "fanout": 1024,
    "beta": 1e-5,
    "standardise": True,
    "layers": 3,
    "epochs": 1000,
    "patience": 100,
}
