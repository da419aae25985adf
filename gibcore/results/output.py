"""The arrays that fitting leaves, and what can and cannot be had from them."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from gibcore.errors import GibError
from gibcore.evaluation.edges import EdgeValues
from gibcore.graph.graph import Graph
from gibcore.graph.splits import Part
from gibcore.models.method import Kind

if TYPE_CHECKING:
    from torch import Tensor


class Output(ABC):
    """A subclass says where the graph, the arrays and the tensors are."""

    subject: str  # what messages call it, as in "Run 12"
    method: str
    preset: str
    settings: dict[str, Any]
    kind: Kind
    summary: dict[str, Any]  # scores, times and facts, and the names of the `arrays`

    @property
    @abstractmethod
    def graph(self) -> Graph:
        """The graph that was trained on, with any random edges that were added."""

    @abstractmethod
    def tensors(self, name: str) -> dict[str, "Tensor"]:
        """The `weights`, or the `inputs` of the final pass, on the CPU."""

    @abstractmethod
    def as_kept(self, name: str) -> np.ndarray:
        """One of the `arrays`, in the precision in which it is stored."""

    def has(self, array: str) -> bool:
        return array in self.summary["arrays"]

    def array(self, name: str) -> np.ndarray:
        if not self.has(name):
            raise GibError(self.lacks(name))
        found = self.as_kept(name)
        return self._widened_embeddings if name == "embeddings" and found.dtype == np.float16 else found

    @cached_property
    def _widened_embeddings(self) -> np.ndarray:
        """Large ones are kept in half precision, in which NumPy computes slowly."""
        return self.as_kept("embeddings").astype(np.float32)

    def require(self, ability: str) -> None:
        if why := self.lacks(ability):
            raise GibError(why)

    def lacks(self, ability: str) -> str:
        """Why it cannot give an array, or explanations, model, transfer or weights. Nothing if it can."""
        it, method, facts, able = self.subject, self.method, self.summary["facts"], self.kind.abilities
        only_default = "only the default MLGIB's logits are sums over edges"

        if self.has(ability):
            return ""
        if ability in ("final", "explanations") and not self.has("predictions"):
            ability = "predictions"
        match ability:
            case "explanations" if ability not in able:
                return f"{it} has no explanations: {only_default}."
            case "transfer" if ability not in able:
                return (
                    f"{it} cannot be applied to another graph: what {method} learned belongs to "
                    "this one. The default MLGIB, SGIB and the contrastive baselines can be."
                )
            case "model" if ability not in able:
                return f"{it} cannot be run again: {method} keeps too little for that."
            case "transfer" if self.kind.label_free and not facts.get("features", True):
                return f"{it} cannot embed new nodes: its graph has no features to place them by."
            case "explanations" | "model" | "transfer":
                return ""
            case "final":
                return ""  # where no label is an input, the held-out pass is the final one too
            case "weights":
                return "" if self.summary["epochs"] else f"{it} has no weights: {method} learns none."
            case "predictions":
                return (
                    f"{it} has no predictions. {facts.get('unscored', 'Its graph has no training labels.')}"
                )
            case "probability":
                return f"{it} has no edge values: {method} does not weight edges; mlgib does."
            case "network_lift":
                return f"{it} has no table of networks: that needs several networks, and {only_default}."
        return f"{it} has no {ability}: its method makes none."

    @property
    def edge_values(self) -> EdgeValues:
        return EdgeValues(
            self.graph, *(self.array(a) if self.has(a) else None for a in ("probability", "variance"))
        )

    def probabilities(self, index: Any = slice(None)) -> np.ndarray:
        """Part of the (N, C) label probabilities: the final pass's, if there is one."""
        if self.has("final"):
            return expit(self.array("final")[index].astype(np.float64))  # so that the logit can be recovered
        return self.array("predictions")[index]

    def label_number(self, label: str) -> int:
        self.array("predictions")
        return self.graph.label_number(label)

    def visible(self, nodes: np.ndarray, target: int) -> np.ndarray:
        """Whether the labels of `nodes` were among the inputs when `probabilities` predicted `target`."""
        known = self.graph.known[nodes] if self.has("final") else self.array("split")[nodes] == Part.TRAIN
        if self.has("fold"):
            return known & (self.array("fold")[nodes] != self.array("fold")[target])
        return known & (self.summary["epochs"] == 0)  # methods without weights read the labels directly
