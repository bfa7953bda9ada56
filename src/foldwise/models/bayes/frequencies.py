"""A table of proportions for each category and class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from foldwise.core.table import Column
from foldwise.core.task import Outcome
from foldwise.features.moments import blocks
from foldwise.features.screen import class_totals
from foldwise.features.text.counts import TextTable
from foldwise.models.bayes.likelihood import Conditional, Likelihood, Strength, require_floats, require_places
from foldwise.stored import require, require_array

_IN_PLACE_OF_ZERO = 0.001  # e1071's `threshold`


def _indicators(values: np.ndarray, sizes: np.ndarray, binary: bool) -> csr_array:
    """Mark each row's level of each column, among the levels of all the columns."""
    known = ~np.isnan(values)
    codes = np.where(known, values > 0 if binary else values, 0).astype(np.intp)
    require(((codes >= 0) & (codes < sizes)).all(), "a category has more levels than the model knows")
    places = (codes + (np.cumsum(sizes) - sizes)).ravel()
    starts = np.arange(len(values) + 1) * len(sizes)
    return csr_array((known.ravel().astype(np.float64), places, starts), (len(values), sizes.sum()))


@dataclass(frozen=True, eq=False)
class Frequencies(Likelihood, tag="bayes-frequencies"):
    """`counts` (n_levels, n_classes) runs through the `sizes[j]` levels of each column in turn.

    If `binary`, the columns are numbers and their two levels are whether they exceed 0. Otherwise a level
    that no training row has does not exist: it takes no smoothing, and counts as missing.
    """

    places: np.ndarray
    sizes: np.ndarray
    counts: np.ndarray
    binary: bool

    @classmethod
    def fit(cls, x: TextTable, outcome: Outcome, places: np.ndarray, binary: bool = False) -> Frequencies:
        """Count each level's rows in each class."""
        sizes = np.array([2 if binary else len(x.table.columns[j].levels) or 1 for j in places], np.int64)
        counts = np.zeros((sizes.sum(), outcome.n_classes))
        numbers = np.arange(len(x))
        for rows in blocks(len(x), len(places)):
            marks = _indicators(x.table.values[rows][:, places], sizes, binary)
            counts += class_totals(marks, outcome.take(numbers[rows]))
        return cls(places, sizes, counts, binary)

    @property
    def n_classes(self) -> int:
        return self.counts.shape[1]

    @property
    def _seen(self) -> np.ndarray:
        return (self.counts.sum(axis=1, keepdims=True) > 0) | self.binary

    def _by_column(self, values: np.ndarray) -> np.ndarray:
        """Give each level the sum over its column's levels."""
        return np.add.reduceat(values, np.cumsum(self.sizes) - self.sizes).repeat(self.sizes, axis=0)

    def _shares(self, alpha: Strength) -> np.ndarray:
        """Smooth the counts. A class with no known cell in a column has every level alike."""
        cells = self.counts + (alpha or 0.0) * self._seen
        cells += self._seen * (self._by_column(cells) == 0)
        return np.divide(cells, self._by_column(cells), out=np.zeros_like(cells), where=cells > 0)

    def _logs(self, alpha: Strength) -> np.ndarray:
        proba = self._shares(alpha)
        return np.log(np.where(proba > 0, proba, _IN_PLACE_OF_ZERO)) * self._seen

    def log_tables(self, alpha: Strength) -> list[np.ndarray]:
        """Return each column's log-likelihoods, (n_levels, n_classes)."""
        return np.split(self._logs(alpha), np.cumsum(self.sizes)[:-1])

    def by_column(self, x: TextTable, strength: Strength) -> Iterator[tuple[int, np.ndarray]]:
        for j, logs in zip(self.places, self.log_tables(strength), strict=True):
            yield j, _indicators(x.table.values[:, [j]], np.array([len(logs)]), self.binary) @ logs

    def log_likelihoods(self, x: TextTable, strengths: Sequence[Strength]) -> np.ndarray:
        logs = np.hstack([self._logs(alpha) for alpha in strengths])
        out = np.empty((len(x), logs.shape[1]))
        for rows in blocks(len(x), len(self.places)):
            out[rows] = _indicators(x.table.values[rows][:, self.places], self.sizes, self.binary) @ logs
        return out.reshape(len(x), len(strengths), self.n_classes)

    def conditionals(self, columns: tuple[Column, ...], strength: Strength) -> Iterator[Conditional]:
        name = "bernoulli" if self.binary else "categorical"
        tables = np.split(self._shares(strength), np.cumsum(self.sizes)[:-1])
        for j, proba in zip(self.places, tables, strict=True):
            levels = ("<= 0", "> 0") if self.binary else columns[j].levels
            seen = np.flatnonzero(proba.any(axis=1))
            yield Conditional(columns[j].name, name, [levels[level] for level in seen], proba[seen])

    def check(self) -> None:
        require_places(self.places)
        require_array(self.sizes, np.int64, self.places.shape, (1, 2**31))
        require_floats(self.counts, (int(self.sizes.sum()), None))
