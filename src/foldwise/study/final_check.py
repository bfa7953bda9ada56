"""Score the final models once, on rows that took part in nothing, and say how the saved one fell short."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from foldwise.core.errors import FoldwiseError
from foldwise.core.formatting import number
from foldwise.core.prediction import Prediction
from foldwise.core.progress import Progress
from foldwise.core.task import Binary, Multiclass, Regression, Task
from foldwise.core.threads import serial_blas
from foldwise.metrics.inference import HeldOutFolds
from foldwise.metrics.recalibration import calibration_intercept, calibration_slope
from foldwise.tuning.refit import Models
from foldwise.tuning.results import Dataset, FinalCheck, LeaderboardRow, Results, leaderboard_row

_LEVEL = 0.01  # several things are tested, so each is held to more than 5%
_Z = float(-ndtri(_LEVEL / 2))
_MIN_EVENTS, _MIN_ROWS = 5, 20
_MIN_INTERCEPT, _MIN_SLOPE_GAP = 0.2, 0.2
_MIN_PREVALENCE_GAP = 0.2  # of the smaller side of the proportion
_MIN_BIAS = 0.25  # of the RMSE


def _error(influence: np.ndarray, data: Dataset) -> float:
    """Return the standard error that each row's part in an estimate implies, with a group's rows together."""
    groups = data.audit.groups
    return float(np.linalg.norm(influence if groups is None else np.bincount(groups, influence)))


def _mean_error(values: np.ndarray, data: Dataset) -> float:
    """Return the standard error of a weighted mean."""
    return _error(data.outcome.relative_weights * (values - data.outcome.mean(values)) / len(values), data)


def _drop(results: Results, checked: LeaderboardRow) -> list[str]:
    expected, metric = results.selected, results.metric
    reaches = (checked.high - checked.score, expected.score - expected.low)
    if metric.sign < 0:
        reaches = (checked.score - checked.low, expected.high - expected.score)
    if not metric.sign * (expected.score - checked.score) > np.hypot(*reaches):
        return []
    found, wanted = (number(row.score, expected.score) for row in (checked, expected))
    return [f"Its {metric.title} is {found}, clearly worse than expected ({wanted})."]


def _bias(_: Dataset, test: Dataset, prediction: Prediction) -> list[str]:
    errors = prediction.values[:, 0] - test.outcome.y
    bias, error = test.outcome.mean(errors), _mean_error(errors, test)
    if len(errors) < _MIN_ROWS or abs(bias) <= max(
        _Z * error, _MIN_BIAS * np.sqrt(test.outcome.mean(errors**2))
    ):
        return []
    return [f"Its predictions are too {'high' if bias > 0 else 'low'} by {number(abs(bias))} on average."]


def _miscalibration(_: Dataset, test: Dataset, prediction: Prediction) -> list[str]:
    y, positive = test.outcome.y, test.outcome.task.positive
    if test.outcome.class_counts().min() < _MIN_EVENTS:
        return []
    hit, risk, found = y == positive, prediction.values[:, positive], []
    mean = test.outcome.mean
    intercept, influence = calibration_intercept(hit, risk, test.outcome.weights)
    if abs(intercept) > max(_Z * _error(influence, test), _MIN_INTERCEPT):
        found.append(
            f"Its probabilities are too {'low' if intercept > 0 else 'high'}: they average {mean(risk):.1%} "
            f"where {mean(hit):.1%} of rows are positive (calibration intercept {intercept:.2f})."
        )
    slope, influence = calibration_slope(hit, risk, test.outcome.weights)
    if abs(slope - 1) > max(_Z * _error(influence, test), _MIN_SLOPE_GAP):
        fault = "too extreme" if slope < 1 else "not spread enough"
        found.append(f"Its probabilities are {fault} (calibration slope {slope:.2f}).")
    return found


def _change(data: Dataset, test: Dataset, label: int) -> float:
    """Return the z-score of a change in one class's proportion, or 0 if it is too small to matter."""
    rates = [part.outcome.mean(part.outcome.y == label) for part in (data, test)]
    sizes = np.array([part.outcome.effective_rows for part in (data, test)])
    pooled = np.average(rates, weights=sizes)
    gap, smaller = abs(rates[1] - rates[0]), min(pooled, 1 - pooled)
    if gap <= _MIN_PREVALENCE_GAP * smaller or smaller * sizes[1] < 2:
        return 0.0
    by_rows = np.sqrt(pooled * (1 - pooled) * (1 / sizes).sum())
    by_groups = [_mean_error((part.outcome.y == label).astype(float), part) for part in (data, test)]
    return float(gap / max(by_rows, np.linalg.norm(by_groups)))


def _prevalence(data: Dataset, test: Dataset, _: Prediction) -> list[str]:
    """Name the class whose proportion has changed most surely, if any has."""
    task = data.outcome.task
    changes = {k: _change(data, test, k) for k in task.shown(np.arange(task.n_classes)).tolist()}
    k = max(changes, key=changes.__getitem__)
    if changes[k] < -ndtri(_LEVEL / 2 / len(changes)):
        return []
    before, now = (part.outcome.mean(part.outcome.y == k) for part in (data, test))
    return [
        f"The prevalence has changed: '{task.classes[k]}' is {now:.1%} there, and {before:.1%} in the study."
    ]


_SIGNS: dict[type[Task], list[Callable[[Dataset, Dataset, Prediction], list[str]]]] = {
    Binary: [_miscalibration, _prevalence],
    Multiclass: [_prevalence],
    Regression: [_bias],
}


def find_failures(results: Results, test: Dataset, checked: LeaderboardRow) -> tuple[str, ...]:
    """Return a sentence for a drop in the score, for miscalibration and for a changed prevalence."""
    found, [prediction] = _drop(results, checked), checked.predictions
    for sign in _SIGNS[type(results.task)]:
        found += sign(results.data, test, prediction)
    accuracy, rate = checked.metrics.get("accuracy", np.nan), checked.no_information_rate
    if found and accuracy < rate:
        found.append(f"Its accuracy, {number(accuracy)}, is below the no-information rate of {number(rate)}.")
    return tuple(found)


def with_final_check(results: Results, models: Models, progress: Progress) -> Results:
    """Add the final check, if rows were set aside for one. Every choice has been made by now."""
    test, policy, saved = results.data.test, results.policy, results.selected.learner
    if test is None:
        return results
    sample = HeldOutFolds((test.outcome,), None if test.audit.groups is None else (test.audit.groups,))
    rows, notes = {}, []
    progress.stage("Making the final check", len(results.leaderboard))
    for name in (row.learner for row in results.leaderboard):
        try:
            with serial_blas:
                prediction = models[name].apply(test.table)
        except (FoldwiseError, ValueError) as error:
            if name == saved:
                raise
            notes.append(f"The final check leaves out {name}: {error}")
        else:
            intervals = policy.reported if name == saved else ("auc", "accuracy")
            rows[name] = leaderboard_row(name, [prediction], sample, policy, intervals)
        progress.advance()
    check = FinalCheck(
        len(test.table), tuple(rows.values()), rows[saved], find_failures(results, test, rows[saved])
    )
    return replace(results, final_check=check, notes=(*results.notes, *notes))
