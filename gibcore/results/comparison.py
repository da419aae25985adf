"""Several predictions for the same test nodes, set against each other."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from gibcore.evaluation import labels, metrics
from gibcore.evaluation.clusters import sample_rows
from gibcore.evaluation.labels import Difference
from gibcore.graph.splits import Part
from gibcore.results.output import Output

MOST_CELLS = 5_000_000  # nodes × labels that are scored
LEAST_CHANGE = 0.005  # a smaller one does not count, however sure it is


@dataclass(frozen=True)
class Scorer:
    """Accuracy where the labels are classes, and otherwise macro-AUC."""

    nodes: np.ndarray  # (n,)
    truth: np.ndarray  # (n, C)
    classes: bool

    @classmethod
    def of(cls, output: Output, most: int, columns: np.ndarray | slice = slice(None)) -> "Scorer":
        """For at most `most` test nodes, and the labels in `columns`."""
        graph, test = output.graph, np.flatnonzero(output.array("split") == Part.TEST)
        nodes = test[sample_rows(len(test), min(most, MOST_CELLS // max(graph.num_labels, 1)))]
        truth = graph.labels[nodes][:, columns]
        return cls(nodes, truth, graph.single_label and truth.shape[1] == graph.num_labels)

    @property
    def metric(self) -> str:
        return "accuracy" if self.classes else "macro-AUC"

    @property
    def usable(self) -> bool:
        return bool((self.truth.any(axis=0) & ~self.truth.all(axis=0)).any())

    def score(self, predictions: np.ndarray) -> float:
        if self.classes:
            return float(self._right(predictions).mean())
        return float(np.nanmean(metrics.auc_and_ap(self.truth, predictions)[0]))

    def difference(self, first: np.ndarray, second: np.ndarray, comparisons: int) -> Difference:
        """Its margin holds for all of `comparisons` differences at once, 95% of the time (Bonferroni)."""
        if self.classes:
            gaps = self._right(first) - self._right(second)
            # McNemar's test, with a continuity correction, since few nodes may differ.
            value, margin = gaps.mean(), (labels.Z * np.linalg.norm(gaps) + 1) / len(gaps)
        else:
            value, margin = labels.macro_difference(self.truth, first, second)
        return Difference(float(value), float(margin * ndtri(1 - 0.025 / comparisons) / labels.Z))

    def _right(self, predictions: np.ndarray) -> np.ndarray:
        return self.truth[np.arange(len(self.truth)), predictions.argmax(axis=1)].astype(float)


def verdict(difference: Difference) -> str:
    """Whether the first of two scores is clearly `higher` or `lower`. If not, it is a `tie`."""
    if abs(difference.value) > difference.margin and abs(difference.value) >= LEAST_CHANGE:
        return "higher" if difference.value > 0 else "lower"
    return "tie"
