"""Held-out rows, and the quantiles of how far from the truth their predictions were."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.errors import InputError, check_number
from foldwise.core.prediction import of_truth
from foldwise.core.task import Outcome, effective_size
from foldwise.stored import Stored, require, require_array

DEFAULT_LEVEL = 0.9
_MAX_POINTS = 1_000
_TAIL = 0.8  # the quantile at which the groups' likeness is measured


def checked_level(level: object) -> float:
    """Return a level of coverage, which is a proportion."""
    try:
        return check_number("level", level, 0.01, 0.999)
    except InputError:
        raise InputError(f"level must be from 0.01 to 0.999, such as 0.9; got {level!r}.") from None


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows with their `truth`, and their predicted number or the probability of their own class.

    The rows of one of `folds` were predicted by one fit.
    """

    truth: Outcome
    predicted: np.ndarray
    folds: np.ndarray
    groups: np.ndarray | None = None

    @classmethod
    def of(cls, truth: Outcome, values: np.ndarray, groups: np.ndarray | None) -> HeldOut:
        """Take the probabilities or values of some rows, as one fold."""
        return cls(truth, of_truth(values, truth), np.zeros(len(truth)), groups)

    def take(self, rows: np.ndarray) -> HeldOut:
        """Return the given rows."""
        groups = None if self.groups is None else self.groups[rows]
        return HeldOut(self.truth.take(rows), self.predicted[rows], self.folds[rows], groups)

    def worth(self, marked: np.ndarray) -> float:
        """Return how many independent rows would give the proportion that is `marked` as precisely."""
        weights = self.truth.row_weights / self.truth.row_weights.sum()
        rows, proportion = effective_size(weights), weights @ marked
        if self.groups is None:
            return rows
        groups = np.unique(self.groups, return_inverse=True)[1]
        variance = (np.bincount(groups, weights * (marked - proportion)) ** 2).sum()
        fewest = effective_size(np.bincount(groups, weights))
        return float(min(rows, max(fewest, proportion * (1 - proportion) / (variance or np.inf))))


@dataclass(frozen=True, eq=False)
class Quantiles(Stored, tag="quantiles"):
    """Rising `scores`, with the proportion of `rows` that is at or below each.

    Given their weights and groups, the rows are `worth` so many independent ones.
    """

    scores: np.ndarray
    proportions: np.ndarray
    rows: int
    worth: float

    @classmethod
    def of(cls, scores: np.ndarray, held_out: HeldOut) -> Quantiles:
        """Sum up a score for each row. With no row, every quantile is 0."""
        if not len(scores):
            return cls(np.zeros(1), np.ones(1), 0, 0.0)
        order = np.argsort(scores, kind="stable")
        proportions = np.cumsum(held_out.truth.row_weights[order])
        proportions /= proportions[-1]
        kept = np.unique(proportions.searchsorted(np.arange(1, _MAX_POINTS + 1) / _MAX_POINTS))
        worth = held_out.worth(scores <= scores[order[proportions.searchsorted(_TAIL)]])
        return cls(scores[order[kept]], proportions[kept], len(scores), worth)

    def at(self, proportion: float) -> float:
        """Return the least score that so many rows do not exceed, or the greatest."""
        return float(self.scores[self.proportions[:-1].searchsorted(proportion - 1e-12)])

    def reaches(self, level: float) -> bool:
        """Say whether a new row falls below the greatest of so many with at least this chance."""
        return level * (self.rows + 1) <= self.rows + 1e-9

    def bound(self, level: float) -> float:
        """Return the score that a new row stays within, with a chance of `level`."""
        return self.at(level * (1 + 1 / max(self.worth, 1)))

    def check(self) -> None:
        require_array(self.scores, np.float64, (None,))
        require_array(self.proportions, np.float64, self.scores.shape)
        require(len(self.scores) and np.isfinite(self.scores).all(), "the quantiles are not finite")
        require(
            0 <= self.worth < np.inf and self.rows >= 0 and bool(self.worth) == bool(self.rows),
            "the quantiles are of no rows",
        )
