"""What the JSON files of runs and studies must hold, so that a damaged one is refused where it is read."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from gibcore import storage

Values = dict[str, bool | float | str | None]
Scores = dict[str, float | None]


class Part(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False, defer_build=True)


class Spec(Part, extra="forbid"):
    dataset: str
    fingerprint: str = Field(pattern=r"^\w+$")
    method: str
    preset: str
    settings: Values
    seed: int
    device: str
    release: str
    changes: str
    code: str = ""
    source: str = ""
    notes: list[str] = []
    warnings: list[str] = []


class Metrics(Part):
    val: Scores
    test: Scores
    all: Scores = {}


class Kind(Part, extra="forbid"):
    title: str
    label_free: bool
    abilities: list[str]


class Summary(Part):
    format: int = 1  # of the result
    method: Kind = Field(None)  # type: ignore[assignment]  # absent up to release 0.2.0
    metrics: Metrics
    seconds: float
    epochs: int
    best_epoch: int
    best: dict[str, float]
    stopped: bool
    arrays: list[str]
    facts: dict[str, Any]
    device: str
    note: str = ""
    versions: dict[str, str]
    ended_at: float


class RunFile(Part, extra="forbid"):
    spec: Spec
    status: Literal["queued", "running", "finished", "stopped", "failed", "interrupted"]
    queued_at: float
    error: str
    summary: Summary | Annotated[dict[str, Any], Field(max_length=0)]


class FirstResult(Part):
    macro_auc: float | None
    macro_ap: float | None
    labels: list[dict[str, str | float | None]]


class ProgressFile(Part):
    stage: str
    history: list[dict[str, float]]
    seconds: float = 0.0
    note: str = ""
    first_result: FirstResult | None = None


class ShareFile(Part, extra="forbid"):
    memory: float = Field(gt=0)
    threads: int = Field(ge=0)
    gpu: int | None
    worker: str


class Trial(Part):
    variant: str
    point: Values
    spec: Spec
    refusal: str = ""


class StudyFile(Part, extra="forbid"):
    name: str
    kind: str
    created_at: float
    trials: list[Trial] = Field(min_length=1)


def read(path: Path, model: type[Part]) -> dict[str, Any]:
    """The file's content as it was written, once it has passed the model."""
    with storage.reading(path):
        content = storage.read_json(path)
        model.model_validate(content)
    return content
