"""Coarse summaries of a table's columns, which new rows can be compared with. They hold no row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.core.table import MIN_SUBJECTS, Table, spread
from foldwise.core.task import effective_size
from foldwise.stored import Stored, require, require_array

N_POINTS = 9
_MIN_ROWS, _MAX_ROWS, _MAX_CELLS = 500, 20_000, 1_000_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Sample:
    """A table's `rows`, or a bounded number of them, with each text replaced by its length."""

    rows: np.ndarray
    values: np.ndarray
    unordered: np.ndarray  # marks the columns that are categories
    weights: np.ndarray
    groups: np.ndarray | None

    @classmethod
    def of(cls, table: Table, weights: np.ndarray | None, groups: np.ndarray | None) -> Sample:
        most = int(np.clip(_MAX_CELLS // max(len(table.columns), 1), _MIN_ROWS, _MAX_ROWS))
        rows = spread(len(table), most)
        values = table.take(rows).values
        for name, texts in table.texts.items():
            column = values[:, table.names.index(name)]
            known = ~np.isnan(column)
            column[known] = [len(text) for text in texts.strings[column[known].astype(np.intp)]]
        return cls(
            rows,
            values,
            table.level_counts > 0,
            np.ones(len(rows)) if weights is None else weights[rows],
            None if groups is None else np.unique(groups[rows], return_inverse=True)[1],
        )

    def fingerprint(self, y: np.ndarray) -> str:
        """Return a hash that is the same for the same rows and outcomes, in any order."""
        cells = np.column_stack([self.values, y[self.rows]])
        bits = np.where(np.isnan(cells), np.inf, cells + 0.0).view(np.uint64)
        multipliers = (2 * np.arange(cells.shape[1], dtype=np.uint64) + 1) * _MIXER
        rows = ((bits ^ bits >> 32) * multipliers).sum(axis=1)
        return f"{int(((rows ^ rows >> 29) * _MIXER).sum()):016x}"

    def marks(self, points: np.ndarray) -> np.ndarray:
        """Mark the cells that are above their column's point or, in a category, that are that level."""
        return np.where(self.unordered, self.values == points, self.values > points)

    def proportions(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return proportions (N_POINTS + 1, n_columns) and the independent rows that each is worth.

        They are those of the known cells that `marks` marks, and last that of the cells that are missing.
        """
        known = ~np.isnan(self.values)
        found = [self._proportion(self.marks(row), known) for row in points]
        proportions, sizes = zip(*found, self._proportion(~known, np.ones_like(known)), strict=True)
        return np.array(proportions), np.array(sizes)

    def _proportion(self, marked: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total = np.maximum(self.weights @ among, 1e-300)
        proportion = np.minimum(self.weights @ marked / total, 1)
        sizes = among.mean(axis=0) * effective_size(self.weights)
        if self.groups is not None:
            parts = self.weights[:, None] * (marked - proportion * among) / total
            variance = (pd.DataFrame(parts).groupby(self.groups).sum().to_numpy() ** 2).sum(axis=0)
            n_groups = self.groups.max() + 1  # all that a proportion of 0 or 1 is sure to be worth
            worth = proportion * (1 - proportion) / np.maximum(variance, 1e-300)
            sizes = np.minimum(sizes, np.maximum(worth, n_groups))
        return proportion, sizes


def _deciles(values: np.ndarray) -> np.ndarray:
    """Return each column's deciles, rounded as far as the gaps between them allow."""
    ordered, last = np.sort(values, axis=0), np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    places = np.arange(N_POINTS + 2)[:, None] * last // (N_POINTS + 1)
    edges = np.take_along_axis(ordered, places, axis=0)
    second = np.where(ordered < edges[-1], ordered, -np.inf).max(axis=0)  # nothing is above the greatest
    points = np.minimum(edges[1:-1], second)
    with np.errstate(all="ignore"):
        gaps = np.abs(points[:, None] - edges)
        scale = 10 ** -np.floor(np.log10(np.where(gaps > 0, gaps, np.inf).min(axis=1)))
        return np.floor(points * scale + 1e-6) / scale


def _points(sample: Sample) -> np.ndarray:
    """Return deciles, or the commonest levels. One that would single a few rows out is NaN."""
    points = _deciles(sample.values)
    for j in np.flatnonzero(sample.unordered):
        cells = sample.values[:, j]
        counts = np.bincount(cells[~np.isnan(cells)].astype(np.intp), minlength=N_POINTS)
        points[:, j] = np.argsort(-counts, kind="stable")[:N_POINTS]
    known, repeated = (~np.isnan(sample.values)).sum(axis=0), points[1:] == points[:-1]
    points[1:][repeated] = np.nan
    for row in points:
        marked = sample.marks(row).sum(axis=0)
        row[(marked < MIN_SUBJECTS) | (~sample.unordered & (known - marked < MIN_SUBJECTS))] = np.nan
    return points


@dataclass(frozen=True, eq=False)
class Distributions(Stored, tag="distributions"):
    """A few `points` of each column, with what `Sample.proportions` gives for them."""

    points: np.ndarray
    proportions: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, sample: Sample) -> Distributions:
        points = _points(sample)
        return cls(points, *sample.proportions(points))

    def check(self) -> None:
        require_array(self.points, np.float64, (N_POINTS, None))
        for array in (self.proportions, self.sizes):
            require_array(array, np.float64, (N_POINTS + 1, self.points.shape[1]))
        require(((self.proportions >= 0) & (self.proportions <= 1)).all(), "bad proportions")
        require(((self.sizes >= 0) & (self.sizes <= _MAX_ROWS + 1)).all(), "bad sizes")
