"""The calibration slope, the intercept and observed over expected, for any task."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from foldwise.core.losses import mean_influence
from foldwise.core.prediction import Prediction
from foldwise.core.task import Outcome, Regression
from foldwise.metrics.inference import Estimate, HeldOutFolds
from foldwise.metrics.recalibration import calibration_intercept, calibration_slope
from foldwise.metrics.smoothing import smooth_curve

SLOPE, INTERCEPT, RATIO = "calibration_slope", "calibration_intercept", "observed_expected"
TITLES = {SLOPE: "calibration slope", INTERCEPT: "calibration intercept", RATIO: "observed over expected"}
_UNDEFINED = Estimate(np.nan, np.nan, np.nan)


def _linear_slope(truth: Outcome, predicted: np.ndarray) -> tuple[float, np.ndarray]:
    x, y = predicted - truth.mean(predicted), truth.y - truth.mean(truth.y)
    if np.ptp(predicted) <= 1e-12 * np.abs(predicted).max() or len(x) < 3:
        return np.nan, x
    x = x / (scale := np.abs(x).max())
    slope = truth.mean(x * y) / truth.mean(x * x)
    return float(slope / scale), mean_influence(truth, x * (y - slope * x)) / truth.mean(x * x) / scale


@dataclass(frozen=True, eq=False)
class CalibrationCheck:
    """What was `observed` in one fold beside what was `predicted`: an event and its risk, or a number."""

    sample: HeldOutFolds
    observed: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, sample: HeldOutFolds, prediction: Prediction, label: int | None = None) -> CalibrationCheck:
        """Check one class: by default the positive class or, of many, each row's likeliest."""
        sample, prediction = sample.known(prediction)
        truth, values = sample.truth, prediction.values
        if isinstance(truth.task, Regression):
            return cls(sample, truth.y, prediction.point)
        label = truth.task.positive if label is None else label
        classes = values.argmax(axis=1) if label is None else label
        return cls(sample, truth.y == classes, values[np.arange(len(truth)), classes])

    @cached_property
    def statistics(self) -> dict[str, tuple[float, np.ndarray]]:
        """By name: the value and each row's influence on it. The ratio is on the log scale."""
        truth, observed, predicted = self.sample.truth, self.observed, self.predicted
        if observed.dtype == bool:
            found = {
                SLOPE: calibration_slope(observed, predicted, truth.weights),
                INTERCEPT: calibration_intercept(observed, predicted, truth.weights),
            }
        else:
            errors = observed - predicted
            found = {
                SLOPE: _linear_slope(truth, predicted),
                INTERCEPT: (float(truth.mean(errors)), mean_influence(truth, errors)),
            }
        seen, expected = truth.mean(observed), truth.mean(predicted)
        if observed.min() < 0 or not (seen > 0 and expected > 0):
            return found | {RATIO: (np.nan, predicted)}
        influence = mean_influence(truth, observed / seen - predicted / expected)
        return found | {RATIO: (float(np.log(seen / expected)), influence)}

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The three figures with their 95% intervals, which allow for weights and groups."""
        estimates = {}
        for name, (value, influence) in self.statistics.items():
            if np.isnan(value):
                estimates[name] = _UNDEFINED
                continue
            ends = value + np.prod(self.sample.plain_error(influence)) * np.array([-1, 1])
            with np.errstate(over="ignore"):
                figures = np.exp([value, *ends]) if name == RATIO else np.array([value, *ends])
            estimates[name] = Estimate(*figures.tolist())
        return estimates

    @property
    def undefined(self) -> dict[str, str]:
        """The reason for each figure that is NaN."""
        reasons = {
            SLOPE: "the predictions do not vary, or part the classes perfectly",
            INTERCEPT: "the outcome does not vary",
            RATIO: "the outcome is negative in places, or always 0",
        }
        return {name: reasons[name] for name, own in self.estimates.items() if np.isnan(own.score)}

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The smooth calibration curve."""
        return smooth_curve(
            self.predicted, self.observed, self.sample.truth.row_weights, self.sample.row_groups
        )
