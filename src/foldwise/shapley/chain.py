"""Carry Shapley values through the steps that follow a learner: its link, its calibration and a blend.

A linear step keeps them exact. Any other multiplies a row's values by the slope of the line from the
baseline to that row (Chen, Lundberg and Lee, 2022), so they still add up.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

_STEP = 1e-7  # as a proportion of the baseline: a row that is nearer takes the slope over this distance

Function = Callable[[np.ndarray], np.ndarray]


def _slopes(values: np.ndarray, function: Function) -> np.ndarray:
    step = _STEP * np.where(values[0] == 0, 1, np.abs(values[0]))
    ends = np.where(np.abs(values - values[0]) < step, values[0] + step, values)
    return (function(ends[1:]) - function(values[:1])) / (ends[1:] - values[0])


@dataclass(frozen=True, eq=False)
class Scores:
    """`values` (1 + n_rows, n_scores) are the baseline's, and then each row's.

    `shapley` takes a weight for each score of each row, and gives the Shapley values (n_rows, n_players) of
    their weighted sum.
    """

    values: np.ndarray
    shapley: Function

    @classmethod
    def of(cls, baseline: np.ndarray, rows: np.ndarray, shapley: Function) -> Scores:
        return cls(np.vstack([baseline, rows]), shapley)

    @classmethod
    def added(cls, weights: Sequence[float], parts: Sequence[Scores]) -> Scores:
        """Return a weighted sum."""
        pairs = list(zip(weights, parts, strict=True))
        return cls(
            np.sum([weight * part.values for weight, part in pairs], axis=0),
            lambda directions: np.sum([part.shapley(weight * directions) for weight, part in pairs], axis=0),
        )

    def linear(self, matrix: np.ndarray, offset: np.ndarray | float = 0.0) -> Scores:
        """Return `scores @ matrix + offset`."""
        return Scores(self.values @ matrix + offset, lambda directions: self.shapley(directions @ matrix.T))

    def through(self, function: Function) -> Scores:
        """Apply a function that takes each score alone, or that makes several of one."""
        slopes, alone = _slopes(self.values, function), self.values.shape[1] == 1

        def shapley(directions: np.ndarray) -> np.ndarray:
            scaled = directions * slopes
            return self.shapley(scaled.sum(axis=1, keepdims=True) if alone else scaled)

        return Scores(function(self.values), shapley)

    def log_probabilities(self) -> Scores:
        """Subtract from log scores the log of the sum of their exponentials.

        The probabilities' changes add up to 0, so that log changes by a weighted mean of the scores' changes.
        """
        logs = self.values - np.logaddexp.reduce(self.values, axis=1, keepdims=True)
        gaps = np.maximum(np.abs(logs[1:] - logs[0]), 1e-100)
        slopes = np.exp(np.maximum(logs[1:], logs[0])) * -np.expm1(-gaps) / gaps
        weights = slopes / slopes.sum(axis=1, keepdims=True)
        return Scores(logs, lambda own: self.shapley(own - weights * own.sum(axis=1, keepdims=True)))
