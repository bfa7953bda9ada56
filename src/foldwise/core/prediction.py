"""From a learner's raw scores to probabilities and labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.formatting import name_text, number_text
from foldwise.core.task import Outcome, Task
from foldwise.stored import Stored, require, require_array

TAIL_SLOPE = 1e-3
MIN_POOLED = 1e-9
IMPOSSIBLE = -1e100  # stands for a log score of -inf, where sums have to stay finite
LOG_HAZARDS = -50.0, 6.5  # within these, neither chance underflows


@dataclass(frozen=True, eq=False)
class Prediction:
    """Probabilities (..., n_rows, n_classes) with the labels decided on, or values (..., n_rows, 1).

    A leading axis, where there is one, runs over candidates.
    """

    values: np.ndarray
    labels: np.ndarray | None = None

    @classmethod
    def joined(cls, parts: Sequence[Prediction]) -> Prediction:
        """Put the rows of several predictions end to end."""
        labels = [part.labels for part in parts if part.labels is not None]
        return cls(
            np.concatenate([part.values for part in parts]), np.concatenate(labels) if labels else None
        )

    @property
    def point(self) -> np.ndarray:
        """Each row's class number, or its value."""
        return self.values[..., 0] if self.labels is None else self.labels

    def take(self, rows: slice | np.ndarray) -> Prediction:
        """Return the given rows."""
        return Prediction(self.values[..., rows, :], None if self.labels is None else self.labels[..., rows])

    def columns(self, task: Task) -> dict[str, np.ndarray]:
        """Lay it out as `prediction` and one `p_<label>` a class."""
        return {"prediction": task.decode(self.point)} | dict(
            zip(task.output_names, self.values.T, strict=True)
        )


def of_truth(values: np.ndarray, truth: Outcome) -> np.ndarray:
    """Return each row's probability of its own class, or its predicted number."""
    return values[np.arange(len(values)), truth.y if truth.n_classes else 0]


def _binary_proba(log_odds: np.ndarray) -> np.ndarray:
    proba = np.empty((*log_odds.shape, 2))
    with np.errstate(over="ignore", divide="ignore"):
        odds = np.exp(log_odds)
        proba[..., 0], proba[..., 1] = 1 / (1 + odds), 1 / (1 + 1 / odds)
    return proba


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn log scores into probabilities along the last axis. A score of -inf gives 0."""
    if scores.shape[-1] == 2:  # NumPy is slow to reduce so short an axis
        return _binary_proba(scores[..., 1] - scores[..., 0])
    proba = np.exp(scores - scores.max(axis=-1, keepdims=True))
    proba /= proba.sum(axis=-1, keepdims=True)
    return proba


def hazard_scores(log_hazard: np.ndarray) -> np.ndarray:
    """Turn the log of a cumulative hazard into the log chances of no event and of one, along a new axis."""
    hazard = np.exp(np.clip(log_hazard, *LOG_HAZARDS))
    return np.stack([-hazard, np.log(-np.expm1(-hazard))], axis=-1)


def log_hazards(scores: np.ndarray) -> np.ndarray:
    """Undo `hazard_scores`, for any log scores of no event and of one."""
    return np.log(np.clip(np.logaddexp(0, scores[..., 1] - scores[..., 0]), *np.exp(LOG_HAZARDS)))


@dataclass(frozen=True, eq=False)
class Calibration(Stored, tag="uncalibrated"):
    """Maps raw scores to probabilities. This one takes the learner at its word."""

    method: ClassVar[str] = "none"

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """Return probabilities for log scores, and values as they are."""
        return scores if scores.shape[-1] == 1 else softmax(scores)

    def shifted(self, offset: np.ndarray) -> Calibration:
        """Return the calibration that first adds `offset` to the scores."""
        return Platt(1.0, offset) if offset.any() else self

    def then(self, later: Any) -> Calibration:
        """Return the calibration that goes on to apply a `later` scaling to this one's log probabilities."""
        return later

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

    def shifted(self, offset: np.ndarray) -> Platt:
        return Platt(self.slope, self.intercepts + self.slope * offset)

    def then(self, later: Platt) -> Platt:
        return Platt(later.slope * self.slope, later.slope * self.intercepts + later.intercepts)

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
    shift: float = 0.0  # is added to the raw log-odds first

    def apply(self, scores: np.ndarray) -> np.ndarray:
        log_odds = scores[..., 1] - scores[..., 0] + self.shift
        tails = TAIL_SLOPE * np.arcsinh(log_odds)
        return _binary_proba(np.interp(log_odds, self.raw, self.calibrated) + tails)

    def shifted(self, offset: np.ndarray) -> Isotonic:
        return Isotonic(self.raw, self.calibrated, self.shift + float(offset[1] - offset[0]))

    def then(self, later: Platt) -> Isotonic:
        return Isotonic(self.raw, later.slope * self.calibrated + np.diff(later.intercepts), self.shift)

    def suits(self, n_outputs: int) -> bool:
        return n_outputs == 2

    def check(self) -> None:
        require_array(self.raw, np.float64, (None,))
        require_array(self.calibrated, np.float64, self.raw.shape)
        require(
            self.raw.size and np.isfinite([self.raw + self.shift, self.calibrated]).all(), "bad calibration"
        )


@dataclass(frozen=True, eq=False)
class HazardScaling(Calibration, tag="hazard_scaling"):
    """A slope and an intercept on the log of the cumulative hazard by the horizon."""

    method = "cox"
    slope: float
    intercept: float

    def apply(self, scores: np.ndarray) -> np.ndarray:
        return softmax(hazard_scores(self.slope * log_hazards(scores) + self.intercept))

    def then(self, later: HazardScaling) -> HazardScaling:
        return HazardScaling(later.slope * self.slope, later.slope * self.intercept + later.intercept)

    def suits(self, n_outputs: int) -> bool:
        return n_outputs == 2

    def check(self) -> None:
        require(0 < self.slope < np.inf and np.isfinite(self.intercept), "bad calibration")


@dataclass(frozen=True, eq=False)
class Rescaling(Calibration, tag="rescaling"):
    """A slope and an intercept on a predicted number. If it is `non_negative`, less than 0 becomes 0."""

    method = "linear"
    slope: float
    intercept: float
    non_negative: bool

    def apply(self, scores: np.ndarray) -> np.ndarray:
        return np.maximum(self.slope * scores + self.intercept, 0 if self.non_negative else -np.inf)

    def suits(self, n_outputs: int) -> bool:
        return n_outputs == 1

    def check(self) -> None:
        require(np.isfinite([self.slope, self.intercept]).all(), "bad calibration")


def bounded_log(proba: np.ndarray) -> np.ndarray:
    """Return log probabilities that are finite, and otherwise exact."""
    return np.log(np.maximum(proba, 1e-300))


def floored_log(proba: np.ndarray) -> np.ndarray:
    """Return log probabilities, so bounded that one certain learner cannot overrule a blend."""
    return np.log(np.maximum(proba, MIN_POOLED))


def log_average(weights: Sequence[float], values: Sequence[np.ndarray]) -> np.ndarray:
    """Average learners' log probabilities. A class that none of them knows stays impossible."""
    logs = sum(weight * floored_log(own) for weight, own in zip(weights, values, strict=True))
    return np.where(np.any(values, axis=0), logs, -np.inf)


def pooled(weights: Sequence[float], values: Sequence[np.ndarray], pooling: Calibration | None) -> np.ndarray:
    """Average learners' predictions: as they are or, given a `pooling` to apply after, as logs."""
    if pooling is not None:
        return pooling.apply(log_average(weights, values))
    return np.sum([weight * own for weight, own in zip(weights, values, strict=True)], axis=0)


@dataclass(frozen=True, eq=False)
class Decision(Stored, tag="decision"):
    """The rule that turns probabilities into a label.

    Of two classes, the `positive` one is chosen when its probability is at least `threshold`. Of many,
    the likeliest is, or given `costs[actual, predicted]` the one with the least expected cost.
    """

    positive: int | None = None
    threshold: float = 0.5
    costs: np.ndarray | None = None

    @classmethod
    def of(cls, task: Task, costs: np.ndarray | None = None, threshold: float | None = None) -> Decision:
        """Return a task's rule. Without a `threshold`, it is where both labels cost the same."""
        if threshold is None and costs is not None and (positive := task.positive) is not None:
            regret = costs - costs.diagonal()[:, None]
            miss, alarm = regret[positive, 1 - positive], regret[1 - positive, positive]
            if not (miss and alarm):
                raise InputError(
                    "cost: with two classes, each kind of mistake must cost more than the right answer."
                )
            threshold = float(alarm / (alarm + miss))
        return cls(task.positive, 0.5 if threshold is None else threshold, costs)

    @property
    def cutoff(self) -> float | None:
        """The threshold, where the rule has one."""
        return None if self.positive is None else self.threshold

    @property
    def takes_likeliest(self) -> bool:
        """Whether a label is simply the likeliest class, with no threshold or cost to move it."""
        return self.costs is None and self.threshold == 0.5

    def sentence(self, classes: Sequence[str]) -> str:
        """State how probabilities become a label."""
        if self.positive is not None:
            least = number_text(self.threshold)
            return (
                f"The model predicts {name_text(classes[self.positive])} at a probability of {least} or more."
            )
        if self.costs is None:
            return "The model predicts the likeliest class." * bool(classes)
        return f"The model predicts the class of least expected cost. {self.costs_sentence(classes)}"

    def costs_sentence(self, classes: Sequence[str]) -> str:
        """State the cost of each kind of mistake."""
        names, usual = list(map(name_text, classes)), 1 - np.eye(len(classes))
        matrix = usual if self.costs is None else self.costs
        costs = [
            f"{matrix[actual, called]:g} for calling {names[actual]} {names[called]}, "
            for actual, called in np.argwhere(matrix != usual)
        ]
        return f"A mistake costs {''.join(costs)}{'or else ' * bool(costs)}1."

    def decide(self, values: np.ndarray) -> Prediction:
        """Label each row of probabilities. Regression needs no label."""
        if values.shape[-1] == 1:
            return Prediction(values)
        if self.positive is not None:
            called = values[..., self.positive] >= self.threshold
            return Prediction(values, (called if self.positive else ~called).astype(np.intp))
        if self.costs is None:
            return Prediction(values, values.argmax(axis=-1))
        return Prediction(values, np.einsum("...a,ap->...p", values, self.costs).argmin(axis=-1))

    def check(self) -> None:
        require(self.positive in (None, 0, 1) and 0 <= self.threshold <= 1, "bad decision rule")
        if self.costs is not None:
            require_array(self.costs, np.float64, (len(self.costs), len(self.costs)))
            require(np.isfinite(self.costs).all(), "bad costs")
