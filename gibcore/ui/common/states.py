"""What each page keeps in its URL. Beside these come `run` and `tab`, and settings as `owner.setting`."""

from typing import Literal

from pydantic import Field

from gibcore.ui.common.url import State

MOST_CLUSTERS, MOST_FANOUT, MOST_SEED, MOST_SEEDS = 60, 60, 2**31 - 1, 100
MOST_NODES = 10**7


class Train(State):
    repeat: str = ""  # the run whose choices are the defaults
    dataset: str = ""
    method: str = ""
    preset: str = ""
    seed: int = Field(0, ge=0, le=MOST_SEED)
    device: str = "auto"
    name: str = ""


class Search(State):
    """For a list of runs or labels."""

    find: str = ""

    def matches(self, text: str) -> bool:
        return all(word in text.lower() for word in self.find.lower().split())


class Runs(Search):
    study: str = ""  # only its runs are listed


class Candidates(State):
    ranges: bool = False


class Later(State):
    """The labels that a later release scores."""

    min_size: int = Field(0, ge=0, le=MOST_NODES)
    max_size: int | None = Field(None, ge=1, le=MOST_NODES)
    min_gained: int = Field(1, ge=1, le=MOST_NODES)


class Edges(State):
    node: str | None = None
    label: str = ""  # none colours by the labels shared with the centre
    source: str | None = None  # with `target`, the edge whose panel is open
    target: str | None = None
    show: Literal["contribution", "probability"] = "contribution"
    layer: int = 0
    hops: int = 1
    fanout: int = Field(12, ge=1, le=MOST_FANOUT)
    draw: Literal["Strongest", "At random"] = "Strongest"
    seed: int = Field(0, ge=0, le=MOST_SEED)
    threshold: float = 0.0


class Embeddings(State):
    kind: Literal["pca", "tsne", "umap"] = "pca"
    colour: str = ""
    label: str = ""
    clusters: int = 0
    select: Literal["A node", "A group"] = "A node"
    beside: str = ""  # a second run
    node: str | None = None  # the selection is one of these three
    cluster: str = ""
    group: str = ""  # a lasso's members, packed


class Compare(Search):
    runs: list[str] = Field(default_factory=list)
    curve: str = ""
    first: str = ""  # the two runs that are set against each other, label by label
    second: str = ""
    score: Literal["auc", "ap"] = "auc"


class NewStudy(State):
    kind: str = ""
    datasets: list[str] = Field(default_factory=list)
    methods: list[str] = Field(default_factory=list)
    seeds: int = Field(3, ge=1, le=MOST_SEEDS)
    vary: list[str] = Field(default_factory=list)  # beyond what the kind varies; values are `values.setting`
    name: str = ""


class Export(State):
    clusters: int = 0
