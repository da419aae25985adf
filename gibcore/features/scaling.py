"""Features on a common scale. Each column is treated by its own kind, in double precision."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import ndtri
from torch import Tensor

from gibcore.graph.graph import Features
from gibcore.ops.sparse import Sparse

FEWEST_TERMS = 50  # columns that are mostly zero, from which on they are a bag of words
MOST_FILLED = 0.2  # the share of a bag's cells that are not zero
KNOTS = 256  # quantiles that describe a column
BELL_SHAPED = 0.9  # a column's correlation with its normal scores, below which those take its place
LIMIT = 10  # standard deviations
_SAMPLE, _ROWS = 20_000, 8192


@dataclass(frozen=True)
class ColumnScaler:
    """Terms become rows of tf-idf with unit length. All other columns are measures, and are standardised.

    A measure with a long tail, outliers or a code such as −9999 becomes the normal scores of its ranks.
    """

    terms: np.ndarray  # column numbers
    term_unit: np.ndarray  # each term's typical size where it occurs
    idf: np.ndarray
    measures: np.ndarray  # column numbers
    unit: np.ndarray  # each measure's largest size, so that nothing overflows
    knots: np.ndarray  # (measures, KNOTS) quantiles, in that unit
    ranked: np.ndarray  # bool: the measures that are replaced by normal scores
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, x: Features) -> "ColumnScaler":
        terms, term_unit, idf = _terms(x)
        measures = np.setdiff1d(np.arange(x.shape[1]), terms)
        rows = np.random.default_rng(0).permutation(x.shape[0])[:_SAMPLE]
        sample = _dense(x[np.sort(rows)][:, measures])
        unit = np.abs(sample).max(axis=0).clip(min=1e-300)
        sample /= unit
        knots = np.quantile(sample, np.linspace(0, 1, KNOTS), axis=0, method="nearest").T.copy()
        ranked = np.zeros(len(measures), bool)
        for column, values in enumerate(sample.T):
            if len(np.unique(knots[column])) > 2:
                scores = _normal_scores(values, knots[column])
                if np.corrcoef(values, scores)[0, 1] < BELL_SHAPED:
                    ranked[column], values[:] = True, scores
        spread = np.where(np.ptp(sample, axis=0) > 0, sample.std(axis=0), 1.0)
        return cls(terms, term_unit, idf, measures, unit, knots, ranked, sample.mean(axis=0), spread)

    def transform(self, x: Features) -> Features:
        """In single precision: the measures, then the terms. It is sparse if there are terms."""
        measures = np.empty((x.shape[0], len(self.measures)), np.float32)
        columns = self.measures if len(self.terms) else slice(None)
        for start in range(0, x.shape[0], _ROWS):
            with np.errstate(over="ignore"):
                values = _dense(x[start : start + _ROWS][:, columns]) / self.unit
                for column in np.flatnonzero(self.ranked):
                    values[:, column] = _normal_scores(values[:, column], self.knots[column])
                measures[start : start + _ROWS] = ((values - self.mean) / self.spread).clip(-LIMIT, LIMIT)
        if len(self.terms) == 0:
            return measures
        bag = sp.csr_array(x[:, self.terms], dtype=np.float64)
        bag.data = np.arcsinh(bag.data / self.term_unit[bag.indices]) * self.idf[bag.indices]
        bag.data /= np.repeat(np.sqrt(bag.power(2).sum(axis=1)).clip(min=1e-12), np.diff(bag.indptr))
        # All measures together weigh as much as the bag; a few of them, less.
        measures /= max(len(self.measures), 8) ** 0.5
        return sp.hstack([sp.csr_array(measures), bag], format="csr", dtype=np.float32)


def on_device(x: Features, device: torch.device) -> Tensor | Sparse:
    """Wide matrices that are mostly zero are sparse, however they were stored."""
    filled = x.count_nonzero() if isinstance(x, sp.csr_array) else np.count_nonzero(x)
    if x.shape[1] >= FEWEST_TERMS and filled <= MOST_FILLED * x.shape[0] * x.shape[1]:
        return Sparse.from_scipy(sp.csr_array(x), device)
    return torch.as_tensor(x.toarray() if isinstance(x, sp.csr_array) else x, device=device).float()


def standardised(x: Tensor) -> Tensor:
    """Columns with mean 0 and variance 1; a constant one becomes 0."""
    return (x - x.mean(dim=0)) / x.std(dim=0, correction=0).clamp(min=1e-3)


def _dense(x: Features) -> np.ndarray:
    return (x.toarray() if isinstance(x, sp.csr_array) else x).astype(np.float64)


def _terms(x: Features) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns of a bag of words, if there is one, with their `term_unit` and `idf`."""
    nodes = x.shape[0]
    uses = np.asarray((x != 0).sum(axis=0))
    terms = np.flatnonzero((uses <= nodes / 2) | (uses == np.asarray((x == 1).sum(axis=0))))
    if len(terms) < FEWEST_TERMS or uses[terms].mean() > MOST_FILLED * nodes:
        return terms[:0], np.empty(0), np.empty(0)
    bag = sp.csr_array(x[:, terms], dtype=np.float64)
    bag.eliminate_zeros()
    log_size = np.bincount(bag.indices, np.log(np.abs(bag.data)), len(terms)) / uses[terms].clip(min=1)
    return terms, np.exp(log_size), np.log((1 + nodes) / (1 + uses[terms])) + 1


def _normal_scores(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    distinct, first, count = np.unique(knots, return_index=True, return_counts=True)
    return np.interp(values, distinct, ndtri((first + count / 2) / len(knots)))
