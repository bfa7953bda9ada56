"""Cut each column of a sum of terms into bands, within which its term rounds to the same whole points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from foldwise.core.formatting import significant
from foldwise.core.table import Column
from foldwise.models.linear.curves import MISSING

_FINEST = 2_000  # steps over a column's range
_STEPS_A_POINT = 4

Effects = Callable[[Sequence[np.ndarray]], list[np.ndarray]]  # each column's term at some cells of its own


@dataclass(frozen=True, eq=False)
class Grid:
    """A column's levels, or round numbers a `step` apart that cover its range. Each starts a cell."""

    column: Column
    starts: np.ndarray
    step: float
    whole: bool

    @classmethod
    def of(cls, column: Column, low: float, high: float, whole: bool, step: float = 0.0) -> Grid:
        """Take the largest round step up to `step`, but no very small part of the range."""
        if column.levels or not low < high:
            return cls(
                column, np.arange(len(column.levels)) if column.levels else np.nan_to_num([low]), 1, True
            )
        wanted = max(min(step, high - low), (high - low) / _FINEST, float(whole))
        exponent = int(np.floor(np.log10(wanted)))
        digit = max(digit for digit in (1, 2, 5) if digit * 10.0**exponent <= wanted * (1 + 1e-9))
        step = digit * 10.0**exponent
        counts = range(int(np.floor(low / step)), int(np.floor(high / step + 1e-9)) + 1)
        return cls(column, np.array([float(f"{digit * count}e{exponent}") for count in counts]), step, whole)

    @property
    def cells(self) -> np.ndarray:
        """The start, the middle and the end of each cell, and then of a missing one: (3, n_cells + 1)."""
        return np.append(self.starts, np.nan) + np.array([[0], [0.5], [1]]) * (self.step - self.whole)

    def place(self, values: np.ndarray) -> np.ndarray:
        """Return each value's cell. One beyond the range has the nearest."""
        return np.where(np.isnan(values), len(self.starts), self.starts[1:].searchsorted(values, "right"))


@dataclass(frozen=True, eq=False)
class Bands:
    """The `points` of each cell of a `grid`, above the column's `least` term, and the rounding `errors`."""

    grid: Grid
    points: np.ndarray
    least: float
    errors: np.ndarray

    @classmethod
    def of(cls, grid: Grid, terms: np.ndarray, unit: float) -> Bands:
        """Take the column's terms at the grid's `cells`."""
        least = terms[1].min()
        points = np.rint((terms[1] - least) / unit).astype(np.int64)
        return cls(grid, points, least, terms - least - unit * points)

    def lines(self) -> list[tuple[str, float, float, int]]:
        """Return each band's words, its low end, the next band's, and its points."""
        grid, known = self.grid, self.points[:-1]
        if grid.column.levels:
            lines = [
                (level, np.nan, np.nan, own) for level, own in zip(grid.column.levels, known, strict=True)
            ]
        else:
            firsts = np.flatnonzero(np.diff(known, prepend=-1))
            ends = [-np.inf, *grid.starts[firsts[1:]], np.inf]
            lines = [
                (_words(low, high, grid.whole), low, high, own)
                for (low, high), own in zip(pairwise(ends), known[firsts], strict=True)
            ]
        return [*lines, (MISSING, np.nan, np.nan, self.points[-1])]


def _words(low: float, high: float, whole: bool) -> str:
    first, last = (significant(end, 15, grouped=False) for end in (low, high - whole))
    if np.isinf(low):
        return "any number" if np.isinf(high) else f"{last} or less" if whole else f"under {last}"
    if np.isinf(high):
        return f"{first} or more"
    return f"{first} to under {last}" if not whole else first if first == last else f"{first} to {last}"


def terms_on(grids: Sequence[Grid], effects: Effects) -> list[np.ndarray]:
    """Return each column's terms at its grid's `cells`."""
    return [terms.reshape(3, -1) for terms in effects([grid.cells.ravel() for grid in grids])]


def round_step(grid: Grid, terms: np.ndarray, unit: float) -> float:
    """Return a step over which a term changes by a small part of a point."""
    steepest = np.abs(np.diff(terms[1, :-1])).max(initial=0) / grid.step
    return unit / (_STEPS_A_POINT * steepest) if steepest else np.inf
