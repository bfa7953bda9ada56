"""The ways in which a final check can show that the saved model does not hold on other rows."""

import numpy as np
from scipy.special import ndtri

from foldwise.metrics.decision import Prediction
from foldwise.metrics.recalibration import calibration_intercept, calibration_slope
from foldwise.metrics.wording import number
from foldwise.resampling.results import Dataset, Results
from foldwise.resampling.standing import Standing

_LEVEL = 0.01  # several things are tested, so each is held to more than 5%
_Z = float(-ndtri(_LEVEL / 2))
_MIN_EVENTS, _MIN_ROWS = 5, 20
_MIN_INTERCEPT, _MIN_SLOPE_GAP = 0.2, 0.2
_MIN_SHARE_GAP = 0.2  # of the smaller side of the share
_MIN_BIAS = 0.25  # of the RMSE


def _error(influence: np.ndarray, data: Dataset) -> float:
    """Return the standard error that each row's part in an estimate implies, with a group's rows together."""
    groups = data.audit.groups
    return float(np.linalg.norm(influence if groups is None else np.bincount(groups, influence)))


def _drop(results: Results, checked: Standing) -> list[str]:
    expected, metric = results.selected, results.metric
    reaches = (checked.high - checked.score, expected.score - expected.low)
    if metric.sign < 0:
        reaches = (checked.score - checked.low, expected.high - expected.score)
    if not metric.sign * (expected.score - checked.score) > np.hypot(*reaches):
        return []
    found, wanted = (number(row.score, expected.score) for row in (checked, expected))
    return [f"Its {metric.title} is {found}, clearly worse than expected ({wanted})."]


def _bias(test: Dataset, prediction: Prediction) -> list[str]:
    errors = prediction.values[:, 0] - test.outcome.y
    bias, error = errors.mean(), _error((errors - errors.mean()) / len(errors), test)
    if len(errors) < _MIN_ROWS or abs(bias) <= max(_Z * error, _MIN_BIAS * np.sqrt((errors**2).mean())):
        return []
    return [f"Its predictions are too {'high' if bias > 0 else 'low'} by {number(abs(bias))} on average."]


def _miscalibration(test: Dataset, prediction: Prediction) -> list[str]:
    y, positive = test.outcome.y, prediction.positive
    if positive is None or np.bincount(y, minlength=2).min() < _MIN_EVENTS:
        return []
    hit, risk, found = y == positive, prediction.values[:, positive], []
    intercept, influence = calibration_intercept(hit, risk)
    if abs(intercept) > max(_Z * _error(influence, test), _MIN_INTERCEPT):
        found.append(
            f"Its probabilities are too {'low' if intercept > 0 else 'high'}: they average {risk.mean():.1%} "
            f"where {hit.mean():.1%} of rows are positive (calibration intercept {intercept:.2f})."
        )
    slope, influence = calibration_slope(hit, risk)
    if abs(slope - 1) > max(_Z * _error(influence, test), _MIN_SLOPE_GAP):
        fault = "too extreme" if slope < 1 else "not spread enough"
        found.append(f"Its probabilities are {fault} (calibration slope {slope:.2f}).")
    return found


def _change(data: Dataset, test: Dataset, label: int) -> float:
    """Return the z-score of a change in one class's share, or 0 if it is too small to matter."""
    before, now = data.outcome.y == label, test.outcome.y == label
    pooled = np.concatenate([before, now]).mean()
    gap, smaller = abs(now.mean() - before.mean()), min(pooled, 1 - pooled)
    if gap <= _MIN_SHARE_GAP * smaller or smaller * len(now) < 2:
        return 0.0
    by_rows = np.sqrt(pooled * (1 - pooled) * (1 / len(before) + 1 / len(now)))
    by_groups = [_error((hit - hit.mean()) / len(hit), part) for hit, part in ((before, data), (now, test))]
    return float(gap / max(by_rows, np.linalg.norm(by_groups)))


def _prevalence(data: Dataset, test: Dataset) -> list[str]:
    """Name the class whose share has changed most surely, if any has."""
    classes, positive = data.target.classes, data.target.positive
    changes = {k: _change(data, test, k) for k in (range(len(classes)) if positive is None else [positive])}
    k = max(changes, key=changes.__getitem__)
    if changes[k] < -ndtri(_LEVEL / 2 / len(changes)):
        return []
    before, now = (np.mean(part.outcome.y == k) for part in (data, test))
    return [f"The prevalence has changed: '{classes[k]}' is {now:.1%} there, and {before:.1%} in the study."]


def find_failures(results: Results, test: Dataset, checked: Standing) -> tuple[str, ...]:
    """Return a sentence for a drop in the score, for miscalibration and for a changed prevalence."""
    found, [prediction] = _drop(results, checked), checked.predictions
    if not test.outcome.n_classes:
        return (*found, *_bias(test, prediction))
    found += _miscalibration(test, prediction) + _prevalence(results.data, test)
    accuracy, rate = checked.metrics["accuracy"], checked.no_information_rate
    if found and accuracy < rate:
        found.append(f"Its accuracy, {number(accuracy)}, is below the no-information rate of {number(rate)}.")
    return tuple(found)
