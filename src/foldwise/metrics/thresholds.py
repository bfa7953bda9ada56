"""The option `threshold`: a number, or a rule that finds one from scores and their labels."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.errors import InputError
from foldwise.metrics.ranks import Weights, among, at_least


def called_at(
    hit: np.ndarray, score: np.ndarray, cuts: np.ndarray, weights: Weights
) -> tuple[np.ndarray, ...]:
    """Return the true positives and the false positives at each cut, by number or by weight."""
    return tuple(at_least(score[side], cuts, among(weights, side)) for side in (hit, ~hit))


def _below(cuts: np.ndarray, place: int | np.integer) -> float:
    """Return a threshold that calls the same rows as `cuts[place]`, midway down to the next score."""
    if not place:
        return float(cuts[0])
    lower, upper = cuts[place - 1], cuts[min(place, len(cuts) - 1)]
    return float(max((lower + upper) / 2, np.nextafter(lower, np.inf)))


def youden_threshold(hit: np.ndarray, score: np.ndarray, weights: Weights = None) -> float | None:
    """Return the cut with the most sensitivity plus specificity, midway between two scores.

    It is None if no cut does better than calling every row the same.
    """
    cuts = np.unique(score)
    true, false = called_at(hit, score, cuts, weights)
    merit = true * false[0] - false * true[0]  # Youden's J in whole numbers, so that ties are exact
    if merit.max() <= 0:
        return None
    tied = np.flatnonzero(merit == merit.max())
    return _below(cuts, tied[len(tied) // 2])


@dataclass(frozen=True)
class ThresholdRule:
    """The best Youden index, or the threshold that just reaches a `level` of sensitivity or specificity."""

    name: str = "youden"
    level: float = 0.0

    @property
    def aim(self) -> str:
        """What it chooses a threshold for, in words."""
        return "the best Youden index" if self.name == "youden" else f"a {self.name} of {self.level * 100:g}%"

    def find(self, hit: np.ndarray, score: np.ndarray, weights: Weights) -> float | None:
        """Return the threshold, or None if these rows allow none."""
        if self.name == "youden":
            return youden_threshold(hit, score, weights)
        if hit.all() or not hit.any():
            return None
        cuts = np.unique(score)
        true, false = called_at(hit, score, cuts, weights)
        if self.name == "sensitivity":
            return _below(cuts, np.count_nonzero(true / true[0] >= self.level - 1e-12) - 1)
        return _below(cuts, np.count_nonzero(1 - false / false[0] < self.level - 1e-12))


def read_threshold(threshold: Any, probability: bool = True) -> float | ThresholdRule:
    """Check the option. Only a `probability` need lie between 0 and 1."""
    text = str(threshold).strip().lower()
    if text == "youden":
        return ThresholdRule()
    if stated := re.fullmatch(r"(sensitivity|specificity)\s*[=:]\s*(\d*\.?\d+)\s*(%?)", text):
        level = float(stated[2]) / (100 if stated[3] else 1)
        if not 0 < level < 1:
            raise InputError(f"threshold: the {stated[1]} must lie between 0 and 1, as in {stated[1]}=0.9.")
        return ThresholdRule(stated[1], level)
    try:
        value = float(threshold)
    except TypeError, ValueError:
        value = np.nan
    if not (0 < value < 1 if probability else np.isfinite(value)):
        kind = "a probability between 0 and 1" if probability else "a number"
        raise InputError(
            f"threshold must be {kind}, or 'youden', or a level such as 'sensitivity=0.9' or "
            f"'specificity=0.9'; got {threshold!r}."
        )
    return value
