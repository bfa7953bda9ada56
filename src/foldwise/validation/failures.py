"""The ways in which a model falls short on new rows, each as a sentence."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from foldwise.core.formatting import number
from foldwise.core.survival import Survival
from foldwise.core.task import Binary, Regression, Task
from foldwise.learners.development import Development, Expected, Prevalence
from foldwise.metrics.scoring import find_metric
from foldwise.validation.assessment import Assessment
from foldwise.validation.calibration import INTERCEPT, SLOPE, CalibrationCheck

_LEVEL = 0.01  # several things are tested, so each is held to more than 5%
_Z = float(-ndtri(_LEVEL / 2))
_MIN_EVENTS, _MIN_ROWS = 5, 20
_MIN_INTERCEPT, _MIN_SLOPE_GAP = 0.2, 0.2
_MIN_PREVALENCE_GAP = 0.2  # of the smaller side of the proportion
_MIN_BIAS = 0.25  # of the RMSE


def _drop(found: Assessment, expected: Expected) -> Iterator[str]:
    metric = find_metric(expected.metric, found.task, found.decision.costs, found.decision.threshold)
    checked = found.scores.get(metric.name) or found.sample.measure(metric, [found.prediction]).estimate
    reaches = (checked.high - checked.score, expected.score - expected.low)
    if metric.sign < 0:
        reaches = (checked.score - checked.low, expected.high - expected.score)
    if metric.sign * (expected.score - checked.score) > np.hypot(*reaches):
        now, wanted = (number(own.score, expected.score) for own in (checked, expected))
        yield f"Its {metric.title} is {now}, clearly worse than expected ({wanted})."


def _departs(check: CalibrationCheck, name: str, ideal: float, least: float) -> bool:
    """Say whether a figure is further from its ideal than chance allows, and by enough to matter."""
    value, influence = check.statistics[name]
    return bool(abs(value - ideal) > max(_Z * check.sample.plain_error(influence)[0], least))


def _bias(found: Assessment, check: CalibrationCheck) -> Iterator[str]:
    if len(found.truth) >= _MIN_ROWS and _departs(
        check, INTERCEPT, 0, _MIN_BIAS * found.scores["rmse"].score
    ):
        bias = -check.estimates[INTERCEPT].score
        yield f"Its predictions are too {'high' if bias > 0 else 'low'} by {number(abs(bias))} on average."


def _happened(task: Task) -> str:
    return f"have the event {task.by_horizon}" if isinstance(task, Survival) else "are positive"


def _miscalibration(found: Assessment, check: CalibrationCheck) -> Iterator[str]:
    if check.sample.truth.class_counts().min() < _MIN_EVENTS:
        return
    intercept, slope = (check.estimates[name].score for name in (INTERCEPT, SLOPE))
    if _departs(check, INTERCEPT, 0, _MIN_INTERCEPT):
        risk, rate = map(check.sample.truth.mean, (check.predicted, check.observed))
        yield (
            f"Its probabilities are too {'low' if intercept > 0 else 'high'}: they average {risk:.1%} "
            f"where {rate:.1%} of rows {_happened(found.task)} (calibration intercept {intercept:.2f})."
        )
    if _departs(check, SLOPE, 1, _MIN_SLOPE_GAP):
        fault = "too extreme" if slope < 1 else "not spread enough"
        yield f"Its probabilities are {fault} (calibration slope {slope:.2f})."


def _change(before: Prevalence, now: Prevalence, label: int) -> float:
    """Return the z-score of a change in one class's proportion, or 0 if it is too small to matter."""
    rates, sizes = [before.proportions[label], now.proportions[label]], np.array([before.rows, now.rows])
    pooled = np.average(rates, weights=sizes)
    gap, smaller = abs(rates[1] - rates[0]), min(pooled, 1 - pooled)
    if gap <= _MIN_PREVALENCE_GAP * smaller or smaller * sizes[1] < 2:
        return 0.0
    by_rows = np.sqrt(pooled * (1 - pooled) * (1 / sizes).sum())
    return float(gap / max(by_rows, np.hypot(before.errors[label], now.errors[label])))


def _prevalence(found: Assessment, before: Prevalence) -> Iterator[str]:
    """Name the class whose proportion has changed most surely, if any has."""
    task, now = found.task, Prevalence.of(found.truth, found.sample.row_groups)
    changes = {k: _change(before, now, k) for k in task.shown(np.arange(task.n_classes)).tolist()}
    if changes and changes[k := max(changes, key=changes.__getitem__)] >= -ndtri(_LEVEL / 2 / len(changes)):
        what = f"The prevalence has changed: '{task.classes[k]}'"
        if isinstance(task, Survival):
            what = f"The risk {task.by_horizon} has changed: it"
        yield f"{what} is {now.proportions[k]:.1%} there, and {before.proportions[k]:.1%} in the study."


def find_failures(found: Assessment, development: Development | None) -> tuple[str, ...]:
    """Look for a drop in the score, for miscalibration and for a changed prevalence."""
    failures: list[str] = []
    if development and development.expected:
        failures += _drop(found, development.expected)
    if found.calibration and isinstance(found.task, Binary | Regression):
        failures += (_miscalibration if found.task.n_classes else _bias)(found, found.calibration)
    if development:
        failures += _prevalence(found, development.prevalence)
    if failures and "accuracy" in found.scores and found.decision.takes_likeliest:
        accuracy, rate = found.scores["accuracy"].score, found.truth.class_proportions().max()
        if accuracy < rate - 1e-12:
            failures.append(
                f"Its accuracy, {number(accuracy)}, is below the no-information rate of {number(rate)}."
            )
    return tuple(failures)
