"""What each of a model's likelihoods does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from foldwise.core.table import Column
from foldwise.features.text.counts import TextTable
from foldwise.stored import Stored, require, require_array

Strength = float | None


@dataclass(frozen=True, eq=False)
class Conditional:
    """One column's table: `values` has a row for each of `entries`, and a column for each class."""

    column: str
    likelihood: str
    entries: Sequence[str]
    values: np.ndarray
    terms: bool = False


class Likelihood(Stored):
    """The unsmoothed statistics of some columns by class. Smoothing waits until rows are scored.

    `smoothed_by` names the model's parameter that gives the strength of the smoothing.
    """

    smoothed_by: ClassVar[str] = "alpha"

    @property
    def n_classes(self) -> int:
        raise NotImplementedError

    def log_likelihoods(self, x: TextTable, strengths: Sequence[Strength]) -> np.ndarray:
        """Return (n_rows, n_strengths, n_classes), up to a constant a row. Missing cells add nothing."""
        raise NotImplementedError

    def conditionals(self, columns: tuple[Column, ...], strength: Strength) -> Iterator[Conditional]:
        """Give each column's table in the user's words and units."""
        raise NotImplementedError


def require_places(places: np.ndarray) -> None:
    """Check a stored list of column numbers."""
    require_array(places, np.int64, (None,), (0, 2**31))


def require_floats(array: np.ndarray, shape: tuple[int | None, ...], least: float = 0.0) -> None:
    """Check a stored array of finite numbers, none below `least`."""
    require_array(array, np.float64, shape)
    require(np.isfinite(array).all() and (array >= least).all(), "a naive Bayes table holds a bad number")
