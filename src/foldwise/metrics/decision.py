"""From a learner's raw scores to probabilities and labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from foldwise.stored import Stored, require, require_array

TAIL_SLOPE = 1e-3


@dataclass(frozen=True, eq=False)
class Prediction:
    """Probabilities (..., n_rows, n_classes) with the labels decided on, or amounts (..., n_rows, 1).

    A leading axis, where there is one, runs over candidates. `positive` is set for two classes.
    """

    values: np.ndarray
    labels: np.ndarray | None = None
    positive: int | None = None

    @classmethod
    def joined(cls, parts: Sequence[Prediction]) -> Prediction:
        """Put the rows of several predictions end to end."""
        labels = [part.labels for part in parts if part.labels is not None]
        values = np.concatenate([part.values for part in parts])
        return cls(values, np.concatenate(labels) if labels else None, parts[0].positive)


def _both_shares(log_odds: np.ndarray) -> np.ndarray:
    shares = np.empty((*log_odds.shape, 2))
    with np.errstate(over="ignore", divide="ignore"):
        odds = np.exp(log_odds)
        shares[..., 0], shares[..., 1] = 1 / (1 + odds), 1 / (1 + 1 / odds)
    return shares


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn log scores into probabilities along the last axis. A score of -inf gives 0."""
    if scores.shape[-1] == 2:  # NumPy is slow to reduce so short an axis
        return _both_shares(scores[..., 1] - scores[..., 0])
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares /= shares.sum(axis=-1, keepdims=True)
    return shares


@dataclass(frozen=True, eq=False)
class Calibration(Stored, tag="uncalibrated"):
    """Maps raw scores to probabilities. This one takes the learner at its word."""

    method: ClassVar[str] = "none"

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """Return probabilities for log scores, and amounts as they are."""
        return scores if scores.shape[-1] == 1 else softmax(scores)

    def suits(self, n_outputs: int) -> bool:
        """Say whether it can take scores of this many columns."""
        return True


@dataclass(frozen=True, eq=False)
class Platt(Calibration, tag="platt"):
    """One slope on the log scores, and an intercept a class. For two classes that is Platt's scaling."""

    method = "platt"
    slope: float
    intercepts: np.ndarray

    def apply(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.slope * scores + self.intercepts)

    def suits(self, n_outputs: int) -> bool:
        return n_outputs == len(self.intercepts) > 1

    def check(self) -> None:
        require_array(self.intercepts, np.float64, (None,))
        require(0 < self.slope < np.inf and np.isfinite(self.intercepts).all(), "bad calibration")


@dataclass(frozen=True, eq=False)
class Isotonic(Calibration, tag="isotonic"):
    """A rising line through knots, from `raw` to `calibrated` log-odds of the second class.

    It never goes flat, between the knots or beyond them, so it makes no ties and changes no ranking.
    """

    method = "isotonic"
    raw: np.ndarray
    calibrated: np.ndarray

    def apply(self, scores: np.ndarray) -> np.ndarray:
        log_odds = scores[..., 1] - scores[..., 0]
        tails = TAIL_SLOPE * np.arcsinh(log_odds)
        return _both_shares(np.interp(log_odds, self.raw, self.calibrated) + tails)

    def suits(self, n_outputs: int) -> bool:
        return n_outputs == 2

    def check(self) -> None:
        require_array(self.raw, np.float64, (None,))
        require_array(self.calibrated, np.float64, self.raw.shape)
        require(self.raw.size and np.isfinite([self.raw, self.calibrated]).all(), "bad calibration")


@dataclass(frozen=True, eq=False)
class Decision(Stored, tag="decision"):
    """The rule that turns probabilities into a label.

    Of two classes, the `positive` one is chosen when its probability is at least `threshold`. Of many,
    the likeliest is, or given `costs[actual, predicted]` the one with the least expected cost.
    """

    positive: int | None = None
    threshold: float = 0.5
    costs: np.ndarray | None = None

    def decide(self, values: np.ndarray) -> Prediction:
        """Label each row of probabilities. Amounts need no label."""
        if values.shape[-1] == 1:
            return Prediction(values)
        if self.positive is not None:
            called = values[..., self.positive] >= self.threshold
            return Prediction(values, (called if self.positive else ~called).astype(np.intp), self.positive)
        if self.costs is None:
            return Prediction(values, values.argmax(axis=-1))
        return Prediction(values, np.einsum("...a,ap->...p", values, self.costs).argmin(axis=-1))

    def check(self) -> None:
        require(self.positive in (None, 0, 1) and 0 <= self.threshold <= 1, "bad decision rule")
        if self.costs is not None:
            require_array(self.costs, np.float64, (len(self.costs), len(self.costs)))
            require(np.isfinite(self.costs).all(), "bad costs")
